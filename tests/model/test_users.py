"""Users' names and keys, from a stack to the files of a pod."""

import importlib.util
import json
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slurm_components.backends.slinky_images import keyring
from slurm_components.cli import main
from slurm_components.model.users import fingerprints
from tests.rules.static_cases import SSH_KEY, people
from tests.support import PLAIN, ROOT, findings, rendered

SEEDED = settings(derandomize=True, max_examples=200, deadline=None)


def new_key(folder, kind):
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", "", "-C", "Zoë's laptop", "-f", folder / kind], check=True)
    return folder / f"{kind}.pub"


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "rsa"])
def test_a_key_has_the_fingerprint_that_ssh_gives_it_however_its_file_was_saved(tmp_path, kind):
    file = new_key(tmp_path, kind)
    expected = subprocess.run(["ssh-keygen", "-lf", file], capture_output=True, text=True).stdout.split()[1]
    file.write_text(f"# hers\n\n{file.read_text()}", "utf-16", newline="\r\n")
    objects = rendered(tmp_path, people(PLAIN, a={"uid": 2001, "ssh_keys": [{"file": file.name}]}))
    assert objects["ConfigMap", "hpc-users"]["data"]["ssh-keys"] == f"a {expected}\n"


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"uid": 401}, "is not valid here"),
        ({"uid": 65534}, "The rest are the system's"),
        ({"ssh_keys": f'command="reboot" {SSH_KEY}'}, "with no options"),
        ({"ssh_keys": SSH_KEY[:-8]}, "not an SSH public key"),
        ({"ssh_keys": SSH_KEY.replace("ed25519", "rsa", 1)}, "not an SSH public key"),
        ({"shell": "/bin/sh:0:0"}, "a program's path"),
        ({"groups": "$(reboot)"}, "a group's name"),
    ],
)
def test_a_mistake_is_one_error_for_each_user(tmp_path, fields, words):
    found = findings(tmp_path, people(a={"uid": 2001} | fields, b={"uid": 2002} | fields))
    assert [words in str(each) for each in found] == [True, True]


@pytest.mark.parametrize("name", ["a:b", "-a", "a b", "$(reboot)", "a\nroot", "Alice", "a" * 33, "1000"])
def test_a_name_that_is_no_unix_name_is_refused(tmp_path, name):
    assert [each.rule for each in findings(tmp_path, people(**{name: {"uid": 2001}}))] == ["invalid-name"]


def test_a_private_key_is_refused_and_never_shown(tmp_path, capsys):
    private = new_key(tmp_path, "ed25519").with_suffix("")
    content = people(a={"uid": 2001, "ssh_keys": private.read_text()})
    content["login_sets"] = {"main": {"root_ssh_keys": private.read_text()}}
    assert main(["init", str(tmp_path / "new"), f"--ssh-key={private}"]) == 2
    said = [*map(str, findings(tmp_path, content)), capsys.readouterr().err]
    assert sum("this is a private key" in each for each in said) == 2
    assert "BEGIN" not in "".join(said)
    assert not (tmp_path / "new").exists()


@SEEDED
@given(st.text() | st.text().map(lambda rest: f"{SSH_KEY} {rest}") | st.text().map(lambda rest: SSH_KEY[:40] + rest))
def test_any_text_gives_fingerprints_or_an_error(text):
    try:
        found = fingerprints(text)
    except ValueError as error:
        found = [] if "key" in str(error) else None
    assert all(len(each) == 50 and each.isascii() and " " not in each for each in found)


def test_two_thousand_users_with_three_long_keys_each_fit(tmp_path):
    keys = [new_key(tmp_path, "rsa").read_text()] * 3
    users = {f"firstname.lastname{n}": {"uid": 2000 + n, "ssh_keys": keys, "groups": "all"} for n in range(2000)}
    objects = rendered(tmp_path, json.dumps(people(PLAIN, {"all": 9000}, **users)))
    assert objects["ConfigMap", "hpc-users"]["data"]["ssh-keys"].count("\n") == 6000


def test_a_user_changes_no_pod(tmp_path):
    def workloads(**users):
        content = people(**users) | {"login_sets": {"main": {"root_ssh_keys": SSH_KEY}}}
        objects = rendered(tmp_path, content | {"cluster": content["cluster"] | PLAIN})
        return {key: each for key, each in objects.items() if "template" in each.get("spec", {})}

    assert workloads() == workloads(a={"uid": 2001, "ssh_keys": SSH_KEY})


def test_a_pod_keeps_the_users_of_its_image_and_drops_only_those_that_were_declared():
    spec = importlib.util.spec_from_file_location("users", ROOT / "slurm_components/scripts/mounted/users.py")
    spec.loader.exec_module(script := importlib.util.module_from_spec(spec))
    root, old, new = ["root", "x", "0"], ["old", "*declared", "2001"], ["new", "*declared", "2002"]
    assert script.merged([root, old], [["root", "*declared", "2003"], new]) == [root, new]
    removed = ["old", "*declared", "2001", "/removed"]
    assert script.merged([root, ["old", "x", "2001", "/bin/sh"]], [removed]) == [root, removed]


@SEEDED
@given(st.lists(st.tuples(st.sampled_from([b"a" * 16, b"b" * 16, b"\xff" * 99]), st.integers(1, 4)), min_size=1))
def test_daemons_one_step_apart_accept_each_other_however_often_the_wanted_key_changes(wishes):
    keys = [b"first" * 4]
    for wanted, steps in [*wishes, (wishes[-1][0], 3)]:
        for _ in range(steps):
            following = keyring.decode(keyring.encode(keyring.next_step(keys, wanted), b""))
            assert keys[0] in following
            assert following[0] in keys
            keys = following
    assert keys == [wishes[-1][0]]
