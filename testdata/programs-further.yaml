# More programs for `caulk try`, in the form of `programs.yaml`. All serve as rendered.

- name: database # Takes its volume and steps down, and refuses a UID that has no account.
  port: 5432
  config: {Entrypoint: [start], Env: [PGDATA=/var/lib/database], Volumes: {/var/lib/database: {}}}
  layer: |
    take etc/passwd; echo 'database:x:970:970::/var/lib/database:/bin/sh' >>etc/passwd
    install -d -o 970 -g 970 -m 700 var/lib/database run/postgresql
    put usr/local/bin/start <<'END'
    #!/bin/sh -e
    if [ "$(id -u)" = 0 ]; then chown -R database "$PGDATA"; exec gosu database "$0"; fi
    initdb --no-sync --auth trust >/dev/null
    exec postgres -h '*'
    END

- name: pid-file # Writes a pid file in a folder of root's.
  port: 1883
  config: {Cmd: [mosquitto, -c, /etc/broker.conf]}
  layer: |
    mkdir -p etc var/spool/broker
    printf 'listener 1883\nuser root\npid_file /var/spool/broker/pid\n' >etc/broker.conf

- name: balancer # Binds a socket file and a low port.
  port: 443
  config: {Cmd: [haproxy, -db, -f, /etc/balancer.cfg]}
  layer: |
    mkdir -p etc var/lib/balancer
    printf 'global\n stats socket /var/lib/balancer/admin.sock\nfrontend all\n bind :443\n timeout client 1s\n' >etc/balancer.cfg

- name: silent # Says nothing of the folder that it needs.
  port: 5000
  config: {Entrypoint: [start]}
  layer: |
    mkdir -p opt/store
    put usr/local/bin/start <<'END'
    #!/bin/sh -e
    exec >/dev/null 2>&1
    printf 'version: 0.1\nstorage: {inmemory: {}}\nhttp: {addr: ":5000"}\n' >/opt/store/config.yaml
    exec docker-registry serve /opt/store/config.yaml
    END

- name: no-shell # Has one program, and a user by name.
  port: 8080
  bare: true
  config: {User: nobody, Entrypoint: [/httpd, -f, -p, "8080"]}
  layer: mkdir etc; echo 'nobody:x:65534:65534::/:' >etc/passwd; cp "$(command -v busybox)" httpd

- name: edits-itself # Rewrites a file that the image ships, and always steps down, so it can't do without root.
  port: 11211
  config: {Entrypoint: [start]}
  layer: |
    mkdir -p opt/cache; echo 11211 >opt/cache/port
    put usr/local/bin/start <<'END'
    #!/bin/sh -e
    date >/opt/cache/started
    exec gosu nobody memcached --port "$(cat /opt/cache/port)"
    END
