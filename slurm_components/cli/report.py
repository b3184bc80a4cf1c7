"""`slurm-components report`."""

import json
import os
import subprocess
import sys
from argparse import Namespace
from dataclasses import asdict
from typing import Any

from slurm_components.backends.shared.effects import Effect
from slurm_components.backends.shared.trials import ASKING_VARIABLE
from slurm_components.cli import CommandError
from slurm_components.findings import printable
from slurm_components.model.plain_data import Json
from slurm_components.model.text import UnreadableError, decode
from slurm_components.report import Report, preview, report
from slurm_components.report.markdown import markdown


def _preview(options: Namespace) -> preview.Preview:
    source, complaint = options.preview, ""
    try:
        if source:
            data = source.read_bytes()
        else:
            source = "pulumi preview"
            command = [*source.split(), "--json", "--show-sames", "--non-interactive", f"--stack={options.stack}"]
            environment = os.environ | {ASKING_VARIABLE: "1" * options.rehearse}
            done = subprocess.run([*command, *["--refresh"] * options.refresh], capture_output=True, env=environment)
            data, complaint = done.stdout, done.stderr.decode(errors="replace").strip()
        found = preview.read(decode(data, source))
    except OSError as error:
        raise CommandError(f"cannot use {source}: {error.strerror}. Check the path, or install Pulumi.", 2) from None
    except (ValueError, KeyError, TypeError, AttributeError, UnreadableError):
        problem = printable(complaint[-600:]) or "this is not the output of 'pulumi preview --json'"
        raise CommandError(f"{source}: {problem}", 1 if complaint else 2) from None
    found.failed |= not options.preview and bool(done.returncode)
    found.stack = found.stack or options.stack or ""
    return found


def _as_json(made: Report) -> Any:
    plain: Json = asdict(made, dict_factory=lambda items: {k: v.word if isinstance(v, Effect) else v for k, v in items})
    for entry, item in zip(plain["items"], made.items, strict=True):
        entry |= {"effect": item.effect.word, "workers": item.worst.workers}
    return plain


def run(options: Namespace) -> int:
    if options.rehearse and options.preview:
        raise CommandError("--rehearse runs pods, so it needs --stack and not a saved preview.", 2)
    made = report(_preview(options))
    print(json.dumps(_as_json(made), indent=2) if options.json else markdown(made).rstrip())
    limit = next((effect for effect in Effect if effect.word == options.fail_above), Effect.UNKNOWN)
    if made.effect > limit:
        print(
            f"slurm-components report: the effect is {made.effect.word}, which is above {limit.word}", file=sys.stderr
        )
    return int(made.failed or made.effect > limit)
