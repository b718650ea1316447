"""Runs each case that is named twice from one seed, on the simulator and in TensorFlow alone.

    python -m wafersim twins.py keras2|keras3|graph CASE...

A case gives numbers, such as losses and weights. The largest differences go to `gaps.json`.
"""

import json
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import tensorflow as tf

if sys.argv[1] == "keras3":
    import keras
else:
    from tensorflow import keras
if sys.argv[1] == "graph":
    tf.compat.v1.disable_v2_behavior()

layers, optimizers, callbacks = keras.layers, keras.optimizers, keras.callbacks
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(40, 6)).astype("f")
Y = RANDOM.normal(size=(40, 2)).astype("f")
CLASSES = RANDOM.integers(3, size=40)
WEIGHTS = RANDOM.random(40).astype("f")
TOKENS = np.sort(RANDOM.integers(9, size=(40, 5)))[:, ::-1]
QUIET = {"verbose": 0, "shuffle": False}


def seeded(model):
    random = np.random.default_rng(1)
    for each in model.trainable_weights:
        values = random.normal(size=each.shape).astype("f") / 2
        each.assign(values) if tf.executing_eagerly() else keras.backend.set_value(each, values)
    return model


def small(*last):
    return seeded(keras.Sequential([keras.Input((6,)), layers.Dense(8, "tanh"), *last]))


def regression(optimizer="adam", **options):
    model = small(layers.Dense(2))
    model.compile(optimizer, "mse", **options)
    return model


def arrays_with_short_batches():
    model = small(layers.Dense(3, "softmax", kernel_regularizer="l2"))
    model.compile(optimizers.Adam(0.05), "sparse_categorical_crossentropy", metrics=["accuracy"])
    options = {"class_weight": {0: 1.0, 1: 2.0, 2: 0.5}, "validation_split": 0.25, **QUIET}
    history = model.fit(X, CLASSES, batch_size=8, epochs=3, **options).history
    scores = model.evaluate(X, CLASSES, batch_size=16, verbose=0)
    return history, scores, model.predict(X, verbose=0), model.get_weights()


def several_inputs_and_outputs():
    a, b = keras.Input((6,), name="a"), keras.Input((2,), name="b")
    shared = layers.Dense(5, "relu")(layers.Concatenate()([a, b]))
    outputs = [
        layers.Dense(2, name="value")(shared),
        layers.Dense(3, "softmax", name="kind")(shared),
    ]
    model = seeded(keras.Model([a, b], outputs))
    losses = [keras.losses.Huber(), "sparse_categorical_crossentropy"]
    metrics = {"value": ["mae"], "kind": ["accuracy"]}
    model.compile("rmsprop", losses, loss_weights=[0.3, 2.0], metrics=metrics)
    options = {"sample_weight": [WEIGHTS, WEIGHTS[::-1]], "batch_size": 10, **QUIET}
    history = model.fit({"a": X, "b": Y}, [Y, CLASSES], epochs=2, **options).history
    return history, model.predict([X, Y], verbose=0)


def going_on_after_changes():
    model = regression(optimizers.Adam(0.05))
    first = model.fit(X, Y, batch_size=8, **QUIET).history
    model.set_weights([each / 2 for each in model.get_weights()])
    second = model.fit(X, Y, batch_size=4, **QUIET).history
    single = [model.train_on_batch(X[:8], Y[:8]), model.test_on_batch(X[:5], Y[:5])]
    return first, second, single, model.predict_on_batch(X[:3]), value(model.optimizer.iterations)


def value(variable):
    return variable.numpy() if tf.executing_eagerly() else keras.backend.get_value(variable)


def callbacks_see_the_weights():
    model, seen = regression(optimizers.SGD(0.1, momentum=0.9)), []
    given = [
        callbacks.LearningRateScheduler(lambda epoch: [0.1, 0.01, 1.5, 1.5][epoch]),
        callbacks.EarlyStopping(restore_best_weights=True, patience=1),
        callbacks.ModelCheckpoint("best.weights.h5", save_best_only=True, save_weights_only=True),
    ]
    history = model.fit(X, Y, 20, 4, callbacks=given, validation_data=(X, Y), **QUIET).history
    restored = model.get_weights()
    model.load_weights("best.weights.h5")
    looks = callbacks.LambdaCallback(
        on_batch_end=lambda batch, logs: seen.append(model.get_weights()[0])
    )
    model.compile("sgd", "mse")
    model.fit(X, Y, 20, callbacks=[looks], **QUIET)
    return history["loss"][:2], len(history["loss"]), restored, seen


def datasets_and_schedules():
    rate = optimizers.schedules.ExponentialDecay(0.05, 3, 0.5)
    model = regression(optimizers.Adam(rate, clipnorm=0.5), metrics=["mae"])
    data = tf.data.Dataset.from_tensor_slices((X, Y)).repeat().batch(8, drop_remainder=True)
    check = tf.data.Dataset.from_tensor_slices((X, Y)).batch(16)
    return model.fit(data, steps_per_epoch=4, epochs=2, validation_data=check, **QUIET).history


def generators_and_sequences():
    class Batches(keras.utils.Sequence):
        def __len__(self):
            return 5

        def __getitem__(self, n):
            return X[8 * n : 8 * n + 8], Y[8 * n : 8 * n + 8]

    model = regression()
    first = model.fit(Batches(), epochs=2, **QUIET).history
    endless = (Batches()[n % 5] for n in range(1000))
    return first, model.fit(endless, steps_per_epoch=3, epochs=2, **QUIET).history


