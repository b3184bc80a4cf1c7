"""What mypy and pyright make of a user's program."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT

CORRECT, MISTAKES = (Path(__file__).with_name(name) for name in ("correct.py", "mistakes.py"))


def check(*command):
    return subprocess.run([sys.executable, "-m", *command, CORRECT, MISTAKES], cwd=ROOT, capture_output=True, text=True)


def mypy():
    output = check("mypy", "--strict").stdout
    return {
        (Path(file).name, int(line)): said for file, line, said in re.findall(r"(?m)^(.+):(\d+): error: (.*)", output)
    }


def pyright():
    found = json.loads(check("pyright", "--outputjson", "--pythonpath", sys.executable).stdout)["generalDiagnostics"]
    errors = (each for each in found if each["severity"] == "error")
    return {(Path(each["file"]).name, each["range"]["start"]["line"] + 1): each["message"] for each in errors}


@pytest.mark.parametrize("checker", [mypy, pyright])
def test_a_checker_finds_each_mistake_and_nothing_else(checker):
    lines = enumerate(MISTAKES.read_text().splitlines(), 1)
    marked = {(MISTAKES.name, number) for number, line in lines if line.endswith("  # mistake")}
    errors = checker()
    assert {place: said for place, said in errors.items() if place not in marked} == {}
    assert marked - errors.keys() == set()
