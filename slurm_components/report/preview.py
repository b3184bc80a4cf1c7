"""Reads the output of `pulumi preview --json`."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from slurm_components.checks.shapes import Json, dig

UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
"""Pulumi's stand-in for a value that only `up` will know."""

_OURS = re.compile(r"(?:^|\$)slurm:index:(Cluster|SlinkyOperator|Soperator)(?:\$|$)")
_FINDING = re.compile(r"(?m)^(?:(?:error|warning): )?(.*) \[([a-z-]+)\]\n    (.*)$")
_SKIPPED = re.compile(r"(?:warning: )?(Skipped .*)")


@dataclass
class Step:
    """All that happens to one Kubernetes object, or to an operator's installation."""

    cluster: str
    role: str
    kind: str
    old: Json | None = None
    new: Json | None = None
    live: Json | None = None
    """As the last `up` or refresh saw it."""
    operations: set[str] = field(default_factory=set)
    retained: bool = False
    installs: bool = False

    @property
    def action(self) -> str | None:
        if self.operations <= {"same", "read", "refresh"}:
            return None
        if any("replace" in operation for operation in self.operations):
            return "replaced"
        return "removed" if self.new is None else "added" if self.old is None else "changed"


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
    steps: list[Step] = field(default_factory=list)
    findings: list[Message] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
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
    elif severity == "error" and not found and (lines := message.strip().splitlines()):
        # Of a traceback only the last line, since the rest quotes the program.
        found = [Message(severity, "", lines[-1].strip().removeprefix("error: ")[:400])]
    preview.findings += [each for each in found if each not in preview.findings and each.text != "preview failed"]


def read(text: str) -> Preview:
    digest, preview = _digest(text), Preview()
    steps: dict[str, Step] = {}
    for entry in digest.get("steps") or []:
        head, _, types, name = entry["urn"].split("::", 3)
        preview.stack, operation = head.removeprefix("urn:pulumi:"), entry["op"]
        if not (owner := _OURS.search(types)):
            preview.others += operation not in ("same", "read", "refresh") and not types.startswith("pulumi:")
        elif types.rpartition("$")[2].startswith("kubernetes:"):
            cluster, _, role = name.partition("/")
            step = steps.setdefault(
                entry["urn"], Step(cluster, role, types.rpartition(":")[2], installs=owner[1] != "Cluster")
            )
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
    return preview
