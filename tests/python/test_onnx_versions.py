"""The table of the versions of ONNX's ops, beside the specification in the onnx package."""

import re
from pathlib import Path

import onnx
import pytest
from onnx import helper
from onnx_models import NEWEST, loaded

import bktensor as bk

ROOT = Path(__file__).parents[2]
TABLE = {
    op: [int(version) for version in versions.split(",")]
    for op, versions in re.findall(
        r'\{"(\w+)", \{([-\d, ]+)\}\}', (ROOT / "src/model/versions.cpp").read_text()
    )
}
SCHEMAS = [s for s in onnx.defs.get_all_schemas_with_history() if s.domain == ""]
UNHEEDED = {"activation_alpha", "activation_beta", "sparse_value", "value_string", "value_strings"}


def refusal(op, opset, attributes=()):
    """What a node with no inputs is refused for at load, or None."""
    node = helper.make_node(op, [], [])
    node.attribute.extend(onnx.AttributeProto(name=name) for name in attributes)
    graph = helper.make_graph([node], op, [], [])
    try:
        loaded(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)]))
    except bk.UnsupportedError as error:
        return str(error).split("lacks: ")[1]
    return None


def test_the_table_has_every_version_of_its_ops():
    for op, versions in TABLE.items():
        assert [abs(v) for v in versions] == sorted(
            s.since_version for s in SCHEMAS if s.name == op
        ), op


def test_the_docs_list_the_ops_of_the_table():
    rows = (ROOT / "docs/models.md").read_text().split("| Family | Ops |")[1].split("\n\n")[0]
    listed = [op for row in rows.splitlines()[2:] for op in row.split("|")[2].strip().split(", ")]
    assert sorted(listed) == sorted(TABLE)


def test_each_version_is_taken_with_all_its_attributes_or_refused_by_name():
    for schema in SCHEMAS:
        op, version = schema.name, schema.since_version
        expected = (
            op if op not in TABLE else None if version in TABLE[op] else f"{op} of opset {version}"
        )
        assert refusal(op, version, set(schema.attributes) - UNHEEDED) == expected


def test_the_newest_opset_is_taken_and_a_later_one_refused():
    for op in TABLE:
        assert refusal(op, NEWEST) is None
        assert refusal(op, NEWEST + 1) == f"{op} of opset {NEWEST + 1}"


@pytest.mark.parametrize(
    ("op", "opset", "expected"),
    [
        ("Log1p", 28, "Log1p of opset 28"),
        ("Cast", 5, "Cast of opset 5"),
        ("LayerNormalization", 12, None),
    ],
)
def test_opsets_before_a_known_version(op, opset, expected):
    assert refusal(op, opset) == expected
