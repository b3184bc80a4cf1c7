"""Slurm on Kubernetes as typed Pulumi code.

The names in public.py are imported on first use, so that the command line starts without Pulumi.
"""

from importlib import import_module
from pkgutil import iter_modules


def __dir__() -> list[str]:
    return [name for name in dir(import_module(f"{__name__}.public")) if not name.startswith("_")]


def __getattr__(name: str) -> object:
    if name == "__all__":
        return __dir__()
    # `from slurm_components import cli` asks here before it imports the submodule.
    is_submodule = any(module.name == name for module in iter_modules(__path__))
    if name.startswith("_") or is_submodule or name not in __dir__():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, getattr(import_module(f"{__name__}.public"), name))
