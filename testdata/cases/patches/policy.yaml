apiVersion: caulk.dev/v1
kind: Policy
spec:
  patches:
    - target: {kind: Deployment}
      patch: |-
        metadata: {labels: {old: null}}
        spec:
          template:
            spec:
              containers:
                - {name: proxy, image: registry.example/proxy:2.0, $patch: replace}
                - {name: main, ports: [{containerPort: 80, protocol: TCP, name: http}]}
    - target: {kind: Deployment}
      patch: |-
        - {op: add, path: /spec/template/spec/containers/-1/args/-, value: --b}
        - {op: add, path: /spec/template/spec/containers/-1/args/-, value: x}
    - patch: |-
        apiVersion: v1
        kind: Secret
        metadata: {name: keys}
        $patch: delete
