# Two servers on one PostgreSQL, with no runner of their own.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: freshet
  namespace: freshet
spec:
  replicas: 2
  strategy: {type: Recreate} # a new version migrates the database only once every older server has stopped
  selector:
    matchLabels: {app: freshet}
  template:
    metadata:
      labels: {app: freshet}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: freshet
          args: [serve, --listen, ":8080", --slots, "0"]
          envFrom:
            # FRESHET_DATABASE, FRESHET_ADMIN_TOKEN and FRESHET_SECRET_KEY.
            - secretRef: {name: freshet}
          env:
            # So that kubectl exec … freshet finds this server.
            - {name: FRESHET_DATA, value: /data/freshet}
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - {name: data, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: freshet
  namespace: freshet
spec:
  selector: {app: freshet}
  ports:
    - {name: http, port: 8080}
