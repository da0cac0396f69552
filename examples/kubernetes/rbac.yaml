# Tasks get a namespace of their own: whoever can make a Pod in a namespace can read all of its Secrets.
apiVersion: v1
kind: Namespace
metadata:
  name: freshet
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: Namespace
metadata:
  name: freshet-tasks
  labels:
    # Refuses root and host paths, which executor_config could otherwise ask for. For images that need root, use baseline.
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: freshet-runner
  namespace: freshet
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: freshet-runner
  namespace: freshet-tasks
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, get, list, watch, delete]
  # One for each Job, which owns it. It is read again to adopt the Job.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # To say why a Pod did not start.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: freshet-runner
  namespace: freshet-tasks
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: freshet-runner
subjects:
  - kind: ServiceAccount
    name: freshet-runner
    namespace: freshet
