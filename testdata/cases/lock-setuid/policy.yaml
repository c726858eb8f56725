apiVersion: caulk.dev/v1
kind: Policy
spec:
  rules: [podSecurity: true]
  lock:
    apiVersion: caulk.dev/v1
    kind: ImageLock
    images:
      - name: registry.example/site:1
        digest: sha256:1111111111111111111111111111111111111111111111111111111111111111
        revision: 2
        platforms:
          linux/amd64:
            user: "33"
            uid: 33
            entrypoint: [/init]
            setuid:
              - {path: /command/suexec, started: true}
              - {path: /usr/bin/fixuid, started: false}
      - name: registry.example/browser:1
        digest: sha256:2222222222222222222222222222222222222222222222222222222222222222
        revision: 2
        platforms:
          linux/amd64: {user: "33", uid: 33, sandbox: chromium}
