# What generated policies are made of, beside the fragments of charts.yaml.

# Keys that only add.
fills:
  - podSecurity: {assumeNonRoot: true}
  - podSecurity: false
  - podSecurity: {level: baseline}
  - podSecurity: {runAsUser: 65532, readOnlyRootFilesystem: true, writablePaths: [/tmp, /run/app]}
  - podSecurity: {assumeNonRoot: false}
  - podSecurityPolicy: true
  - probes: true
  - probes: {readiness: auto, liveness: auto, startup: auto, guess: true}
  - probes: {liveness: {httpGet: {path: /, port: http}}, readiness: false}
  - probes: {readiness: {tcpSocket: {port: 8080}, periodSeconds: 3}}
  - resources: {requests: {cpu: 10m, memory: 16Mi}}
  - resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {cpu: 1, memory: 96Mi}}
  - resources: {requests: {cpu: 600m, memory: 300Mi}}
  - resources: {limits: {cpu: 20m, memory: 1Gi}}
  - resources: {limits: {hugepages-2Mi: 4Mi}}
  - resources: {limits: {example.com/gpu: 1}}
  - resources: false
  - tolerations: [{key: a, operator: Exists, effect: NoExecute}, {key: b, value: c}]
  - topologySpreadConstraints: [{topologyKey: zone}]
  - topologySpreadConstraints: [{topologyKey: host, whenUnsatisfiable: DoNotSchedule, matchLabelKeys: [app, tier]}]
  - podDisruptionBudget: true
  - podDisruptionBudget: {minAvailable: 50%}
  - podDisruptionBudget: false
  - extraArgs: [--fast]
  - podDefaults: {metadata: {labels: {app: other, tier: front}}}
  - podDefaults: {spec: {initContainers: [{name: "*", readinessProbe: {tcpSocket: {port: 1}}}]}}
  - ignore: [pod-security-violation]
  - skip: true

overrides:
  - {replicas: 3, target: {kind: Deployment|StatefulSet}}
  - podSecurity: {removeFixedIds: true}
  - podTemplate: {metadata: {labels: {tier: back}}}
  - podTemplate: {metadata: {labels: {tier: null}}}
  - podTemplate: {spec: {tolerations: null, volumes: null, nodeSelector: {disk: ssd}}}
  - podTemplate: {spec: {containers: [{name: "*", resources: null, securityContext: {privileged: false}}]}}
  - podTemplate: {spec: {containers: [{name: "*", args: [serve]}, {name: extra, image: extra}]}}

# Rules and patches add the labels and annotations that these ask for.
targets:
  - {kind: Deployment}
  - {kind: Job|CronJob|Pod}
  - {name: web}
  - {name: db|queue}
  - {labelSelector: tier=front}
  - {labelSelector: team}
  - {labelSelector: "!team"}
  - {annotationSelector: owner=ops}
  - {podLabelSelector: tier=front}
  - {podLabelSelector: "tier in (front,back)"}
  - {podLabelSelector: tier!=back}
  - {podLabelSelector: team=a}

containers: [[main], [second, side], [prepare], [extra]]
