"""Values that may be Pulumi Outputs, handled without importing Pulumi."""

import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, TypeGuard, TypeVar, cast

from pydantic import (
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapSerializer,
    WrapValidator,
)

from slurm_components.model.base import AlsoAccepts, Model, explain

if TYPE_CHECKING:
    from pulumi import Output

T = TypeVar("T")
_AS_GIVEN = "_slurm_as_given"


def is_output(value: object) -> "TypeGuard[Output[Any]]":
    pulumi = sys.modules.get("pulumi")
    return pulumi is not None and isinstance(value, pulumi.Output)


def known(value: "Input[T] | None") -> T | None:
    """The value if it is plain. Checks use this to pass over what only the engine will know."""
    return None if is_output(value) else cast(T, value)


def as_given(value: object) -> object:
    """What the user passed for a field. A model keeps another Output, which checks the value once it is known."""
    return vars(value).get(_AS_GIVEN, value) if is_output(value) else value


def outputs_in(value: object) -> "Iterator[Output[Any]]":
    if isinstance(value, Model):
        value = [getattr(value, name) for name in value.model_fields_set]
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from outputs_in(item)
    elif is_output(value):
        yield value


def holds_output(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(holds_output, value.values()))
    if isinstance(value, list | tuple):
        return any(map(holds_output, value))
    return is_output(value)


def derive(function: Callable[..., T], *values: Any) -> "Input[T]":
    """`function(*values)`: at once if they are plain, else as an Output."""
    if not holds_output(values):
        return function(*values)
    from pulumi import Output

    return Output.from_input(list(values)).apply(lambda resolved: function(*resolved))


def _validate(value: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    if not is_output(value):
        return handler(value)
    from pulumi import RunError

    field = info.field_name

    def when_known(resolved: Any) -> Any:
        try:
            return handler(resolved)
        except ValidationError as failure:
            # An Output may be secret, so the message gives the remedy and not the value.
            remedy = (explain(failure.errors()[0]).context or {})["remedy"]
            raise RunError(f"The Output given for {field!r} has a value that is not valid. {remedy}") from None

    checked = value.apply(when_known)
    vars(checked)[_AS_GIVEN] = as_given(value)
    return checked


if TYPE_CHECKING:
    Input: TypeAlias = T | Output[T]
else:
    Input = Annotated[
        T,
        AlsoAccepts("Output[{}]"),
        WrapValidator(_validate),
        WrapSerializer(lambda value, handler: value if is_output(value) else handler(value)),
    ]
