"""The files that lie beside slurm.conf."""

from slurm_components.agent import hooks
from slurm_components.model.stack import Stack
from slurm_components.slurmconf import accepted_losses, nodes, profiles, scripts

APPENDED = ("gres.conf", "plugstack.conf")
"""A user's file of this name follows the library's lines."""


def generated(stack: Stack) -> dict[str, str]:
    if not stack.conventions.is_configless:  # the operator writes the others itself
        return scripts.files(stack)
    files = {"cgroup.conf": profiles.cgroup_conf(stack), "gres.conf": nodes.gres_conf(stack)}
    if stack.cluster.pyxis:
        files["plugstack.conf"] = "include /usr/share/pyxis/*\n"
    return files | scripts.files(stack) | accepted_losses.files(stack)


def config_files(stack: Stack) -> dict[str, str]:
    files = generated(stack)
    for name, text in stack.cluster.config_files.items():
        files[name] = (files.get(name, "") if name in APPENDED else "") + str(text)
    return dict(sorted(files.items()))


def hook_files(stack: Stack) -> dict[str, str]:
    """The agent's, once the declared hooks are in force."""
    if not scripts.are_staged(stack):
        return {}
    declared = hooks.declared(scripts.staged(stack), config_files(stack))
    return hooks.files(declared, declared)


def names(stack: Stack) -> set[str]:
    """Of the files that the stack gives, or says that others give."""
    return {
        *stack.cluster.config_files,
        *stack.cluster.secret_files,
        *(name for each in stack.cluster.external_config_files.values() for name in each),
    }
