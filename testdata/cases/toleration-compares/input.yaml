# Kubernetes takes `Gt` from 1.35 on. `new.yaml` appends it beside the `Lt` of the same value, and `old.yaml` is refused
# for `plain`. That the chart has one in `web` shows that its cluster takes them.
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  tolerations:
    - {key: tier, operator: Lt, value: "3"}
  containers:
    - {name: web, image: web}

---
apiVersion: v1
kind: Pod
metadata:
  name: plain
spec:
  containers:
    - {name: web, image: web}
