"""The rules of a shared cluster, and the files that Slurm includes for its members."""

import json
import re
from dataclasses import dataclass, field, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slurm_components.agent.duties import members as duty
from slurm_components.agent.duties.members import OWNER
from slurm_components.backends import check_live, plan
from slurm_components.backends.shared import sharing
from slurm_components.backends.slinky import reading
from slurm_components.backends.slinky_images.stock_images import is_stock
from slurm_components.backends.teams import check_team, team_stack
from slurm_components.live import ledger
from slurm_components.live.snapshot import LiveObjects, snapshot_of
from slurm_components.model.partition import PartitionArgs
from slurm_components.model.teams import ExistingClusterArgs, Team
from slurm_components.rules.sharing import OutsideMember, Sharing
from slurm_components.rules.snapshot import Ledger, Run
from slurm_components.rules.views import ClusterView
from slurm_components.slurmconf import members
from tests.support import SOPERATOR, findings, read, site, stack

ON = {"external_members": True}
NARROW = {"external_members": {"may_use": []}}


def team(team_id="a", **partitions):
    return Team(team_id, "vision/prod", {}, {name: PartitionArgs(**fields) for name, fields in partitions.items()})


def theirs(kind, name, **fields):
    return OutsideMember(kind, name, "stack vision/prod", "a", **fields)


def with_image(image):
    item = {"kind": "NodeSet", "metadata": {"name": "burst"}, "spec": {"slurmd": {"image": image}}}
    return OutsideMember("NodeSet", "burst", "portal", node_set=reading.node_set(item))


@dataclass
class Case:
    rule: str
    words: str
    cluster: dict = field(default_factory=lambda: ON)
    sharing: dict = field(default_factory=dict)
    joining: Team | None = None
    """The team whose run it is. None for the owner's."""


SPANS = team(wide={"node_sets": ["cpu"]})
CASES = [
    Case("name-in-use", "partition 'batch' of stack vision/prod", sharing={"members": [theirs("Partition", "batch")]}),
    Case("node-set-in-use", "'old' would be removed", sharing={"members": [theirs("Partition", "p", needs=["old"])]}),
    Case("not-offered", "does not offer NodeSet 'cpu'", NARROW, joining=SPANS),
    Case("outranks-owner", "PriorityTier=9 on NodeSet 'cpu'", joining=team(p={"node_sets": "ALL", "priority_tier": 9})),
    Case(
        "member-outranks",
        "PriorityJobFactor=5",
        sharing={"members": [theirs("Partition", "p", needs=["cpu"], settings={"priorityjobfactor": "5"})]},
    ),
    Case("no-longer-offered", "still spans 'cpu'", NARROW, {"teams": [SPANS]}),
    Case("breaks-member", "gold", sharing={"teams": [team(p={"node_sets": ["cpu"], "qos": "gold"})]}),
    Case("image-lags", "stays on example/slurmd:25.11", sharing={"members": [with_image("example/slurmd:25.11")]}),
    Case("upgrade-leaves-behind", "talks to only", sharing={"members": [with_image("example/slurmd:23.11")]}),
    Case("member-left", "NodeSet 'burst' of portal is gone", sharing={"departed": {"NodeSet/burst": "portal"}}),
    Case("members-remain", "stays as it is", {}, {"members": [theirs("Partition", "p")]}),
    Case(
        "fragile-partition", "NodeSet=ns_burst Feature=burst", sharing={"portal_lines": ["PartitionName=p Nodes=burst"]}
    ),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.rule)
def test_a_rule_fires_only_with_the_member_that_deserves_it(tmp_path, case):
    owner = replace(site(tmp_path, stack(case.cluster)), has_remaining_members=not case.cluster)
    published = read(tmp_path, stack(case.cluster | {"accounting": True}, qos={"gold": {}})).declared
    old = {"metadata": {"name": "old"}, "kind": "NodeSet", "spec": {"controllerRef": {"name": "hpc"}}}
    snapshot = snapshot_of(
        owner, plan(owner), LiveObjects("slurm", objects={"NodeSet": {"old": old}}), Run("slurm/test")
    )
    live = replace(snapshot.live, versions={"slurmctld": "25.11"})
    snapshot = replace(snapshot, live=live, ledger=Ledger("slurm/test", node_sets=frozenset({"old"})))

    def said(joining, **sharing):
        shared = replace(snapshot, sharing=Sharing(published=published, **sharing))
        if joining:
            found = check_team(
                team_stack(published, joining, ExistingClusterArgs()), replace(shared, planned=ClusterView())
            )
        else:
            found = check_live(owner, shared)
        return "\n".join(str(finding) for finding in found if finding.rule == case.rule)

    assert case.words in said(case.joining, **case.sharing)
    assert said(case.joining and team()) == ""


