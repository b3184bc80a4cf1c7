"""Text as people save it, given inline or as a file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from pydantic import BeforeValidator, ValidationInfo

from slurm_components.model.base import AlsoAccepts, expected, invalid

MAX_FILE_BYTES = 8 * 2**20


class UnreadableError(Exception):
    def __init__(self, problem: str, remedy: str, line: int = 1) -> None:
        super().__init__(problem)
        self.problem, self.remedy, self.line = problem, remedy, line


class FileReference(str):
    """A path, which remembers the folder of the stack file that names it."""

    folder: Path


def read_text(path: Path, errors: str = "strict") -> str:
    """A file's text with Unix line ends, from UTF-8, UTF-16 or UTF-32."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UnreadableError(f"cannot read {path}: {error.strerror}", "Correct the path.") from None
    if len(data) > MAX_FILE_BYTES:
        raise UnreadableError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB", "Split it.")
    return decode(data, path, errors)


def decode(data: bytes, path: object, errors: str = "strict") -> str:
    try:
        text = data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        problem = f"{path} is neither UTF-8 nor UTF-16 (byte {error.object[error.start]:#04x})"
        raise UnreadableError(problem, "Save it as UTF-8.", data.count(b"\n", 0, error.start) + 1) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _text(value: Any, info: ValidationInfo) -> Any:
    folder = (info.context or {}).get("folder", Path())
    if isinstance(value, Mapping):
        if set(value) != {"file"} or not isinstance(value["file"], str):
            raise expected("the text itself (a YAML block, with |) or {file: path}")
        folder, value = getattr(value["file"], "folder", folder), Path(value["file"])
    if isinstance(value, Path):
        if folder is None:  # it was read from a cluster
            raise expected("the text itself")
        try:
            return read_text(folder / value)
        except UnreadableError as error:
            raise invalid(error.problem, error.remedy, "unreadable-file") from None
    return value.replace("\r\n", "\n") if isinstance(value, str) else value


if TYPE_CHECKING:
    Text: TypeAlias = str | Path
else:
    Text = Annotated[
        str, BeforeValidator(_text, json_schema_input_type=str | dict[str, str]), AlsoAccepts("Path | _File")
    ]
