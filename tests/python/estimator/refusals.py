"""What cannot be followed is refused with its name, at the line that is marked with that name."""

import re
from pathlib import Path

import kit
import pytest
import tensorflow as tf
from cerebras.tf.cs_model_to_estimator import KerasModelToModelFn

import wafersim

LINES = Path(__file__).read_text().splitlines()
tf.keras.mixed_precision.set_global_policy("mixed_float16")
descent = tf.train.GradientDescentOptimizer(0.1)


def signs(loss, step):
    pairs = [(tf.sign(g), v) for g, v in descent.compute_gradients(loss)]  # Sign
    return descent.apply_gradients(pairs, step)


def lopsided(loss, step):
    pairs = [(tf.clip_by_value(g, -1, 2), v) for g, v in descent.compute_gradients(loss)]  # Minimum
    return descent.apply_gradients(pairs, step)


def averages(loss, step):
    average = tf.train.ExponentialMovingAverage(0.9).apply(tf.trainable_variables())  # AssignSub
    return tf.group(descent.minimize(loss, step), average)


def twice(loss, step):
    first = descent.minimize(loss, step)
    return tf.group(first, descent.minimize(loss * 2))  # applies gradients here and


def printing(loss, step):
    return tf.group(descent.minimize(loss, step), tf.print(loss))  # PrintV2


for train_op in (signs, lopsided, averages, twice, printing):
    with pytest.raises(wafersim.InputError) as refusal:
        kit.estimator(kit.model_with(train_op)).train(kit.input_fn, steps=1)
    line = int(re.search(r"refusals\.py:(\d+)", str(refusal.value))[1])
    mark = LINES[line - 1].partition("# ")[2]
    assert mark and mark in str(refusal.value), refusal.value

with pytest.raises(wafersim.InputError, match="no optimizer"):
    kit.estimator(kit.model_with(lambda _, step: step.assign_add(1))).train(kit.input_fn, steps=1)


class OwnStep(tf.keras.Sequential):
    def train_step(self, data):
        return {}


with pytest.raises(wafersim.InputError, match=r"refusals\.py:\d+: .* never calls train_step"):
    kit.estimator(KerasModelToModelFn(OwnStep())).train(kit.input_fn, steps=1)
