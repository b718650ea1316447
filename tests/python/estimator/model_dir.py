"""What training stores, and what later runs make of it."""

import json
from pathlib import Path

import kit
import numpy as np
import pytest
import tensorflow as tf
from cerebras.tf.cs_estimator import CerebrasEstimator
from cerebras.tf.run_config import CSRunConfig
from cerebras.tf.summary import cs1_disable_summaries, cs1_enable_summaries


def train_op(loss, step):
    with cs1_enable_summaries():
        tf.summary.scalar("twice", 2 * loss)
    with cs1_disable_summaries():
        tf.summary.histogram("kernel", tf.trainable_variables()[0])
    return tf.train.AdamOptimizer(0.01).minimize(loss, step)


def result_in(folder):
    return json.loads(Path(folder, "result.json").read_text())


tf.keras.mixed_precision.set_global_policy("mixed_float16")
model_fn = kit.model_with(train_op)
settings = {"save_checkpoints_steps": 4, "keep_checkpoint_max": 2, "save_summary_steps": 8}
estimator = CerebrasEstimator(model_fn, "model", "programs", kit.config(**settings))

estimator.compile(kit.input_fn, validate_only=True)
assert not Path("programs").exists()
estimator.compile(kit.input_fn)
assert not result_in("programs")["mapping"]["reloaded"] and estimator.latest_checkpoint() is None
estimator.train(kit.input_fn, steps=8)
assert result_in("model")["mapping"]["reloaded"] and not result_in("model")["findings"]

estimator.train(kit.input_fn, max_steps=18).train(kit.input_fn, max_steps=18)
assert result_in("model")["numerics"]["resumed_from_step"] == 8
stored = sorted(file.name for file in Path("model").iterdir() if file.suffix in (".h5", ".index"))
assert stored == [
    *("checkpoint-16.h5", "checkpoint-18.h5", "model.ckpt-16.index", "model.ckpt-18.index"),
    "results.h5",
], stored
unbroken = kit.estimator(model_fn).train(kit.input_fn, steps=18)
kit.assert_same(kit.variables_of(estimator), kit.variables_of(unbroken), "resumed", tolerance=0)

points = {
    (point.tag, event.step): point.simple_value
    for file in Path("model").glob("events.*")
    for event in tf.train.summary_iterator(str(file))
    for point in event.summary.value
}
for step in (0, 8, 16):
    assert points["twice", step] == pytest.approx(2 * points["loss", step]), points

settings = tf.estimator.WarmStartSettings("model", vars_to_warm_start="dense/")
warm = CerebrasEstimator(model_fn, "warm", config=kit.config(), warm_start_from=settings)
warm.train(kit.input_fn, steps=1)
for name, is_taken in [("dense/kernel", True), ("dense_1/kernel", False)]:
    first = tf.train.load_variable("warm/model.ckpt-0", name)
    assert np.array_equal(first, estimator.get_variable_value(name)) == is_taken

config = CSRunConfig(cs_config={"use_cbfloat16": True})
CerebrasEstimator(model_fn, "cb16", config=config).compile(kit.input_fn)
assert "mixed_cbfloat16" in Path("cb16/result.json").read_text()
