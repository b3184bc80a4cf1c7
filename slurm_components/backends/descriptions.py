"""What each name at the end of a finding stands for."""

from slurm_components.backends import BACKENDS, RULES, SHARED_RULES
from slurm_components.model.operators import OPERATORS

NOT_RULES = {
    "blank-value": "A warning for a key such as `replicas` with nothing after it.",
    "duplicate-key": "A key that is set twice.",
    "duplicate-name": "The cluster, or a member, is declared twice in one folder.",
    "invalid-base": "`extends` names something that does not exist, leads in a circle, or goes over 16 bases deep.",
    "invalid-name": "A name of the cluster or of a member that Slurm or Kubernetes would refuse.",
    "invalid-value": "A value of the wrong type or form.",
    "missing-key": "A required key is left out.",
    "rehearsal": "A new image or file failed in a throwaway pod. `rehearse: false` skips that trial.",
    "retired-key": "A warning for a key that an earlier release had, and that no longer has an effect.",
    "unknown-key": "A key that has no meaning where it stands.",
    "unread-file": "A warning for declarations in a subfolder or in a `.json` file, which are not read.",
    "unreadable-file": "A file that is missing, too large, or neither YAML nor text.",
}


def description(name: str) -> str:
    """Of the rule, then of the cases that back ends add to it."""
    common = [rule for rule in SHARED_RULES if rule.name == name]
    own = {key: [rule for rule in backend.rules if rule.name == name] for key, backend in BACKENDS.items()}
    found = [*common, *(rule for rules in own.values() for rule in rules)]
    where = " and ".join(OPERATORS[key].title.replace("'", "`") for key, rules in own.items() if rules)
    notes = (
        ["slurmctld would not start."] * RULES[name].fatal
        + ["A team cannot suppress it."] * (RULES[name].binding and not RULES[name].fatal)
        + [f"Only on {where}."] * (not common)
    )
    return " ".join([*dict.fromkeys(rule.description for rule in found), *notes])
