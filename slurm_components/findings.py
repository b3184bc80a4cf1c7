"""What a check has to say, and how it is printed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

Severity = Literal["error", "warning"]
KeyPath = tuple[str | int, ...]
"""Where a value stands in a stack, such as `("partitions", "batch", "max_time")`."""

_CONTRARIES = ("cpu|gpu", "min|max", "enable|disable", "allow|deny", "prolog|epilog", "suspend|resume")


@dataclass(frozen=True)
class Finding:
    """One mistake or risk: where it is, what is wrong and what to do."""

    rule: str
    severity: Severity
    path: KeyPath
    problem: str
    remedy: str
    place: str = ""
    """File and line, or the component's name."""

    def __str__(self) -> str:
        where = f"{self.place}: " if self.place else ""
        subject = f"{dotted(self.path)}: " if self.path else ""
        head = f"{where}{self.severity}: {subject}{self.problem} [{self.rule}]"
        return f"{printable(head)}\n    {printable(self.remedy)}"


def dotted(path: KeyPath) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).removeprefix(".")


def printable(text: str) -> str:
    """Escape control characters, so that a user's text cannot forge a line or drive the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def without_credentials(text: str) -> str:
    """Without the `user:password@` of an address. An image's `name:tag@digest` stays."""
    return re.sub(r"(://|^)[^:\s]*:(?!//)\S*@(?!sha\d+:)|(://)[^/\s]*@", r"\1\2...@", text)


def quoted(value: object) -> str:
    text = repr(without_credentials(value) if isinstance(value, str) else value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def errors(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]


def in_order_of_place(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: [part.zfill(9) for part in finding.place.split(":")])


def _are_contrary(one: str, other: str) -> bool:
    """They look alike, and whoever wrote the one did not mean the other."""
    for pair in _CONTRARIES:
        sides = [set(re.findall(pair, word)) for word in (one, other)]
        if all(sides) and sides[0].isdisjoint(sides[1]):
            return True
    return any(f"{negation}{a}" == b for negation in ("no", "dis", "un") for a, b in ((one, other), (other, one)))


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` most likely meant, ignoring case and separators."""

    def fold(text: str) -> str:
        return text.lower().replace("_", "").replace("-", "")

    folded = {fold(choice): choice for choice in choices if not _are_contrary(fold(word), fold(choice))}
    matches = get_close_matches(fold(word), folded, n=1, cutoff=0.7)
    return folded[matches[0]] if matches else None


def suggest(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """A remedy for an unknown name: its nearest match, else `otherwise`, else the choices."""
    choices = sorted(choices)
    if match := nearest(word, choices):
        return f"Did you mean {match!r}?"
    return otherwise or f"Use one of: {', '.join(choices)}."


def masked(text: str) -> str:
    """Without what looks like a password in a setting or in an address."""
    return re.sub(r"(?i)(pass\w*\s*=).*", r"\1...", without_credentials(text))
