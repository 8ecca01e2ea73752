# ../web.yaml with a second port, and without vm-3.
apiVersion: ballast.dev/v1
kind: LoadBalancer
metadata:
  name: web
spec:
  ports:
    - port: 8080
    - port: 8443
  backends:
    instances: [vm-1, vm-2]
  healthCheck:
    protocol: HTTP
    port: 8080
    path: /healthz
