"""Writes slurm_components/__init__.pyi from the models. Run `make docs`.

A model keeps one form of each value and accepts several, such as `gpus=8` for `Gpus(count=8)`. A type checker would
take the kept form for the only one. So the stub gives each public model a constructor with every form.
"""

import inspect
import subprocess
import sys
import types
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

import slurm_components
from slurm_components.model.base import AlsoAccepts, Model
from slurm_components.model.values import AnyCase

STUB = Path(__file__).parent.parent / "slurm_components" / "__init__.pyi"
_HEAD = """# Written by `make docs` from the models.

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Required, TypedDict

from pulumi import Output
"""
_FILE = "class _File(TypedDict):\n    file: str"
_PLAIN: dict[Any, str] = {str: "str", int: "int", float: "float", bool: "bool", Any: "Any", type(None): "None"}


def _is_model(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Model)


def _hints(model: type[Model]) -> dict[str, Any]:
    hints = get_type_hints(model, include_extras=True)
    return {name: hints[name] for name in model.model_fields}


def _union(forms: list[str]) -> str:
    return " | ".join(dict.fromkeys(forms))


def _forms(hint: Any) -> list[str]:
    """Each form in which a value may be given, as Python."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        forms = _forms(parts[0])
        if any(isinstance(mark, AnyCase) for mark in parts[1:]):
            forms = [f"Literal{[spelling for choice in get_args(parts[0]) for spelling in (choice, choice.lower())]}"]
        for mark in (mark for mark in parts[1:] if isinstance(mark, AlsoAccepts)):
            forms = [*forms, mark.annotation.format(_union(forms))]
        return forms
    if origin in (typing.Union, types.UnionType):
        return [form for part in parts for form in _forms(part)]
    if origin is Literal:
        return [f"Literal{list(parts)}"]
    if origin is list:
        return [f"Sequence[{_union(_forms(parts[0]))}]"]
    if origin is dict:
        # A mapping's key type is invariant, so a dict[str, ...] would not pass for one of literals.
        keys = dict.fromkeys([_union(_forms(parts[0])), "str"])
        return [f"Mapping[{key}, {_union(_forms(parts[1]))}]" for key in keys]
    if _is_model(hint):
        short = _forms(_hints(hint)[hint.short_form]) if hint.short_form else []
        bare = [form for form in short if form != "None" and not form.startswith("Output[")]
        return [hint.__name__, f"_{hint.__name__}Dict", *bare]
    return [_PLAIN[hint]]


def _argument(model: type[Model], name: str, hint: Any) -> str:
    field, forms = model.model_fields[name], _forms(hint)
    # None stands for the default, so it would mislead where the default is on and False is off.
    is_on_by_default = "bool" in forms and isinstance(field.default, Model)
    nothing = [] if field.is_required() or is_on_by_default else ["None"]
    return _union([*(form for form in forms if form != "None"), *nothing])


def _attribute(hint: Any) -> str | None:
    """The type of a field that holds public models, which would otherwise be read as their private bases."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        is_plain = not any(isinstance(mark, AlsoAccepts) and "Output" in mark.annotation for mark in parts[1:])
        return _attribute(parts[0]) if is_plain else None
    if origin in (typing.Union, types.UnionType):
        return (inner := _attribute(parts[0])) and f"{inner} | None"
    if origin in (list, dict):
        return (inner := _attribute(parts[-1])) and (f"list[{inner}]" if origin is list else f"dict[str, {inner}]")
    return hint.__name__ if _is_model(hint) else None


def _classes(model: type[Model], is_nested: bool) -> Iterator[str]:
    hints, name = _hints(model), model.__name__
    arguments = {field: _argument(model, field, hint) for field, hint in hints.items()}
    required = {field for field, info in model.model_fields.items() if info.is_required()}
    arguments |= {alias: arguments[field] for alias, field in model.aliases.items()}
    yield f'class {name}(_{name}):\n    """{inspect.getdoc(model)}\n"""'
    for field, hint in hints.items():
        if kept := _attribute(hint):
            yield f"    {field}: {kept}" + "  # type: ignore[assignment]" * kept.endswith("]")
    parameters = (f"{field}: {kind}{'' if field in required else ' = ...'}," for field, kind in arguments.items())
    yield f"    def __init__(self, *, {' '.join(parameters)}) -> None: ..."
    if is_nested:
        yield f"class _{name}Dict(TypedDict, total=False):"
        for field, kind in arguments.items():
            yield f"    {field}: Required[{kind}]" if field in required else f"    {field}: {kind}"


def _lines() -> Iterator[str]:
    public = {name: getattr(slurm_components, name) for name in dir(slurm_components)}
    models = [value for value in public.values() if _is_model(value)]
    used = " ".join(form for model in models for hint in _hints(model).values() for form in _forms(hint))
    yield _HEAD
    for name, value in sorted(public.items(), key=lambda item: (item[1].__module__, item[0].lower())):
        yield f"from {value.__module__} import {name} as {'_' * _is_model(value)}{name}"
    yield _FILE
    for model in models:
        yield from _classes(model, is_nested=f"_{model.__name__}Dict" in used)


def stub() -> str:
    command = [sys.executable, "-m", "ruff", "format", f"--stdin-filename={STUB}"]
    return subprocess.run(command, input="\n".join(_lines()), capture_output=True, text=True, check=True).stdout


if __name__ == "__main__":
    STUB.write_text(stub())
