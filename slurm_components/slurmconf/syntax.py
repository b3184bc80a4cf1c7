"""The `Key=Value` syntax that all of Slurm's files share."""

import re
from collections.abc import Iterable, Mapping

UNLIMITED = 2**32 - 1
YES = ("yes", "true", "up", "1")
"""What Slurm reads as true, in any letter case."""


def pair(key: str, value: object) -> str:
    """One setting. Whatever the value holds, Slurm reads it back as one value."""
    text = ("NO", "YES")[value] if isinstance(value, bool) else str(value)
    text = text.replace("\\", "\\\\").replace("#", "\\#")
    return f'{key}="{text}"' if " " in text or not text else f"{key}={text}"


def line(settings: Mapping[str, object]) -> str:
    return " ".join(pair(key, value) for key, value in settings.items())


def each_on_a_line(settings: Mapping[str, object]) -> list[str]:
    return [pair(key, settings[key]) for key in sorted(settings, key=str.lower)]


def text(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def lookup(settings: Mapping[str, object], key: str) -> str | None:
    return next((str(value) for name, value in settings.items() if name.lower() == key.lower()), None)


def overlay(base: Mapping[str, str], user: Mapping[str, object], merged: Iterable[str] = ()) -> dict[str, str]:
    """The user's settings over `base`, ignoring case. Keys in `merged` are lists that gain items."""
    result = dict(base)
    spellings = {key.lower(): key for key in base}
    for given, value in user.items():
        key = spellings.setdefault(given.lower(), given)
        if key in merged and key in result:
            # Of two options with one name, Slurm would read ours.
            items = {item.lower().partition("=")[0]: item for item in f"{result[key]},{value}".split(",")}
            value = ",".join(items.values())
        result[key] = str(value)
    return result


def minutes(time: str) -> int | None:
    """A time limit as Slurm reads it, rounded up; None if it cannot."""
    if time.upper() in ("INFINITE", "UNLIMITED", "-1"):
        return UNLIMITED
    match = re.fullmatch(r"(?:(\d{1,9})-)?(\d{1,9}(?::\d{1,9}){0,2})", time, re.ASCII)
    if not match:
        return None
    parts = [int(part) for part in match[2].split(":")]
    units = (3600, 60, 1) if match[1] or len(parts) == 3 else (60, 1)
    seconds = int(match[1] or 0) * 86400 + sum(part * unit for part, unit in zip(parts, units, strict=False))
    return -(-seconds // 60) if seconds < 2**31 - 60 else None


def amounts(tres: Mapping[str, object]) -> str:
    return ",".join(f"{name}={amount}" for name, amount in sorted(tres.items()))
