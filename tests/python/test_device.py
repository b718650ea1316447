"""A hand-made graph on a device, against NumPy."""

import numpy as np
import pytest

import wafersim
from wafersim.device import Device
from wafersim.native import core
from wafersim.nodes import Graph, Output
from wafersim.traced import TracedModel

RANDOM = np.random.default_rng(1)
KERNEL = RANDOM.normal(size=(3, 5)).astype(np.float32)
TIME_FIRST = RANDOM.normal(size=(2, 4, 5)).astype(np.float32)


@pytest.fixture
def device(tmp_path):
    """tanh(x @ kernel.T), where the batch of 4 is the second axis."""
    graph = Graph(batch=4)
    x = graph.input("x", TIME_FIRST.shape, batch_axis=1)
    kernel = graph.op("Transpose", graph.weight("kernel", KERNEL), perm=[1, 0])
    y = graph.op("Tanh", graph.op("MatMul", x, kernel, name="product"))
    graph.outputs = [Output(y, [2, 4, 3], "weighted_sum")]
    keys = {
        "precision.policy": "float32",
        "optimizer": {"type": "sgd", "momentum": 0.5},
        "run.on_rule_error": "continue",
        "run.model_dir": tmp_path,
    }
    return Device(TracedModel(graph, "graph", "train", keys), threads=1)


def kernel_gradient(of_output):
    inner = of_output * (1 - np.tanh(TIME_FIRST @ KERNEL.T) ** 2)
    return np.einsum("tbo,tbi->oi", inner, TIME_FIRST)


def test_outputs_keep_the_graphs_axes_even_in_a_short_batch(device):
    (short,) = device.predict([TIME_FIRST[:, :3]])
    np.testing.assert_allclose(short, np.tanh(TIME_FIRST[:, :3] @ KERNEL.T), atol=1e-6)


def test_backward_gives_the_callers_gradient_and_moves_no_weight(device):
    given = RANDOM.normal(size=(2, 4, 3)).astype(np.float32)
    device.forward([TIME_FIRST])
    labels = device.model.output_as_rows(0, given, 4) * np.float32(4 / 8)
    gradients = device.backward([labels], 8)
    device.end_step(loss=2.5)
    np.testing.assert_allclose(gradients["kernel"], kernel_gradient(given), atol=1e-5)
    np.testing.assert_array_equal(device.read()["kernel"], KERNEL)
    assert wafersim.Result(device.result())["numerics"]["final_loss"] == 2.5


def test_weights_and_slots_come_back_in_the_graphs_shape(device):
    device.train([TIME_FIRST], learning_rate=0.25)
    step = -0.25 * kernel_gradient(1 / 4)
    np.testing.assert_allclose(device.read("momentum")["kernel"], step, atol=1e-6)
    np.testing.assert_allclose(device.read()["kernel"], KERNEL + step, atol=1e-6)
    device.write({"kernel": 0 * KERNEL})
    assert not device.predict([TIME_FIRST])[0].any()


def test_another_shape_is_refused(device):
    with pytest.raises(wafersim.InputError, match=r"x has the shape \[3, 4, 5\]"):
        device.predict([np.zeros((3, 4, 5))])


def test_matrices_of_any_size_are_transposed():
    for shape in RANDOM.integers(1, 40, size=(50, 2)):
        matrix = RANDOM.normal(size=shape).astype(np.float32)
        np.testing.assert_array_equal(core.transposed(matrix), matrix.T)
