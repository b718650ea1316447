"""Keras scripts for a TPU: both recipes of TensorFlow 1, today's form, and the rules."""

import re

import pytest

START = """\
import numpy as np
import tensorflow as tf
from tensorflow.keras import layers
x, y = np.ones((16, 2), "f"), np.zeros((16, 2), "f")
"""
CONVERT = """\
resolver = tf.contrib.cluster_resolver.TPUClusterResolver(tpu="invented")
strategy = tf.contrib.tpu.TPUDistributionStrategy(resolver)
model.compile(tf.keras.optimizers.Adam(lr=0.001), loss="mean_absolute_error", metrics=[])
tpu_model = tf.contrib.tpu.keras_to_tpu_model(model, strategy=strategy)
"""
SCOPE_RECIPE = f"""{START}\
with tf.contrib.tpu.bfloat16_scope():  # Here.
    inputs = layers.Input(shape=(2,), dtype=tf.bfloat16)
    model = tf.keras.models.Model(inputs, tf.cast(layers.Dense(2)(inputs), tf.float32))
{CONVERT}
before = model.get_weights()[0]
tpu_model.fit(x, y, batch_size=8, epochs=2)
assert (tpu_model.sync_to_cpu().get_weights()[0] != before).all()
"""
POLICY_RECIPE = f"""{START}\
tf.keras.mixed_precision.experimental.set_policy("infer_float32_vars")
model = tf.keras.Sequential([
    layers.Input(shape=(2,), dtype=tf.float16),
    layers.Lambda(lambda x: tf.cast(x, "float32")),  # Here.
    layers.Dense(2),
])
model.compile(tf.keras.optimizers.Adam(0.001), loss="mean_absolute_error", metrics=[])
model.fit(x, y)
"""
SAVE_AND_LOAD = """\
tf.keras.experimental.export_saved_model(model, "saved")
loaded = tf.keras.experimental.load_from_saved_model("saved")
loaded.summary()
np.testing.assert_array_equal(loaded(x), model(x))
"""


def modern(policy="mixed_bfloat16", last='dtype="float32"', then="model.fit(x, y, 8)"):
    return f"""{START}\
tf.keras.mixed_precision.set_global_policy("{policy}")
with tf.distribute.TPUStrategy(tf.distribute.cluster_resolver.TPUClusterResolver()).scope():
    model = tf.keras.Sequential([
        layers.Dense(4, input_shape=(2,)),  # First.
        layers.Dense(2, {last}),  # Last.
    ])
    model.compile("sgd", "mse")
{then}
"""


def findings_of(outcome):
    return [(each["rule"], each["severity"], each["line"]) for each in outcome.result["findings"]]


def line_of(script, text):
    return next(n for n, line in enumerate(script.splitlines(), 1) if text in line)


def test_the_example_trains_in_bfloat16(tf_scripts):
    outcome = tf_scripts(tf_scripts.examples / "tpu_keras.py").succeeded()
    assert float(re.search(r"held-out points: (\S+)", outcome.stdout)[1]) > 0.9
    assert "tpu_keras on tpu-v3: train, batch 64, mixed_bfloat16" in outcome.stderr
    assert (outcome.result["mode"], outcome.rules) == ("train", [])
    assert (tf_scripts.folder / "out/tpu_keras/saved_model/saved_model.pb").exists()


def test_the_scope_recipe_trains_and_is_told_that_the_scope_does_nothing(tf_scripts):
    outcome = tf_scripts(SCOPE_RECIPE + SAVE_AND_LOAD).succeeded()
    line = line_of(SCOPE_RECIPE, "# Here.")
    assert findings_of(outcome) == [("bfloat16-scope-no-effect", "warning", line)]


def test_the_policy_recipe_stays_in_tensorflow(tf_scripts):
    assert tf_scripts(POLICY_RECIPE + SAVE_AND_LOAD).succeeded().result is None


