"""`slurm-components schema`."""

import json
from argparse import Namespace
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema

from slurm_components.model.base import Model
from slurm_components.model.cluster import ClusterArgs
from slurm_components.model.documentation import field_docs
from slurm_components.model.installation import INSTALLATIONS
from slurm_components.model.operators import OPERATORS
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import SECTIONS
from slurm_components.model.teams import ExistingClusterArgs
from slurm_components.stackfile.declarations import ADDED_TO_CLUSTER

_SWITCH = {
    "enum": [
        True,
        False,
        *(case(word) for word in ("yes", "no", "on", "off") for case in (str.lower, str.upper)),
    ]
}
_NOTHING = {"type": "null"}


class _AsWritten(GenerateJsonSchema):
    """Describes what a file may hold, which is more than what the models keep."""

    def str_schema(self, schema: Any) -> JsonSchemaValue:
        return {"type": ["string", "number", "boolean"]}  # an editor takes 26.05 for a number

    def bool_schema(self, schema: Any) -> JsonSchemaValue:
        return dict(_SWITCH)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        default = {"default": schema["default"]} if isinstance(schema.get("default"), str | int) else {}
        return {"anyOf": [self.generate_inner(schema["schema"]), _NOTHING], **default}

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        model: type[Model] = schema["cls"]
        result = super().model_schema(schema)
        result.pop("required", None)  # a base may have them
        for name in model.model_fields:
            result["properties"][name]["description"] = field_docs(model)[name]
        result["properties"] |= {alias: result["properties"][name] for alias, name in model.aliases.items()}
        return {"anyOf": [result, result["properties"][model.short_form]]} if model.short_form else result


def file_schema() -> Json:
    models: list[type[Model]] = [
        ClusterArgs,
        ExistingClusterArgs,
        *INSTALLATIONS.values(),
        *(section.model for section in SECTIONS.values()),
    ]
    references, schema = models_json_schema([(model, "validation") for model in models], schema_generator=_AsWritten)
    definitions = schema["$defs"]
    for model in ("ClusterArgs", "ExistingClusterArgs"):
        definitions[model]["properties"]["name"] = {"type": "string", "description": "The cluster's name."}
    without_operator = [name for name, operator in OPERATORS.items() if not operator.has_versions]
    versions = {
        "if": {"properties": {"operator": {"enum": without_operator}}, "required": ["operator"]},
        "then": {"required": ["slurm_version"]},
        "else": {"required": ["operator_version"]},
    }
    whole = {"cluster": {"required": ["name"], **versions}, "existing_cluster": {"required": ["name"]}}

    def optional(model: type[Model], *others: Json) -> Json:
        return {"anyOf": [references[model, "validation"], *others, _NOTHING]}

    members = {
        key: {"type": ["object", "null"], "additionalProperties": optional(s.model)} for key, s in SECTIONS.items()
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A slurm-components stack file",
        "type": ["object", "null"],
        "properties": {
            "cluster": optional(ClusterArgs),
            "existing_cluster": optional(ExistingClusterArgs, {"type": "string"}),
            "install_operator": {"anyOf": [optional(model, _SWITCH) for model in INSTALLATIONS.values()]},
            "extends": {"type": ["string", "array", "null"], "description": "A base folder or file, or a list."},
            **members,
            **{key: definitions["ClusterArgs"]["properties"][key] for key in ADDED_TO_CLUSTER},
        },
        "if": {"required": ["extends"]},
        "else": {"properties": whole},
        "patternProperties": {r"^(x-|\.|_)": {}},
        "additionalProperties": False,
        **schema,
    }


def run(options: Namespace) -> int:
    print(json.dumps(file_schema(), indent=2))
    return 0
