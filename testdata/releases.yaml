# Releases with data, hooks or peers, for `caulk harden`. Each fails in a way that a public chart did.
# `tests/e2e/judge.rs` makes a chart of each, and says whether it keeps working under a policy.
#
#   config, layer, bare   the image, as in programs.yaml
#   data                  commands that write and read the record $1, and the workload that they run in
#   template, crds        the chart's. Its values are `image` and `storageClass`.

- name: ledger # A database that steps down, behind a root init container that gives its volume to somebody else.
  config: {Entrypoint: [start], Env: [PGDATA=/var/db/main], Volumes: {/var/db: {}}, ExposedPorts: {5432/tcp: {}}}
  layer: |
    take etc/passwd; echo 'db:x:960:960::/var/db:/bin/sh' >>etc/passwd
    install -d -o 960 -g 960 var/db
    put usr/local/bin/start <<'END'
    #!/bin/sh -e
    mkdir -p $PGDATA; chmod 00700 $PGDATA
    if [ "$(id -u)" = 0 ]; then chown -R db $PGDATA; exec gosu db "$0"; fi
    [ -s $PGDATA/PG_VERSION ] || initdb --no-sync -U db >/dev/null
    exec postgres -h 0.0.0.0 -k /tmp
    END
  data:
    in: statefulset/ledger
    write: psql -h /tmp -U db postgres -c "create table t_$1 ()"
    read: psql -h /tmp -U db postgres -c "table t_$1"
  template: |
    apiVersion: v1
    kind: Service
    metadata: {name: ledger}
    spec: {selector: {app: ledger}, ports: [{port: 5432}]}
    ---
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: ledger}
    spec:
      serviceName: ledger
      selector: {matchLabels: {app: ledger}}
      template:
        metadata: {labels: {app: ledger}}
        spec:
          initContainers:
            - name: own-data
              image: {{ .Values.image }}
              command: [sh, -c, "chown -R 1001:1001 /var/db"]
              securityContext: {runAsUser: 0}
              volumeMounts: [{name: data, mountPath: /var/db}]
          containers:
            - name: db
              image: {{ .Values.image }}
              ports: [{containerPort: 5432}]
              volumeMounts: [{name: data, mountPath: /var/db}]
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], storageClassName: {{ .Values.storageClass }}, resources: {requests: {storage: 1Gi}}}

- name: broker # Serves happily on a volume that it can't write, and loses its messages at the next restart.
  config: {Entrypoint: [start], Volumes: {/store: {}}, ExposedPorts: {1883/tcp: {}}}
  layer: |
    take etc/passwd; take etc/group; echo 'mq:x:1883:1883::/store:/bin/false' >>etc/passwd; echo 'mq:x:1883:' >>etc/group
    install -d -o 1883 -g 1883 store
    printf 'user mq\nlistener 1883\nallow_anonymous true\npersistence true\npersistence_location /store/\nlog_dest none\n' | put etc/broker.conf
    printf '#!/bin/sh\n[ "$(id -u)" != 0 ] || chown -R mq:mq /store\nexec mosquitto -c /etc/broker.conf\n' | put usr/local/bin/start
  data:
    in: deployment/broker
    write: mosquitto_pub -q 1 -r -t "$1" -m kept
    read: mosquitto_sub -t "$1" -C 1 -W 2
  template: |
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: broker}
    spec: {accessModes: [ReadWriteOnce], storageClassName: {{ .Values.storageClass }}, resources: {requests: {storage: 1Gi}}}
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: broker}
    spec: {selector: {app: broker}, ports: [{port: 1883}]}
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: broker}
    spec:
      strategy: {type: Recreate}
      selector: {matchLabels: {app: broker}}
      template:
        metadata: {labels: {app: broker}}
        spec:
          containers:
            - name: broker
              image: {{ .Values.image }}
              ports: [{containerPort: 1883}]
              volumeMounts: [{name: data, mountPath: /store}]
          volumes: [{name: data, persistentVolumeClaim: {claimName: broker}}]

