"""Graphs of TensorFlow 1, 16-bit graphs, places and refusals."""

import inspect

import keras
import numpy as np
import pytest
import tensorflow as tf
from harness import (
    BATCH,
    assert_close,
    check,
    compare,
    device_of,
    in_both_versions,
    operators,
    reals,
    run_checks,
    trace_of,
)

import wafersim
from wafersim.faults import diagnose_recording
from wafersim.recording import Recording
from wafersim.tf.tracing import Optimizer, advise, trace

V1 = tf.compat.v1
IMAGES = reals(BATCH, 4, 4, 2)


def next_line():
    return inspect.currentframe().f_back.f_lineno + 1


def same_training(model_fn, updates=lambda: V1.get_collection(V1.GraphKeys.UPDATE_OPS)):
    """Three steps in a session and on a device. Gives the variables that they have changed."""
    with tf.Graph().as_default(), V1.Session() as session:
        x, step = V1.placeholder(tf.float32, [None, 4, 4, 2]), V1.train.create_global_step()
        is_training = V1.placeholder_with_default(False, ())
        loss = tf.reduce_mean(tf.sin(model_fn(x, is_training)))
        rate = V1.train.exponential_decay(0.1, step, 1, 0.5)
        optimizer = V1.train.MomentumOptimizer(rate, 0.9)
        with tf.control_dependencies(updates()):
            train_op = optimizer.minimize(loss, step)
        session.run(V1.global_variables_initializer())
        variables = {each.op.name: each for each in V1.global_variables()}
        before = session.run(variables)
        traced = trace(
            [x, step],
            [IMAGES.shape, ()],
            loss,
            trainable=V1.trainable_variables(),
            read=session.run,
            effects=[train_op],
            fixed=[(is_training, True)],
        )
        device = device_of(traced, **Optimizer(optimizer).keys)
        for count in range(3):
            ours = device.train(traced.feed([IMAGES, count]), learning_rate=session.run(rate)).loss
            assert_close(ours, session.run([loss, train_op], {x: IMAGES, is_training: True})[0])
        after = session.run(variables)
    for name, ours in device.read().items():
        assert_close(ours, after[name], what=name)
    return {name for name, ours in device.read().items() if (ours != before[name]).any()}


def normalized(x, is_training):
    x = tf.keras.layers.Conv2D(3, 2, use_bias=False)(x)
    x = V1.layers.batch_normalization(x, training=is_training, name="fused")
    return V1.layers.batch_normalization(tf.sin(x[:, 0]), training=is_training, name="plain")


@check
def statistics_move_with_the_update_ops():
    assert {"fused/moving_mean", "plain/moving_variance"} <= same_training(normalized)


@check
def statistics_stay_without_them():
    assert not any("moving" in name for name in same_training(normalized, updates=list))


@check
def keras_statistics_stay_in_a_model_fn():
    def model_fn(x, is_training):
        return tf.keras.layers.BatchNormalization(name="norm")(x, training=True)

    assert same_training(model_fn) == {"norm/gamma", "norm/beta"}


@check
def conditions_and_variables_of_tensorflow_1():
    V1.disable_control_flow_v2()
    V1.disable_resource_variables()
    try:
        assert "fused/moving_mean" in same_training(normalized)
    finally:
        V1.enable_control_flow_v2()
        V1.enable_resource_variables()


@check
def normalization_by_hand():
    def model_fn(x, is_training):
        x = x * V1.get_variable("gain", [4, 2])
        mean, variance = tf.nn.moments(x, [0, 1, 2])
        averages = V1.train.ExponentialMovingAverage(0.8)
        with tf.control_dependencies([averages.apply([mean, variance])]):
            return V1.get_variable("scale", [2]) * (x - mean) / tf.sqrt(variance + 1e-3)

    assert len(same_training(model_fn)) == 4


@check
def the_global_step_as_an_input():
    def model_fn(x, is_training):
        step = tf.cast(V1.train.get_global_step(), x.dtype)
        return x * V1.get_variable("gain", [2]) * tf.cond(step < 2, lambda: step + 1, lambda: 0.5)

    assert same_training(model_fn) == {"gain"}


@check
def a_loop_whose_gradient_is_in_the_graph():
    def model_fn(x, is_training):
        cell = V1.nn.rnn_cell.BasicRNNCell(2)
        return V1.nn.dynamic_rnn(cell, x[:, 0, :2], dtype=tf.float32)[0]

    assert len(same_training(model_fn)) == 2


def mixed_model(K, policy):
    K.utils.set_random_seed(1)
    K.mixed_precision.set_global_policy(policy)
    try:
        x = inputs = K.Input((5, 6))
        x = K.layers.MultiHeadAttention(2, 3, name="attention")(x, x, use_causal_mask=True)
        x = K.layers.BatchNormalization()(K.layers.LayerNormalization()(x))
        x = K.layers.Dense(7, "gelu", name="narrow")(K.layers.Rescaling(1 / 3)(x))
        return K.Model(inputs, K.layers.Dense(2, dtype="float32", name="wide")(x))
    finally:
        K.mixed_precision.set_global_policy("float32")


