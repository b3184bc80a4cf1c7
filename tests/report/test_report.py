import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from slurm_components.cli import main
from slurm_components.report import preview, report
from slurm_components.report.markdown import markdown

URN = "urn:pulumi:prod::slurm::slurm:index:Cluster$kubernetes:slinky.slurm.net/v1beta1:{}::hpc/{}"


def step(kind, role, old, new):
    states = {
        key: {"inputs": {"apiVersion": "slinky.slurm.net/v1beta1", "spec": spec}}
        for key, spec in (("oldState", old), ("newState", new))
    }
    return {"op": "update", "urn": URN.format(kind, role), **states}


def comment(*steps, warnings=()):
    diagnostics = [
        {"severity": "warning", "message": f"warning: {text} [some-rule]\n    A remedy.\n"} for text in warnings
    ]
    return markdown(report(preview.read(json.dumps({"steps": steps, "diagnostics": diagnostics}))))


def structure(text):
    """What GitHub would make of a comment, less the contents of code."""
    tokens = MarkdownIt("commonmark").enable("table").parse(text)
    flat = [child for token in tokens for child in token.children or [token]]
    return [token.content if token.type == "text" else token.type for token in flat]


@given(
    st.lists(
        st.sampled_from(["`", "```", "|", "\\", "\n", "\r", "<b>", "@all", "[a](b)", "*", '"]', " ", "x"]), min_size=1
    ).map("".join)
)
def test_users_text_stays_text(text):
    def page(value):
        workers = step("NodeSet", value, {"replicas": 1}, {"replicas": 1, "slurmd": {"workingDir": value, value: "a"}})
        controller = step("Controller", "controller", {}, {"extraConf": "PartitionName=p Nodes=ALL"})
        return comment(workers, controller, warnings=[f"a{value}".replace("\n", "")])

    assert structure(page(text)) == structure(page("plain"))
    assert re.search(r'(?m)^  n1\["[\w#;., -]+"\]$', page(text))


def test_a_huge_change_fits_a_comment_and_keeps_the_worst():
    names = [f"set{number}" for number in range(2000)]
    steps = [step("NodeSet", name, {"replicas": 1}, {"replicas": 1, "minReadySeconds": 5}) for name in names]
    steps.append(step("NodeSet", "zzz", {"replicas": 9}, {"replicas": 9, "extraConf": "Weight=1"}))
    lines = "".join(f"NodeSet=ns_{name} Feature={name}\nPartitionName={name} Nodes=ns_{name}\n" for name in names)
    text = comment(
        *steps, step("Controller", "controller", {}, {"extraConf": lines}), warnings=[f"{'é' * 90}{n}" for n in names]
    )
    assert 40_000 < len(text.encode()) < 65_536
    assert "9 workers drained and replaced" in text
    assert len(re.findall("more .* do not fit here", text)) == 2
    assert 0 < text.count(" --> ") <= 80


@pytest.mark.parametrize("content", ["", "[]", '{"steps": [1]}', "Previewing update (prod)\n"])
def test_another_file_is_wrong_usage(tmp_path, capsys, content):
    (tmp_path / "file").write_text(content)
    assert main(["report", f"--preview={tmp_path / 'file'}"]) == 2
    assert "not the output of 'pulumi preview --json'" in capsys.readouterr().err


DAEMONS = {"scalingMode": "DaemonSet", "updateStrategy": {"type": "OnDelete"}}
ENV = [{"name": "A"}, {"name": "B"}]


@pytest.mark.parametrize(
    ("kind", "role", "old", "new", "effect"),
    [
        (
            "NodeSet",
            "a",
            {"replicas": 1, "slurmd": {"env": ENV}},
            {"replicas": 1, "slurmd": {"env": ENV[::-1]}},
            "replace",
        ),
        ("NodeSet", "a", DAEMONS, DAEMONS | {"template": {"spec": {"nodeSelector": {"retired": "true"}}}}, "replace"),
        ("NodeSet", "a", DAEMONS, DAEMONS | {"extraConf": "Weight=1"}, "none"),
        (
            "Controller",
            "controller",
            {"extraConf": f"Include {'x' * 90}"},
            {"extraConf": f"Include {'x' * 91}"},
            "reconfigure",
        ),
        ("Controller", "controller", {}, {"persistence": {"existingClaim": "other"}}, "jobs-at-risk"),
    ],
)
def test_no_effect_is_understated(kind, role, old, new, effect):
    assert report(preview.read(json.dumps({"steps": [step(kind, role, old, new)]}))).effect.word == effect


def test_credentials_that_nobody_marked_are_not_shown():
    lines = "JobCompLoc=https://user:hunter2@search:9200\nStoragePass=hunter2 x\n"
    volumes = [{"name": "s3", "csi": {"volumeAttributes": {"key": "hunter2"}}}]
    text = comment(
        step("Controller", "controller", {}, {"extraConf": lines, "template": {"spec": {"volumes": volumes}}})
    )
    assert "https://...@search:9200" in text
    assert "hunter2" not in text


@pytest.mark.parametrize(
    ("message", "is_ours"),
    [
        ("Skipped 3 buckets", False),
        ("warning: Skipped checks of the DNS zone", False),
        ("warning: Skipped checks of Pod, Secret: access is denied (forbidden).", True),
        ("warning: Skipped all checks against the live cluster: no answer", True),
        ("Skipped checks against the live cluster, which will run during up", True),
        ("warning: Skipped the rehearsal: an Output is not known yet.", True),
    ],
)
def test_a_programs_own_log_line_is_no_skipped_check(message, is_ours):
    found = preview.read(json.dumps({"diagnostics": [{"severity": "info", "message": message}]}))
    assert found.skipped == [message.removeprefix("warning: ")] * is_ours
