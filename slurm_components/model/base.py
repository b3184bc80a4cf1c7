"""The base of every model, and the wording of its validation errors."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ModelWrapValidatorHandler, ValidationError, model_validator
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from slurm_components.findings import KeyPath, masked, quoted, suggest

# What is written under these keys may be a secret, so errors never repeat it.
_SENSITIVE = {
    *("conf", "database", "env", "extra_objects", "jwt_key", "password", "root_ssh_keys", "secret_files"),
    *("slurm_key", "ssh_keys", "sssd"),
}

_EXPECTED = {
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "dict_type": "a mapping of keys to values",
    "int_from_float": "a whole number",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "list_type": "a list",
    "model_type": "a mapping of keys to values",
    "string_type": "text",
    "literal_error": "{expected}",
    "greater_than_equal": "a number of at least {ge}",
    "less_than_equal": "a number of at most {le}",
}


@dataclass(frozen=True)
class AlsoAccepts:
    """Marks a type whose validator takes a further form. `make docs` tells type checkers of it, in __init__.pyi."""

    annotation: str
    """As Python. `{}` stands for the type that is marked."""


def invalid(problem: str, remedy: str, rule: str = "invalid-value") -> PydanticCustomError:
    """An error for a validator to raise."""
    return PydanticCustomError(rule, "{problem}. {remedy}", {"problem": problem, "remedy": remedy})


def expected(what: str) -> PydanticCustomError:
    """An error whose message the enclosing model completes with the value, unless that may be secret."""
    return PydanticCustomError("literal_error", "expected {expected}", {"expected": what})


def unknown_key(key: object, known: Iterable[str]) -> PydanticCustomError:
    remedy = "Put a space after the colon." if ":" in str(key) else suggest(str(key), known)
    return invalid(f"unknown key {quoted(key)}", remedy, "unknown-key")


def several(title: str, problems: Iterable[tuple[KeyPath, PydanticCustomError]]) -> ValidationError:
    details = [InitErrorDetails(type=error, loc=path, input=None) for path, error in problems]
    return ValidationError.from_exception_data(title, details, hide_input=True)


def _without_secret(value: object) -> object:
    """What stands before an `@` in a malformed value is more likely a token than a name."""
    return masked(re.sub(r"(?s)^.*@(?!sha\d+:)", "...@", value)) if isinstance(value, str) else value


def explain(error: ErrorDetails, fields: Iterable[str] = (), is_sensitive: bool = False) -> PydanticCustomError:
    """Reword one of pydantic's errors as a problem and a remedy."""
    kind, context, path = error["type"], error.get("ctx", {}), error["loc"]
    if "remedy" in context:
        return invalid(context["problem"], context["remedy"], kind)
    if kind == "extra_forbidden":
        return unknown_key(path[-1], fields)
    if kind == "missing":
        return invalid("this key is required", f"Add {path[-1]!r}.", "missing-key")
    value = error["input"]
    shown = "this value"
    if isinstance(value, str | int | float | None) and _SENSITIVE.isdisjoint(path) and not is_sensitive:
        shown = "an empty value" if value is None else quoted(_without_secret(value))
    remedy = f"Write {_EXPECTED[kind].format(**context)}." if kind in _EXPECTED else f"{error['msg']}."
    return invalid(f"{shown} is not valid here", remedy)


class Model(BaseModel):
    """Frozen, and strict about keys. A key with no value counts as left out."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", hide_input_in_errors=True, coerce_numbers_to_str=True, defer_build=True
    )

    short_form: ClassVar[str | None] = None
    """The field that a bare value stands for, as in `gpus: 8`."""
    aliases: ClassVar[dict[str, str]] = {}
    """Other spellings of keys."""
    is_sensitive: ClassVar[bool] = False
    """Whether a password is easily typed into any of its fields, so that errors repeat none of them."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {cls.short_form: value} if cls.short_form and isinstance(value, str | int) else value

    @model_validator(mode="wrap")
    @classmethod
    def _read(cls, value: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        value = cls.expand(value)
        fields = cls.model_fields
        if isinstance(value, Mapping):
            value = {
                cls.aliases.get(key, key): item for key, item in value.items() if item is not None or key not in fields
            }
        try:
            return handler(value)
        except ValidationError as failure:
            found = failure.errors()
            if found[0]["type"] == "model_type" and not found[0]["loc"]:
                raise expected("a mapping of keys to values") from None
            raise several(cls.__name__, ((e["loc"], explain(e, fields, cls.is_sensitive)) for e in found)) from None
