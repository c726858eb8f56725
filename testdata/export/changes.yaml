# Changes to `render.yaml`, after its export. Each is a JSON patch for one object, or a new object.

# The build must pass, and give what the filter does.
harmless:
  - of: Deployment/web
    patch:
      - {op: add, path: /metadata/labels/version, value: v2}
  - of: StatefulSet/worker
    patch:
      - {op: add, path: /metadata/labels, value: {version: v2}}
  - of: Deployment/web
    patch:
      - {op: add, path: /metadata/annotations, value: {note: new}}
  - of: Deployment/web
    patch:
      - {op: add, path: /spec/template/metadata/labels/version, value: v2}
  - of: Deployment/web
    patch:
      - {op: add, path: /spec/template/metadata/annotations, value: {checksum/secret: 9e0b}}
  - of: StatefulSet/worker
    patch:
      - {op: replace, path: /spec/template/metadata/annotations/checksum~1secret, value: 77aa01c5}
  - of: Job/migrate.v1
    patch:
      - {op: add, path: /spec/template/metadata, value: {labels: {a: b}, annotations: {c: d}}}
  - of: Secret/login
    patch:
      - {op: replace, path: /data/password, value: bmV3LW9uZQ==}
  - of: Deployment/web
    patch:
      - {op: replace, path: /spec/template/spec/containers/0/args/0, value: --login=new-one}
      - {op: replace, path: /spec/template/spec/containers/0/env/0/value, value: new-one}
      - {op: replace, path: /spec/template/spec/containers/0/livenessProbe/exec/command/2, value: new-one}
  - of: Deployment/web
    patch:
      - {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: NEW, value: "1"}}
  - of: StatefulSet/worker
    patch:
      - {op: add, path: /spec/template/spec/containers/0/args, value: [--fast]}
  - of: StatefulSet/worker
    patch:
      - {op: replace, path: /spec/template/spec/containers/0/resources/limits/memory, value: 8Gi}
  - of: StatefulSet/worker
    patch:
      - {op: replace, path: /spec/template/spec/containers/0/readinessProbe, value: {tcpSocket: {port: 9001}}}
  - of: Deployment/web
    patch:
      - {op: add, path: /spec/template/spec/nodeSelector, value: {disk: fast}}
  - of: Deployment/web
    patch:
      - {op: add, path: /spec/minReadySeconds, value: 5}
  - of: ConfigMap/settings
    patch:
      - {op: replace, path: /data/mode, value: slow}
  - of: Service/web
    patch:
      - {op: add, path: /spec/ports/0/name, value: http}
  - of: Prometheus/metrics
    patch:
      - {op: add, path: /spec/retention, value: 1d}
  - of: ServiceMonitor/web
    patch:
      - {op: add, path: /spec/jobLabel, value: app}
  - new: {apiVersion: v1, kind: ConfigMap, metadata: {name: more}}
  - new: {apiVersion: v1, kind: Service, metadata: {name: more}, spec: {ports: [{port: 81}]}}

