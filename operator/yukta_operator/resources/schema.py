"""Turns a model's JSON Schema into the structural schema that a CRD needs."""

from pydantic import BaseModel

from yukta_operator.objects import Json
from yukta_operator.resources.fields import rules


def structural_schema(model: type[BaseModel]) -> Json:
    """It has no defaults: the API server would write them into the resource, as if the user had set them."""
    schema = model.model_json_schema()
    return _convert(schema, schema.get("$defs", {}))


def _convert(node: Json, definitions: Json) -> Json:
    node = {key: value for key, value in node.items() if key not in ("$defs", "title", "default")}
    if reference := node.pop("$ref", None):
        return _convert(definitions[reference.rpartition("/")[2]] | node, definitions)
    if choices := node.pop("anyOf", None):
        return _convert(_one_type([choice for choice in choices if choice.get("type") != "null"]) | node, definitions)
    if "description" in node:
        node["description"] = " ".join(node["description"].split())
    if "properties" in node:
        del node["additionalProperties"]
        node["properties"] = {name: _convert(field, definitions) for name, field in node["properties"].items()}
    for key in ("items", "additionalProperties"):
        if key in node:
            node[key] = _convert(node[key], definitions)
    return node


def _one_type(choices: list[Json]) -> Json:
    match choices:
        case [only]:
            return only
        case [{"type": "string", "pattern": pattern}, {"type": "integer", "const": 0}]:
            # The API server prices `==` between types as if they were of any length, and refuses the rule.
            needs_unit = ("type(self) in [string] || self == 0", "a duration needs a unit, as in 30s or 5m")
            return {"x-kubernetes-int-or-string": True, "pattern": pattern} | rules(needs_unit)
        case [{"type": "string", "pattern": pattern}, {"type": "integer", "minimum": 0}]:
            needs_unit = ("type(self) in [string] || self == 0 || self >= 1024", "a size needs a unit, as in 512Mi")
            return {"x-kubernetes-int-or-string": True, "pattern": pattern} | rules(needs_unit)
    raise TypeError(f"a CRD cannot express the union {choices}")
