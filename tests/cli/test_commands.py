import json
import subprocess
import sys

import jsonschema
import pytest
import yaml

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
def test_wrong_usage_is_status_2(arguments):
    with pytest.raises(SystemExit) as stopped:
        main(arguments)
    assert stopped.value.code == 2


def test_render_prints_the_plan_and_no_secret_value(tmp_path, capsys):
    assert main(["render", str(EVERYTHING)]) == 0
    printed = list(yaml.safe_load_all(capsys.readouterr().out))
    assert printed == list(rendered(tmp_path, EVERYTHING.read_text()).values())
    assert {frozenset(item) for item in printed if item["kind"] == "Secret"} == {
        frozenset(["apiVersion", "kind", "metadata", "immutable"])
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
    assert not validator.is_valid({"node_sets": {"cpu": {"replica": 1}}})
    assert "0 is allowed" in schema["$defs"]["NodeSetArgs"]["properties"]["replicas"]["description"]


def test_check_and_render_import_neither_pulumi_nor_a_client():
    program = (
        "import sys; from slurm_components.cli import main; main(['render', 'stacks/prod']); "
        "sys.exit(' '.join({'pulumi', 'lightkube', 'kubernetes'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
