"""Stacks from the field. The first line of each says what `check` should give."""

import pytest

from slurm_components.backends import check_folder
from slurm_components.stackfile.folder import read_folder
from tests.support import external

VERDICTS = {"clean": [set()], "error": [{"error"}, {"error", "warning"}]}
VERDICTS["finding"] = [{"warning"}, *VERDICTS["error"]]


@pytest.mark.inputs
def test_each_is_judged_as_its_first_line_says():
    files = sorted(external("CHECK_CASES", "stacks that begin with '# Expect:'").rglob("*.yaml"))
    found = {file: check_folder(read_folder(file)) for file in files}
    expected = {file: VERDICTS[file.read_text().split()[2]] for file in files}
    wrong = [file for file in files if {each.severity for each in found[file]} not in expected[file]]
    assert files
    assert {file.name: [str(each) for each in found[file]] for file in wrong} == {}