- name: vault # Must own its files, so root's old data is of no use to another user, even with fsGroup. It stays root.
  config: {Entrypoint: [start]}
  layer: |
    printf '#!/bin/sh -e\nmkdir -p /data/files; chmod 700 /data/files\nexec busybox httpd -f -p 8080 -h /data/files\n' | put usr/local/bin/start
  data:
    in: deployment/vault
    write: echo kept >/data/files/$1
    read: busybox wget -qO- 127.0.0.1:8080/$1
  template: |
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: vault}
    spec: {accessModes: [ReadWriteOnce], storageClassName: {{ .Values.storageClass }}, resources: {requests: {storage: 1Gi}}}
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: vault}
    spec: {selector: {app: vault}, ports: [{port: 8080}]}
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: vault}
    spec:
      strategy: {type: Recreate}
      selector: {matchLabels: {app: vault}}
      template:
        metadata: {labels: {app: vault}}
        spec:
          terminationGracePeriodSeconds: 1
          containers:
            - name: vault
              image: {{ .Values.image }}
              ports: [{containerPort: 8080}]
              volumeMounts: [{name: data, mountPath: /data}]
          volumes: [{name: data, persistentVolumeClaim: {claimName: vault}}]

- name: site # A server with a health endpoint that the chart doesn't use, a hook and a test. All are root, and the last two write.
  config: {Cmd: [prometheus-pushgateway, --persistence.file=]}
  template: |
    apiVersion: v1
    kind: Service
    metadata: {name: site}
    spec: {selector: {app: site}, ports: [{port: 9091}]}
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: site}
    spec:
      replicas: 2
      selector: {matchLabels: {app: site}}
      template:
        metadata: {labels: {app: site}}
        spec:
          containers: [{name: site, image: "{{ .Values.image }}", ports: [{containerPort: 9091}]}]
    ---
    apiVersion: batch/v1
    kind: Job
    metadata: {name: site-seed, annotations: {helm.sh/hook: "post-install,post-upgrade"}}
    spec:
      backoffLimit: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: seed
              image: {{ .Values.image }}
              command: [sh, -ec, "echo 'seeded 1' >/srv/seed; until timeout 2 busybox wget -qO- --post-file /srv/seed site:9091/metrics/job/seed; do sleep 1; done"]
    ---
    apiVersion: v1
    kind: Pod
    metadata: {name: site-test, annotations: {helm.sh/hook: test}}
    spec:
      restartPolicy: Never
      containers:
        - name: test
          image: {{ .Values.image }}
          command: [sh, -ec, "for i in 1 2 3 4 5 6 7 8; do timeout 2 busybox wget -O /srv/page site:9091/-/ready && exit; sleep 1; done; exit 1"]

- name: ring # Peers that wait for their own and each other's DNS records, and that exit once on their first start.
  config: {Entrypoint: [start]}
  layer: |
    put usr/local/bin/start <<'END'
    #!/bin/sh -e
    [ -e /state/made ] || { touch /state/made; exit 2; }
    until getent hosts "$(hostname).ring" | grep -qw "$POD_IP" && getent hosts ring-0.ring && getent hosts ring-1.ring; do sleep 1; done
    exec nats-server
    END
  template: |
    apiVersion: v1
    kind: Service
    metadata: {name: ring}
    spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {app: ring}, ports: [{port: 4222}]}
    ---
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: ring}
    spec:
      replicas: 2
      serviceName: ring
      podManagementPolicy: Parallel
      selector: {matchLabels: {app: ring}}
      template:
        metadata: {labels: {app: ring}}
        spec:
          terminationGracePeriodSeconds: 1
          containers:
            - name: ring
              image: {{ .Values.image }}
              env: [{name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]
              ports: [{containerPort: 4222}]
              volumeMounts: [{name: state, mountPath: /state}]
          volumes: [{name: state, emptyDir: {}}]
