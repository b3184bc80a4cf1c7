"""The people who use a cluster, and their groups."""

import base64
import hashlib
import re
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from slurm_components.model.accounting import RecordName
from slurm_components.model.base import AlsoAccepts, Model, expected, invalid, several
from slurm_components.model.text import Text
from slurm_components.model.values import CommaList, Count, Time, Tres, matching

NAME = r"[a-z_][a-z0-9_.-]{0,31}"
NAME_HINT = "at most 32 lower-case letters, digits, '_', '-' and '.', beginning with a letter"

_PUBLIC_KEY = re.compile(r"((?:ssh|ecdsa|sk)-[\w@.-]+)\s+(AAAA[\w+/=]+)(\s.*)?", re.ASCII)


def _not_the_systems(number: int) -> int:
    if not 1000 <= number < 2**31 or number in (65534, 65535):
        raise expected("an id from 1000 to 2147483647, other than 65534 and 65535. The rest are the system's")
    return number


Id = Annotated[int, AfterValidator(_not_the_systems)]


def _key_in(line: str) -> bytes:
    """As SSH sends it: fields with their lengths, of which the first is its type."""
    with suppress(ValueError):
        if match := _PUBLIC_KEY.fullmatch(line):
            key = rest = base64.b64decode(match[2], validate=True)
            fields: list[bytes] = []
            while len(rest) >= (end := 4 + int.from_bytes(rest[:4])):
                fields, rest = [*fields, rest[4:end]], rest[end:]
            if not rest and len(fields) > 1 and fields[0] == match[1].encode() and "-cert-" not in match[1]:
                return key
    remedy = "Give the whole line of a .pub file, such as 'ssh-ed25519 AAAA... name', with no options before it."
    raise invalid("this is not an SSH public key", remedy)


def key_lines(text: str) -> list[str]:
    """Those of a .pub or an authorized_keys file."""
    return [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")]


def fingerprints(text: str) -> list[str]:
    """Of each key, as sshd writes them."""
    if re.search("PRIVATE KEY|PuTTY-User-Key-File", text):
        raise invalid("this is a private key", "Give its .pub file instead. If this key was committed, make a new one.")
    digests = (hashlib.sha256(_key_in(line)).digest() for line in key_lines(text) or [""])
    return [f"SHA256:{base64.b64encode(digest).decode().rstrip('=')}" for digest in digests]


def _only_public_keys(text: str) -> str:
    fingerprints(text)
    return text


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


SshKeys = Annotated[
    list[Annotated[Text, AfterValidator(_only_public_keys)]],
    BeforeValidator(_as_list, json_schema_input_type=list[str | dict[str, str]] | str | dict[str, str]),
    AlsoAccepts("str | Path"),
]
GroupName = Annotated[str, matching(NAME, f"a group's name: {NAME_HINT}")]


class GroupArgs(Model):
    """A Unix group. Users join it with their `groups`."""

    gid: Id
    """Its id, which shared files bear."""
    suppress: CommaList[str] = []
    """Rules to silence for this group."""

    short_form = "gid"


class UserArgs(Model):
    """A person, whom slurmctld and every login pod and worker know. Their home is `<cluster.homes>/<name>`."""

    uid: Id | None = None
    """Their id, which their files bear. It cannot change, and nobody else can have it later."""
    from_directory: bool = False
    """In the place of `uid`: `cluster.sssd` supplies them, and this gives only what Slurm keeps about them."""
    groups: CommaList[GroupName] = []
    """The declared groups that they are in."""
    primary_group: GroupName | None = None
    """The declared group of their new files. Left out: one of their own, with their name and id."""
    ssh_keys: SshKeys = []
    """Public keys with which they log in. Each is a line of a `.pub` file, or `{file: path}`."""
    shell: Annotated[str, matching(r"(/[\w.+-]+)+", "a program's path, such as /bin/zsh")] = "/bin/bash"
    """Their login shell, which the images must have."""
    default_account: RecordName | None = None
    """The account of a job that names none. They become a user of it. Left out: the first that lists them."""
    admin_level: Literal["operator", "administrator"] | None = None
    """What they may do with others' jobs and with Slurm's records."""
    max_jobs: Count | None = None
    """Their running jobs. Like the next limits, it holds in each of their accounts, unless the job's QOS sets one."""
    max_submit_jobs: Count | None = None
    """Their running and waiting jobs."""
    max_wall: Time | None = None
    """Their longest job, written as a partition's `max_time`."""
    max_tres_per_job: Tres = {}
    """Resources for one job, such as `{cpu: 64, gres/gpu: 8}`."""
    grp_tres: Tres = {}
    """Resources for all of their running jobs."""
    suppress: CommaList[str] = []
    """Rules to silence for this user."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if not self.from_directory and self.uid is None:
            raise several("UserArgs", [(("uid",), invalid("this key is required", "Add 'uid'.", "missing-key"))])
        for field in ("uid", "groups", "primary_group", "ssh_keys", "shell") if self.from_directory else ():
            if field in self.model_fields_set:
                raise invalid(f"the directory has this user's {field}", f"Remove {field}, or from_directory.")
        return self
