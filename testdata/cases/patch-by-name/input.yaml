# Expect: a port is found by its name, and the UDP one of the same number stays. A name that isn't there is an error.
apiVersion: v1
kind: Service
metadata: {name: dns}
spec:
  type: NodePort
  ports:
    - {name: metrics, port: 9153}
    - {name: udp, port: 53, protocol: UDP}
    - {name: tcp, port: 53}
