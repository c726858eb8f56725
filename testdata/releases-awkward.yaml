# More releases in the form of `releases.yaml`.

- name: notes # Root's private files, which fsGroup opens to any user. It answers every path, and its image has a HEALTHCHECK.
  config:
    Entrypoint: [start]
    Env: [HOME=/tmp]
    Healthcheck: {Test: [CMD-SHELL, 'test "$(busybox wget -qO- 127.0.0.1:8080)" = up']}
  layer: |
    put usr/local/bin/start <<'END'
    #!/bin/sh
    umask 077
    mkdir -p /notes/all; date >>/notes/all/starts
    exec caddy respond --listen :8080 up
    END
  data:
    in: statefulset/notes
    write: umask 077; echo kept >/notes/all/$1
    read: grep kept /notes/all/$1; date >>/notes/all/starts
  template: |
    apiVersion: v1
    kind: Service
    metadata: {name: notes}
    spec: {type: LoadBalancer, selector: {app: notes}, ports: [{port: 80, targetPort: 8080}]}
    ---
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: notes, namespace: {{ .Release.Namespace }}}
    spec:
      serviceName: notes
      selector: {matchLabels: {app: notes}}
      template:
        metadata: {labels: {app: notes}}
        spec:
          containers:
            - name: notes
              image: {{ .Values.image }}
              resizePolicy: [{resourceName: memory, restartPolicy: RestartContainer}]
              volumeMounts: [{name: data, mountPath: /notes, subPath: own}]
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], storageClassName: {{ .Values.storageClass }}, resources: {requests: {storage: 1Gi}}}

- name: quorum # Each peer opens its port only once it finds the other, whose record waits for readiness. No probe can pass.
  config: {Entrypoint: [start]}
  layer: |
    put usr/local/bin/start <<'END'
    #!/bin/sh
    trap exit TERM
    until getent hosts quorum-0.quorum && getent hosts quorum-1.quorum; do sleep 1; done
    exec nats-server
    END
  template: |
    apiVersion: v1
    kind: Service
    metadata: {name: quorum}
    spec: {clusterIP: None, selector: {app: quorum}, ports: [{port: 4222}]}
    ---
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: quorum}
    spec:
      replicas: 2
      serviceName: quorum
      selector: {matchLabels: {app: quorum}}
      template:
        metadata: {labels: {app: quorum}}
        spec:
          containers: [{name: quorum, image: "{{ .Values.image }}", ports: [{containerPort: 4222}]}]

- name: bare # Root with a claim, and no shell with which to look at it.
  bare: true
  config: {Entrypoint: [/httpd, -f, -p, "8080", -h, /data]}
  layer: cp "$(command -v busybox)" httpd
  template: |
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: bare}
    spec: {accessModes: [ReadWriteOnce], storageClassName: {{ .Values.storageClass }}, resources: {requests: {storage: 1Gi}}}
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: bare}
    spec:
      strategy: {type: Recreate}
      selector: {matchLabels: {app: bare}}
      template:
        metadata: {labels: {app: bare}}
        spec:
          terminationGracePeriodSeconds: 1
          containers:
            - {name: bare, image: "{{ .Values.image }}", ports: [{containerPort: 8080}], volumeMounts: [{name: data, mountPath: /data}]}
          volumes: [{name: data, persistentVolumeClaim: {claimName: bare}}]

