"""Reads the docstrings of fields. Pydantic can, but would at every import."""

import ast
import inspect
from functools import cache
from itertools import pairwise

from slurm_components.model.base import Model


@cache
def field_docs(model: type[Model]) -> dict[str, str]:
    docs = {}
    for base in reversed(model.__mro__):
        if issubclass(base, Model):
            definition = ast.parse(inspect.getsource(base)).body[0]
            assert isinstance(definition, ast.ClassDef)
            for first, second in pairwise(definition.body):
                match first, second:
                    case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                        docs[name] = " ".join(text.split())
    return docs
