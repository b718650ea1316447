"""Builds a call's graph, and holds it against Cerebras's rules."""

import functools
import inspect
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from wafersim.errors import InputError
from wafersim.places import Place, caller, first_of_users
from wafersim.script.run import current
from wafersim.tf.estimator.standard.estimator import Call, HostEstimator
from wafersim.tf.estimator.standard.model_graph import Function, ModelGraph, required_arguments
from wafersim.tf.estimator.standard.spec import ModeKeys
from wafersim.tf.estimator.wafer import rules
from wafersim.tf.estimator.wafer.pipeline import Pipeline
from wafersim.tf.estimator.wafer.program import Program
from wafersim.tf.estimator.wafer.record import Record
from wafersim.tf.estimator.wafer.summaries import check_summaries

_MOST_TRIAL_SAMPLES = 10_000  # Which `--check` reads from a generator, to see whether it ends.


class Port:
    """Making one reports every broken rule, and enforces none."""

    def __init__(self, estimator: HostEstimator, call: Call) -> None:
        _check_hooks(call.work.hooks, caller(), "the call")
        if not call.is_counted:
            current().report(rules.STEPS_REQUIRED, work="train", arguments="steps= or max_steps=")
        model = ModelGraph(call.mode, estimator.config, estimator.params)
        model.add_inputs(_checked_input_fn(call.input_fn, estimator.params))
        self.pipeline = Pipeline(model, _definition(call.input_fn))
        self.pipeline.check_batches()
        if call.mode == ModeKeys.TRAIN:
            self.pipeline.check_end()
        evaluates_it_all = call.mode == ModeKeys.EVAL and call.use_cs and call.work.steps is None
        if evaluates_it_all and self.pipeline.is_endless:
            current().report(rules.STEPS_REQUIRED, work="evaluate endless data", arguments="steps=")

        record = Record(model.graph)
        with record.kept():
            model.add_model(estimator.given_model_fn)
        estimator.warm_start(model, call.work)
        self.summaries = check_summaries(model)
        spec = model.spec
        _check_hooks(spec.hooks, spec.place, "the spec")
        if call.mode == ModeKeys.TRAIN and spec.eval_metric_ops:
            current().report(
                rules.NO_EVAL_METRICS, spec.place, names=", ".join(spec.eval_metric_ops)
            )

        self.program = _program(model, record, call, _definition(estimator.given_model_fn))
        if call.work.hooks or spec.hooks:
            self.program.assumptions.append("that the hooks need not run")
        if call.mode == ModeKeys.TRAIN and current().options.check and self.pipeline.may_end:
            self._read_ahead()

    def _read_ahead(self) -> None:
        most = _MOST_TRIAL_SAMPLES // self.program.trace.graph.batch + 1
        if sum(1 for _ in islice(self.program.host.batches(), most)) < most:
            self.pipeline.report_end()


def _program(model: ModelGraph, record: Record, call: Call, model_fn: Place | None) -> Program:
    """A model that cannot be translated still learns whether it needs a policy."""
    try:
        program = Program(model, record, call.work.checkpoint)
    except InputError:
        types = {each.dtype.name for op in model.graph.get_operations() for each in op.outputs}
        if record.mixed_format is None and not types & {"float16", "bfloat16"}:
            _check_precision("float32", model_fn)
        raise
    _check_precision(program.policy, model_fn)
    return program


def _check_precision(policy: str, model_fn: Place | None) -> None:
    """Another chip, or another policy, is left to the chip's own rules."""
    options = current().options
    is_the_scripts = options.arch is None and options.value_of("precision.policy") is None
    if is_the_scripts and not policy.startswith("mixed"):
        current().report(rules.MIXED_PRECISION_REQUIRED, model_fn, format=policy)


def _definition(function: Any) -> Place | None:
    """Or else the line that is running."""
    while isinstance(function, functools.partial):
        function = function.func
    code = getattr(inspect.unwrap(function), "__code__", None)
    written = code and first_of_users([(code.co_filename, code.co_firstlineno)])
    return written or getattr(function, "place", None) or caller()


def _check_hooks(hooks: Sequence[Any], place: Place | None, owner: str) -> None:
    if hooks:
        names = ", ".join(type(hook).__name__ for hook in hooks)
        current().report(rules.NO_HOOKS, place, names=names, owner=owner)


def _checked_input_fn(input_fn: Function, params: Mapping[str, Any]) -> Function:
    """One that breaks the rule is called if it can be, so that the other rules are checked."""
    parameters = inspect.signature(input_fn).parameters
    others = [name for name in required_arguments(input_fn) if name != "params"]
    if "params" in parameters and not others:
        return input_fn
    place = _definition(input_fn)
    current().report(rules.INPUT_FN_PARAMS_ONLY, place, names=", ".join(parameters))
    unknown = [name for name in others if name not in ("mode", "config", *params)]
    if len(parameters) == 1 and unknown:
        return functools.partial(input_fn, params)
    if unknown:
        current().enforce()
    return functools.partial(input_fn, **{name: params[name] for name in others if name in params})
