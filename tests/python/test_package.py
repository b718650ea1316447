"""The package's functions, against the command and against NumPy."""

import json
import pickle
import re
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import wafersim
from wafersim.flags import _KEY_OF_FLAG

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(8, 4)).astype(np.float32)
Y = RANDOM.normal(size=(8, 2)).astype(np.float32)
WEIGHTS = {"line/kernel": RANDOM.normal(size=(4, 2)), "line/bias": RANDOM.normal(size=2)}
LINE = {
    "model": {
        "input": {"shape": [4]},
        "layers": [{"type": "dense", "name": "line", "units": 2}],
        "loss": "mean_squared_error",
    },
    "data": {"batch_size": 8},
    "optimizer": {"type": "sgd", "learning_rate": 0.125},
    "precision": {"policy": "float32"},
    "run": {"steps": 1, "on_rule_error": "continue"},
}
ERRORS = X @ WEIGHTS["line/kernel"] + WEIGHTS["line/bias"] - Y
KERNEL_GRADIENT = X.T @ ERRORS / 8


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def hear_ctrl_c():
    """Tests that run as a background job would hand down that it is ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.fixture
def python(scripts):
    """Starts a new interpreter on some code."""

    def start(code):
        command = [sys.executable, "-c", textwrap.dedent(code)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(
            command, env=scripts.environment, text=True, preexec_fn=hear_ctrl_c, **pipes
        )

    return start


def test_run_gives_what_the_command_prints(python):
    words = ["run", "iris", "--steps=3", "--fidelity=stream", "--set=arch.pe.lanes=8", "--json"]
    command = python(f"""
        import sys, wafersim.command
        sys.argv[1:] = {words}
        wafersim.command.main()""")
    printed = json.loads(command.communicate()[0])
    result = wafersim.run("iris", steps=3, fidelity="stream", set={"arch.pe.lanes": 8})
    for part in ("model", "performance", "memory", "numerics"):
        assert result[part] == printed[part]
    assert "iris on cs2" in str(result)
    assert result["files"] == {**printed["files"], "earlier_run": "out/iris/earlier-1"}
    assert result.losses[-1] == np.float32(result["numerics"]["final_loss"])


def test_each_flag_sets_the_key_that_the_commands_flag_does(python):
    command = python("""
        import sys, wafersim.command
        sys.argv[1:] = ["run", "--help"]
        wafersim.command.main()""")
    flag_and_key = r"--([a-z-]+)\s(?:(?!--).)*?\((\w+\.\w+)\)"
    keys = dict(re.findall(flag_and_key, command.communicate()[0], re.DOTALL))
    assert {flag: keys[flag.replace("_", "-")] for flag in _KEY_OF_FLAG} == _KEY_OF_FLAG


def test_arrays_go_in_and_come_out():
    trained = wafersim.run(LINE, inputs=X, labels=Y, weights=WEIGHTS)
    np.testing.assert_allclose(trained.losses, [np.mean(ERRORS**2)], rtol=1e-6)
    expected = WEIGHTS["line/kernel"] - 0.125 * KERNEL_GRADIENT
    np.testing.assert_allclose(trained.weights["line/kernel"], expected, atol=1e-6)

    predicted = wafersim.run(LINE, mode="predict", inputs=X[:5].tolist(), weights=WEIGHTS)
    np.testing.assert_allclose(predicted.predictions, (ERRORS + Y)[:5], atol=1e-6)


def test_a_no_is_a_status_and_a_session_raises_it():
    assert wafersim.check("iris", precision="float32")["status"] == "rejected"
    assert wafersim.compile("iris", set=["arch.pe.sram_bytes=1024"])["status"] == "does_not_fit"
    with pytest.raises(wafersim.Rejected, match="mixed_float16") as raised:
        wafersim.Session("iris", precision="float32")
    assert pickle.loads(pickle.dumps(raised.value)).result["status"] == "rejected"
    with pytest.raises(wafersim.DoesNotFit):
        wafersim.Session("iris", **{"arch.pe.sram_bytes": 1024})


@pytest.mark.parametrize(
    ("workload", "flags", "message"),
    [
        ("irsi", {}, "iris"),
        (7, {}, "no workload"),
        ({**LINE, "optimiser": "adam"}, {}, "optimizer"),
        ({**LINE, "name": object()}, {}, "object has no place"),
        (LINE, {"step": 1}, "did you mean steps"),
        (LINE, {"steps": -1}, "run.steps"),
        (LINE, {"threads": 0}, "threads"),
        (LINE, {"set": ["run.steps"]}, "KEY=VALUE"),
        (LINE, {"inputs": X[:, :3], "labels": Y}, r"shape \[3\]"),
        (LINE, {"inputs": X, "labels": Y[:7]}, "7 labels for 8 inputs"),
        (LINE, {"inputs": X}, "labels"),
        (LINE, {"inputs": [["a"]], "labels": Y}, "not one of numbers"),
        (LINE, {"weights": {"line/kernel": X}}, "line/kernel"),
        ("iris", {"inputs": X, "labels": np.arange(8)}, "3 classes"),
    ],
)
def test_bad_input_raises_with_a_fix(workload, flags, message):
    with pytest.raises(wafersim.InputError, match=message) as raised:
        wafersim.run(workload, **flags)
    assert "fix: " in str(raised.value)


def test_diagnose_names_the_fault():
    result = wafersim.diagnose(
        LINE, precision="mixed_float16", inputs=X * 1e3, labels=Y, mode="eval",
        weights={**WEIGHTS, "line/kernel": np.full((4, 2), 1e3)},
    )  # fmt: skip
    assert result["diagnosis"]["faults"][0]["rule"] == "overflow"
    assert result["diagnosis"]["cure"]["set"]


def test_a_session_takes_a_step_in_parts():
    session = wafersim.Session(LINE, weights=WEIGHTS)
    with pytest.raises(wafersim.InputError, match="no forward pass"):
        session.backward(Y)
    np.testing.assert_allclose(session.forward(X)[0], ERRORS + Y, atol=1e-6)
    assert session.backward(Y).loss == pytest.approx(np.mean(ERRORS**2))
    np.testing.assert_allclose(session.gradients()["line/kernel"], KERNEL_GRADIENT, atol=1e-6)
    session.update()
    assert session.evaluate(X, Y).loss < np.mean(ERRORS**2)
    session.set_weight("line/kernel", np.zeros((4, 2)))
    assert (session.predict(X)[0] == session.weights()["line/bias"]).all()


def test_a_session_does_not_pretend_to_resume():
    with pytest.raises(wafersim.InputError, match="cannot resume"):
        wafersim.Session(LINE, resume=True)


def test_threads_may_run_workloads_side_by_side():
    def digest(number):
        result = wafersim.run("iris", steps=5, fidelity="stream", out=f"out{number}")
        return result["numerics"]["weights_sha256"]

    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(digest, range(3)))) == 1


def test_no_framework_is_imported(python):
    code = """
        import sys, wafersim, wafersim.script.main
        wafersim.check("iris")
        print({"tensorflow", "keras", "tf_keras", "torch", "cerebras"} & set(sys.modules))"""
    assert python(code).communicate()[0] == "set()\n"


def interrupted(process, is_ready):
    with process:
        try:
            while not is_ready():
                assert process.poll() is None, process.stdout.read()
                time.sleep(0.02)
            process.send_signal(signal.SIGINT)
            return process.communicate(timeout=60)[0]
        finally:
            process.kill()


ENDLESS = """
    import wafersim
    try:
        wafersim.run({})
    except KeyboardInterrupt:
        print("stopped;", wafersim.run("iris", steps=1, timing_only=True, out="next")["status"])"""


def test_ctrl_c_stores_a_checkpoint_and_python_goes_on(python, tmp_path):
    flags = "steps=10**9, fidelity='stream', set={'run.save_checkpoints_steps': 1001}"
    process = python(ENDLESS.format(f"'iris', {flags}"))
    folder = tmp_path / "out" / "iris"
    assert interrupted(process, (folder / "checkpoint-1001.h5").exists) == "stopped; ok\n"
    stored = json.loads((folder / "result.json").read_text())
    assert stored["status"] == "interrupted"
    assert (folder / f"checkpoint-{stored['performance']['steps']}.h5").exists()


def test_ctrl_c_breaks_off_a_simulation_that_has_nothing_to_store(python, tmp_path):
    process = python(ENDLESS.format("'bert-base', fidelity='cycle', timing_only=True"))
    program = tmp_path / "out" / "bert-base" / "program-train.bin"
    assert interrupted(process, program.exists) == "stopped; ok\n"
