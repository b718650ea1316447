"""Traces functions, and compares a device with TensorFlow. It runs within a script's process."""

import functools
import json
import sys
import tempfile
import traceback

import keras
import numpy as np
import tensorflow as tf

from wafersim.device import Device
from wafersim.tf.tracing import trace

BATCH = 4
RANDOM = np.random.default_rng(8)
CHECKS = {}


def check(function):
    CHECKS[function.__name__] = function
    return function


def in_both_versions(function):
    for version, module in (("keras_2", tf.keras), ("keras_3", keras)):
        CHECKS[f"{version}_{function.__name__}"] = functools.partial(
            function, module, module.layers
        )


def run_checks():
    """Those whose names hold one of the script's arguments. Stores each one's failure, or null."""
    failures = {}
    for name, function in CHECKS.items():
        if any(word in name for word in sys.argv[1:] or [""]):
            try:
                function()
                failures[name] = None
            except Exception:
                failures[name] = traceback.format_exc(limit=-3)
                print(name, failures[name])
    with open("failures.json", "w") as file:
        json.dump(failures, file)


def reals(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


def ids(count, *shape):
    return RANDOM.integers(count, size=shape).astype(np.int32)


def assert_close(ours, theirs, tolerance=1e-4, what=""):
    theirs = np.asarray(theirs, np.float64)
    assert np.shape(ours) == theirs.shape, (what, np.shape(ours), theirs.shape)
    bound = tolerance * max(np.abs(theirs).max(), 0.01)
    np.testing.assert_allclose(np.float64(ours), theirs, rtol=0, atol=bound, err_msg=what)


def trace_of(function, batch, variables=None, training=True):
    """`function` gives the loss, and after it any fetches. The graph's batch axis is None."""
    specs = [tf.TensorSpec([None, *each.shape[1:]], tf.as_dtype(each.dtype)) for each in batch]
    graph = tf.function(function, autograph=False).get_concrete_function(*specs).graph
    variables = graph.variables if variables is None else variables
    return trace(
        graph.inputs[: len(batch)],
        [each.shape for each in batch],
        graph.outputs[0],
        graph.outputs[1:],
        variables,
        [each for each in variables if each.trainable],
        training=training,
    )


def device_of(traced, mode="train", **keys):
    usual = {"precision.policy": "float32", "run.on_rule_error": "continue"}
    folder = {"run.model_dir": tempfile.mkdtemp(dir=".")}
    return Device(traced.model("test", mode, usual | folder | keys), threads=1)


def add_penalties(traced, gradients):
    """A device takes them in whole steps only. Gives their sum."""
    total = 0
    for name in traced.variables:
        weight = traced.graph.stored[name]
        w, l1, l2 = weight.values, weight.l1, weight.l2
        total += l1 * np.abs(w).sum() + l2 * np.square(w).sum()
        gradients[name] = gradients.get(name, 0) + l1 * np.sign(w) + 2 * l2 * w
    return total


def compare(function, batch, variables=None, tolerance=1e-4, short=False):
    """The loss, the fetches, each gradient and the moving statistics. Gives the trace."""
    traced = trace_of(function, batch, variables)
    device = device_of(traced)
    trained = {name: each for name, each in traced.variables.items() if each.trainable}
    assert trained
    for given in [batch, [each[:-1] for each in batch]][: 1 + short]:
        outputs = device.forward(traced.feed(given))
        gradients = device.backward(None)
        with tf.GradientTape() as tape:
            loss, *fetches = tf.nest.flatten(function(*map(tf.constant, given)))
        penalty = add_penalties(traced, gradients)
        assert_close(outputs[0].mean() + penalty, loss, tolerance, "loss")
        for ours, theirs in zip(traced.fetched(outputs), fetches, strict=True):
            assert_close(ours, tf.cast(theirs, tf.float32), tolerance, "fetch")
        expected = tape.gradient(loss, trained, unconnected_gradients="zero")
        largest = max(np.abs(tf.convert_to_tensor(each)).max() for each in expected.values())
        for name, theirs in expected.items():
            theirs = tf.convert_to_tensor(theirs).numpy()
            ours = gradients[name]
            np.testing.assert_allclose(
                ours, theirs, 0, tolerance * max(largest, 0.01), err_msg=name
            )
        device.end_step()
    for name, ours in device.read().items():
        assert_close(ours, traced.variables[name].numpy(), tolerance, name)
    return traced


def operators(traced):
    return [node.op for node in traced.graph.nodes]
