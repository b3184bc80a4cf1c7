"""Says what the library writes beyond the values of an imported stack."""

from slurm_components.findings import masked, quoted
from slurm_components.importers.site.draft import Draft
from slurm_components.model.stack import Stack
from slurm_components.slurmconf import parsing, partitions, profiles, slurm, syntax
from slurm_components.slurmconf.partition_defaults import completed


def report(stack: Stack, given: parsing.Parsed, main: str, draft: Draft) -> None:
    rendered, added = parsing.parse(slurm.slurm_conf(stack), ()), []
    for key, (value, _) in rendered.settings.items():
        own = syntax.lookup(stack.cluster.slurm_conf, key)
        if key in given.settings and own not in (None, value):
            draft.changed(
                given.settings[key][1].place,
                f"{key} becomes {quoted(masked(value))}",
                "The library relies on what it adds.",
            )
        elif own is None and value.lower() != given.settings.get(key, [""])[0].lower():
            added.append(f"{key}={value}")
    added += [line.text for line in rendered.others if line.text.startswith("Prolog=")]
    of_cgroups = profiles.cgroup_settings(stack).items()
    added += [f"{key}={value} in cgroup.conf" for key, value in of_cgroups if key not in stack.cluster.cgroup_conf]
    draft.changed(
        main,
        f"the library sets {', '.join(added)}",
        "Those that its pods do not depend on can be changed in slurm_conf.",
    )
    if given.settings.keys().isdisjoint(("MessageTimeout", "UnkillableStepTimeout")):
        draft.changed(
            main,
            "UnkillableStepTimeout grows with the library's MessageTimeout",
            "Slurm makes it five times as long.",
        )
    for name, args in stack.partitions.items():
        own_settings = {*partitions.settings(args)}
        for _, key, value in sorted({*partitions.settings(completed(stack, args))} - own_settings):
            draft.changed(
                draft.place_of(("partitions", name)),
                f"the library gives {name!r} {key}={value}",
                "State your own value.",
            )
