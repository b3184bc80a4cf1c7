"""Rules for a standby slurmctld."""

from slurm_components.model.inputs import known
from slurm_components.model.stack import Stack
from slurm_components.rules.live.machines import may_fit_since
from slurm_components.rules.rule import Problem, Problems, error, live_error
from slurm_components.rules.snapshot import Snapshot

_CONTROLLER = ("cluster", "controller")
_STANDBY = (*_CONTROLLER, "standby")


@error
def impossible_standby(stack: Stack) -> Problems:
    """A standby slurmctld without a state that both pods can mount, or without the rights to move their address."""
    args = stack.cluster.controller
    if not args.standby:
        return
    if args.external:
        yield Problem(_STANDBY, "an external slurmctld has no pod here", "Remove standby or external.")
    elif not args.state.persistent:
        yield Problem(_STANDBY, "a standby needs the state on a claim", "Remove state.persistent.")
    elif args.state.claim is None and "ReadWriteMany" not in args.state.access_modes:
        problem = f"a standby must mount the state from another machine, and it is {', '.join(args.state.access_modes)}"
        remedy = "Write 'access_modes: ReadWriteMany', and name a shared file system's storage_class."
        yield Problem((*_CONTROLLER, "state", "access_modes"), problem, remedy)
    for key in {"serviceAccountName", "automountServiceAccountToken"}.intersection(args.pod):
        problem = "with a standby, the pods need the library's service account to move their address"
        yield Problem((*_CONTROLLER, "pod", key), problem, "Remove it.")


@live_error
def no_place_for_standby(stack: Stack, snapshot: Snapshot) -> Problems:
    """A standby slurmctld with a claim that cannot be shared, one machine, or a slurmctld that would not give way."""
    args, names = stack.cluster.controller, stack.names
    if not args.standby:
        return
    claim = snapshot.storage.claims.get(
        names.state_claim if args.state.claim is None else known(args.state.claim) or ""
    )
    if claim and "ReadWriteMany" not in claim.access_modes:
        problem = f"claim {claim.name!r} is {', '.join(sorted(claim.access_modes))}, so two machines cannot share it"
        yield Problem(_STANDBY, problem, "Remove standby, or restore a backup onto a claim that is ReadWriteMany.")
    for workload, fitting in snapshot.placed:
        if workload.path == _CONTROLLER and len(fitting) == 1:
            problem = f"a standby needs a second machine, and only {fitting[0].name} fits slurmctld"
            has_both = len(snapshot.pods_of("slurmctld").get(names.controller, [])) > 1
            may_grow = snapshot.has_autoscaler or snapshot.may_appear_since("Node")
            excuse = may_fit_since(snapshot, workload) if has_both or may_grow else ""
            yield Problem(_STANDBY, problem, "Add a machine, or widen the controller's placement.", excuse)
    for pod in snapshot.pods_of("slurmctld").get(names.controller, []):
        if not pod.takes_turns:
            problem = f"the slurmctld in {pod.name} does not take turns yet, so two would run at once"
            yield Problem(_STANDBY, problem, "Run up once without standby, and then with it.")
