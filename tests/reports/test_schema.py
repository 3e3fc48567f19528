import json
from pathlib import Path

import jsonschema
import msgspec
import pytest

from snapval.reports import render
from snapval.reports.schema import json_schema
from snapval.result import Result

from . import builders

PUBLISHED = json.loads((Path(__file__).parents[2] / "docs/result.schema.json").read_text(encoding="utf-8"))


def test_the_published_schema_is_current():
    assert json.loads(json_schema()) == PUBLISHED, "run: python -m snapval.reports.schema > docs/result.schema.json"
    jsonschema.Draft202012Validator.check_schema(PUBLISHED)


@pytest.mark.parametrize("example", builders.EXAMPLES)
def test_json_fits_the_schema_and_loses_nothing(example):
    document = render(example(), "json")
    jsonschema.Draft202012Validator(PUBLISHED).validate(json.loads(document))
    assert msgspec.json.decode(document, type=Result) == example()
    assert document.isascii()


def test_the_schema_refuses_an_unknown_class():
    document = json.loads(render(builders.failed(), "json"))
    document["findings"][0]["class"] = "surprising"
    assert not jsonschema.Draft202012Validator(PUBLISHED).is_valid(document)
