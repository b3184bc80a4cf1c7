"""Real slurmctld judges `import-slurm-conf`: it shows the same before and after, apart from what was reported."""

import re
from pathlib import Path

import pytest

from slurm_components.agent.hostlist import hosts
from slurm_components.agent.protocol import PART_PREFIX
from slurm_components.backends import check, stack_of
from slurm_components.findings import errors
from slurm_components.importers.notes import Notes
from slurm_components.importers.site import files as site_files
from slurm_components.importers.site.conversion import from_slurm_conf
from slurm_components.importers.stack_text import read_back
from slurm_components.slurmconf import files, nodes, parsing, slurm, syntax
from slurm_components.slurmconf.parts import parts_by_partition
from tests import slurmctld
from tests.mutations import rehearsed
from tests.support import external

OWN = Path(__file__).parents[1] / "cli" / "site" / "slurm.conf"
# What needs the site's machines, a database or an earlier Slurm is left out on both sides.
CANNOT_RUN_HERE = re.compile(
    r"(?i)accounting.*|auth.*|clustername|cred.*|slurmctld(host|logfile|pidfile|addr)|slurmd?user|statesave.*|control.*"
    r"|backup.*|jobcomp.*|jobsubmitplugins|clifilterplugins|topologyplugin|fastschedule|selecttype|(allow|deny)?qos"
    r"|nodeaddr|plugindir"
)
CHANGING = ("BOOT_TIME", "HASH_VAL", "NEXT_JOB_ID", "NodeSets")
OF_A_NODE = (
    "CPUTot",
    "Sockets",
    "CoresPerSocket",
    "ThreadsPerCore",
    "RealMemory",
    "TmpDisk",
    "Weight",
    "Gres",
    "Partitions",
)


def shown(lines, other_files):
    """Each value that scontrol shows, by its subject and key."""
    kept = ([pair for pair in line if not CANNOT_RUN_HERE.fullmatch(pair[0])] for line in lines)
    as_future = ([*pairs, ("State", "FUTURE")] if pairs[:1] and pairs[0][0] == "NodeName" else pairs for pairs in kept)
    text = syntax.text(" ".join(syntax.pair(*pair) for pair in pairs) for pairs in as_future)  # so no name is looked up
    has_started, said = slurmctld.start(text, other_files, then="scontrol --all --future --oneliner show nodes")
    assert has_started, said
    found = {("config", key): value.strip() for key, value in re.findall(r"(?m)^(\w+)\S* *= (.*)$", said)}
    for kind, name, rest in re.findall(r"(?m)^(Partition|Node)Name=(\S+) (.*)", said):
        values = dict(re.findall(r"(\w+)=(\S*)", rest))
        values |= {key: set(hosts(values[key])) for key in ("Nodes", "Partitions", "Gres") if key in values}
        found |= {(name, key): value for key, value in values.items() if kind == "Partition" or key in OF_A_NODE}
    return {key: value for key, value in found.items() if key[1] not in CHANGING}


def workers(site):
    """As each registers, and with the features that the agent then gives it."""
    parts = {name: hosts(own) for name, (own, _) in parts_by_partition(site).items()}
    for name, args in site.node_sets.items():
        for node in args.listed_nodes:
            features = [*args.all_features(name), *(PART_PREFIX + each for each in parts if node in parts[each])]
            yield f"NodeName={node} {nodes.dynamic_node_settings(site, name, args, ','.join(features))}"


def judge(main):
    notes = Notes()
    site = stack_of(read_back(from_slurm_conf(main, None, notes)))
    assert errors([*check(site), *rehearsed(site)]) == []
    cgroup_conf = {"cgroup.conf": syntax.text(line.text for line in site_files.beside(main, "cgroup.conf"))}
    before = shown([line.pairs for line in site_files.read(main)], cgroup_conf)
    written = syntax.text([*workers(site), slurm.slurm_conf(site)])
    given = {name: text for name, text in files.config_files(site).items() if name != "gres.conf"}
    after = shown([line.pairs for line in parsing.lines(written)], given)
    reported = " ".join(each.problem for each in notes.findings).lower()
    differing = {key: (before.get(key), after.get(key)) for key in before | after if before.get(key) != after.get(key)}
    follow = {"PropagateResourceLimits": "propagateresourcelimitsexcept", "TRES": "tresbillingweights"}
    follow["IgnoreSystemdOnFailure"] = "ignoresystemd"
    unreported = {key: each for key, each in differing.items() if follow.get(key[1], key[1].lower()) not in reported}
    assert not unreported
    assert not [key for key in differing if key[1] in ("Nodes", "Partitions", "MaxTime", "Default")]
    return before


def test_a_site_with_most_of_what_slurm_conf_can_say():
    before = judge(OWN)
    assert (before["debug", "Nodes"], before["config", "MaxJobCount"]) == ({"cn001", "cn002"}, "50000")


@pytest.mark.inputs
def test_real_sites():
    samples = sorted(external("SLURM_CONF_SAMPLES", "real sites' slurm.conf files").glob("*.conf"))
    assert samples
    for sample in samples:
        judge(sample)
