import json
import os
import re
import subprocess
import sys
from importlib.metadata import version

import jsonschema
import pytest
import yaml

from slurm_components.backends import RULES
from slurm_components.cli import main
from slurm_components.model.overrides import untyped
from slurm_components.stackfile import document
from tests.rules.static_cases import batch, cpu
from tests.support import GOLDEN, ROOT, read, rendered, stack

EVERYTHING = GOLDEN / "everything" / "cluster.yaml"


@pytest.mark.parametrize(
    ("content", "status", "summary"),
    [(stack(), 0, "no findings"), (cpu(cpus=1), 0, "1 warning"), (batch(max_time="1h"), 1, "1 error")],
)
def test_only_errors_fail_check(tmp_path, capsys, content, status, summary):
    read(tmp_path, content)
    assert main(["check", str(tmp_path)]) == status
    assert capsys.readouterr().out.endswith(f": {summary}\n")


@pytest.mark.parametrize("arguments", [[], ["check"], ["render", "/no/such/folder"]])
def test_wrong_usage_is_status_2(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit) as stopped:
        main(arguments)
    assert stopped.value.code == 2


def test_render_prints_the_plan_and_no_secret_value(tmp_path, capsys):
    assert main(["render", str(EVERYTHING)]) == 0
    printed = list(yaml.safe_load_all(capsys.readouterr().out))
    assert printed == list(rendered(tmp_path, EVERYTHING.read_text()).values())
    assert {
        frozenset(item) for item in printed if item["kind"] == "Secret" and "sssd-local" not in item["metadata"]["name"]
    } == {
        frozenset(["apiVersion", "kind", "metadata", "immutable"]),
        frozenset(["apiVersion", "kind", "metadata"]),
    }


def test_render_prints_no_object_of_a_wrong_stack(tmp_path, capsys):
    read(tmp_path, batch(max_time="1h"))
    assert main(["render", str(tmp_path)]) == 1
    output = capsys.readouterr()
    assert (output.out, "[invalid-setting]" in output.err) == ("", True)


def test_the_schema_accepts_the_examples_and_refuses_a_typo(capsys):
    assert main(["schema"]) == 0
    schema = json.loads(capsys.readouterr().out)
    validator = jsonschema.Draft202012Validator(schema)
    for file in [EVERYTHING, *ROOT.glob("stacks/*/*.yaml")]:
        validator.validate(untyped(document.parse(file.read_text())[0][0]))
    assert not validator.is_valid({"cluster": {"name": "hpc"}})
    assert not validator.is_valid({"node_sets": {"cpu": {"replica": 1}}})
    assert "0 is allowed" in schema["$defs"]["NodeSetArgs"]["properties"]["replicas"]["description"]


def test_check_and_render_import_neither_pulumi_nor_a_client():
    program = (
        "import sys; from slurm_components.cli import main; main(['render', 'stacks/prod']); "
        "sys.exit(' '.join({'pulumi', 'lightkube', 'kubernetes'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def refusal(capsys, *arguments):
    with pytest.raises(SystemExit):
        main(arguments)
    return "".join(capsys.readouterr())


def test_the_version_and_a_mistyped_command(capsys):
    assert refusal(capsys, "--version") == f"slurm-components {version('slurm-components')}\n"
    assert "there is no command 'chekc'. Did you mean 'check'?" in refusal(capsys, "chekc", "stacks/dev")


def test_explain_knows_every_name_that_a_finding_can_have(capsys):
    source = "".join(file.read_text() for file in (ROOT / "slurm_components" / "stackfile").glob("*.py"))
    names = {*RULES, *re.findall(r'(?:refuse|Finding)\(\s*"([a-z-]+)"', source)}
    assert {"invalid-base", "too-few-cpus"} <= names
    assert [name for name in names if main(["explain", name])] == []
    assert "suppress: [too-few-cpus]" in " ".join(capsys.readouterr().out.split())
    assert main(["explain", "too-few-cpu"]) == 2
    assert "Did you mean 'too-few-cpus'?" in capsys.readouterr().err


def test_bash_completes_commands_and_flags(capsys):
    assert main(["completion", "bash"]) == 0
    ask = 'COMP_WORDS=(slurm-components "$@") COMP_CWORD=$#; _shtab_slurm_components; echo "${COMPREPLY[@]}"'
    script = capsys.readouterr().out + ask
    for words, completed in ((["reh"], "rehearse"), (["status", "--fa"], "--fail-if-unhealthy")):
        assert subprocess.run(["bash", "-c", script, "-", *words], capture_output=True, text=True).stdout.split() == [
            completed
        ]


@pytest.mark.parametrize(("variables", "has_colour"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour(tmp_path, variables, has_colour):
    read(tmp_path, cpu(cpus=1))
    reading, terminal = os.openpty()
    command = [sys.executable, "-m", "slurm_components.cli", "check", tmp_path]
    subprocess.run(command, stdout=terminal, env={"TERM": "xterm", **variables}, cwd=ROOT, check=True)
    assert (b"33mwarning:" in os.read(reading, 4096)) == has_colour


def test_init_writes_environments_that_pass_and_overwrites_nothing(tmp_path, capsys):
    folder = tmp_path / "Müller's site"
    assert main(["init", str(folder)]) == 0
    assert yaml.safe_load((folder / "Pulumi.yaml").read_text())["name"] == "M-ller-s-site"
    assert ".pulumi/" in (folder / ".gitignore").read_text().split()  # the state holds the keys
    assert main(["check", *map(str, folder.glob("stacks/*"))]) == 0
    assert capsys.readouterr().out.count(": no findings") == 3
    validator = jsonschema.Draft202012Validator(json.loads((folder / "schema.json").read_text()))
    for file in folder.glob("stacks/*/*.yaml"):
        validator.validate(untyped(document.parse(file.read_text())[0][0]))
    (folder / "Pulumi.yaml").unlink()
    assert main(["init", str(folder)]) == 2
    assert not (folder / "Pulumi.yaml").exists()
