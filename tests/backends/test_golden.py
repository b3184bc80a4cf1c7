"""What these stacks render. Users' clusters hold these objects, so a difference may restart pods.

After a change that CHANGELOG.md names, `python -m tests.backends.test_golden` writes the files anew.
"""

import io
import re
from contextlib import redirect_stdout

import pytest
import yaml

from slurm_components.cli import main
from tests.support import GOLDEN

NAMES = sorted(file.stem for file in GOLDEN.glob("*.manifests"))
SCRIPTS = ("scripts", "agent", "backup")


def documents(text):
    return filter(None, re.split("(?m)^---\n", text))


def rendered(name):
    """Without the library's scripts, which can change without restarting a daemon."""
    with redirect_stdout(io.StringIO()) as output:
        assert main(["render", str(GOLDEN / name)]) == 0
    for text in documents(re.sub(r"(?m)^( +slurm-components/code:) .*", r"\1 any", output.getvalue())):
        item = yaml.load(text, yaml.CSafeLoader)
        if item["kind"] != "ConfigMap" or not item["metadata"]["name"].endswith(SCRIPTS):
            yield text


def objects(texts):
    items = (yaml.load(text, yaml.CSafeLoader) for text in texts)
    return {(item["kind"], item["metadata"]["name"]): item for item in items}


@pytest.mark.parametrize("name", NAMES)
def test_a_released_stack_renders_as_it_did(name):
    assert objects(rendered(name)) == objects(documents((GOLDEN / f"{name}.manifests").read_text()))


if __name__ == "__main__":
    for each in NAMES:
        (GOLDEN / f"{each}.manifests").write_text("---\n".join(rendered(each)))
