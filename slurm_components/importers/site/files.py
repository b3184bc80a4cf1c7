"""A site's files as lines, each with its place, and with what they include."""

import re
from collections.abc import Iterator
from pathlib import Path

from slurm_components.model.text import UnreadableError, read_text
from slurm_components.slurmconf import parsing, syntax
from slurm_components.slurmconf.parsing import Line


class SiteError(Exception):
    """Something that Slurm too would refuse to start with, and that no conversion can leave out."""

    def __init__(self, place: str, problem: str, remedy: str) -> None:
        super().__init__(f"{f'{place}: ' * bool(place)}{problem}. {remedy}")


def text_of(file: Path, named_at: str = "") -> str:
    try:
        return read_text(file, "replace")  # to Slurm they are bytes, so old comments come in any encoding
    except UnreadableError as error:
        raise SiteError(named_at, error.problem, error.remedy) from None


def _included(name: str, folder: Path, line: Line) -> Path:
    """The files may have been copied from the site, so the end of an absolute path is also tried in `folder`."""
    parts = Path(name).parts
    copies = (folder.joinpath(*parts[start:]) for start in range(1, len(parts)) if name.startswith("/"))
    if found := next(filter(Path.is_file, (folder / name, *copies)), None):
        return found
    raise SiteError(line.place, f"the included file {name!r} is not here", f"Copy it to {folder}, or remove the line.")


def read(main: Path) -> list[Line]:
    found: list[Line] = []

    def follow(file: Path, ancestors: tuple[Path, ...], named_at: str) -> Iterator[Line]:
        if file.resolve() in ancestors:
            raise SiteError(named_at, f"{file} includes itself", "Remove this line.")
        for line in parsing.lines(text_of(file, named_at), str(file)):
            include = re.fullmatch(r"(?i)include\s+([^\s*]+)", line.text)  # Slurm too skips a pattern
            if not include:
                yield line
            else:
                settings = {key: value for each in found if "%c" in include[1] for key, value in each.pairs}
                name = include[1].replace("%c", (syntax.lookup(settings, "ClusterName") or "%c").lower())
                yield from follow(_included(name, main.parent, line), (*ancestors, file.resolve()), line.place)

    for line in follow(main, (), ""):
        found.append(line)
    return found


def beside(main: Path, name: str) -> list[Line]:
    """Nothing if the site has no such file."""
    return read(file) if (file := main.with_name(name)).is_file() else []


def values_of(line: Line) -> dict[str, str]:
    """By lower-case key."""
    return {key.lower(): value for key, value in line.pairs}


def first_key(line: Line) -> str:
    return line.text.partition("=")[0].strip().lower()
