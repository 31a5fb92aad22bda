# All that `skep agent` needs. With --config-ns, move the Role and its binding to that namespace.
apiVersion: v1
kind: ServiceAccount
metadata: { name: skep-agent, namespace: kube-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: skep-agent }
rules:
  - { apiGroups: [''], resources: [nodes], verbs: [get, list, watch, patch] }
  - { apiGroups: [''], resources: [nodes/status], verbs: [patch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: skep-agent }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: skep-agent }
subjects:
  - { kind: ServiceAccount, name: skep-agent, namespace: kube-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: skep-agent, namespace: kube-system }
rules:
  - { apiGroups: [''], resources: [configmaps], verbs: [list, watch] }
  - { apiGroups: [criresmgr.intel.com], resources: [adjustments], verbs: [list, watch, patch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: skep-agent, namespace: kube-system }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: skep-agent }
subjects:
  - { kind: ServiceAccount, name: skep-agent, namespace: kube-system }
