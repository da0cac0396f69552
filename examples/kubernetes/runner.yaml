# A StatefulSet keeps the Pod's name, which is the runner's, so a new Pod adopts the Jobs of the last.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: freshet-runner
  namespace: freshet
spec:
  replicas: 1
  selector:
    matchLabels: {app: freshet-runner}
  template:
    metadata:
      labels: {app: freshet-runner}
    spec:
      serviceAccountName: freshet-runner
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: runner
          image: freshet
          args: [runner]
          env:
            - {name: FRESHET_SERVER, value: "http://freshet.freshet.svc:8080"}
            - {name: FRESHET_EXECUTOR, value: kubernetes}
            - {name: FRESHET_SLOTS, value: "200"}
            - {name: FRESHET_KUBERNETES_NAMESPACE, value: freshet-tasks}
            - {name: FRESHET_KUBERNETES_IMAGE, value: freshet}
            # Tasks of every image run as this user, and so meet the restricted level.
            - name: FRESHET_KUBERNETES_DEFAULTS
              value: '{"security_context": {"runAsUser": 10001, "runAsGroup": 10001}}'
            - name: FRESHET_TOKEN
              valueFrom:
                secretKeyRef: {name: freshet-runner, key: token}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