- name: late # Two servers. One starts as any user, but a request that only the chart's test makes needs root, and logs nothing.
  config: {Cmd: [busybox, httpd, -f, -p, "8080", -h, /srv]}
  layer: |
    printf '#!/bin/sh\ntouch /etc/reloaded 2>/dev/null && printf "Status: 200 OK\\n\\nok" || printf "HTTP/1.0 500 No\\n\\n"\n' | put srv/cgi-bin/reload
  template: |
    {{- range list "front" "back" }}
    apiVersion: v1
    kind: Service
    metadata: {name: {{ . }}}
    spec: {selector: {app: {{ . }}}, ports: [{port: 8080}]}
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: {{ . }}}
    spec:
      selector: {matchLabels: {app: {{ . }}}}
      template:
        metadata: {labels: {app: {{ . }}}}
        spec:
          terminationGracePeriodSeconds: 1
          containers: [{name: httpd, image: "{{ $.Values.image }}", ports: [{containerPort: 8080}]}]
    ---
    {{- end }}
    apiVersion: v1
    kind: Pod
    metadata: {name: late-test, annotations: {helm.sh/hook: test}}
    spec:
      restartPolicy: Never
      containers:
        - name: test
          image: {{ .Values.image }}
          command: [sh, -c, "for i in 1 2 3 4 5; do timeout 2 busybox wget -qO- back:8080/cgi-bin/reload && exit; sleep 1; done; exit 1"]

- name: office # Every kind of Job and hook, objects outside its namespace, a new password at each render, and a Secret that it expects.
  config: {Cmd: [nats-server]}
  crds: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: desks.office.example}
    spec:
      group: office.example
      names: {kind: Desk, plural: desks}
      scope: Namespaced
      versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
  template: |
    {{- define "pod" }}
          restartPolicy: Never
          containers: [{name: work, image: "{{ index . 0 }}", command: [sh, -ec, {{ index . 1 | quote }}]}]
    {{- end }}
    {{- $password := randAlphaNum 12 }}
    apiVersion: v1
    kind: Secret
    metadata: {name: office}
    stringData: {password: {{ $password }}, pin: {{ .Values.pin | default "none" | quote }}}
    ---
    apiVersion: office.example/v1
    kind: Desk
    metadata: {name: first}
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: office}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: office, namespace: office-annex}
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: office}
    spec:
      selector: {matchLabels: {app: office}}
      template:
        metadata: {labels: {app: office}, annotations: {checksum/secret: {{ sha256sum $password }}}}
        spec:
          containers:
            - {name: office, image: "{{ .Values.image }}", envFrom: [{secretRef: {name: office}}, {secretRef: {name: licence}}]}
    ---
    apiVersion: v1
    kind: ServiceAccount
    metadata:
      name: prepare
      annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-weight: "-1", helm.sh/hook-delete-policy: "before-hook-creation,hook-succeeded"}
    ---
    apiVersion: batch/v1
    kind: Job
    metadata: {name: prepare, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}
    spec:
      backoffLimit: 0
      template:
        spec:
          serviceAccountName: prepare
          {{- template "pod" list .Values.image "date >/srv/prepared" }}
    ---
    apiVersion: batch/v1
    kind: Job
    metadata: {name: migrate-{{ .Release.Revision }}}
    spec:
      template:
        spec:
          {{- template "pod" list .Values.image "true" }}
    ---
    apiVersion: batch/v1
    kind: Job
    metadata: {name: once}
    spec:
      template:
        spec:
          {{- template "pod" list .Values.image "true" }}
    ---
    apiVersion: batch/v1
    kind: Job
    metadata: {name: farewell, annotations: {helm.sh/hook: pre-delete}}
    spec:
      template:
        spec:
          {{- template "pod" list .Values.image "true" }}
    ---
    apiVersion: batch/v1
    kind: CronJob
    metadata: {name: backup}
    spec:
      schedule: 0 0 29 2 *
      jobTemplate:
        spec:
          template:
            spec:
              restartPolicy: OnFailure
              containers: [{name: work, image: "{{ .Values.image }}", command: [sh, -ec, "date >/mnt/backup"]}]
    ---
    apiVersion: v1
    kind: Pod
    metadata: {name: broken-test, annotations: {helm.sh/hook: test}}
    spec:
      restartPolicy: Never
      containers:
        - {name: test, image: "{{ .Values.image }}", command: [sh, -c, 'echo "no login with $password or $pin"; exit 1'], envFrom: [{secretRef: {name: office}}]}

