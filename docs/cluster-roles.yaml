# Rights beyond the namespace. Bind only those that the stack needs, each with a ClusterRoleBinding.
# For the checks of machines, volumes, CRDs and Pod Security. Without it they are left out.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slurm-preflight
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, persistentvolumes]
    verbs: [get, list]
  - apiGroups: [apiextensions.k8s.io, scheduling.k8s.io, storage.k8s.io]
    resources: [customresourcedefinitions, priorityclasses, storageclasses]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [get]
---
# For create_namespace, and for a priority_class with a value.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slurm-cluster-objects
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get, list, watch, create, patch, delete]
---
# For unprivileged NodeSets on Slinky, unless admission is none. Whoever has it can change any pod as it is created.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slurm-admission
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources:
      - mutatingadmissionpolicies
      - mutatingadmissionpolicybindings
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [kyverno.io, policies.kyverno.io]
    resources: [clusterpolicies, mutatingpolicies, validatingpolicies]
    verbs: [get, list, watch, create, patch, delete]
---
# For topology.labels, whose Job lists the machines. Bind slurm-preflight too: you can grant only rights that you have.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slurm-topology
rules:
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, clusterroles]
    verbs: [get, list, watch, create, patch, delete]
