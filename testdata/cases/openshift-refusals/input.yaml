# `baseline` allows all of this. `restricted-v2` refuses the SELinux level, the Localhost profile, CHOWN and the NFS volume.
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  securityContext:
    seLinuxOptions: {level: "s0:c1,c2"}
  containers:
    - name: web
      image: web
      securityContext:
        seccompProfile: {type: Localhost, localhostProfile: web.json}
        capabilities: {add: [CHOWN]}
  volumes:
    - {name: share, nfs: {server: files, path: /}}
