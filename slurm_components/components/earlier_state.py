"""Reads the stack's own state, as it was before this run."""

import re

import pulumi

from slurm_components.kube.manifests import dig

_CONTROLLER = re.compile(r"slurm:index:Cluster\$kubernetes:[^$]*::([^/]+)/controller$")


async def namespaces() -> dict[str, str]:
    """Of each cluster, by its name."""
    organization, stack = pulumi.get_organization(), pulumi.get_stack()
    # A self-managed back end has only this organization, and its older layout takes no long names.
    name = stack if organization == "organization" else f"{organization}/{pulumi.get_project()}/{stack}"
    try:
        state = await pulumi.runtime.invoke_async("pulumi:pulumi:readStackResourceOutputs", {"stackName": name})
    except Exception as error:
        pulumi.log.warn(f"Skipped the check for a change of namespace: {type(error).__name__}")
        return {}
    found = ((_CONTROLLER.search(urn), each) for urn, each in (dig(state, "outputs") or {}).items())
    return {
        match[1]: namespace
        for match, each in found
        if match and (namespace := dig(each, "outputs", "metadata", "namespace"))
    }
