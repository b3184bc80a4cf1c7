"""Which machines a pod could run on, judged as Kubernetes' scheduler would."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple, Self

from slurm_components.agent.quantities import amount
from slurm_components.kube.manifests import dig
from slurm_components.model.plain_data import Json

LINUX = {"kubernetes.io/os": "linux"}


def _number(text: str | None) -> float:
    return int(text) if text and text.removeprefix("-").isdecimal() else float("nan")


_OPERATORS: dict[str, Callable[[str | None, list[str]], bool]] = {
    "In": lambda value, values: value in values,
    "NotIn": lambda value, values: value not in values,
    "Exists": lambda value, _: value is not None,
    "DoesNotExist": lambda value, _: value is None,
    "Gt": lambda value, values: any(_number(value) > _number(bound) for bound in values),
    "Lt": lambda value, values: any(_number(value) < _number(bound) for bound in values),
}


class Taint(NamedTuple):
    key: str
    value: str
    effect: str

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}"

    def is_tolerated_by(self, toleration: Json) -> bool:
        return (
            toleration.get("key") in (None, "", self.key)
            and toleration.get("effect") in (None, "", self.effect)
            and (toleration.get("operator") == "Exists" or toleration.get("value", "") == self.value)
        )


@dataclass(frozen=True)
class Machine:
    """A Kubernetes node. In this library, a node is Slurm's."""

    name: str
    labels: Mapping[str, str]
    taints: list[Taint]
    """Those that stay. Kubernetes' own come and go with a machine's health."""
    allocatable: Mapping[str, str]

    @classmethod
    def read(cls, node: Json) -> Self:
        taints = [
            Taint(taint["key"], taint.get("value", ""), taint["effect"])
            for taint in dig(node, "spec", "taints") or []
            if taint["effect"] != "PreferNoSchedule" and not taint["key"].startswith("node.kubernetes.io/")
        ]
        labels = LINUX | node["metadata"].get("labels", {})
        return cls(node["metadata"]["name"], labels, taints, dig(node, "status", "allocatable") or {})

    def capacity(self, resource: str) -> Decimal:
        found = self.allocatable.get(resource)
        return Decimal("Infinity") if found is None and "/" not in resource else amount(found)

    def satisfies(self, selector: Json | None) -> bool:
        """Kubernetes' `NodeSelector`: any one term, of which an empty one matches nothing."""

        def fits(term: Json) -> bool:
            given = {"matchExpressions": self.labels, "matchFields": {"metadata.name": self.name}}
            tests = [(test, values) for key, values in given.items() for test in term.get(key) or []]
            return bool(tests) and all(
                test.get("operator") in _OPERATORS
                and _OPERATORS[test["operator"]](values.get(test.get("key")), test.get("values") or [])
                for test, values in tests
            )

        return selector is None or any(map(fits, selector.get("nodeSelectorTerms") or []))


@dataclass(frozen=True)
class Needs:
    """What one pod asks of a machine."""

    selector: Mapping[str, str]
    affinity: Json | None
    tolerations: list[Json]
    requests: Mapping[str, object]

    def selects(self, machine: Machine) -> bool:
        return self.selector.items() <= machine.labels.items() and machine.satisfies(self.affinity)

    def repelled_by(self, machine: Machine) -> Taint | None:
        return next((t for t in machine.taints if not any(map(t.is_tolerated_by, self.tolerations))), None)

    def lacking(self, machine: Machine) -> str | None:
        """A resource of which this machine has too little."""
        return next((name for name, wanted in self.requests.items() if machine.capacity(name) < amount(wanted)), None)

    def fits(self, machine: Machine) -> bool:
        return self.selects(machine) and not self.repelled_by(machine) and not self.lacking(machine)
