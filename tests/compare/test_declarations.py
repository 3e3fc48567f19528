import pytest
from msgspec import defstruct

from snapval.state import TABLES, Table


@pytest.mark.parametrize(
    ("name", "fields", "declaration", "complaint"),
    [
        ("two words", "a", {}, "plain word"),
        ("findings", "a", {}, "another view"),
        ("bgp", "a", {}, "declared twice"),
        ("optics", "a device", {}, "column 'device'"),
        ("optics", "a b c", {"uncompared": ("d",)}, "has no field 'd'"),
        ("optics", "a", {"local": ("a",)}, "shared fields"),
        ("optics", "a b c", {"local": ("b",), "uncompared": ("c",)}, "compared whole"),
    ],
)
def test_a_wrong_declaration_is_refused_as_it_loads(name, fields, declaration, complaint):
    declared = dict(TABLES)
    with pytest.raises(TypeError, match=complaint):
        Table(name, defstruct("Row", fields.split(), frozen=True), key=("a",), **declaration)
    assert declared == TABLES
