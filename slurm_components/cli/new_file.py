"""What the importers and `adopt` do with the file that they made."""

from pathlib import Path

from slurm_components.backends import check_folder
from slurm_components.cli import CommandError
from slurm_components.findings import errors, in_order_of_place
from slurm_components.importers.notes import Notes
from slurm_components.stackfile.declarations import stack_files
from slurm_components.stackfile.folder import read_folder


def require_no_stack(folder: Path) -> None:
    if folder.is_dir() and (present := stack_files(folder)):
        raise CommandError(f"{folder} already holds {present[0].name}. Name a new folder with --out.", 2)


def write(folder: Path, name: str, text: str, notes: Notes) -> int:
    """Never over an existing file. Prints the notes, then what `check` says of the whole folder."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise CommandError(f"cannot write {folder / name}: {error.strerror}. Choose another folder.", 2) from None
    found = check_folder(read_folder(folder))
    print(*in_order_of_place(notes.findings), *found, f"Wrote {folder / name}.", sep="\n")
    return 1 if errors(found) else 0