def test_naming_a_tpu_puts_the_policy_recipe_on_it(tf_scripts):
    outcome = tf_scripts(POLICY_RECIPE, "--arch", "tpu-v2").succeeded()
    assert "on tpu-v2: train" in outcome.stderr
    line = line_of(POLICY_RECIPE, "# Here.")
    assert findings_of(outcome) == [("bfloat16-not-float16", "warning", line)]


DATASET = "data = tf.data.Dataset.from_tensor_slices((x, y)).batch(8)\nmodel.fit(data.prefetch(1))"
CHECKPOINT = "keep = tf.keras.callbacks.ModelCheckpoint('a.h5')\nmodel.fit(x, y, callbacks=[keep])"


@pytest.mark.parametrize(
    ("script", "rule", "severity", "where"),
    [
        (modern("mixed_float16"), "bfloat16-not-float16", "warning", "# First."),
        (modern(last=""), "float32-output", "warning", "# Last."),
        (modern(then=DATASET), "fixed-batch", "error", ".batch(8)"),
        (modern(then="model.fit(x, y, 6)"), "fixed-batch", "warning", "model.fit"),
        (modern("bfloat16", then=CHECKPOINT), "no-bfloat16-hdf5", "error", "ModelCheckpoint"),
        (
            modern("bfloat16", then="model.fit(x, y)\nmodel.save('a.h5')"),
            "no-bfloat16-hdf5",
            "error",
            ".save",
        ),
    ],
    ids=["float16", "output", "dataset", "arrays", "checkpoint", "saved-later"],
)
def test_a_check_finds_each_rule_alone(tf_scripts, script, rule, severity, where):
    outcome = tf_scripts(script, "--check")
    assert findings_of(outcome) == [(rule, severity, line_of(script, where))]
    assert outcome.status == (severity == "error")
    assert outcome.result["model"]["parameters"] == 22


def test_a_converted_model_is_checked_though_only_its_original_trains(tf_scripts):
    script = SCOPE_RECIPE.replace("tpu_model.fit", "model.fit")
    assert findings_of(tf_scripts(script).succeeded()) == [
        ("model-on-tpu", "warning", line_of(script, "model.fit")),
        ("bfloat16-scope-no-effect", "warning", line_of(script, "# Here.")),
    ]


def test_a_check_reaches_the_chip_in_a_script_that_only_predicts(tf_scripts):
    result = tf_scripts(modern(then="model.predict(x)"), "--check").succeeded().result
    assert (result["mode"], result["model"]["parameters"]) == ("predict", 22)


def test_a_step_updates_a_metric_that_it_never_reads(tf_scripts):
    then = """
mean = tf.keras.metrics.Mean()
def step(x):
    mean.update_state(model(x) * 0 + 3)
tf.distribute.TPUStrategy().run(step, args=(x,))
assert mean.result() == 3
"""
    tf_scripts(modern(then=then)).succeeded()


def test_a_rule_binds_a_later_fit_of_the_same_program(tf_scripts):
    outcome = tf_scripts(modern(then=f"model.fit(x, y, 8)\n{DATASET}\nprint('went on')"))
    assert (outcome.status, outcome.rules) == (1, ["fixed-batch"])
    assert "went on" not in outcome.stdout


def test_bfloat16_variables_are_refused_by_every_hdf5_file(tf_scripts):
    saves = """
import wafersim
for save, file in [
    (model.save, "a.h5"),
    (model.save, "a.keras"),
    (model.save_weights, "b.h5"),
    (model.save_weights, "a.weights.h5"),
    (lambda file: tf.keras.models.save_model(model, file, save_format="h5"), "c"),
]:
    try:
        save(file)
    except wafersim.Rejected:
        print("refused")
"""
    outcome = tf_scripts(modern("bfloat16", then=saves))
    assert outcome.stdout.count("refused") == 5
    assert (outcome.status, set(outcome.rules)) == (1, {"no-bfloat16-hdf5"})


