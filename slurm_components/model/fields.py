"""All that a stack declares, as one flat list of fields. It goes into Pulumi's state, so it holds nothing private."""

import hashlib
import re
from collections.abc import Iterator, Mapping

from slurm_components.findings import dotted, masked
from slurm_components.model.base import Model
from slurm_components.model.inputs import is_output
from slurm_components.model.stack import SECTIONS, Declared
from slurm_components.model.users import UserArgs, fingerprints

WITHHELD = "(not shown) "
"""A checksum follows, by which a change can still be told."""
PRIVATE = re.compile(
    r"(?i)\b(env|customEnv|args|command|lifecycle|data|stringData|httpHeaders|options)\b|pass|token|annotations"
    r"|credential|secret|volumeAttributes"
)
"""People put credentials in the fields that match, without marking them."""

_OF_SLURM = ("slurm_conf.", "accounting.slurmdbd_conf.")
_WITH_TEXTS = re.compile(r"hooks|config_files|sssd|ssh|extra_objects")


def _leaves(value: object, path: tuple[str | int, ...]) -> Iterator[tuple[str, str]]:
    if isinstance(value, Model):
        defaults = {name: field.default for name, field in type(value).model_fields.items()}
        given = ((name, getattr(value, name)) for name in sorted(value.model_fields_set))
        value = {name: each for name, each in given if is_output(each) or each != defaults[name]} or True
    if isinstance(value, list) and value and all(isinstance(item, str | int) for item in value):
        value = ", ".join(masked(str(item)) for item in value)
    if isinstance(value, Mapping | list) and value:
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _leaves(item, (*path, key))
    else:
        text = "(an Output)" if is_output(value) else str(value).lower() if isinstance(value, bool) else str(value)
        yield dotted(path), text


def _safe(name: str, text: str) -> str:
    is_setting = name.startswith(_OF_SLURM) and "\n" not in text
    if is_setting and "pass" in name.lower():  # a checksum of a password could be guessed
        return WITHHELD
    is_private = PRIVATE.search(name) or _WITH_TEXTS.search(name) or "\n" in text
    return WITHHELD + hashlib.sha256(masked(text).encode()).hexdigest()[:8] if is_private else masked(text)


def of(args: Model) -> dict[str, str]:
    """Those that differ from their defaults, by the keys of a stack file."""
    found = {name: _safe(name, text) for name, text in _leaves(args, ()) if name}
    if isinstance(args, UserArgs) and args.ssh_keys:
        found["ssh_keys"] = ", ".join(each for key in args.ssh_keys for each in fingerprints(str(key)))
    return found


def declared(stack: Declared) -> dict[str, dict[str, str]]:
    """For the cluster and for each member, as in `partitions/batch`."""
    members = {f"{section}/{name}": args for section in SECTIONS for name, args in stack.members(section).items()}
    return {
        key: of(args) for key, args in ({f"cluster/{stack.name}": stack.existing or stack.cluster} | members).items()
    }
