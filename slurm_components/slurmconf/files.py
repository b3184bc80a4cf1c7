"""The files that lie beside slurm.conf."""

from slurm_components.model.site import Site
from slurm_components.slurmconf import nodes, profiles, scripts

APPENDED = ("gres.conf", "plugstack.conf")
"""A user's file of this name follows the library's lines."""


def generated(site: Site) -> dict[str, str]:
    if not site.conventions.is_configless:  # the operator writes the others itself
        return scripts.files(site)
    files = {"cgroup.conf": profiles.cgroup_conf(site), "gres.conf": nodes.gres_conf(site)}
    if site.cluster.pyxis:
        files["plugstack.conf"] = "include /usr/share/pyxis/*\n"
    return files | scripts.files(site)


def config_files(site: Site) -> dict[str, str]:
    files = generated(site)
    for name, text in site.cluster.config_files.items():
        files[name] = (files.get(name, "") if name in APPENDED else "") + str(text)
    return dict(sorted(files.items()))


def names(site: Site) -> set[str]:
    """Of the files that the stack gives, or says that others give."""
    return {
        *site.cluster.config_files,
        *site.cluster.secret_files,
        *(name for each in site.cluster.external_config_files.values() for name in each),
    }