- name: homely # Keeps its data under $HOME, and spools each request in a folder of root's. It touches neither as it starts.
  config: {Entrypoint: [start]}
  layer: |
    install -d app/tmp
    put usr/local/bin/start <<'END'
    #!/bin/sh
    trap exit TERM
    busybox httpd -f -p 8080 -h /app & wait
    END
    put app/cgi-bin/keep <<'END'
    #!/bin/sh -e
    echo kept >/app/tmp/upload; mv /app/tmp/upload "$HOME/$QUERY_STRING"; echo
    END
  data:
    in: deployment/homely
    write: busybox wget -qO- 127.0.0.1:8080/cgi-bin/keep?$1; test -s $HOME/$1
    read: grep kept $HOME/$1
  template: |
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: homely}
    spec: {accessModes: [ReadWriteOnce], storageClassName: {{ .Values.storageClass }}, resources: {requests: {storage: 1Gi}}}
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: homely}
    spec:
      strategy: {type: Recreate}
      selector: {matchLabels: {app: homely}}
      template:
        metadata: {labels: {app: homely}}
        spec:
          containers:
            - {name: app, image: "{{ .Values.image }}", ports: [{containerPort: 8080}], volumeMounts: [{name: data, mountPath: /root}]}
          volumes: [{name: data, persistentVolumeClaim: {claimName: homely}}]

- name: parting # Saves its data only as it stops, by way of a folder of root's.
  config: {Entrypoint: [start]}
  layer: |
    install -d var/lib/parting
    put usr/local/bin/start <<'END'
    #!/bin/sh
    mkdir /tmp/live; [ ! -f /data/all.tar ] || busybox tar -xf /data/all.tar -C /tmp/live
    trap 'busybox tar -cf /var/lib/parting/all.tar -C /tmp/live . && mv -f /var/lib/parting/all.tar /data; exit 0' TERM
    busybox httpd -f -p 8080 -h /tmp/live & wait
    END
  data:
    in: statefulset/parting
    write: echo kept >/tmp/live/$1
    read: grep kept /tmp/live/$1
  template: |
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: parting}
    spec:
      selector: {matchLabels: {app: parting}}
      template:
        metadata: {labels: {app: parting}}
        spec:
          containers:
            - {name: app, image: "{{ .Values.image }}", ports: [{containerPort: 8080}], volumeMounts: [{name: data, mountPath: /data}]}
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], storageClassName: {{ .Values.storageClass }}, resources: {requests: {storage: 1Gi}}}

- name: callers # One calls the API by its role, one never does, and one does though nothing in the chart shows it.
  config: {User: "1000", Entrypoint: [start]}
  layer: |
    put usr/local/bin/start <<'END'
    #!/bin/sh -e
    trap exit TERM
    [ -z "$1" ] || busybox wget -qO /dev/null --header "Authorization: Bearer $(cat /run/secrets/*/*/token)" "10.87.0.1:8001$1"
    busybox httpd -f -p 8080 & wait
    END
  template: |
    {{- range $name, $path := dict "bound" (printf "/api/v1/namespaces/%s/configmaps" .Release.Namespace) "idle" "" "sly" "/api" }}
    apiVersion: v1
    kind: Service
    metadata: {name: {{ $name }}}
    spec: {selector: {app: {{ $name }}}, ports: [{port: 8080}]}
    ---
    apiVersion: v1
    kind: ServiceAccount
    metadata: {name: {{ $name }}}
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: {{ $name }}}
    spec:
      selector: {matchLabels: {app: {{ $name }}}}
      template:
        metadata: {labels: {app: {{ $name }}}}
        spec:
          serviceAccountName: {{ $name }}
          containers:
            - {name: app, image: "{{ $.Values.image }}", args: ["{{ $path }}"], ports: [{containerPort: 8080}]}
    ---
    {{- end }}
    apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: bound}
    rules: [{apiGroups: [""], resources: [configmaps], verbs: [list]}]
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: bound}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: bound}
    subjects: [{kind: ServiceAccount, name: bound}]
