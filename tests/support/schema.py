"""Checking what a client sent against the protocol's JSON schemas."""

import json
from functools import cache

from jsonschema import Draft202012Validator

from tests.support.reference import required_folder


@cache
def definitions(version):
    path = required_folder("SILO_STATE_SCHEMAS") / f"v{version}" / "schema.unstable.json"
    return json.loads(path.read_text(encoding="utf-8"))["$defs"]


@cache
def _validator(version, method, is_result):
    (name,) = (
        name
        for name, definition in definitions(version).items()
        if definition.get("x-method") == method and name.endswith("Response") == is_result
    )
    return Draft202012Validator({"$ref": f"#/$defs/{name}", "$defs": definitions(version)})


def check_params(method, params, version=1):
    _validator(version, method, False).validate(params)


def check_result(method, result, version=1):
    _validator(version, method, True).validate(result)
