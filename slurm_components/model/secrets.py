"""References to secrets. No model holds a secret's value."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeAlias

from pydantic import model_validator

from slurm_components.model.base import AlsoAccepts, Model, invalid
from slurm_components.model.inputs import Input, is_output
from slurm_components.model.values import FileName, ObjectName, matching

if TYPE_CHECKING:
    from pulumi import Output

_FORMS = "Write {config: key} for a Pulumi secret, or {secret: name, key: k} for a Kubernetes one."


class Secret(Model):
    """Where a secret is kept: in Pulumi's configuration, or in a Kubernetes Secret. Give one of the two."""

    config: Annotated[str, matching(r"[\w.:-]+", "a configuration key")] | None = None
    """A key set with `pulumi config set --secret`. The library copies it into a Kubernetes Secret."""
    secret: Input[ObjectName] | None = None
    """An existing Secret in the cluster's namespace."""
    key: FileName | None = None
    """The entry of that Secret."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        if not isinstance(value, Mapping | Secret):
            raise invalid("a secret cannot be written out here", _FORMS, "literal-secret")
        return value

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.config is None, self.secret is None, self.key is None) not in (
            (False, True, True),
            (True, False, False),
        ):
            raise invalid("this does not say where the secret is", _FORMS)
        return self


if TYPE_CHECKING:
    SecretSource: TypeAlias = Secret | Output[str]
else:
    from pydantic import WrapSerializer, WrapValidator

    def _keep_output(value: Any, handler: Any) -> Any:
        return value if is_output(value) else handler(value)

    SecretSource = Annotated[
        Secret, WrapValidator(_keep_output), WrapSerializer(_keep_output), AlsoAccepts("Output[str]")
    ]
