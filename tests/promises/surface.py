"""Every public name, one fact a line. To record a release, in its checkout:

python -m tests.promises.surface > tests/promises/released/VERSION.txt

A line says `SUBJECT: FACT`. A fact may be added and never removed, except for `required`, which is the other way round.
"""

import inspect
import json
import re
from importlib.metadata import distribution
from pathlib import Path

import yaml
from prometheus_client import REGISTRY
from pydantic import BaseModel
from typer.main import get_command

import yukta
import yukta.client.answers
import yukta.testing
import yukta_operator.main
from yukta.api.app import openapi_document
from yukta.cli.main import app
from yukta.config.loading import variable_name
from yukta.contracts.setting_keys import setting_keys
from yukta.contracts.settings import Settings
from yukta.contracts.statuses import RefusalReason
from yukta.metrics import Metrics
from yukta.metrics.readings import Histogram, Reading
from yukta.nodes.registry import BUILT_IN_TYPES
from yukta.workflow.options import EngineOptions
from yukta_operator import crds

CHECKOUT = Path(yukta.__file__).parents[2]
REQUIRED = "required"


def surface():
    parts = (_routes, _settings, _commands, _metrics, _resources, _chart, _nodes, _python)
    return {f"{subject}: {fact}" for part in parts for subject, fact in part()}


def breaks(released, today):
    """What would stop a program that was written against the release."""
    demands = {line for line in released | today if line.endswith(f": {REQUIRED}")}
    subjects = {line.partition(": ")[0] for line in released}
    gone = [f"gone: {line}" for line in released - today - demands]
    # Something new may require what it likes of its own parts.
    new = [f"new: {line}" for line in demands - released if re.sub(r"[. ][^. ]+: \w+$", "", line) in subjects]
    return sorted(gone + new)


def _schema(subject, schema, definitions, is_input=True):
    if reference := schema.get("$ref"):
        yield from _schema(subject, definitions[reference.rpartition("/")[2]], definitions, is_input)
    for choice in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
        yield from _schema(subject, choice, definitions, is_input)
    kinds = schema.get("type", [])
    kinds = [kinds] if isinstance(kinds, str) else kinds
    yield from ((subject, kind) for kind in kinds or ["exists"] * ("$ref" not in schema and "anyOf" not in schema))
    yield from ((subject, f"value {value}") for value in schema.get("enum", ()))
    if is_input and schema.get("default") not in (None, {}, []):
        yield subject, f"default {json.dumps(schema['default'])}"
    for name, field in schema.get("properties", {}).items():
        yield from _schema(f"{subject}.{name}", field, definitions, is_input)
        if is_input and name in schema.get("required", ()):
            yield f"{subject}.{name}", REQUIRED
    for members in (schema.get("items"), schema.get("additionalProperties")):
        if members and members is not True:
            yield from _schema(f"{subject}[]", members, definitions, is_input)


def _routes():
    api = openapi_document()
    models = api["components"]["schemas"]
    for path, methods in api["paths"].items():
        for method, operation in methods.items():
            route = f"route {method.upper()} {path}"
            yield route, f"role {operation.get('x-role')}"
            for parameter in operation["parameters"]:
                yield from _schema(f"{route} {parameter['name']}", parameter["schema"], models)
                if parameter.get("required"):
                    yield f"{route} {parameter['name']}", REQUIRED
            for content in operation.get("requestBody", {}).get("content", {}).values():
                yield from _schema(f"{route} body", content["schema"], models)
            for status, answer in operation["responses"].items():
                for content in answer.get("content", {}).values() if status.startswith("2") else ():
                    yield from ((route, f"answers {status} {shape}") for shape in _shapes(content.get("schema", {})))
    for name, model in models.items():
        for field, schema in model.get("properties", {}).items():
            yield from ((f"model {name}.{field}", shape) for shape in _shapes(schema))
        yield from ((f"model {name}", f"value {value}") for value in model.get("enum", ()))
    yield from (("refusal", reason) for reason in RefusalReason)


