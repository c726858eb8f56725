# A typical entry of a lock, but for its name.
    digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
    platforms:
      linux/amd64:
        user: app
        uid: 999
        entrypoint: [docker-entrypoint.sh]
        command: [server, --config, /etc/server.yaml]
        workingDir: /data
        ports: ["8080/tcp"]
        volumes:
          - {path: /data, hasFiles: false}
