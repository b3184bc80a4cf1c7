"""Takes privilege from unprivileged workers, which Slinky itself cannot be told to do.

It fails closed. The NodeSet asks for a seccomp profile that does not exist, so the API server
refuses the pod unless the policy has replaced its securityContext first. That holds even in the
second after creation in which no policy is in force yet. The validating policy then guards against
a webhook that puts privilege back.
"""

from collections.abc import Iterator
from dataclasses import replace

from slurm_components.agent.protocol import PREFIX
from slurm_components.backends.plain.rules import refusals
from slurm_components.backends.shared.objects import Object, Stage, manifest
from slurm_components.model.inputs import derive
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack
from slurm_components.rules.snapshot import Snapshot

LABEL = f"{PREFIX}/unprivileged"
SHARES_MACHINE = f"{PREFIX}/shares-machine"
REFUSED_UNLESS_MUTATED = {"seccompProfile": {"type": "refused-because-the-admission-policy-did-not-run"}}

GROUP = "admissionregistration.k8s.io"
VERSIONS = {
    "policy": f"{GROUP}/v1",
    "policy-beta": f"{GROUP}/v1beta1",
    "kyverno-cel": "policies.kyverno.io/v1",
    "kyverno": "kyverno.io/v1",
}
KINDS = {"MutatingAdmissionPolicy", "MutatingPolicy", "ClusterPolicy"}

