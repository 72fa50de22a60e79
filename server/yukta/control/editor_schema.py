"""The JSON Schema of session files, with which editors complete and check them."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from yukta.contracts.documents import SessionDocument
from yukta.nodes.compiler import CommonOptions
from yukta.nodes.registry import NodeRegistry, NodeType

_Schema = dict[str, Any]

_DRAFT = "http://json-schema.org/draft-07/schema#"
"""The latest that editors support in full."""
_PLACEHOLDER = {"type": "string", "pattern": r"\$\{"}
_IS_PLACED = {
    "required": ["config"],
    "properties": {
        "config": {
            "type": "object",
            "required": ["engine"],
            "properties": {"engine": {"type": "object", "required": ["placement"]}},
        }
    },
}


class _AsWritten(GenerateJsonSchema):
    """Built-in options take a bare number or `true` as source text, and some take their choices in any case."""

    def function_before_schema(self, schema: Any) -> _Schema:
        found = super().function_before_schema(schema)
        if found.get("type") != "string":
            return found
        if "enum" in found:
            return found | {"enum": [*found["enum"], *map(str.lower, found["enum"])]}
        return found | {"type": ["string", "number", "boolean"]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def session_schema(registry: NodeRegistry) -> _Schema:
    schema = _schema_of(SessionDocument)
    definitions = schema["$defs"]
    common = _hoist(_schema_of(CommonOptions), "", definitions)["properties"]
    node = definitions["NodeDocument"]
    node["properties"]["config"] |= {"type": ["object", "null"], "properties": common}
    # Any text is allowed here, and known names are required below, because a worker may know more types.
    node["properties"]["type"]["anyOf"] = [
        *({"const": each.name, "description": each.description} for each in registry),
        {"type": "string"},
    ]
    node["allOf"] = [
        {"if": _IS_PLACED, "else": {"properties": {"type": {"enum": registry.names}}}},
        *(_rule_for(each, f"{number}.", list(common), definitions) for number, each in enumerate(registry)),
    ]
    schema["properties"]["$schema"] = {"type": "string"}
    return {"$schema": _DRAFT, **schema, "title": "Yukta session"}


def _schema_of(model: type[BaseModel]) -> _Schema:
    return model.model_json_schema(schema_generator=_AsWritten)


def _rule_for(node_type: NodeType, prefix: str, common: list[str], definitions: _Schema) -> _Schema:
    if node_type.config is None:
        options = _hoist(_schema_of(node_type.options), prefix, definitions)
    else:
        options = _hoist(_with_placeholders(node_type.options_schema()), prefix, definitions)
        if "$ref" in options:  # The model contains itself.
            options = definitions[options["$ref"].removeprefix("#/$defs/")]
        options = {"additionalProperties": "properties" not in options} | options
    config = options | {"properties": options.get("properties", {}) | {name: {} for name in common}}
    then: _Schema = {"properties": {"config": config}}
    if config.get("required"):
        then["required"] = ["config"]
    else:
        config["type"] = ["object", "null"]
    return {"if": {"required": ["type"], "properties": {"type": {"const": node_type.name}}}, "then": then}


def _hoist(schema: _Schema, prefix: str, definitions: _Schema) -> _Schema:
    """Moves its definitions to the shared ones. The prefix keeps two types' models of one name apart."""

    def renamed(value: Any) -> Any:
        if isinstance(value, dict):
            return {
                key: part.replace("#/$defs/", f"#/$defs/{prefix}")
                if key == "$ref" and isinstance(part, str)
                else renamed(part)
                for key, part in value.items()
            }
        return list(map(renamed, value)) if isinstance(value, list) else value

    hoisted: _Schema = renamed(schema)
    definitions.update({prefix + name: each for name, each in hoisted.pop("$defs", {}).items()})
    return hoisted


def _with_placeholders(schema: _Schema) -> _Schema:
    """In a user's config, a placeholder may stand for a value of any type, at any depth."""

    def or_placeholder(part: Any) -> Any:
        if not isinstance(part, dict):
            return part
        notes = {key: part[key] for key in ("description", "default") if key in part}
        return notes | {"anyOf": [_with_placeholders(part), _PLACEHOLDER]}

    loosened = dict(schema)
    for key, part in schema.items():
        if key == "properties":
            loosened[key] = {name: or_placeholder(each) for name, each in part.items()}
        elif key == "$defs":
            loosened[key] = {name: _with_placeholders(each) for name, each in part.items()}
        elif key in ("anyOf", "oneOf"):
            del loosened[key]
            loosened["anyOf"] = list(map(_with_placeholders, part))
        elif key in ("items", "additionalProperties"):
            loosened[key] = or_placeholder(part)
    return loosened
