"""Passwords that a user has written into one of Slurm's files."""

import re
from collections.abc import Callable
from typing import Any

from slurm_components.slurmconf.keys import PASSWORDS

_OF_A_KEY = rf"""(\b(?:{"|".join(PASSWORDS)}|\w+\.password)\s*=\s*)(?:"[^"\n]*"|\S+)"""
_IN_AN_ADDRESS = r"(://[^/\s:@]*:)(?!\$\{?\w+\}?@)\S+(?=@)"  # a shell's variable is none
# In a script, only a literal: not a variable, a command, a path, a switch or nothing.
_QUOTED = r"""(?:"[^"$`/\n][^"$`\n]*"|'[^'/\n][^'\n]*')"""
_BARE = r"(?:(?<==)|(?<=authtok = ))\w[\w!@%+-]*(?!\S)"
_SWITCH = r"""["']?(?:yes|no|true|false|nil|none|[01])\b"""
_OF_A_VARIABLE = rf"(\b\w*(?:password|passwd|authtok)[ \t]*=[ \t]*)(?!{_SWITCH})(?:{_QUOTED}|{_BARE})"
_PASSWORD = re.compile(f"{_OF_A_KEY}|{_IN_AN_ADDRESS}|{_OF_A_VARIABLE}", re.IGNORECASE)


def holds_password(text: str) -> bool:
    """As the value of a key, or in an address."""
    return bool(_PASSWORD.search(text))


def without_passwords(text: str) -> str:
    return _PASSWORD.sub(r"\1\2\3...", text)


def hidden(value: Any, hide: Callable[[str], Any]) -> Any:
    """A manifest in which `hide` has replaced each text that holds a password."""
    if isinstance(value, dict):
        return {key: hidden(item, hide) for key, item in value.items()}
    if isinstance(value, list):
        return [hidden(item, hide) for item in value]
    return hide(value) if isinstance(value, str) and holds_password(value) else value
