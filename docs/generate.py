"""Writes the reference pages of arguments and rules from the code. Run `make docs`."""

import inspect
import types
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from slurm_components.backends import RULES
from slurm_components.backends.descriptions import NOT_RULES, description
from slurm_components.model.base import Model
from slurm_components.model.cluster import ClusterArgs
from slurm_components.model.documentation import field_docs
from slurm_components.model.installation import INSTALLATIONS
from slurm_components.model.pod import Pod
from slurm_components.model.stack import SECTIONS
from slurm_components.model.teams import ExistingClusterArgs

_NOTICE = "<!-- Written by `make docs` from the code. -->"
_PLAIN: dict[Any, str] = {str: "text", int: "number", float: "number", bool: "true or false", Any: "anything"}


def _link(model: type[Model]) -> str:
    return f"[{model.__name__}](#{model.__name__.lower()})"


def _kind(annotation: Any, found: list[type[Model]]) -> str:
    origin, parts = get_origin(annotation), [part for part in get_args(annotation) if part is not type(None)]
    if origin is Annotated:
        return _kind(parts[0], found)
    if origin is Literal:
        return ", ".join(f"`{part}`" for part in parts)
    if origin in (typing.Union, types.UnionType):
        return " or ".join(_kind(part, found) for part in parts)
    if origin in (list, dict):
        inner = _kind(parts[-1], found)
        return f"{'list' if origin is list else 'mapping'}{'' if inner in ('text', 'anything') else f' of {inner}'}"
    if isinstance(annotation, type) and issubclass(annotation, Model):
        found += [annotation] * (annotation not in found)
        return _link(annotation)
    return _PLAIN[annotation]


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.default
    if isinstance(value, list):
        return ", ".join(f"`{item}`" for item in value)
    return (
        f"`{str(value).lower() if isinstance(value, bool) else value}`"
        if isinstance(value, str | int) and value != ""
        else ""
    )


def _section(model: type[Model], found: list[type[Model]]) -> Iterator[str]:
    shared = Pod.model_fields if issubclass(model, Pod) and model is not Pod else {}
    yield f"\n## {model.__name__}\n\n{inspect.getdoc(model)}"
    if shared:
        yield f"\nIt also has the fields of {_link(Pod)}."
    yield "\n| Field | Type | Default | Meaning |\n|---|---|---|---|"
    for name, field in model.model_fields.items():
        if name not in shared:
            meaning = field_docs(model)[name].replace("|", "\\|")
            yield f"| `{name}` | {_kind(field.annotation, found)} | {_default(field)} | {meaning} |"


def arguments() -> Iterator[str]:
    yield f"# Arguments\n\n{_NOTICE}\n"
    yield "The keys of stack files are the fields of these classes. A program imports those that it passes."
    yield "\n| Section of a file | Component | Fields |\n|---|---|---|"
    yield f"| `cluster` | `Cluster` | `name`, and {_link(ClusterArgs)} |"
    yield f"| `existing_cluster` | `ExistingCluster`, as keyword arguments | `name`, and {_link(ExistingClusterArgs)} |"
    yield from (f"| `{key}.<name>` | `{each.title}` | {_link(each.model)} |" for key, each in SECTIONS.items())
    installations = " or ".join(map(_link, INSTALLATIONS.values()))
    yield f"| `install_operator` | `SlinkyOperator` or `Soperator` | `true`, or {installations} |"
    yield "| `extends` | | A [base](stack-files.md#how-bases-merge), or a list of them |"
    yield "| `slurm_conf`, `slurm_conf_lines` | | Added to the cluster's fields of these names, from any file |"
    found: list[type[Model]] = [
        ClusterArgs,
        ExistingClusterArgs,
        *(each.model for each in SECTIONS.values()),
        Pod,
        *INSTALLATIONS.values(),
    ]
    for model in found:  # it grows as fields name further models
        yield from _section(model, found)


def rules() -> Iterator[str]:
    yield f"# Rules\n\n{_NOTICE}\n"
    yield "To silence a rule, list its name in `suppress`: on the cluster for everything, or on one member."
    yield "A team's stack cannot silence a rule under which slurmctld would not start."
    yield "`slurm-components explain RULE` prints an entry of this page."
    for title, is_live in (("In `check`, `render` and every Pulumi run", False), ("Against the live cluster", True)):
        yield f"\n## {title}\n\n| Rule | Severity | Finds |\n|---|---|---|"
        for name, rule in sorted(RULES.items()):
            if bool(rule.live_test) == is_live:
                yield f"| `{name}` | {rule.severity} | {description(name)} |"
    yield "\n## Findings that cannot be suppressed\n\n| Name | Finds |\n|---|---|"
    yield from (f"| `{name}` | {text} |" for name, text in NOT_RULES.items())


PAGES = {"reference/arguments.md": arguments, "reference/rules.md": rules}

if __name__ == "__main__":
    for file, page in PAGES.items():
        (Path(__file__).parent / file).write_text("\n".join(page()) + "\n")
