"""The installations that `install_operator` asks for. A Kubernetes cluster has room for one of each operator."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import pulumi

from slurm_components.components import runtime
from slurm_components.components.base import caller
from slurm_components.components.operator import Operator, operator_component
from slurm_components.components.target import provider_in
from slurm_components.model.inputs import as_given
from slurm_components.model.installation import Installation


class _Installed(NamedTuple):
    component: Operator
    args: Installation
    provider: pulumi.ProviderResource | None
    parent_type: str | None
    """Part of the URN, unlike the parent's name."""


_programs: WeakKeyDictionary[pulumi.Resource, list[_Installed]] = WeakKeyDictionary()


def _differences(one: Installation, other: Installation) -> list[str]:
    return [name for name, value in one if as_given(value) != as_given(getattr(other, name))]


def install(args: Installation, opts: pulumi.ResourceOptions | None) -> Operator:
    """A new installation, or the one that an earlier `load` made with the same provider."""
    program = runtime.current_program()
    installed = [] if program is None else _programs.setdefault(program, [])
    component, name = operator_component(args)
    provider = provider_in(opts)
    parent_type = opts.parent.pulumi_resource_type if opts and opts.parent else None
    same_urn = [each for each in installed if type(each.args) is type(args) and each.parent_type == parent_type]
    if shared := next((each for each in same_urn if each.provider is provider), None):
        if differences := _differences(args, shared.args):
            raise pulumi.RunError(
                f"{caller()}: install_operator differs in {' and '.join(differences)} from that of an earlier load. "
                "One operator serves every cluster in Kubernetes, so give both the same settings."
            )
        return shared.component
    if same_urn:
        name = f"{name}-{provider.pulumi_resource_name if provider else 'default'}"
    installed.append(_Installed(component(name, args, opts), args, provider, parent_type))
    return installed[-1].component
