"""The commands as functions. Bad input raises; any other answer is the result's `status`."""

import importlib
from typing import Any, Unpack

from wafersim.errors import error_of
from wafersim.flags import Flags, Workload, job_of, threads_of
from wafersim.native import core
from wafersim.result import Result

# Who diagnoses a framework's own model, by the module of a class that it derives from.
_DIAGNOSERS = {
    "torch": "wafersim.pytorch.diagnosis",
    "keras": "wafersim.tf.keras.diagnosis",
    "tf_keras": "wafersim.tf.keras.diagnosis",
}


def answer(found: core.Result) -> Result:
    result = Result(found)
    if result["status"] in ("bad_input", "internal_error"):
        raise error_of(found)
    return result


def run(workload: Workload, **flags: Unpack[Flags]) -> Result:
    """Checks, compiles and simulates. Ctrl-C stores a checkpoint before it is raised."""
    return answer(job_of(workload, flags).run(threads_of(flags), bool(flags.get("resume"))))


def check(workload: Workload, **flags: Unpack[Flags]) -> Result:
    """Applies the chip's conversion rules, and lists every finding."""
    return answer(job_of(workload, flags).check())


def compile(workload: Workload, **flags: Unpack[Flags]) -> Result:
    """Checks and maps, and stores the program."""
    return answer(job_of(workload, flags).compile())


def diagnose(workload: Any, batch: Any = None, **flags: Any) -> Result:
    """Names the first numerical fault, and finds its cure.

    Of a workload, where `batch` is a size as in the other commands, or else of a Keras model or a
    `torch.nn.Module` on a `batch` of data.
    """
    for base in type(workload).__mro__:
        if diagnoser := _DIAGNOSERS.get(base.__module__.partition(".")[0]):
            result: Result = importlib.import_module(diagnoser).diagnose(workload, batch, **flags)
            return result
    job = job_of(workload, {"batch": batch, **flags})
    return answer(job.diagnose(threads_of(flags), bool(flags.get("resume"))))
