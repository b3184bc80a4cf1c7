"""Reads the output of `pulumi preview --json`."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from slurm_components.backends import BACKENDS
from slurm_components.backends.shared.effects import Effects, ObjectChange
from slurm_components.backends.shared.sharing import PARTITION_LINES
from slurm_components.kube.manifests import dig
from slurm_components.model.operators import DEFAULT_OPERATOR
from slurm_components.model.plain_data import Json

UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
"""Pulumi's stand-in for a value that only `up` will know."""

_OURS = re.compile(r"(?:^|\$)slurm:index:(\w+)(?:\$|$)")
_OUTSIDE = re.compile(r"slurm:index:External(NodeSet|Partition)$")
_MEMBER = re.compile(r"(?:NodeSet|LoginSet)\$[^$]+$|:NodeSet$")
_FINDING = re.compile(r"(?m)^(?:(?:error|warning): )?(.*) \[([a-z-]+)\]\n    (.*)$")
_SKIPPED = re.compile(
    r"(?:warning: )?(Skipped "
    r"(?:checks of .*: access is denied|(?:all )?checks against the live cluster|the rehearsal[: ]).*)"
)


@dataclass(kw_only=True)
class PreviewStep(ObjectChange):
    """All that happens to one Kubernetes object, or to an operator's installation."""

    cluster: str
    member: str
    """The name of the NodeSet or login set that it is part of, if any."""
    effects: Effects = BACKENDS[DEFAULT_OPERATOR].effects
    """Of the back end that wrote it."""
    operations: set[str] = field(default_factory=set)
    retained: bool = False
    installs: bool = False

    def conf(self, side: Json | None) -> str:
        """The lines of slurm.conf in a controller's object, or in a team's declaration."""
        return str(dig(side, "data", PARTITION_LINES) or "") if self.purpose == "team" else self.effects.conf(side)

    @property
    def title(self) -> str:
        return self.kind if self.purpose == "extra" or self.installs else self.effects.title(self)

    @property
    def action(self) -> str | None:
        if self.operations <= {"same", "read", "refresh"}:
            return None
        if any("replace" in operation for operation in self.operations):
            return "replaced"
        return "removed" if self.new is None else "added" if self.old is None else "changed"


@dataclass(frozen=True)
class OutsideStep:
    """A member that another stack or a portal has added."""

    cluster: str
    kind: str
    name: str
    old: Json | None
    new: Json | None

    @property
    def shown(self) -> Json:
        return self.new or self.old or {}


@dataclass(frozen=True)
class Message:
    severity: str
    rule: str
    """Empty for an error that is not one of the library's findings."""
    text: str
    remedy: str = ""


@dataclass
class Preview:
    stack: str = ""
    steps: list[PreviewStep] = field(default_factory=list)
    outside: list[OutsideStep] = field(default_factory=list)
    declared: dict[str, tuple[Json | None, Json]] = field(default_factory=dict)
    """Each cluster's fields, before and after. A release that did not record them leaves None."""
    findings: list[Message] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    rehearsed: list[str] = field(default_factory=list)
    failed: bool = False
    others: int = 0


def _digest(text: str) -> Json:
    """Pulumi may print warnings around it."""
    for start in re.finditer(r"(?m)^\{", text):
        with suppress(ValueError, RecursionError):
            found: Any = json.JSONDecoder().raw_decode(text, start.start())[0]
            if found.keys() & {"steps", "diagnostics", "changeSummary"}:
                return dict(found)
    raise ValueError("this is not the output of 'pulumi preview --json'")


def _add_diagnostic(preview: Preview, severity: str, message: str) -> None:
    preview.failed |= severity == "error"
    found = [
        Message(severity, rule, text.replace(f" {severity}:", "", 1), remedy)
        for text, rule, remedy in (_FINDING.findall(message) if severity in ("error", "warning") else ())
    ]
    if skipped := _SKIPPED.match(message):
        preview.skipped.append(skipped[1])
    elif message.startswith("warning: Left out checks of "):
        found = [Message(severity, "", message.removeprefix("warning: ").strip())]
    elif message.startswith("Rehearsed "):
        preview.rehearsed.append(message.removeprefix("Rehearsed ").strip())
    elif severity == "error" and not found and (lines := message.strip().splitlines()):
        # Of a traceback only the last line, since the rest quotes the program.
        found = [Message(severity, "", lines[-1].strip().removeprefix("error: ")[:400])]
    preview.findings += [each for each in found if each not in preview.findings and each.text != "preview failed"]


def _step(types: str, name: str, installs: bool) -> PreviewStep:
    """A resource's name is `cluster/purpose`, `cluster/member` or `cluster/member/purpose`."""
    cluster, *rest = name.split("/")
    member = rest.pop(0) if _MEMBER.search(types) and rest[0] != "extra" else ""
    return PreviewStep(
        rest[0] if rest else "", types.rpartition(":")[2], cluster=cluster, member=member, installs=installs
    )


def _find_back_ends(steps: list[PreviewStep]) -> None:
    """An object that any back end could have written goes with its cluster's controller."""
    known = [each.effects for each in BACKENDS.values()]
    owners = [next((each for each in known if each.owns(step.manifest)), None) for step in steps]
    of_cluster = {s.cluster: owner for s, owner in zip(steps, owners, strict=True) if s.purpose == "controller"}
    for step, owner in zip(steps, owners, strict=True):
        step.effects = owner or of_cluster.get(step.cluster) or step.effects


def read(text: str) -> Preview:
    digest, preview = _digest(text), Preview()
    steps: dict[str, PreviewStep] = {}
    for entry in digest.get("steps") or []:
        head, _, types, name = entry["urn"].split("::", 3)
        preview.stack, operation = head.removeprefix("urn:pulumi:"), entry["op"]
        if not (owner := _OURS.search(types)):
            preview.others += operation not in ("same", "read", "refresh") and not types.startswith("pulumi:")
        elif types.endswith(":Declarations") and operation not in ("refresh", "delete"):
            old, new = (dig(entry, side, "inputs", "fields") for side in ("oldState", "newState"))
            preview.declared[name] = (old, new or {})
        elif (outside := _OUTSIDE.search(types)) and operation != "refresh":
            cluster, _, member = name.partition("/")
            old, new = (dig(entry, side, "inputs") for side in ("oldState", "newState"))
            preview.outside.append(
                OutsideStep(cluster, outside[1], member, old, None if operation == "delete" else new)
            )
        elif types.rpartition("$")[2].startswith("kubernetes:"):
            step = steps.setdefault(entry["urn"], _step(types, name, installs=not owner[1].endswith("Cluster")))
            step.operations.add(operation)
            if old := entry.get("oldState"):
                step.live, step.retained = old.get("outputs"), bool(old.get("retainOnDelete"))
                # An object that is being adopted has no inputs yet. Its live spec has the CRD's empty defaults too.
                spec = {k: v for k, v in (dig(step.live, "spec") or {}).items() if v or k == "replicas"}
                step.old = {"metadata": dig(step.live, "metadata"), "spec": spec} | (old.get("inputs") or {})
            if operation not in ("delete", "delete-replaced", "refresh"):
                step.new = dig(entry, "newState", "inputs") or {}
    for diagnostic in digest.get("diagnostics") or []:
        _add_diagnostic(preview, diagnostic.get("severity", ""), diagnostic.get("message", ""))
    preview.steps = list(steps.values())
    _find_back_ends(preview.steps)
    return preview
