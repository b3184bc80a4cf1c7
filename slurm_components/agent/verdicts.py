"""What canary jobs have shown. It is kept in the agent's status, and if that is lost the jobs run again."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from typing import NamedTuple

PROVED = "proved"
"""The entry of the status that lists the proved revisions. A worker of one of them opens its node by itself."""
EVERY_REVISION = "*"
_VERDICTS = "verdicts.json"


class Verdict(NamedTuple):
    failure: str
    """Empty if the job has passed."""
    pod: str = ""
    at: float = 0


class Verdicts(NamedTuple):
    by_subject: Mapping[tuple[str, str], Verdict] = {}
    """By the worker's revision, and the version of the hooks and files."""
    version: str = ""
    """The one in force."""
    since: float = 0
    cleared: Collection[str] = ()
    """Revisions that may have their first worker, since another NodeSet's canary has passed in the same change."""
    is_off: bool = False
    """Whether the stack has switched canary jobs off."""

    def has_passed(self, revision: str, version: str) -> bool:
        verdict = self.by_subject.get((revision, version))
        return self.is_off or bool(verdict and not verdict.failure)

    def is_proved(self, revision: str) -> bool:
        return self.has_passed(revision, self.version)

    def has_failed(self, revision: str) -> bool:
        return (revision, self.version) in self.by_subject and not self.is_proved(revision)

    def entries(self) -> dict[str, str]:
        rows = [[*subject, *verdict] for subject, verdict in sorted(self.by_subject.items())]
        proved = sorted({revision for revision, _ in self.by_subject if self.is_proved(revision)})
        return {
            _VERDICTS: json.dumps(self._replace(cleared=sorted(self.cleared))._asdict() | {"by_subject": rows}),
            PROVED: "".join(f"{revision}\n" for revision in ([EVERY_REVISION] if self.is_off else proved)),
        }


def read(status: Mapping[str, str]) -> Verdicts:
    try:
        found = json.loads(status[_VERDICTS])
        return Verdicts(**found | {"by_subject": {(row[0], row[1]): Verdict(*row[2:]) for row in found["by_subject"]}})
    except (KeyError, TypeError, ValueError):
        return Verdicts()
