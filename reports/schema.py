"""The JSON report and its schema. `python -m snapval.reports.schema` prints docs/result.schema.json."""

import json

import msgspec

from snapval.result import Result


def render_json(result: Result) -> str:
    # The standard encoder escapes all that is not ASCII, so the output is safe on a terminal in any locale.
    return msgspec.json.format(json.dumps(msgspec.to_builtins(result)), indent=2) + "\n"


def json_schema() -> str:
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "snapval result"}
    return json.dumps(header | msgspec.json.schema(Result), indent=2) + "\n"


if __name__ == "__main__":
    print(json_schema(), end="")