def test_steps_end_training_early_and_the_script_goes_on(tf_scripts):
    then = """
history = model.fit(x, y, 4, epochs=5, validation_data=(x, y)).history
model.fit(x, y, 4)
print("ended:", len(history["val_loss"]), int(model.optimizer.iterations))
"""
    outcome = tf_scripts(modern(then=then), "--steps", 6).succeeded()
    assert "ended: 2 6" in outcome.stdout
    assert outcome.result["mode"] == "train"


def test_an_interrupted_fit_leaves_the_weights_that_it_reached(tf_scripts):
    then = """
class Batches(tf.keras.utils.Sequence):
    __len__ = lambda _: 4
    __getitem__ = lambda _, n: (x, y + 1)
from wafersim.device import Device
train = Device.train
def interrupted(device, *args, **kwargs):
    if device.updates == 3:
        raise KeyboardInterrupt
    return train(device, *args, **kwargs)
Device.train = interrupted
try:
    model.fit(Batches())
finally:
    print("reached:", int(model.optimizer.iterations), model.get_weights()[-1].all())
"""
    outcome = tf_scripts(modern(then=then))
    assert outcome.status == 130
    assert "reached: 3 True" in outcome.stdout


OWN_UPDATE = """
with tf.GradientTape() as tape:
    loss = tf.reduce_sum(model(x))
model.optimizer.apply_gradients(zip(tape.gradient(loss, model.weights), model.weights))  # Here.
"""
OWN_CLIPPING = """
def step(x):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(model(x))
    halves = [each / 2 for each in tape.gradient(loss, model.weights)]
    model.optimizer.apply_gradients(zip(halves, model.weights))  # Here.
tf.distribute.TPUStrategy().run(step, args=(x,))
"""


@pytest.mark.parametrize(
    ("then", "cause"),
    [(OWN_UPDATE, "would train the chip's model on the host"), (OWN_CLIPPING, "never leave")],
    ids=["outside-run", "changed-gradients"],
)
def test_training_that_the_chip_cannot_do_is_refused_by_its_line(tf_scripts, then, cause):
    script = modern(then=then)
    outcome = tf_scripts(script)
    assert outcome.status == 2
    assert f"script.py:{line_of(script, '# Here.')}: " in outcome.stderr
    assert cause in outcome.stderr


def test_every_name_of_a_resolver_or_a_strategy_is_the_stand_in(tf_scripts):
    tf_scripts("""
        import tensorflow as tf
        from tensorflow.contrib.tpu.python.tpu import keras_support
        from tensorflow.python.distribute.cluster_resolver import TPUClusterResolver
        from tensorflow.python.tpu.tpu_strategy_util import initialize_tpu_system

        found = [TPUClusterResolver, initialize_tpu_system, keras_support.TPUDistributionStrategy]
        for root in (tf, tf.compat.v1, tf.compat.v2):
            found += [
                root.distribute.cluster_resolver.TPUClusterResolver,
                root.distribute.experimental.TPUStrategy,
                root.config.experimental_connect_to_cluster,
                root.config.experimental_connect_to_host,
                root.tpu.experimental.initialize_tpu_system,
                root.tpu.experimental.shutdown_tpu_system,
            ]
        assert all(each.__module__.startswith("wafersim.") for each in found), found
    """).succeeded()


def test_a_change_to_the_optimizer_is_reported_once(tf_scripts):
    then = """\
model.fit(x, y, 8)
model.optimizer.learning_rate = 0.02
model.fit(x, y, 8)
model.optimizer.momentum = 0.5
model.fit(x, y, 8, epochs=2)  # Here.
model.evaluate(x, y, 8)
"""
    script = modern(then=then)
    outcome = tf_scripts(script).succeeded()
    assert findings_of(outcome) == [("static-optimizer", "warning", line_of(script, "# Here."))]
    assert outcome.stderr.count("momentum has changed") == 1
