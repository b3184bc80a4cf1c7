"""Runs a Pulumi program in a unit test, with no engine and no Kubernetes."""

import asyncio
import contextvars
import runpy
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, suppress
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pulumi

from slurm_components.components import runtime
from slurm_components.components.base import FindingsError, all_findings
from slurm_components.components.recording import SECRET, Recorder
from slurm_components.findings import Finding, errors, suggest
from slurm_components.model.plain_data import Json

__all__ = ["SECRET", "Finding", "Result", "run"]


@dataclass(frozen=True)
class Result:
    """What a program would write, and what the checks say of it. `SECRET` stands in place of each secret value."""

    objects: list[Json]
    """Every Kubernetes object, the program's own too. After an error, the clusters have none."""
    findings: list[Finding]
    """The errors and warnings of the rules that need no cluster."""
    outputs: Json
    """What the program exports. Empty after an error."""

    @property
    def errors(self) -> list[Finding]:
        """The findings that would stop `pulumi up`."""
        return errors(self.findings)

    def get(self, kind: str, name: str, namespace: str | None = None) -> Json:
        """One object. `namespace` is needed only if several have this kind and name."""
        of_kind = [
            item
            for item in self.objects
            if item["kind"] == kind and namespace in (None, item["metadata"].get("namespace"))
        ]
        found = [item for item in of_kind if item["metadata"]["name"] == name]
        if len(found) > 1:
            raise LookupError(f"{len(found)} objects are {kind} {name!r}. Give the namespace.")
        if not found:
            names = [item["metadata"]["name"] for item in of_kind]
            remedy = suggest(name, names) if names else "It has none of that kind."
            raise LookupError("\n".join([f"The program has no {kind} {name!r}. {remedy}", *map(str, self.errors)]))
        return found[0]


def _is_beside(file: Path, module: str) -> bool:
    top = file.parent / module.partition(".")[0]
    source = Path(getattr(sys.modules[module], "__file__", None) or top)
    return top.name != __package__ and (
        source == top.with_suffix(".py") or (top.is_dir() and source.is_relative_to(top))
    )


def _run_file(path: Path) -> None:
    file = path / "__main__.py" if path.is_dir() else path
    earlier = set(sys.modules)
    sys.path.insert(0, str(file.parent))
    try:
        runpy.run_path(str(file), run_name="__main__")
    finally:
        sys.path.remove(str(file.parent))
        # The program's own modules may declare resources as they are imported, so the next run must import them again.
        for name in sys.modules.keys() - earlier:
            if _is_beside(file, name):
                del sys.modules[name]


def run(
    program: Callable[[], Any] | str | PathLike[str],
    *,
    project: str = "project",
    stack: str = "stack",
    config: Mapping[str, str] | None = None,
    mocks: pulumi.runtime.Mocks | None = None,
) -> Result:
    """Run a program to its end as the engine would, so that members join after blocking invokes and awaits too.

    The errors that checks find are in the result. Any other exception of the program is raised.

    Args:
        program: A function, which may be `async`. Or a Python file, or a folder with `__main__.py`, which then is the
            working directory during the run.
        project: What `pulumi.get_project()` returns.
        stack: What `pulumi.get_stack()` returns.
        config: The stack's configuration. A key without a colon is the project's. `kubernetes:context` is preset.
        mocks: Answers for the invokes and resources of the program, as for `set_mocks`. Left out: an invoke returns
            nothing, and a resource returns its inputs.
    """
    folder = Path()
    if not callable(program):
        path = Path(program).resolve()
        program, folder = partial(_run_file, path), path if path.is_dir() else path.parent
    settings = {key if ":" in key else f"{project}:{key}": value for key, value in (config or {}).items()}
    settings.setdefault("kubernetes:context", "testing")
    recorder, context = Recorder(mocks), contextvars.Context()
    findings: list[Finding] = []
    context.run(all_findings.set, findings)
    running = runtime.run_mocked(program, recorder, settings, project=project, stack=stack, organization="organization")
    # A thread and a context of its own leave the caller's event loop and Pulumi settings as they are.
    with chdir(folder), ThreadPoolExecutor(1) as thread, suppress(FindingsError):
        thread.submit(context.run, asyncio.run, running).result()
    return Result(recorder.objects(), findings, recorder.outputs)
