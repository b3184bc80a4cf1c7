"""The installations that `install_operator` asks for. A Kubernetes cluster has room for one of each operator."""

from collections.abc import Collection
from typing import NamedTuple
from weakref import WeakKeyDictionary

import pulumi

from slurm_components.components import earlier_state, runtime
from slurm_components.components.base import caller
from slurm_components.components.operator import Operator, operator_component
from slurm_components.components.target import provider_in
from slurm_components.model.inputs import as_given
from slurm_components.model.installation import Installation


class _Installed(NamedTuple):
    component: Operator
    args: Installation
    provider: pulumi.ProviderResource | None
    parent: pulumi.Resource | None


_programs: WeakKeyDictionary[pulumi.Resource, list[_Installed]] = WeakKeyDictionary()


def _differences(one: Installation, other: Installation) -> list[str]:
    return [name for name, value in one if as_given(value) != as_given(getattr(other, name))]


def _free_name(name: str, provider: pulumi.ProviderResource | None, taken: Collection[str]) -> str:
    """A name with the provider's in it is kept even once the bare one is free, since a new name would reinstall."""
    with_provider = f"{name}-{provider.pulumi_resource_name if provider else 'default'}"
    return (
        with_provider
        if name in taken or (not runtime.is_mocked() and earlier_state.has_children_of(with_provider))
        else name
    )


def install(args: Installation, opts: pulumi.ResourceOptions | None) -> Operator:
    """A new installation, or the one that an earlier `load` made with the same provider."""
    program = runtime.current_program()
    installed = [] if program is None else _programs.setdefault(program, [])
    component, name = operator_component(args)
    provider, parent = provider_in(opts), opts.parent if opts else None
    siblings = [
        each
        for each in installed
        if type(each.args) is type(args) and runtime.types_in_urn(each.parent) == runtime.types_in_urn(parent)
    ]
    if shared := next((each for each in siblings if each.provider is provider), None):
        if differences := _differences(args, shared.args):
            raise pulumi.RunError(
                f"{caller()}: install_operator differs in {' and '.join(differences)} from that of an earlier load. "
                "One operator serves every cluster in Kubernetes, so give both the same settings."
            )
        return shared.component
    name = _free_name(name, provider, [each.component.pulumi_resource_name for each in siblings])
    installed.append(_Installed(component(name, args, opts), args, provider, parent))
    return installed[-1].component
