"""What `import-helm` and `adopt` do with the file that they made."""

from pathlib import Path

from slurm_components.backends import check_folder
from slurm_components.cli import CommandError
from slurm_components.findings import errors
from slurm_components.importers.notes import Notes
from slurm_components.stackfile.folder import read_folder


def write(folder: Path, name: str, text: str, notes: Notes) -> int:
    """Never over an existing file. Prints the notes, then what `check` says of the whole folder."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise CommandError(f"cannot write {folder / name}: {error.strerror}. Choose another folder.", 2) from None
    found = check_folder(read_folder(folder))
    print(*notes.findings, *found, f"Wrote {folder / name}.", sep="\n")
    return 1 if errors(found) else 0