@check
def a_mixed_graph_in_float32_is_the_float32_graph():
    x = reals(BATCH, 5, 6)
    for K, format in ((tf.keras, "float16"), (keras, "bfloat16"), (keras, "float16")):
        mixed, plain = (mixed_model(K, policy) for policy in (f"mixed_{format}", "float32"))
        mixed.set_weights(plain.get_weights())
        traced = trace_of(
            lambda x, m=mixed: tf.reduce_mean(m(x, training=True) ** 2), [x], mixed.weights
        )
        assert (traced.format, traced.float32_variables) == (format, True)
        wide = {node.name: node.wide for node in traced.graph.nodes if node.op == "MatMul"}
        assert (wide["narrow"], wide["wide"]) == (False, True)
        expected = tf.reduce_mean(plain(x, training=True) ** 2)
        assert_close(device_of(traced).train(traced.feed([x])).loss, expected, 1e-5)
        rounded = device_of(traced, **{"precision.policy": f"mixed_{format}"})
        assert 1e-6 < abs(rounded.train(traced.feed([x])).loss / expected - 1) < 0.05


@check
def advice_for_an_epsilon_that_float16_loses():
    w, x = tf.Variable(reals(3, 3)), np.zeros((BATCH, 3), np.float32)

    def loss(x):
        y = tf.cast(x, tf.float16) @ tf.cast(w, tf.float16)
        lines.append(next_line())
        y /= tf.sqrt(tf.reduce_sum(y * y, 1, keepdims=True) + 1e-12)
        return tf.reduce_mean(y @ tf.cast(w, tf.float16))

    lines = []
    traced = trace_of(loss, [x])
    device = device_of(traced, **{"precision.policy": "mixed_float16"})
    device.recording = Recording(BATCH)
    device.train(traced.feed([x]))
    found = wafersim.Result(diagnose_recording(device.model, device.recording, 1, advise))
    (finding,) = (each for each in found["findings"] if each["rule"] == "constant-flushed")
    assert finding["line"] == lines[0]
    assert "an epsilon of 1e-4 in place of 1e-12" in finding["fix"], finding["fix"]


@check
def only_the_loss_of_a_float32_graph_is_wide():
    w = tf.Variable(reals(3, 2))
    traced = trace_of(
        lambda x: tf.reduce_mean(tf.exp(tf.tanh(x @ w) @ tf.transpose(w))), [reals(4, 3)]
    )
    wide = {node.op: node.wide for node in traced.graph.nodes}
    assert traced.format is None and wide["Exp"] and not (wide["Tanh"] or wide["MatMul"])


@in_both_versions
def nodes_know_their_layers_and_lines(K, L):
    class Block(L.Layer):
        def build(self, shape):
            self.inner = L.Dense(2, name="inner")

        def call(self, x):
            lines["block/inner"] = next_line()
            x = self.inner(x)
            lines["block"] = next_line()
            return tf.tanh(x)

    lines = {"first": next_line()}
    first = L.Dense(3, name="first")
    model, x = K.Sequential([first, Block(name="block")]), reals(BATCH, 3)
    model(x)
    nodes = trace_of(lambda x: tf.reduce_sum(model(x)), [x], model.weights).graph.nodes
    places = {node.place.module: node.place.line for node in nodes if node.place.module}
    assert places == lines and nodes[0].name == "first", (places, lines)


@check
def all_refusals_come_at_once_and_only_if_needed():
    w, counter = tf.Variable(reals(3, 3)), tf.Variable(1.0, trainable=False, name="counter")

    @tf.custom_gradient
    def reversal(x):
        return x, tf.negative

    def step(x):
        tf.math.digamma(x @ w)
        counter.assign_add(1)
        lines.append(next_line())
        y = tf.math.lgamma(x @ w) * counter
        y = tf.cond(y[0, 0] > 0, lambda: y, lambda: -y)
        return tf.sqrt(tf.reduce_mean(tf.sin(reversal(y))))

    lines = []
    with pytest.raises(wafersim.InputError) as refusal:
        trace_of(step, [reals(BATCH, 3)])
    for words in (
        "Lgamma (",
        f"graphs.py:{lines[0]}",
        "If on a",
        "CustomGradient",
        "Sqrt of a sum",
    ):
        assert words in str(refusal.value), (words, str(refusal.value))
    assert "Digamma" not in str(refusal.value)
    with pytest.raises(wafersim.InputError, match="an assignment to counter"):
        trace_of(
            lambda x: (counter.assign_add(1), tf.reduce_sum(x @ w * counter))[1], [reals(4, 3)]
        )


@check
def text_is_looked_up_on_the_host():
    lookup, table = tf.keras.layers.StringLookup(vocabulary=["a", "b"]), tf.Variable(reals(3, 2))
    words = np.array([b"b", b"a", b"?", b"b"], object)
    traced = compare(lambda x: tf.reduce_sum(tf.gather(table, lookup(x)) ** 2), [words], short=True)
    assert "LookupTableFindV2" in traced.assumptions[0] and "Gather" in operators(traced)


@in_both_versions
def preprocessing_layers(K, L):
    bins = K.Sequential([L.Discretization([-1.0, 0.0, 1.0]), L.CategoryEncoding(4), L.Dense(2)])
    vectorize = L.TextVectorization(vocabulary=["a", "b"], output_sequence_length=3)
    embed, x = L.Embedding(4, 2), reals(BATCH, 3)
    text = np.array([b"a b", b"B", b"c a a b", b"a"], object)

    def loss(x, text):
        return tf.reduce_mean(embed(vectorize(text)) * bins(x)[:, None])

    loss(x, tf.constant(text))
    compare(loss, [x, text], bins.weights + embed.weights, short=True)


@check
def a_short_batch_that_changes_the_model_is_refused():
    w, x = tf.Variable(reals(3, 2)), reals(BATCH, 3)
    traced = trace_of(
        lambda x: tf.reduce_sum(tf.sin(x @ w / tf.cast(tf.shape(x)[0], x.dtype))), [x]
    )
    with pytest.raises(wafersim.InputError, match="a batch of 3 samples needs another program"):
        traced.feed([x[:3]])


run_checks()