def _shapes(schema):
    """The types and models that it names, at any depth."""
    return re.findall(r'(?:"type": "|/schemas/)([^"]+)"', json.dumps(schema)) or ["exists"]


def _settings():
    def values(section):
        for name in type(section).model_fields:
            value = getattr(section, name)
            yield from values(value) if isinstance(value, BaseModel) else [value]

    for key, default in zip(setting_keys(), values(Settings()), strict=True):
        yield f"setting {key}", f"variable {variable_name(key)}, default {default}"


def _commands():
    def walk(name, command):
        yield name, "exists"
        arguments = [each for each in command.params if not each.opts[0].startswith("-")]
        for each in command.params:
            words = [f"argument{arguments.index(each)}"] if each in arguments else [*each.opts, *each.secondary_opts]
            yield from ((f"{name} {word}", "exists") for word in words)
            if each.required:
                yield f"{name} {words[0]}", REQUIRED
        for word, child in getattr(command, "commands", {}).items():
            yield from walk(f"{name} {word}", child)

    yield from walk("command yukta", get_command(app))
    usage = yukta_operator.main._parser().format_help()
    yield from (
        (f"command yukta-operator {word}", "exists") for word in re.findall(r"^ +(--[-\w]+|\w+-\w+) ", usage, re.M)
    )
    yield from ((f"program {entry.name}", "exists") for entry in distribution("yukta").entry_points)


def _metrics():
    for registry in (Metrics().registry, REGISTRY):
        for collector in registry._collector_to_names:
            for family in collector.collect():
                if family.name.startswith("yukta_"):
                    labels = getattr(
                        family if isinstance(collector, Reading | Histogram) else collector, "_labelnames", ()
                    )
                    yield f"metric {family.name}", f"{family.type} {list(labels)}"
    for group in yaml.safe_load((CHECKOUT / "monitoring/rules.yaml").read_text())["groups"]:
        yield from ((f"alert {rule['alert']}", "exists") for rule in group["rules"])


def _resources():
    for crd in crds.definitions():
        for version in crd["spec"]["versions"]:
            subject = f"resource {version['name']} {crd['spec']['names']['kind']}"
            yield from ((subject, f"name {name}") for name in crd["spec"]["names"].get("shortNames", ()))
            yield from _schema(subject, version["schema"]["openAPIV3Schema"], {})


def _chart():
    schema = json.loads((CHECKOUT / "charts/yukta/values.schema.json").read_text())
    return _schema("chart values", schema, schema.get("definitions", {}))


def _nodes():
    for name, options in [*((each.name, each.options) for each in BUILT_IN_TYPES), ("engine", EngineOptions)]:
        schema = options.model_json_schema()
        yield from _schema(f"node {name}", schema, schema.get("$defs", {}))


def _python():
    for module in (yukta, yukta.client, yukta.testing):
        for name in module.__all__:
            yield from _member(f"python {module.__name__}.{name}", getattr(module, name))
    for name, answer in vars(yukta.client.answers).items():
        if getattr(answer, "__module__", None) == yukta.client.answers.__name__:
            yield from ((f"python yukta.client.answers.{name}.{key}", "exists") for key in answer.__annotations__)


def _member(subject, value):
    yield subject, "exists"
    if inspect.isclass(value):
        yield from ((subject, f"is a {base.__name__}") for base in value.__mro__ if issubclass(base, BaseException))
        for name in dir(value):
            if name in ("__init__", "__aenter__") or not (name.startswith("_") or hasattr(Exception, name)):
                yield from _member(f"{subject}.{name}", getattr(value, name))
    elif inspect.isfunction(value):
        for place, each in enumerate(inspect.signature(value).parameters.values()):
            argument = f"{subject} {each.name}"
            yield argument, "keyword" if each.kind is each.KEYWORD_ONLY else f"place {place}"
            if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
                yield argument, REQUIRED if each.default is each.empty else f"default {each.default!r}"


if __name__ == "__main__":
    print(*sorted(surface()), sep="\n")
