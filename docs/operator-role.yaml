# On Slinky or Soperator, bind this together with tenant-role.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: slurm-operator-objects
rules:
  - apiGroups: [slinky.slurm.net]
    resources: [accountings, controllers, loginsets, nodesets, restapis, tokens]
    verbs: [get, list, watch, create, patch, delete]
  # To let the agent scale them.
  - apiGroups: [slinky.slurm.net]
    resources: [nodesets/scale]
    verbs: [patch]
  - apiGroups: [slurm.nebius.ai]
    resources: [jailedconfigs, nodesets, slurmclusters]
    verbs: [get, list, watch, create, patch, delete]
  # Soperator's file writer has a Role of its own, and you can grant only rights that you have.
  - apiGroups: [slurm.nebius.ai]
    resources: [jailedconfigs, jailedconfigs/finalizers, jailedconfigs/status]
    verbs: [get, update, patch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, patch]
