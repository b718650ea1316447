"""An iris classifier for tf.estimator, not yet ported to Cerebras.

python -m wafersim --check examples/iris_estimator_before.py    lists the steps that remain
python -m wafersim examples/iris_estimator_before.py            trains it in TensorFlow
"""

import argparse

import numpy as np
import tensorflow as tf

import wafersim

parser = argparse.ArgumentParser()
parser.add_argument("--table", default=wafersim.shipped_file("workloads/data/iris.csv"))
parser.add_argument("--model_dir", default="out/iris_estimator_before")
arguments = parser.parse_args()


def input_fn(table, batch_size):
    cells = np.genfromtxt(table, delimiter=",", skip_header=1, dtype=str)
    sizes = cells[:, :4].astype(np.float32)
    species = np.unique(cells[:, 4], return_inverse=True)[1].astype(np.int32)
    flowers = tf.data.Dataset.from_tensor_slices((sizes, species)).shuffle(1000)
    flowers = flowers.repeat(60)
    return flowers.batch(batch_size)


def model_fn(features, labels, mode, params):
    hidden = tf.keras.layers.Dense(256, tf.nn.relu)(features)
    hidden = tf.keras.layers.Dense(128, tf.nn.relu)(hidden)
    logits = tf.keras.layers.Dense(params["num_classes"])(hidden)
    targets = tf.one_hot(labels, params["num_classes"])
    loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits_v2(targets, logits))
    tf.summary.scalar("cross_entropy", loss)

    metrics = {"accuracy": tf.metrics.accuracy(labels, tf.argmax(logits, axis=1))}
    optimizer = tf.train.GradientDescentOptimizer(params["lr"])
    train_op = optimizer.minimize(loss, global_step=tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op, eval_metric_ops=metrics)


params = {"num_classes": 3, "lr": 0.02}
config = tf.estimator.RunConfig(tf_random_seed=1, save_checkpoints_steps=100)
estimator = tf.estimator.Estimator(model_fn, arguments.model_dir, config, params)
counter = tf.train.StepCounterHook(every_n_steps=100)
estimator.train(lambda: input_fn(arguments.table, 30), hooks=[counter], steps=None)
scores = estimator.evaluate(lambda: input_fn(arguments.table, 30), steps=20)
print(f"accuracy {scores['accuracy']:.3f}")