_MESSAGE = "an unprivileged Slurm worker must not be privileged or add capabilities"
_TERMS = ("spec", "affinity", "podAntiAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
_TERMS_FIELD, _TERMS_POINTER = ".".join(_TERMS), "/" + "/".join(_TERMS)

# slurmd is the first container; the test makes the patch fail, not miss, should that change.
_UNPRIVILEGE = """[
  JSONPatch{op: "test", path: "/spec/containers/0/name", value: "slurmd"},
  JSONPatch{op: "replace", path: "/spec/containers/0/securityContext", value: {"privileged": false}}
]"""

# Slinky 1.1 keeps workers apart with a term that it appends last.
_SHARE = f"""\
"{SHARES_MACHINE}" in object.metadata.labels && has(object.spec.affinity)
  ? [JSONPatch{{op: "remove", path: "{_TERMS_POINTER}/" + string(size(object.{_TERMS_FIELD}) - 1)}}]
  : []"""

_IS_UNPRIVILEGED = """\
object.spec.containers.filter(c, c.name == "slurmd").all(c,
  !c.?securityContext.?privileged.orValue(false) && size(c.?securityContext.?capabilities.?add.orValue([])) == 0)"""


def plain_node_sets(stack: Stack) -> dict[str, NodeSetArgs]:
    """Those that run as plain workers under the operator's controller: with names of their own, or without a policy."""
    without_policy = stack.unprivileged if stack.cluster.admission == "none" else ()
    return {name: args for name, args in stack.node_sets.items() if args.node_names or name in without_policy}


def operators_node_sets(stack: Stack) -> dict[str, NodeSetArgs]:
    plain = plain_node_sets(stack)
    return {name: args for name, args in stack.node_sets.items() if name not in plain}


def needs_policy(stack: Stack) -> bool:
    return bool(stack.unprivileged) and stack.cluster.admission != "none"


def served(snapshot: Snapshot) -> list[str]:
    return [name for name, version in VERSIONS.items() if KINDS & {*snapshot.api.kinds.get(version, ())}]


def may_keep_policy(stack: Stack) -> bool:
    return bool(stack.unprivileged) and "admission" not in stack.cluster.model_fields_set


def _with_admission(stack: Stack, mechanism: str) -> Stack:
    return replace(stack, cluster=stack.cluster.model_copy(update={"admission": mechanism}))


def as_implied(stack: Stack) -> Stack:
    """Unprivileged workers that need the operator, as for `pin_to_node`, need a policy too."""
    numbered = {name: args for name, args in plain_node_sets(stack).items() if not args.node_names}
    needs_operator = may_keep_policy(stack) and not stack.existing and any(refusals(stack, numbered, ""))
    return _with_admission(stack, "policy") if needs_operator else stack


def as_running(stack: Stack, snapshot: Snapshot) -> Stack:
    """A stack that names no `admission` keeps the policy under which the operator runs its unprivileged workers."""
    operators = {each.name for each in snapshot.members if each.key[0] == "NodeSet" and each.is_unprivileged}
    if not may_keep_policy(stack) or operators.isdisjoint(stack.unprivileged):
        return stack
    return _with_admission(stack, [*served(snapshot), "policy"][0])


def _policies(stack: Stack) -> tuple[Json, Json]:
    """The mutating one and the validating one. Kyverno's CEL policies extend Kubernetes' own."""
    match = {
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": stack.cluster.namespace}},
        "objectSelector": {"matchLabels": {LABEL: stack.names.controller}},
        "resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
    }
    policy = {"failurePolicy": "Fail", "matchConstraints": match}
    patches = [_UNPRIVILEGE, _SHARE] if stack.cluster.series == "1.1" else [_UNPRIVILEGE]
    mutations = [{"patchType": "JSONPatch", "jsonPatch": {"expression": patch}} for patch in patches]
    return (
        {**policy, "reinvocationPolicy": "Never", "mutations": mutations},
        {**policy, "validations": [{"expression": _IS_UNPRIVILEGED, "message": _MESSAGE}]},
    )


def _kyverno_cel(stack: Stack, name: object) -> Iterator[Object]:
    mutation, validation = _policies(stack)
    specs = {"MutatingPolicy": mutation, "ValidatingPolicy": validation | {"validationActions": ["Deny"]}}
    for kind, spec in specs.items():
        only_on_admission = {"evaluation": {"background": {"enabled": False}}}
        body = manifest(stack, VERSIONS["kyverno-cel"], kind, name, namespaced=False, spec=spec | only_on_admission)
        yield Object("kyverno-policy", body, Stage.CONFIGURATION)


def _native(stack: Stack, name: object) -> Iterator[Object]:
    mutation, validation = _policies(stack)
    specs: dict[str, tuple[str, Json]] = {
        "mutation": ("MutatingAdmissionPolicy", mutation),
        "mutation-binding": ("MutatingAdmissionPolicyBinding", {"policyName": name}),
        "validation": ("ValidatingAdmissionPolicy", validation),
        "validation-binding": ("ValidatingAdmissionPolicyBinding", {"policyName": name, "validationActions": ["Deny"]}),
    }
    for role, (kind, spec) in specs.items():
        versions = (
            [VERSIONS["policy"], VERSIONS["policy-beta"]] if role.startswith("mutation") else [VERSIONS["policy"]]
        )
        version = VERSIONS[stack.cluster.admission] if len(versions) > 1 else versions[0]
        others = tuple(other for other in versions if other != version)
        body = manifest(stack, version, kind, name, namespaced=False, spec=spec)
        yield Object(role, body, Stage.CONFIGURATION, other_versions=others)


def _kyverno(stack: Stack, name: object) -> Iterator[Object]:
    def rule(name: str, labels: Json, **action: Json) -> Json:
        selector = {"matchLabels": {LABEL: stack.names.controller, **labels}}
        pods = {
            "kinds": ["Pod"],
            "operations": ["CREATE"],
            "namespaces": [stack.cluster.namespace],
            "selector": selector,
        }
        return {"name": name, "match": {"any": [{"resources": pods}]}, **action}

    unprivilege = (
        "- {op: test, path: /spec/containers/0/name, value: slurmd}\n"
        "- {op: replace, path: /spec/containers/0/securityContext, value: {privileged: false}}\n"
    )
    share = f"- op: replace\n  path: {_TERMS_POINTER}\n  value: {{{{ request.object.{_TERMS_FIELD}[:-1] }}}}\n"
    slurmd = {"(name)": "slurmd", "securityContext": {"privileged": False, "X(capabilities)": "null"}}
    validate = {
        "failureAction": "Enforce",
        "message": _MESSAGE,
        "pattern": {"spec": {"containers": [slurmd]}},
    }
    rules = [rule("unprivilege", {}, mutate={"patchesJson6902": unprivilege})]
    if stack.cluster.series == "1.1":
        rules.append(rule("share-machines", {SHARES_MACHINE: "true"}, mutate={"patchesJson6902": share}))
    spec = {"background": False, "rules": [*rules, rule("refuse-privilege", {}, validate=validate)]}
    body = manifest(stack, VERSIONS["kyverno"], "ClusterPolicy", name, namespaced=False, spec=spec)
    yield Object("kyverno-policy", body, Stage.CONFIGURATION)


def objects(stack: Stack) -> Iterator[Object]:
    if needs_policy(stack):
        # Neither part can hold a dot, so no two clusters share this name.
        name = derive(lambda namespace: f"{stack.names.of('unprivileged')}.{namespace}", stack.cluster.namespace)
        yield from {"kyverno": _kyverno, "kyverno-cel": _kyverno_cel}.get(stack.cluster.admission, _native)(stack, name)
