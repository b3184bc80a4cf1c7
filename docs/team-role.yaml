# All that a team's `pulumi up`, `pulumi destroy` and `slurm-components` need, in the cluster's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: slurm-team
rules:
  - apiGroups: [""]
    resources: [configmaps, services]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [apps]
    resources: [daemonsets, statefulsets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, patch, delete]
  # Only on Slinky.
  - apiGroups: [slinky.slurm.net]
    resources: [nodesets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [slinky.slurm.net]
    resources: [accountings, controllers, loginsets, restapis, tokens]
    verbs: [get, list]
  # For the rehearsal.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, delete]
  # Only on Slinky, to change the kind of a NodeSet's object.
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
  # To ask Slurm, to run the rules, and to say why a pod does not start.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [events, persistentvolumeclaims, pods, pods/log, secrets, serviceaccounts]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list]
