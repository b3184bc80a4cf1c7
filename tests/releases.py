"""The library as it was released, from git."""

import compileall
import io
import subprocess
import tarfile

from sandbox.cache import MissingError
from tests.support import ROOT

RELEASES = ["818bd86", "3b06e09"]


def use_release(project, commit):
    """From now on the project's program imports the library of that commit."""
    done = subprocess.run(["git", "archive", commit, "slurm_components"], cwd=ROOT, capture_output=True)
    if done.returncode:
        raise MissingError(f"this checkout lacks commit {commit}")
    folder, program = project.folder / "released", project.folder / "__main__.py"
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder, filter="data")
    compileall.compile_dir(folder, quiet=1)
    check = f"import slurm_components\nassert slurm_components.__file__.startswith({str(folder)!r})\n"
    program.write_text(f"import sys\nsys.path.insert(0, {str(folder)!r})\n{check}{program.read_text()}")
