# `starts` and `named` run a setuid helper, and keep escalation and their capabilities. `other` runs none, and is confined.
# `browser` gets no seccomp profile, and `unboxed`, which turns its sandbox off, gets one.
apiVersion: v1
kind: Pod
metadata:
  name: site
spec:
  containers:
    - name: starts
      image: registry.example/site:1
    - name: named
      image: registry.example/site:1
      command: [sh, -c, 'eval "$(fixuid)"; exec server']
    - name: other
      image: registry.example/site:1
      command: [server]
    - name: browser
      image: registry.example/browser:1
    - name: unboxed
      image: registry.example/browser:1
      args: [--no-sandbox]
