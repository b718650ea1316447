"""Keras scripts for an Ascend, and the rules."""

import re

import pytest

PORTED = """\
import npu_device
from npu_device.compat.v1.npu_init import *
import numpy as np
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import backend as K
npu_device.compat.enable_v1()
config = tf.compat.v1.ConfigProto()
npu = config.graph_options.rewrite_options.custom_optimizers.add()
npu.name = "NpuOptimizer"
npu.parameter_map["precision_mode"].s = tf.compat.as_bytes("allow_mix_precision")
config.graph_options.rewrite_options.remapping = RewriterConfig.OFF
config.graph_options.rewrite_options.memory_optimization = RewriterConfig.OFF
sess = tf.compat.v1.Session(config=config)
K.set_session(sess)
model = keras.Sequential([keras.layers.Dense(2, input_shape=(3,))])
model.compile(keras.optimizers.SGD(0.1), "mse")
callbacks = []
x, y = np.ones((8, 3)), np.ones((8, 2))
model.fit(x, y, batch_size=4, epochs=2, callbacks=callbacks, verbose=0)
sess.close()
"""
SCHEDULER = "[keras.callbacks.LearningRateScheduler(lambda epoch: 0.1)]"
SETS_RATE = "[keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: K.set_value(rate, 0.5))]"

# The change that breaks a rule, and a part of the line that the finding names.
BREACHES = [
    ("tf-keras-only", "import numpy as np", "import keras as k3, numpy as np", "k3"),
    ("npu-enable-v1", "npu_device.compat.enable_v1()", "", "Session("),
    ("npu-optimizer-required", '"NpuOptimizer"', '"Other"', "Session("),
    ("remapping-off", "remapping = RewriterConfig.OFF", "remapping = 1", "remapping"),
    ("memory-optimization-off", "memory_optimization = ", "layout_optimizer = ", "Session("),
    ("session-registered", "K.set_session(sess)", "", "Sequential"),
    ("static-learning-rate", "callbacks = []", f"callbacks = {SCHEDULER}", "Scheduler"),
    ("static-learning-rate", "SGD(0.1)", "SGD(0.1, decay=0.1)", "decay"),
    ("precision-mode-known", "allow_mix_precision", "allow_mixed", "allow_mixed"),
]


def changed(*changes):
    script = PORTED
    for old, new in changes:
        assert old in script
        script = script.replace(old, new)
    return script


def findings_of(outcome, script):
    lines = script.splitlines()
    return [(each["rule"], lines[each["line"] - 1]) for each in outcome.result["findings"]]


def test_the_example_trains_in_mixed_precision(tf_scripts):
    outcome = tf_scripts(tf_scripts.examples / "ascend_keras.py").succeeded()
    assert float(re.search(r"held-out points: (\S+)", outcome.stdout)[1]) > 0.9
    assert "ascend_keras on ascend-910: train, batch 64, mixed_float16" in outcome.stderr
    assert (outcome.result["mode"], outcome.rules) == ("train", [])


@pytest.mark.parametrize(("rule", "old", "new", "where"), BREACHES, ids=[b[0] for b in BREACHES])
def test_each_rule_alone_stops_the_script(tf_scripts, rule, old, new, where):
    script = changed((old, new))
    outcome = tf_scripts(script)
    ((found, line),) = findings_of(outcome, script)
    assert (outcome.status, found) == (1, rule)
    assert where in line


def test_a_check_lists_the_broken_rules_at_once(tf_scripts):
    breaches = [BREACHES[n] for n in (1, 3, 4, 5, 6, 8)]
    outcome = tf_scripts(changed(*((old, new) for _, old, new, _ in breaches)), "--check")
    assert outcome.rules == [rule for rule, *_ in breaches]