@pytest.mark.parametrize(
    "sections",
    [
        {"partitions": {"p": {"node_sets": ["cpu"], "default": True}}},
        {"partitions": {"p": {"node_sets": ["cpu"], "extra": {"Default": "YES"}}}},
        {"partitions": {"p": {"nodes": "cpu-[0-9]"}}},
        {"qos": {"gold": {}}},
    ],
    ids=str,
)
def test_a_team_cannot_silence_what_is_reserved_for_the_owner(tmp_path, sections):
    content = {"existing_cluster": {"name": "hpc", "suppress": ["reserved-for-owner"]}, **sections}
    assert "reserved-for-owner" in {finding.rule for finding in findings(tmp_path, content)}


def test_soperator_refuses_members_by_name(tmp_path):
    [finding] = findings(tmp_path, stack(SOPERATOR | ON))
    assert (finding.path, finding.severity) == (("cluster", "external_members"), "error")


NAMES = st.sampled_from("pqrs")
TEAMS = st.lists(st.dictionaries(NAMES, st.lists(NAMES, min_size=1, unique=True)), max_size=3).map(
    lambda drawn: [
        team(str(number), **{name: {"node_sets": sets} for name, sets in partitions.items()})
        for number, partitions in enumerate(drawn)
    ]
)


def as_the_agent_reads(owner, teams):
    return [duty.team_of(sharing.declaration(owner, each, owner).manifest) for each in teams]


@given(teams=TEAMS)
def test_a_name_stays_with_its_holder_in_any_order(tmp_path_factory, teams):
    teams = as_the_agent_reads(site(tmp_path_factory.getbasetemp(), stack(ON)), teams)
    holders = duty.assign_names({}, teams, {"Partition/p"}, "PartitionName=q")
    assert holders["Partition/p"] == OWNER
    assert "Partition/q" not in holders
    assert duty.assign_names(holders, teams[::-1], {"Partition/p"}, "PartitionName=q") == holders


@given(teams=TEAMS)
def test_the_included_file_defines_all_that_it_names(tmp_path_factory, teams):
    teams = as_the_agent_reads(site(tmp_path_factory.getbasetemp(), stack(ON)), teams)
    holders = duty.assign_names({}, teams, (), "")
    files = duty.files(teams, holders, {}, duty.InUse())
    after_leaving = duty.files([], {}, files, duty.InUse(partitions="pq"))
    for text in (files["members.conf"], after_leaving["members.conf"]):
        named = {name for line in members.partition_lines(text).values() for name in members.named_nodes(line)}
        assert named == members.defined_node_sets(text).keys()
        assert text.count("PartitionName=") == len(members.partition_lines(text))
    # Teams of the second format have put their lines straight into these files.
    assert duty.files([team._replace(files={}) for team in teams], holders, files, duty.InUse()) == files


def test_what_a_newer_release_has_added_to_a_teams_declaration_blocks_nobody():
    node_sets = {"known": {"replicas": 2}, "newer": {"replicas": 3, "quantum": True, "profile": "sandboxed"}}
    text = json.dumps({"node_sets": node_sets, "partitions": {"p": {"node_sets": ["known"], "x": 1}}, "users": {}})
    found = sharing.read_team("a", text)
    assert ([args.replicas for args in found.node_sets.values()], found.newer_node_sets) == ([2, 3], ["newer"])
    assert found.partitions["p"].members == ["known"]


def test_a_newer_ledger_is_read_and_written_back_whole(tmp_path):
    noted = {
        "format": 9,
        "stack": "a/b",
        "cluster": "hpc",
        "controller": "hpc",
        "lines": "",
        "node_sets": "x",
        "y": [1],
    }
    found = ledger.decode({"metadata": {"annotations": {"slurm-components/ledger": json.dumps(noted)}}})
    [text] = ledger.encode(site(tmp_path, stack()), found).values()
    assert json.loads(text).items() >= noted.items()


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        ("ghcr.io/slinkyproject/slurmd:25.11-ubuntu24.04", True),
        ("mirror.example/slurmd-pyxis:25.11.2-ubuntu24.04", True),
        ("other.example/slurmd:25.11-ubuntu24.04", False),
        ("mirror.example/slurmd:25.11-ubuntu24.04-cuda", False),
        ("ghcr.io/slinkyproject/slurmd:25.11-rockylinux9", False),
    ],
)
def test_a_stock_image_is_told_from_a_sites_own(image, expected):
    assert is_stock(image, ["mirror.example/slurmd:26.05-ubuntu26.04"]) == expected


@pytest.mark.parametrize(
    ("given", "node_sets", "limit"),
    [(True, ["cpu", "own"], " MaxTime=2-0"), (True, ["own"], ""), ({"may_outrank": True}, ["cpu"], "")],
)
def test_a_teams_partition_that_states_no_time_gets_the_owners_on_the_owners_workers(tmp_path, given, node_sets, limit):
    partitions = {name: {"node_sets": "cpu", "max_time": time} for name, time in (("short", 60), ("long", "2-0"))}
    owner = site(tmp_path, stack({"external_members": given}, partitions=partitions))
    line = members.teams_files(owner, team(p={"node_sets": node_sets}))["members.conf"]
    assert "".join(re.findall(r" MaxTime=\S+", line)) == limit
