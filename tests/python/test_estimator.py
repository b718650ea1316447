"""tf.estimator, and Cerebras's estimator on the simulator. The scripts in estimator/ assert too."""

import re
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).with_name("estimator")
IN_FLOAT32 = ("--set", "precision.policy=float32", "--set", "run.on_rule_error=continue")
QUICK = ("--set", "run.fidelity=stream", "--threads", "1")

PORTED = """
import numpy as np
import tensorflow.compat.v1 as tf
from cerebras.models.common.estimator.tf.cs_estimator import CerebrasEstimator
from cerebras.models.common.estimator.tf.run_config import CSRunConfig
from cerebras.tf.cs_model_to_estimator import KerasModelToCerebrasEstimator

def input_fn(params):
    rows = tf.data.Dataset.from_tensor_slices(np.ones((20, 4), np.float32))
    rows = rows.repeat()
    rows = rows.batch(8, drop_remainder=True)
    return rows.prefetch(1)

def model_fn(features, mode, half=tf.float16):
    weight = tf.get_variable("weight", initializer=tf.ones([4, 2]))
    product = tf.matmul(tf.cast(features, half), tf.cast(weight, half))
    loss = tf.reduce_mean(tf.square(tf.cast(product, tf.float32)))
    train_op = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)

config = CSRunConfig(cs_ip="cs2.invalid:9000")
estimator = CerebrasEstimator(model_fn, "model", config=config, use_cs=True)
estimator.train(input_fn, steps=5)
print("trained", estimator.get_variable_value("global_step"))
""".lstrip()

HOOKS = "hooks=[tf.train.ProfilerHook(save_steps=100)]"
CONSTRUCTION = 'CerebrasEstimator(model_fn, "model", config=config, use_cs=True)'
BREAKS = [
    ("no-summaries", "    train_op =", "    tf.summary.tensor_summary('x', loss); train_op ="),
    ("no-eval-metrics", "loss=loss,", "loss=loss, eval_metric_ops={'x': tf.metrics.mean(loss)},"),
    ("no-hooks", "steps=5", f"steps=5, {HOOKS}"),
    ("no-hooks", "loss=loss,", f"loss=loss, training_{HOOKS},"),
    ("input-fn-params-only", "input_fn(params)", "input_fn(params, mode)"),
    ("fixed-batch", ", drop_remainder=True", ""),
    ("infinite-dataset", "repeat()", "repeat(30)"),
    ("steps-required", "steps=5", "steps=None"),
    ("steps-required", "train(input_fn, steps=5)", "evaluate(input_fn, use_cs=True)"),
    ("cerebras-estimator-required", CONSTRUCTION, "tf.estimator.Estimator(model_fn, 'm', config)"),
    ("cs-run-config-required", 'CSRunConfig(cs_ip="cs2.invalid:9000")', "tf.estimator.RunConfig()"),
    ("cs-ip-required", 'cs_ip="cs2.invalid:9000"', ""),
    ("mixed-precision-required", "half=tf.float16", "half=tf.float32"),
    ("model-fn-required", CONSTRUCTION, "KerasModelToCerebrasEstimator(None, config=config)"),
]


def accuracy_in(outcome):
    return float(re.search(r"accuracy (\S+)", outcome.succeeded().stdout)[1])


@pytest.mark.parametrize(("rule", "right", "wrong"), BREAKS, ids=[each[0] for each in BREAKS])
def test_a_rule_is_broken_alone_at_its_line(tf_scripts, rule, right, wrong):
    outcome = tf_scripts(PORTED.replace(right, wrong))
    assert outcome.rules == [rule], outcome.stderr
    line = PORTED[: PORTED.index(right)].count("\n") + 1
    assert (outcome.result["findings"][0]["file"], outcome.result["findings"][0]["line"]) == (
        "script.py",
        line,
    )
    is_warning = rule == "no-summaries"
    assert (outcome.status, "trained" in outcome.stdout) == (int(not is_warning), is_warning)


@pytest.mark.parametrize(
    "changes",
    [{"use_cs=True": "use_cs=False"}, {", use_cs=True": "", 'cs_ip="cs2.invalid:9000"': ""}],
)
def test_without_a_device_no_rule_binds(tf_scripts, changes):
    script = PORTED.replace("repeat()", "repeat(2)").replace("steps=5", HOOKS)
    for old, new in changes.items():
        script = script.replace(old, new)
    outcome = tf_scripts(script).succeeded()
    assert "trained 5" in outcome.stdout and outcome.result is None


def test_steps_count_on_the_host_though_the_train_op_does_not_count_them(tf_scripts):
    script = PORTED.replace("use_cs=True", "use_cs=False")
    script = script.replace(", tf.train.get_global_step()", "")
    assert "trained 5" in tf_scripts(script).succeeded().stdout