@pytest.mark.parametrize("chip", ["ascend-910", "no-tpu.yaml"])
def test_a_check_lists_the_steps_of_a_port_that_has_not_begun(tf_scripts, chip):
    (tf_scripts.folder / "no-tpu.yaml").write_text("base: ascend-910\n")
    script = "import numpy as np\nfrom tensorflow import keras\n" + "".join(
        PORTED.splitlines(keepends=True)[15:-1]
    )
    outcome = tf_scripts(script, "--check", "--arch", chip)
    assert outcome.rules == [rule for rule, *_ in BREACHES[1:6]]


def test_a_session_that_is_registered_too_late_is_named(tf_scripts):
    script = changed(
        ("K.set_session(sess)\n", ""), ("callbacks = []", "K.set_session(sess); callbacks = []")
    )
    ((rule, line),) = findings_of(tf_scripts(script, "--check"), script)
    assert rule == "session-registered" and "K.set_session" in line


def test_a_rate_that_changes_unannounced_stops_training(tf_scripts):
    script = changed(("callbacks = []", f"rate = model.optimizer.lr; callbacks = {SETS_RATE}"))
    outcome = tf_scripts(script)
    assert (outcome.status, outcome.rules) == (1, ["static-learning-rate"])


@pytest.mark.parametrize("flags", [[], ["--check"]], ids=["run", "check"])
def test_a_session_that_stays_open_is_a_warning(tf_scripts, flags):
    script = changed(("sess.close()", ""))
    outcome = tf_scripts(script, *flags).succeeded()
    assert findings_of(outcome, script) == [
        ("session-closed", "sess = tf.compat.v1.Session(config=config)")
    ]
    assert outcome.result["mode"] == "train"


def test_the_shortcuts_and_the_vendors_loss_scaling(tf_scripts):
    outcome = tf_scripts("""
        from npu_bridge.npu_init import *
        import numpy as np
        from tensorflow.python.keras import Sequential, layers

        sess = set_keras_session_npu_config()
        manager = ExponentialUpdateLossScaleManager(init_loss_scale=8, incr_every_n_steps=2)
        model = Sequential([layers.Dense(2, input_shape=(3,))])
        model.compile(NPULossScaleOptimizer(tf.train.AdamOptimizer(), manager), "mse")
        model.fit(np.ones((16, 3)), np.ones((16, 2)), batch_size=4)
        close_session(sess)
    """).succeeded()
    assert outcome.rules == []
    assert "loss scale 32" in outcome.stderr


def test_an_opened_device_needs_no_session(tf_scripts):
    outcome = tf_scripts("""
        import npu_device as npu
        import numpy as np
        import tensorflow as tf

        npu.global_options().precision_mode = "must_keep_origin_dtype"
        npu.open().as_default()
        model = tf.keras.Sequential([tf.keras.layers.Dense(2)])
        model.predict(np.ones((4, 3)))
    """)
    assert (outcome.status, outcome.rules) == (1, ["matrix-format-required"])
    assert "global_options().precision_mode" in outcome.result["findings"][0]["fix"]


def test_a_diagnosis_names_the_layer_and_a_wider_mode(tf_scripts):
    layers = "[keras.layers.Dense(2, input_shape=(3,), kernel_initializer='ones', name='wide'),\n"
    script = changed(
        (
            "[keras.layers.Dense(2, input_shape=(3,))]",
            layers + "keras.layers.Lambda(lambda x: tf.math.log(tf.exp(4 * x + 1)), name='hot')]",
        ),
        ("SGD(0.1)", "SGD(1e-4)"),
    )
    outcome = tf_scripts(script, "--diagnose")
    finding = next(each for each in outcome.result["findings"] if each["severity"] == "error")
    assert finding["rule"] == "silent-saturation"
    assert "in hot" in finding["message"] and "Lambda" in script.splitlines()[finding["line"] - 1]
    assert 'parameter_map["precision_mode"]' in finding["fix"]


def test_training_without_keras_is_refused(tf_scripts):
    own = "sess.run(tf.train.GradientDescentOptimizer(1).minimize(tf.reduce_sum(model.weights[0])))"
    outcome = tf_scripts(changed(("callbacks = []", own)))
    assert outcome.status == 2
    assert "script.py:18: Session.run would train on the host" in outcome.stderr
