"""Rules for the plugins that slurm.conf chooses."""

from collections.abc import Iterator
from typing import NamedTuple

from slurm_components.findings import KeyPath, quoted, suggest
from slurm_components.model.stack import Stack
from slurm_components.model.versions import is_newer
from slurm_components.rules.rule import Problem, Problems, error, warning
from slurm_components.rules.static.given_settings import place_of
from slurm_components.slurmconf import files, plugins, syntax


class _Chosen(NamedTuple):
    path: KeyPath
    family: plugins.Family
    text: str

    @property
    def name(self) -> str:
        return self.text.rpartition("/")[2]

    @property
    def full_name(self) -> str:
        return f"{self.family.prefix}/{self.name}"


def _chosen(stack: Stack) -> Iterator[_Chosen]:
    for key, family in plugins.FAMILIES.items():
        value = syntax.lookup(stack.cluster.slurm_conf, key) or ""
        # Slurm takes any value with this word in it for no plugin.
        for text in filter(None, value.split(",")) if "none" not in value.lower() else ():
            yield _Chosen(place_of(stack, key), family, text)


def _may_have_own_plugins(stack: Stack) -> str:
    is_changed = any(pod.image is not None or pod.container.get("volumeMounts") for _, pod in stack.pods())
    has_own = is_changed or stack.cluster.images.registry or syntax.lookup(stack.cluster.slurm_conf, "PluginDir")
    return "your own images or mounts may have it" if has_own else ""


@error
def unknown_plugin(stack: Stack) -> Problems:
    """A plugin that this version of Slurm does not have. A warning where the images are the site's own."""
    for chosen in _chosen(stack):
        path, family, text = chosen
        names = family.names.split()
        if chosen.name not in names or (family.needs_prefix and text != chosen.full_name):
            remedy = suggest(text, [f"{family.prefix}/{n}" if family.needs_prefix or "/" in text else n for n in names])
            yield Problem(path, f"Slurm has no plugin {quoted(text)}", remedy, _may_have_own_plugins(stack))
        elif chosen.full_name in plugins.SINCE_26_05 and is_newer("26.05", version := stack.cluster.version):
            yield Problem(path, f"Slurm {version} has no plugin {quoted(text)}", "Remove it until Slurm is 26.05.")


@error
def plugin_lacks_file(stack: Stack) -> Problems:
    """A plugin without the file that it reads, such as `JobSubmitPlugins=lua` without `job_submit.lua`."""
    reason = "the controller's own mounts may have it" if stack.cluster.controller.container.get("volumeMounts") else ""
    reason = reason or ("" if stack.conventions.is_configless else "the shared file system may have it")
    has_own_path = "cli_filter_lua_path=" in (syntax.lookup(stack.cluster.slurm_conf, "CliFilterParameters") or "")
    for chosen in _chosen(stack):
        if has_own_path and chosen.full_name == "cli_filter/lua":
            continue
        if (needed := plugins.FILES.get(chosen.full_name)) and files.names(stack).isdisjoint(needed):
            remedy = "Add it to cluster.config_files, or name its ConfigMap in external_config_files."
            yield Problem(chosen.path, f"{chosen.full_name} needs {' or '.join(needed)}", remedy, reason)


@warning
def file_lacks_plugin(stack: Stack) -> Problems:
    """A Lua script that nothing runs, since slurm.conf does not choose its plugin."""
    in_use = {chosen.full_name for chosen in _chosen(stack)}
    lines = "".join(stack.cluster.slurm_conf_lines).lower()
    for key, family in plugins.FAMILIES.items():
        plugin, script = f"{family.prefix}/lua", f"{family.prefix}.lua"
        if script in stack.cluster.config_files and plugin not in in_use and key.lower() not in lines:
            remedy = f"Add '{key}: {plugin if family.needs_prefix else 'lua'}' to cluster.slurm_conf."
            yield Problem(("cluster", "config_files", script), f"nothing runs {script}", remedy)
