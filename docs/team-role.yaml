# All that a team's `pulumi up`, `pulumi destroy` and `slurm-components` need, in the cluster's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: slurm-team
rules:
  - apiGroups: [""]
    resources: [configmaps, serviceaccounts, services]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [apps]
    resources: [daemonsets, statefulsets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, patch, delete]
  # Only for autoscale.
  - apiGroups: [keda.sh]
    resources: [scaledobjects]
    verbs: [get, list, watch, create, patch, delete]
  # Only on Slinky.
  - apiGroups: [slinky.slurm.net]
    resources: [nodesets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [slinky.slurm.net]
    resources: [accountings, controllers, loginsets, restapis, tokens]
    verbs: [get, list]
  # The Job that rolls workers has a Role of its own, and you can grant only rights that you have.
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings, roles]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, patch, delete]
  # To ask Slurm, to run the rules, and to say why a pod does not start.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [events, persistentvolumeclaims, pods/log, secrets]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [controllerrevisions, deployments]
    verbs: [get, list]
