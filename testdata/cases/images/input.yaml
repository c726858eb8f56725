# Expect: mirrors: every container, the operator's image, the image volume and the two full references move; the short
# name and the one in a text are reported, and the address and the pattern are left. pinned: a replaced image is pinned
# by its new name, behind the mirror. allowed: each image from elsewhere is an error. unmatched: so is an idle entry.
apiVersion: v1
kind: Pod
metadata: {name: operator}
spec:
  initContainers:
    - name: prepare
      image: busybox
  containers:
    - name: main
      image: quay.io/shop/operator:1
      args: ["--agent-image=ghcr.io/shop/agent:2", "--db=db.example:5432/shop"]
      env:
        - {name: PROXY_IMAGE, value: "docker.io/library/nginx:1.25"}
        - {name: HELPER_IMAGE, value: "shop/helper:3"}
  volumes:
    - name: models
      image: {reference: "registry:5000/models:4"}
---
apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: {name: main}
spec:
  image: quay.io/prometheus/prometheus:v3
---
apiVersion: operator.victoriametrics.com/v1beta1
kind: VMSingle
metadata: {name: main}
spec:
  image: {repository: victoriametrics/victoria-metrics, tag: v1}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: tags}
spec:
  rules: [validate: {pattern: {spec: {containers: [image: "*:*"]}}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  settings.toml: |
    runner = "ghcr.io/shop/runner:5"
