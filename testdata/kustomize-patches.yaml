# Both a kustomization and a policy take this list, and must make the same objects with it.
patches:
  - target: {}
    patch: |-
      kind: Any
      metadata: {name: any, annotations: {example.com/patched: yes, example.com/count: 3}}
  - target: {group: apps, version: v1, kind: Deployment|StatefulSet, name: demo-.*}
    patch: |-
      kind: Any
      metadata: {name: any, finalizers: [example.com/hold]}
      spec:
        replicas: 3
        template:
          spec:
            affinity: null
            nodeSelector: {$patch: replace, disk: ssd}
            tolerations: [{key: pool, operator: Exists}]
            imagePullSecrets: [{name: added}]
            volumes: [{name: added, emptyDir: {}}, {name: absent, $patch: delete}]
            initContainers: []
            containers:
              - {name: sidecar, image: registry.example/sidecar:1.0, env: [{name: MODE, value: on}]}
  - target: {group: apps, version: v1, kind: DaemonSet}
    patch: |-
      kind: Any
      metadata: {name: any}
      spec:
        updateStrategy: {$patch: delete}
        template: {spec: {hostAliases: [{ip: 192.0.2.1, hostnames: [a]}]}}
  - target: {group: apps, version: v1, kind: Deployment, name: demo-.*, labelSelector: "app.kubernetes.io/managed-by in (Helm),!heritage"}
    patch: |-
      - {op: replace, path: /spec/paused, value: no}
      - {op: add, path: /spec/template/spec/tolerations/-, value: {key: last, operator: Exists}}
      - {op: add, path: /spec/template/spec/containers/-1/workingDir, value: /last}
      - {op: add, path: /spec/template/spec/volumes/-1, value: {name: at-the-end, emptyDir: {}}}
      - {op: copy, from: /metadata/name, path: /metadata/annotations/example.com~1name}
      - {op: move, from: /spec/replicas, path: /spec/revisionHistoryLimit}
      - {op: test, path: /spec/revisionHistoryLimit, value: 3}
      - {op: remove, path: /metadata/finalizers/0}
  - target: {kind: ConfigMap, annotationSelector: example.com/count=3}
    patch: '[{"op": "add", "path": "/immutable", "value": true}]'
  - target: {kind: NetworkPolicy}
    patch: |-
      kind: Any
      metadata: {name: any}
      $patch: delete
  - target: {kind: PersistentVolumeClaim, name: demo-mysql}
    options: {allowNameChange: true}
    patch: |-
      kind: Any
      metadata: {name: demo-mysql-renamed}
  - target: {kind: ServiceMonitor}
    patch: |-
      kind: Any
      metadata: {name: any}
      spec: {endpoints: [{port: replaced}]}
