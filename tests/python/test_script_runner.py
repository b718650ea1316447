"""`python -m wafersim` itself, on scripts that need no framework."""

import pytest

DEVICE = """
import numpy as np
from wafersim.nodes import Graph, Output
from wafersim.script.rules import Rule
from wafersim.script.run import Flow, current
from wafersim.traced import TracedModel

run = current()
RULE = Rule("some-rule", "it has {what}", "remove it")
def device():
    graph = Graph(batch=2)
    y = graph.op("MatMul", graph.input("x", [2, 3]), graph.weight("w", np.ones((3, 1))))
    graph.outputs = [Output(y, [2, 1], "weighted_sum")]
    model = TracedModel(graph, "graph", "train", {})
    return run.open(model, Flow("cs2", lambda fault: None, {}))
"""


def test_a_script_runs_as_python_runs_it(scripts):
    (scripts.folder / "beside.py").write_text("WORD = 'found'")
    script = "import sys, beside\nprint(__name__, beside.WORD, sys.argv[1:])\nsys.exit(7)"
    done = scripts(script, "--steps", 1, arguments=["--steps", "2", "--check"])
    assert done.stdout == "__main__ found ['--steps', '2', '--check']\n"
    assert (done.status, done.result) == (7, None)


def test_the_last_run_is_stored_though_the_script_raises(scripts):
    done = scripts(DEVICE + "device().train([np.ones((2, 3))])\n1 / 0", "--arch", "cs3")
    assert done.status == 1
    assert done.stderr.startswith('Traceback (most recent call last):\n  File "')
    assert "ZeroDivisionError" in done.stderr
    assert "runpy" not in done.stderr
    assert (done.result["arch"], done.result["numerics"]["final_loss"]) == ("cs3", 3)
    assert (scripts.folder / "out" / "script" / "report.html").exists()


def test_the_rules_of_script_and_chip_come_together(scripts):
    script = DEVICE + "run.report(RULE, what='this')\ndevice()\nprint('trained')"
    done = scripts(script, "--set", "precision.policy=float32")
    assert (done.status, done.stdout, done.result["status"]) == (1, "", "rejected")
    assert done.rules == ["some-rule", "mixed-precision-required"]
    assert "script.py:15: it has this\n  fix: remove it" in done.stderr
    assert done.result["findings"][0]["line"] == 15

    done = scripts(script, "--set", "run.on_rule_error=continue")
    assert (done.status, done.stdout, done.rules) == (0, "trained\n", ["some-rule"])


def test_a_script_cannot_hide_a_broken_rule(scripts):
    script = DEVICE + "run.report(RULE, what='this')\ntry: device()\nexcept Exception: pass"
    done = scripts(script)
    assert (done.status, done.result["status"], done.rules) == (1, "rejected", ["some-rule"])


@pytest.mark.parametrize(("flag", "part"), [("--check", "model"), ("--timing-only", "performance")])
def test_these_stop_before_training(scripts, flag, part):
    done = scripts(DEVICE + "device()\nprint('trained')", flag).succeeded()
    assert "trained" not in done.stdout
    assert part in done.result
    assert "numerics" not in done.result


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--arch", "cs4"], "cs4"),
        (["--set", "arch.pe.lane=4"], "lanes"),
        (["--set", "data.batch_size=4"], "the script decides"),
        (["--steps", "0"], "from 1 up"),
    ],
)
def test_bad_usage_exits_with_2(scripts, flags, message):
    done = scripts(DEVICE + "device()", *flags)
    assert done.status == 2
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_a_module_that_is_not_supplied_is_named(scripts):
    assert "does not supply the module 'cerebras.sdk'" in scripts("import cerebras.sdk").stderr
