# `web` goes to two replicas, and gets a budget. Its requests: `low` is raised, `implied` is written out as its limit, `tight`
# rises with its limit, `bare` gets the higher of default and minimum, and `ample` stays. Each other workload keeps its count, with
# a note, but for `many`, which has enough. With `targeted.yaml`, `recreated` is raised too.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: low, image: a, resources: {requests: {memory: 10Mi}}}
        - {name: implied, image: a, resources: {limits: {memory: 1Gi}}}
        - {name: tight, image: a, resources: {limits: {memory: 20Mi}}}
        - {name: bare, image: a}
        - {name: ample, image: a, resources: {requests: {memory: 1Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: many}
spec: {replicas: 3, template: {spec: {containers: [{name: a, image: a}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: paused}
spec: {replicas: 0, template: {spec: {containers: [{name: a, image: a}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: recreated}
spec: {strategy: {type: Recreate}, template: {spec: {containers: [{name: a, image: a}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: claimant}
spec: {template: {spec: {containers: [{name: a, image: a}], volumes: [{name: a, persistentVolumeClaim: {claimName: a}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cache}
spec: {template: {spec: {containers: [{name: a, image: "redis:7"}]}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: stateful}
spec: {template: {spec: {containers: [{name: a, image: a}]}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec: {template: {spec: {containers: [{name: a, image: a}]}}}