@pytest.mark.slow
def test_a_model_of_standalone_keras_is_told_what_to_import(tf_scripts):
    converted = "KerasModelToCerebrasEstimator(keras.Sequential(), config=config)"
    outcome = tf_scripts("import keras\n" + PORTED.replace(CONSTRUCTION, converted))
    assert outcome.rules == ["model-fn-required"]
    assert "from tensorflow import keras" in outcome.stderr


@pytest.mark.slow
def test_layers_of_standalone_keras_have_the_same_names_in_each_graph(tf_scripts):
    script = PORTED.replace(
        "    weight =", "    features = keras.layers.Dense(4)(features)\n    weight ="
    )
    tf_scripts(f"import keras\n{script}estimator.evaluate(input_fn, 1)", *QUICK).succeeded()


def test_check_goes_past_compile_to_the_rules_of_train(tf_scripts):
    script = PORTED.replace("repeat()", "repeat(2)").replace(", steps=5", "")
    script = script.replace("estimator.train", "estimator.compile(input_fn); estimator.train")
    assert tf_scripts(script, "--check").rules == ["infinite-dataset", "steps-required"]
    assert not (tf_scripts.folder / "model").exists()


def test_a_generator_that_ends_is_found_in_training(tf_scripts):
    generated = "tf.data.Dataset.from_generator(lambda: np.ones((20, 4)), tf.float32, [4])"
    outcome = tf_scripts(PORTED.replace("rows.repeat()", generated))
    assert (outcome.status, outcome.rules) == (1, ["infinite-dataset"])
    assert "ended after 2 " in outcome.stderr


def test_a_script_may_import_cerebras_before_tensorflow(scripts):
    scripts("from cerebras.tf.cs_estimator import CerebrasEstimator").succeeded()


def test_steps_ends_training_and_the_script_goes_on(tf_scripts):
    script = PORTED.replace("config = ", "tf.disable_v2_behavior(); config = ")
    assert "trained 2" in tf_scripts(script, "--steps", 2).succeeded().stdout


def test_a_loss_that_is_not_finite_raises_and_is_not_stored(tf_scripts):
    outcome = tf_scripts(PORTED.replace("Optimizer(0.01)", "Optimizer(1000.)"))
    assert outcome.result["status"] == "diverged" and "NanLossDuringTraining" in outcome.stderr
    assert [file.name for file in tf_scripts.folder.glob("model/*.index")] == ["model.ckpt-0.index"]


def test_the_unported_iris_script_gets_all_its_findings_at_once(tf_scripts):
    outcome = tf_scripts(tf_scripts.examples / "iris_estimator_before.py", "--check")
    assert outcome.status == 1
    assert sorted(outcome.rules) == sorted({rule for rule, *_ in BREAKS} - {"model-fn-required"})
    assert not (tf_scripts.folder / "out").exists()


@pytest.mark.slow
def test_the_unported_iris_script_trains_in_tensorflow(tf_scripts):
    assert accuracy_in(tf_scripts(tf_scripts.examples / "iris_estimator_before.py")) > 0.93


def losses_in(folder):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    return {
        each.step: each.value for each in EventAccumulator(str(folder)).Reload().Scalars("loss")
    }


@pytest.mark.parametrize("example", ["iris_estimator_after.py", "keras_to_estimator.py"])
def test_an_example_trains_as_it_does_in_tensorflow(tf_scripts, example):
    def run(folder, *arguments, flags=()):
        script = tf_scripts.examples / example
        return tf_scripts(script, *flags, *QUICK, arguments=["--model_dir", folder, *arguments])

    on_host = accuracy_in(run("host", "--cs_ip=", "--policy=float32"))
    run("wide", "--policy=float32", flags=(*IN_FLOAT32, "--steps", 101)).succeeded()
    expected, found = (losses_in(tf_scripts.folder / each) for each in ("host", "wide"))
    assert len(found) == 2
    assert list(found.values()) == pytest.approx(list(expected.values())[:2], abs=1e-4)

    mixed = run("mixed")
    assert mixed.rules == [] and on_host > 0.9
    assert accuracy_in(mixed) == pytest.approx(on_host, abs=0.02)


@pytest.mark.parametrize(
    ("script", "cases"),
    [
        ("train_ops", ["dynamic scale", "scale and value", "keras"]),
        ("scoring", []),
        ("keras_forms", ["subclassed"]),
        pytest.param("train_ops", [], marks=pytest.mark.slow),
        pytest.param("keras_forms", [], marks=pytest.mark.slow),
    ],
)
def test_the_wafer_agrees_with_tensorflow(tf_scripts, script, cases):
    tf_scripts(SCRIPTS / f"{script}.py", *IN_FLOAT32, *QUICK, arguments=cases).succeeded()


@pytest.mark.parametrize("script", ["refusals", "pipelines", "model_dir", "slurm"])
def test_a_script_meets_its_own_assertions(tf_scripts, script):
    tf_scripts(SCRIPTS / f"{script}.py", *QUICK).succeeded()
