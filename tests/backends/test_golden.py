"""What release 0.1 rendered for these stacks, with the corrections that the upgrade guide names.

Users' clusters hold these objects, so a difference may restart pods.
"""

import pytest
import yaml

from slurm_components.cli import main
from tests.support import GOLDEN


def objects(text):
    return {(item["kind"], item["metadata"]["name"]): item for item in yaml.load_all(text, yaml.CSafeLoader)}


@pytest.mark.parametrize("name", sorted(file.stem for file in GOLDEN.glob("*.manifests")))
def test_a_released_stack_renders_as_it_did(capsys, name):
    assert main(["render", str(GOLDEN / name)]) == 0
    assert objects(capsys.readouterr().out) == objects((GOLDEN / f"{name}.manifests").read_text())