def normalized_images():
    stack = [layers.Conv2D(3, 2), layers.BatchNormalization(momentum=0.5), layers.ReLU()]
    ends = [layers.GlobalAveragePooling2D(), layers.Dense(1, "sigmoid")]
    model = seeded(keras.Sequential([keras.Input((2, 3, 1)), *stack, *ends]))
    model.compile(
        optimizers.SGD(0.1, 0.5), "binary_crossentropy", metrics=[keras.metrics.AUC(name="a")]
    )
    images, labels = X.reshape(-1, 2, 3, 1), (CLASSES > 0).astype("f")
    history = model.fit(images, labels, batch_size=16, epochs=2, **QUIET).history
    return history["loss"], model.get_weights(), model.predict(images, verbose=0)


def normalized_inputs():
    stack = [layers.BatchNormalization(momentum=0.8), layers.Dense(4), layers.BatchNormalization()]
    model = seeded(keras.Sequential([keras.Input((6,)), *stack, layers.Dense(2)]))
    model.compile(optimizers.Adam(0.01, epsilon=1e-3), "mse")
    return model.fit(X, Y, batch_size=16, epochs=3, **QUIET).history, model.get_weights()


def frozen_embedding_and_dropout():
    ends = [layers.GlobalAveragePooling1D(), layers.Dense(2)]
    model = seeded(
        keras.Sequential(
            [keras.Input((5,), dtype="int32"), layers.Embedding(9, 4, mask_zero=True), *ends]
        )
    )
    model.layers[-1].trainable = False
    model.compile(optimizers.SGD(0.5), lambda y, out: tf.reduce_sum(tf.abs(y - out) ** 3, -1))
    history = model.fit(TOKENS, Y, batch_size=8, epochs=2, **QUIET).history
    dropping = small(layers.Dropout(0.5), layers.Dense(2))
    return history, model.get_weights(), dropping.predict(X, verbose=0)


class Subclassed(keras.Model):
    def __init__(self):
        super().__init__()
        self.inner, self.last = layers.Dense(4, "elu"), layers.Dense(2)

    def call(self, x):
        hidden = self.inner(x)
        self.add_loss(0.1 * tf.reduce_mean(tf.square(hidden)))
        return self.last(hidden)


def subclassed_with_a_loss_of_its_own():
    model = Subclassed()
    model.compile("sgd", "mae", **({"steps_per_execution": 2} if tf.executing_eagerly() else {}))
    model.predict(X, verbose=0)
    return seeded(model).fit(X, Y, batch_size=8, epochs=2, **QUIET).history


def own_train_step():
    class Own(keras.Sequential):
        @tf.function
        def train_step(self, data):
            x, y = data
            with tf.GradientTape() as tape:
                errors = self(x, training=True) - y
                loss = tf.reduce_mean(tf.square(errors))
            variables = self.trainable_variables
            self.optimizer.apply_gradients(
                zip(tape.gradient(loss, variables), variables, strict=True)
            )
            worst.update_state(tf.reduce_max(errors))
            return {"loss": loss, "worst": worst.result()}

    worst = keras.metrics.Mean()
    model = seeded(Own([keras.Input((6,)), layers.Dense(2)]))
    model.compile(optimizers.Adam(0.1))
    return model.fit(X, Y, batch_size=8, epochs=2, **QUIET).history, model.get_weights()


def own_loop():
    model, optimizer = small(layers.Dense(3)), optimizers.Adam(0.05)
    accuracy = keras.metrics.SparseCategoricalAccuracy()

    @tf.function
    def train(iterator):
        @tf.function
        def step(x, y):
            with tf.GradientTape() as tape:
                logits = model(x, training=True)
                each = keras.losses.sparse_categorical_crossentropy(y, logits, from_logits=True)
                loss = tf.nn.compute_average_loss(each, global_batch_size=8)
            variables = model.trainable_variables
            gradients, _ = tf.clip_by_global_norm(tape.gradient(loss, variables), 0.1)
            optimizer.apply_gradients(zip(gradients, variables, strict=True))
            accuracy.update_state(y, logits)
            return loss

        return strategy.reduce("SUM", strategy.run(step, args=next(iterator)), axis=None)

    data = tf.data.Dataset.from_tensor_slices((X, CLASSES)).batch(8, drop_remainder=True)
    batches = iter(strategy.experimental_distribute_dataset(data))
    losses = [train(batches) for _ in range(5)]
    return losses, accuracy.result(), model.get_weights(), strategy.run(model, args=(X,))


def old_optimizers():
    given = [
        tf.train.AdamOptimizer(0.05),
        optimizers.SGD(lr=0.3, decay=0.5),
        optimizers.Adam(lr=0.1),
    ]
    return [regression(each).fit(X, Y, batch_size=8, epochs=2, **QUIET).history for each in given]


def numbers_of(case, scope):
    with scope:
        return np.concatenate([np.ravel(each) for each in tf.nest.flatten(case())]).astype("d")


gaps, tpu = {}, tf.distribute.TPUStrategy()
for name in sys.argv[2:]:
    strategy = tf.distribute.get_strategy()
    expected = numbers_of(globals()[name], nullcontext())
    strategy = tpu
    gaps[name] = np.abs(numbers_of(globals()[name], tpu.scope()) - expected).max()
Path("gaps.json").write_text(json.dumps(gaps))
