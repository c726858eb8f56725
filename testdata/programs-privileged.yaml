# Programs in the form of `programs.yaml` that aren't root, and whose images alone show that `restricted` may stop them.

- name: setuid-helper # A helper prepares a folder of root's, as those of s6-overlay and fixuid do.
  port: 8080
  config: {User: "1000", Entrypoint: [/init]}
  layer: |
    install -D -m 4755 /usr/bin/install usr/local/bin/prepare
    put init <<'END'
    #!/bin/sh -e
    said="$(prepare -v -d -m 777 /srv/state)"
    exec busybox httpd -f -p 8080 -h /srv/state
    END

- name: builder # A rootless builder, whose tool makes a user namespace.
  port: 8080
  config: {User: "1000", Entrypoint: [rootlesskit, busybox, httpd, -f, -p, "8080"]}
  layer: |
    put usr/local/bin/rootlesskit <<'END'
    #!/bin/sh
    exec busybox unshare --user "$@"
    END

- name: idle-setuid # It has `su`, and a helper that nothing starts.
  port: 8080
  config: {User: "1000", Entrypoint: [busybox, httpd, -f, -p, "8080"]}
  layer: for name in su prepare; do install -D -m 4755 /usr/bin/install usr/local/bin/$name; done
