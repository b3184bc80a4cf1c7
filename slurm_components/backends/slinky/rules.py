"""Rules for what Slinky cannot do, or does differently from what a stack says."""

from slurm_components.backends.plain import rules as plain
from slurm_components.backends.shared.fields import fields, unsupported
from slurm_components.backends.slinky import admission
from slurm_components.backends.slinky.admission import operators_node_sets, plain_node_sets
from slurm_components.backends.slinky_images.fields import SHARED
from slurm_components.findings import quoted
from slurm_components.kube.manifests import dig
from slurm_components.model.cluster import ClusterArgs
from slurm_components.model.hooks import Hooks
from slurm_components.model.inputs import holds_output
from slurm_components.model.nodeset import NodeSetArgs, UpdateStrategy
from slurm_components.model.stack import Stack
from slurm_components.model.versions import is_newer
from slurm_components.rules.rule import Problem, Problems, error, live_error, live_warning, warning
from slurm_components.rules.snapshot import Snapshot
from slurm_components.rules.static.given_settings import place_of
from slurm_components.slurmconf import syntax

SUPPORTED = SHARED | fields(
    {
        ClusterArgs: "operator_version admission",
        Hooks: "config_maps",
        NodeSetArgs: "pin_to_node protect_jobs",
        UpdateStrategy: "start_time duration flags",
    }
)


@error
def unsupported_by_operator(stack: Stack) -> Problems:
    """A field that the chosen release of Slinky does not have."""
    for path, (_, name) in unsupported(stack, SUPPORTED):
        other = "'operator: none'" if name == "standby" else "the operator that it is for"
        yield Problem(path, "Slinky has no such setting", f"Remove it, or choose {other}.")
    if stack.cluster.series != "1.1":
        return
    for name, args in operators_node_sets(stack).items():
        needs = {
            "pin_to_node": args.pin_to_node,
            "update_strategy": args.update_strategy and args.update_strategy.type == "scheduled",
            # On 1.1 only the admission policy can lift the operator's anti-affinity.
            "oversubscribe_node": args.oversubscribe_node and args.profile == "privileged",
        }
        for field in filter(needs.get, needs):
            problem = f"Slinky {stack.cluster.operator_version} cannot do this"
            yield Problem(("node_sets", name, field), problem, "Use operator_version 1.2.1, or remove it.")


@error
def needs_operator(stack: Stack) -> Problems:
    """On Slinky with `admission: none`, the same for unprivileged NodeSets. Also for those with `node_names`."""
    for name, args in plain_node_sets(stack).items():
        otherwise = "remove node_names" if args.node_names else "let a policy take their privilege (cluster.admission)"
        yield from plain.refusals(stack, {name: args}, otherwise)


@error
def ineffective_override(stack: Stack) -> Problems:
    """Under an admission policy, any `securityContext` of an unprivileged worker."""
    for name, args in operators_node_sets(stack).items():
        if args.profile == "unprivileged" and dig(args.container, "securityContext"):
            problem = "the admission policy replaces an unprivileged worker's securityContext"
            yield Problem(("node_sets", name, "container", "securityContext"), problem, "Remove it.")


@warning
def lower_cased_setting(stack: Stack) -> Problems:
    """Slinky 1.2 lower-cases the options of three keys, which breaks a path or name with capitals."""
    for key in ("SlurmctldParameters", "AuthInfo", "AuthAltParameters"):
        for option in (syntax.lookup(stack.cluster.slurm_conf, key) or "").split(","):
            value = option.partition("=")[2]
            if stack.cluster.series != "1.1" and value != value.lower():
                yield Problem(
                    place_of(stack, key), f"the operator will lower-case {quoted(option)}", "Use a lower-case value."
                )


@warning
def known_operator_bug(stack: Stack) -> Problems:
    """A release of the operator with a reported fault that this stack would meet."""
    version = stack.cluster.operator_version
    if is_newer(stack.cluster.release.tested, version):
        problem = f"Slinky {version} reconfigures needlessly and may drain more workers than allowed"
        yield Problem(("cluster", "operator_version"), problem, f"Use {stack.cluster.release.tested}.")
    for name, args in operators_node_sets(stack).items():
        if version == "1.2.1" and args.daemon_set and args.strategy.type == "rolling":
            problem = "on Slinky 1.2.1 a rollout in DaemonSet mode can stick with a node drained"
            yield Problem(
                ("node_sets", name, "daemon_set"), problem, "Use 'update_strategy: on-delete', or watch rollouts."
            )


@live_error
def admission_unavailable(stack: Stack, snapshot: Snapshot) -> Problems:
    """The cluster lacks the mechanism that would take privilege from unprivileged workers."""
    kinds, wanted = snapshot.api.kinds, stack.cluster.admission
    served = admission.served(snapshot)
    if admission.needs_policy(stack) and kinds and wanted not in served:
        problem = f"NodeSet {stack.unprivileged[0]!r} needs {wanted!r}, which this Kubernetes cluster does not serve"
        others = f", or to one that it has: {', '.join(served)}" if served else ""
        yield Problem(
            ("cluster", "admission"), problem, f"Set cluster.admission to 'none', which needs nothing{others}."
        )


@live_warning
def ignored_change(stack: Stack, snapshot: Snapshot) -> Problems:
    """The operator reads the controller's Service settings only when it creates the Service."""
    live, planned = snapshot.live.controller, snapshot.planned.controller
    if live and planned and not holds_output(planned.service) and live.service != planned.service:
        remedy = f"After up, delete Service {stack.names.slurmctld}; the operator makes it again."
        yield Problem(("cluster", "controller", "service"), "the running Service will not change", remedy)
