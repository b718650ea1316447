"""In float32, the wafer evaluates and predicts as TensorFlow does."""

import json
from pathlib import Path

import kit
import numpy as np
import tensorflow as tf
from cerebras.tf.cs_estimator_spec import CSEstimatorSpec


def metrics_of(labels, logits, loss):
    top = tf.keras.metrics.SparseTopKCategoricalAccuracy(2)
    top.update_state(labels, logits)
    accuracy = tf.metrics.accuracy(labels, tf.argmax(logits, 1))
    return {"accuracy": accuracy, "top": top, "perplexity": tf.metrics.mean(tf.exp(loss))}


def model_fn(features, labels, mode, params):
    logits = kit.logits_of(features["sizes"])
    if mode == tf.estimator.ModeKeys.PREDICT:
        best = tf.argmax(logits, 1)
        names = tf.gather(["a", "b", "c"], best)
        shares = tf.nn.softmax(logits)
        return CSEstimatorSpec(mode, predictions=dict(features, name=names, shares=shares))
    loss = kit.loss_of(logits, labels)
    if mode == tf.estimator.ModeKeys.TRAIN:
        train_op = tf.train.AdamOptimizer(0.05).minimize(loss, tf.train.get_global_step())
        return CSEstimatorSpec(mode, loss=loss, train_op=train_op)
    if params.get("host_call"):
        return CSEstimatorSpec(mode, (metrics_of, [labels, logits, loss]), loss=loss)
    return CSEstimatorSpec(mode, loss=loss, eval_metric_ops=metrics_of(labels, logits, loss))


def input_fn(params):
    return kit.input_fn(params).map(lambda x, y: ({"sizes": x, "id": tf.as_string(y)}, y))


estimator = kit.estimator(model_fn, folder="model").train(input_fn, steps=10)
for host_call in (True, False):
    estimator.params["host_call"] = host_call
    wafer, host = (estimator.evaluate(input_fn, 8, use_cs=each) for each in (True, False))
    kit.assert_same(wafer, host, "evaluate")
    assert wafer["global_step"] == 10 and wafer["accuracy"] > 0.7

wafer, host = (list(estimator.predict(input_fn, num_samples=11, use_cs=each)) for each in (1, 0))
assert len(wafer) == 11
for found, expected in zip(wafer, host, strict=True):
    assert (found["id"], found["name"]) == (expected["id"], expected["name"])
    np.testing.assert_allclose(found["shares"], expected["shares"], 1e-4)
batches = estimator.predict(input_fn, "shares", yield_single_examples=False, use_cs=True)
assert {key: each.shape for key, each in next(batches).items()} == {"shares": (8, 3)}

for folder, mode in [("model", "train"), ("model/eval", "eval"), ("model/predict", "predict")]:
    assert json.loads(Path(folder, "result.json").read_text())["mode"] == mode

receiver = tf.estimator.export.build_raw_serving_input_receiver_fn({"sizes": tf.zeros([1, 6])})
served = tf.saved_model.load(estimator.export_saved_model("export", receiver))
shares = served.signatures["serving_default"](sizes=kit.ROWS[:1])["shares"]
np.testing.assert_allclose(shares[0], host[0]["shares"], 1e-4)