# The build must fail, and say to export again.
stale:
  - of: Deployment/web
    patch:
      - {op: add, path: /spec/template/spec/containers/0/resources, value: {limits: {memory: 8Gi}}}
  - of: StatefulSet/worker
    patch:
      - {op: remove, path: /spec/template/spec/containers/0/resources/requests/cpu}
  - of: Deployment/web
    patch:
      - {op: add, path: /spec/template/spec/containers/0/securityContext, value: {runAsUser: 0}}
  - of: Deployment/web
    patch:
      - {op: add, path: /spec/template/spec/securityContext, value: {runAsUser: 0}}
  - of: StatefulSet/worker
    patch:
      - {op: add, path: /spec/template/spec/securityContext/runAsUser, value: 0}
  - of: StatefulSet/worker
    patch:
      - {op: add, path: /spec/template/spec/securityContext/runAsNonRoot, value: false}
  - of: Deployment/web
    patch:
      - {op: add, path: /spec/template/spec/hostNetwork, value: true}
  - of: StatefulSet/worker
    patch:
      - {op: add, path: /spec/template/spec/volumes/-, value: {name: root, hostPath: {path: /}}}
  - of: Deployment/web
    patch:
      - {op: replace, path: /spec/template/spec/containers/0/ports/0/containerPort, value: 80}
  - of: Deployment/web
    patch:
      - {op: add, path: /spec/template/spec/containers/0/readinessProbe, value: {tcpSocket: {port: 9001}}}
  - of: Deployment/web
    patch:
      - {op: replace, path: /spec/template/spec/containers/0/livenessProbe/exec/command/0, value: check}
  - of: Deployment/web
    patch:
      - {op: add, path: /spec/template/spec/containers/0/livenessProbe/exec/command/-, value: -v}
  - of: StatefulSet/worker
    patch:
      - {op: remove, path: /spec/template/spec/containers/0/readinessProbe}
  - of: Deployment/web
    patch:
      - {op: add, path: /spec/template/spec/tolerations, value: [{key: own}]}
  - of: Deployment/web
    patch:
      - {op: add, path: /spec/template/spec/priorityClassName, value: high}
  - of: Deployment/web
    patch:
      - {op: add, path: /spec/strategy, value: {type: Recreate}}
  - of: Deployment/web
    patch:
      - {op: add, path: /spec/template/spec/topologySpreadConstraints, value: [{topologyKey: zone, maxSkew: 2, whenUnsatisfiable: DoNotSchedule}]}
  - of: Deployment/web
    patch:
      - {op: add, path: /spec/template/metadata/annotations, value: {example.com/audited: "no"}}
  - of: Deployment/web
    patch:
      - {op: add, path: /spec/template/spec/containers/0/args/0, value: serve}
  - of: Deployment/web
    patch:
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --debug=some}
  - of: StatefulSet/worker
    patch:
      - {op: add, path: /spec/template/spec/containers/-, value: {name: more, image: registry.example/shop/web:1}}
  - of: StatefulSet/worker
    patch:
      - {op: add, path: /spec/template/spec/containers/0, value: {name: more, image: registry.example/shop/web:1}}
  - of: StatefulSet/worker
    patch:
      - {op: add, path: /spec/template/spec/initContainers, value: [{name: more, image: registry.example/shop/web:1}]}
  - of: StatefulSet/worker
    patch:
      - {op: replace, path: /spec/template/spec/containers/0/name, value: other}
  - of: Deployment/web
    patch:
      - {op: remove, path: /spec/template/spec/containers/1}
  - of: Deployment/web
    patch:
      - {op: replace, path: /spec/template/spec/containers/0/image, value: registry.example/shop/web:2}
  - of: Job/migrate.v1
    patch:
      - {op: replace, path: /metadata/name, value: migrate-v1}
  - of: Deployment/web
    patch:
      - {op: replace, path: /spec/replicas, value: 1}
  - of: StatefulSet/worker
    patch:
      - {op: replace, path: /spec/replicas, value: 5}
  - of: Deployment/web
    patch:
      - {op: replace, path: /metadata/labels/tier, value: back}
  - of: StatefulSet/worker
    patch:
      - {op: add, path: /metadata/labels, value: {tier: front}}
  - of: StatefulSet/worker
    patch:
      - {op: add, path: /spec/selector/matchLabels/role, value: main}
      - {op: add, path: /spec/template/metadata/labels/role, value: main}
  - of: ConfigMap/pages
    patch:
      - {op: replace, path: /data/index, value: hello}
  - of: Prometheus/metrics
    patch:
      - {op: add, path: /spec/resources, value: {limits: {memory: 8Gi}}}
  - of: Prometheus/metrics
    patch:
      - {op: add, path: /spec/containers, value: [{name: more, image: registry.example/shop/web:1}]}
  - new: {apiVersion: batch/v1, kind: Job, metadata: {name: more}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: registry.example/shop/web:1}]}}}}
  - new: {apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: more}}
  - new: {apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: more}, spec: {image: registry.example/shop/web:1}}
  - new: {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: more}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: worker}}}}
  - new: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: more}, spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: worker}}}
  - new: {apiVersion: v1, kind: LimitRange, metadata: {name: more}, spec: {limits: [{type: Container, max: {memory: 100Mi}}]}}
