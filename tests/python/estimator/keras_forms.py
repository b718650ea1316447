"""In float32, each form of model trains on the wafer as it does under Keras's own `fit`."""

import sys

import kit
import numpy as np
import tensorflow as tf
from cerebras.tf.cs_model_to_estimator import KerasModelToCerebrasEstimator, KerasModelToModelFn
from tensorflow.keras import layers, losses, optimizers

LOSS = losses.SparseCategoricalCrossentropy(from_logits=True)


class Subclassed(tf.keras.Model):
    def __init__(self):
        super().__init__()
        self.hidden, self.last = layers.Dense(8, "relu"), layers.Dense(3)
        self.offset = tf.constant([0.5] * 8)

    def call(self, rows):
        hidden = self.hidden(rows)
        self.add_loss(tf.reduce_mean(hidden))
        self.add_metric(hidden, "activity")
        return self.last(hidden + self.offset)


def sequential():
    hidden = layers.Dense(8, use_bias=False, kernel_regularizer="l2", input_shape=[6])
    model = tf.keras.Sequential([hidden, layers.BatchNormalization(), layers.Dense(3)])
    model.compile(optimizers.Adam(0.01), LOSS, ["accuracy"])
    return model


def functional():
    rows = layers.Input([6])
    model = tf.keras.Model(rows, layers.Dense(3, "softmax")(layers.Dense(6, "tanh")(rows) + rows))
    model.compile(optimizers.legacy.SGD(0.1, 0.9), "sparse_categorical_crossentropy", ["accuracy"])
    return model


def subclassed():
    model = Subclassed()
    accuracy = tf.keras.metrics.SparseCategoricalAccuracy("accuracy")
    model.compile("rmsprop", LOSS, weighted_metrics=[accuracy])
    model(kit.ROWS)
    return model


FORMS = {
    sequential: lambda model: model,
    functional: lambda model: lambda: model,
    subclassed: lambda model: lambda params: params["model"],
}

for make in [make for make in FORMS if make.__name__ in sys.argv or len(sys.argv) == 1]:
    form = FORMS[make]
    model, twin = make(), make()
    twin.set_weights(model.get_weights())
    twin.fit(kit.ROWS, kit.LABELS, 8, shuffle=False, verbose=0)
    estimator = KerasModelToCerebrasEstimator(
        form(model), kit.new_folder(), config=kit.config(), params={"model": model}
    )
    estimator.train(kit.input_fn, steps=8)
    weights = (dict(enumerate(each.get_weights())) for each in (model, twin))
    kit.assert_same(*weights, make.__name__)
    expected = twin.evaluate(kit.ROWS, kit.LABELS, 8, verbose=0, return_dict=True)
    for use_cs in (True, False):
        found = estimator.evaluate(kit.input_fn, 8, use_cs=use_cs)
        kit.assert_same(found, {**expected, "global_step": 8}, make.__name__)
    (first,) = next(estimator.predict(kit.input_fn, use_cs=True)).values()
    np.testing.assert_allclose(first, model(kit.ROWS)[0], 1e-4)

# With no step left to take, the model still gets the checkpoint's weights.
model.set_weights([np.zeros_like(each) for each in model.get_weights()])
estimator.train(kit.input_fn, max_steps=8)
kit.assert_same(*(dict(enumerate(each.get_weights())) for each in (model, twin)), "finished")

# A model that its function makes anew goes on from the checkpoint, on the host too.
for on_wafer in (True, False):
    again = kit.estimator(KerasModelToModelFn(sequential), on_wafer, "anew")
    again.train(kit.input_fn, steps=2)
assert again.get_variable_value("global_step") == 4

# So does a second model of the same kind, whose layers Keras has numbered differently.
first, second = functional(), functional()
first.compile(tf.train.AdamOptimizer(0.1), "sparse_categorical_crossentropy")
kit.estimator(KerasModelToModelFn(first), folder="twice").train(kit.input_fn, steps=2)
second.compile(tf.train.AdamOptimizer(0.1), "sparse_categorical_crossentropy")
kit.estimator(KerasModelToModelFn(second), folder="twice").train(kit.input_fn, max_steps=2)
kit.assert_same(*(dict(enumerate(each.get_weights())) for each in (first, second)), "twice")

with tf.Graph().as_default():  # Of the script's own, without a global step.
    KerasModelToModelFn(functional)(tf.constant(kit.ROWS), tf.constant(kit.LABELS), "train")

model_fn = kit.model_with(tf.train.AdamOptimizer().minimize)
KerasModelToCerebrasEstimator(model_fn, "style", config=kit.config()).train(kit.input_fn, steps=1)
