"""The cases with which ONNX defines its operators give their stated results, or are refused."""

import re
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx_runs import predict, save

MANUAL = (Path(__file__).resolve().parents[2] / "docs" / "importing.md").read_text()
ROWS = re.findall(r"^\|.*?\|(.*?)\|", MANUAL.split("## Operators")[1].split("\n## ")[0], re.M)
OPERATORS = set(re.findall(r"`(\w+)`", " ".join(ROWS)))

# Training's ways in inference, float64's range, and the remainder by an infinity.
STATED_DIFFERENCES = re.compile("training|near_negative_one_float64|mod_float_edge_cases")
# Their cases have no arrays for inputs, take a setting from it, or are older than opset 7.
WITHOUT_A_CASE = {"Constant", "ConstantOfShape", "If", "Not", "Range", "ReduceProd"}
WITHOUT_A_CASE |= {"Cast", "CastLike", "RandomNormalLike", "RandomUniformLike"}


def is_plain(array):
    return isinstance(array, np.ndarray | np.generic) and array.dtype.kind in "fiub" and array.size


@pytest.fixture(scope="module")
def cases():
    """By operator."""
    with warnings.catch_warnings(action="ignore"):
        every = collect_testcases()
    found = {name: [] for name in OPERATORS - WITHOUT_A_CASE}
    for case in every:
        nodes, (inputs, outputs) = case.model.graph.node, case.data_sets[0]
        alone = len(nodes) == 1 and nodes[0].op_type in found and "expanded" not in case.name
        if alone and all(map(is_plain, inputs + outputs)):
            found[nodes[0].op_type] += [] if STATED_DIFFERENCES.search(case.name) else [case]
    return found


def with_defaults(node, opset):
    spelt_out = onnx.NodeProto.FromString(node.SerializeToString())
    given = {attribute.name for attribute in node.attribute}
    for name, attribute in onnx.defs.get_schema(node.op_type, opset).attributes.items():
        if name not in given and attribute.default_value.type:
            spelt_out.attribute.append(attribute.default_value)
    return spelt_out


def as_one_sample(case, node):
    """The first input is the data and the others are weights. Only the first output is kept."""
    graph, ((x, *others), (y, *_)) = case.model.graph, case.data_sets[0]
    stored = dict(zip((each.name for each in graph.input[1:]), others, strict=True))
    stored |= {"shape_in": np.array(x.shape, "i8"), "shape_out": np.array([1, *y.shape], "i8")}
    batch = np.reshape(x, (1, *(x.shape or (1,))))
    nodes = [
        helper.make_node("Reshape", ["batch", "shape_in"], [graph.input[0].name]),
        node,
        helper.make_node("Reshape", [graph.output[0].name, "shape_out"], ["predictions"]),
    ]
    kind = helper.np_dtype_to_tensor_dtype(batch.dtype)
    wrapped = helper.make_graph(
        nodes,
        case.name,
        [helper.make_tensor_value_info("batch", kind, batch.shape)],
        [helper.make_empty_tensor_value_info("predictions")],
        [numpy_helper.from_array(np.asarray(array), name) for name, array in stored.items()],
    )
    return helper.make_model(wrapped, opset_imports=case.model.opset_import), batch


def agrees(wafersim, case, spells_out_defaults):
    """False if the case is refused."""
    (node,), expected = case.model.graph.node, case.data_sets[0][1][0]
    if spells_out_defaults:
        node = with_defaults(node, case.model.opset_import[0].version)
    model, batch = as_one_sample(case, node)
    file = save(wafersim, model)
    if wafersim("convert", file, "-o", "-").returncode == 2:
        return False
    _, (actual,) = predict(wafersim, file, [batch], **{"run.grid": [4, 4]})
    slack = 1e-3 if np.float16 in (batch.dtype, expected.dtype) else 1e-5
    np.testing.assert_allclose(
        actual.ravel(), np.ravel(expected).astype("f"), rtol=2e-3, atol=slack, err_msg=case.name
    )
    return True


def test_each_operator_of_the_manual_passes_a_case_with_its_defaults_spelt_out(wafersim, cases):
    assert len(cases) > 100
    passing = {op for op in cases if any(agrees(wafersim, case, True) for case in cases[op])}
    assert passing == set(cases)


@pytest.mark.slow
def test_every_case(wafersim, cases):
    passed = [agrees(wafersim, case, False) for each in cases.values() for case in each]
    assert sum(passed) >= 700
