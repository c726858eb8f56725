# Expect: the repeated key is reported and the last one is edited; the old API version is a workload; a List gets its
# budget among its items; a pod without labels gets no spread.
apiVersion: v1
kind: List
items:
- apiVersion: extensions/v1beta1
  kind: Deployment
  metadata:
    name: old
  spec:
    replicas: 2
    template:
      metadata:
        labels: {app: old}
      spec:
        tolerations: [{key: lost, operator: Exists}]
        tolerations: []
        containers:
          - name: main
            image: registry.example/main:1.0
---
apiVersion: v1
kind: Pod
metadata:
  name: bare
spec:
  containers: [{name: main, image: registry.example/main:1.0}]
---
# The items of a typed list take their kind from it. What has no kind at all is reported.
apiVersion: v1
kind: PodList
items:
- metadata: {name: listed, labels: {app: listed}}
  spec:
    containers: [{name: main, image: registry.example/main:1.0}]
---
Error: chart not found
