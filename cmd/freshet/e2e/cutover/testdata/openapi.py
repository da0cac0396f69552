"""Checks answers, given as JSON on standard input, against the OpenAPI file of the Airflow that this Python has."""

import importlib.util
import json
import re
import sys
from pathlib import Path
from typing import Any

import jsonschema
import yaml


def as_json_schema(node: Any) -> Any:
    """Rewrites OpenAPI 3.0's nullable. Its oneOf of schedules has several that may be null."""
    if isinstance(node, list):
        return [as_json_schema(item) for item in node]
    if not isinstance(node, dict):
        return node
    schema = {{"oneOf": "anyOf"}.get(key, key): as_json_schema(value) for key, value in node.items()}
    return {"anyOf": [schema, {"type": "null"}]} if node.get("nullable") is True else schema


def main() -> None:
    package = Path(importlib.util.find_spec("airflow").origin).parent
    files = [*package.glob("api_connexion/openapi/v1.yaml"), *package.glob("api_fastapi/core_api/openapi/v2-rest-api-generated.yaml")]
    spec = as_json_schema(yaml.load(files[0].read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    error = {"$ref": "#/components/schemas/" + ("Error" if "Error" in spec["components"]["schemas"] else "HTTPExceptionResponse")}
    exchanges, faults = json.load(sys.stdin), []
    for each in exchanges:
        path, method = each["Path"].removeprefix("/api/v1"), each["Method"].lower()
        templates = [name for name, item in spec["paths"].items() if method in item and re.fullmatch(re.sub(r"\{.*?\}", "[^/]+", name), path)]
        responses = spec["paths"][min(templates, key=lambda name: name.count("{"))][method]["responses"]
        schema = responses[str(each["Status"])]["content"]["application/json"]["schema"] if each["Status"] < 300 else error
        validator = jsonschema.Draft202012Validator({**schema, "components": spec["components"]}, format_checker=jsonschema.FormatChecker())
        faults += [f"{method} {path}: {fault.json_path}: {fault.message}" for fault in validator.iter_errors(each["Body"])]
    if faults or not exchanges:
        sys.exit("\n".join(faults) or "there was nothing to check")


main()
