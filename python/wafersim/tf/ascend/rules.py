"""What an Ascend asks of a Keras script."""

import ast
import inspect
import linecache
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf.rewriter_config_pb2 import RewriterConfig

from wafersim.faults import Fault
from wafersim.native import core
from wafersim.places import Place, is_users
from wafersim.script.rules import Rule
from wafersim.script.run import Flow, current
from wafersim.tf.ascend.port import OpenedSession, port
from wafersim.tf.keras.origins import origin_of
from wafersim.tf.keras.source import nodes_in, users_files
from wafersim.tf.keras.steps.graph import StepGraph
from wafersim.tf.keras.steps.update import has_schedule, unwrapped
from wafersim.tf.keras.targets import Call, Target, is_keras_2, placement
from wafersim.tf.tracing import advise

_OPTIONS = "config.graph_options.rewrite_options"

TF_KERAS_ONLY = Rule(
    "tf-keras-only",
    "the script uses standalone Keras, and an Ascend supports only tensorflow.keras",
    "write `from tensorflow import keras`, and leave TF_USE_LEGACY_KERAS unset",
)
ENABLE_V1 = Rule(
    "npu-enable-v1",
    "npu_device.compat.enable_v1() {when}",
    "import npu_device and call npu_device.compat.enable_v1() before any other use of TensorFlow",
)
OPTIMIZER_REQUIRED = Rule(
    "npu-optimizer-required",
    "the session's configuration has no NpuOptimizer, so nothing would run on the Ascend",
    f'set {_OPTIONS}.custom_optimizers.add().name = "NpuOptimizer" before opening the session',
)
_MUST_BE_OFF = {
    option: Rule(
        f"{option.replace('_', '-')}-off",
        f"the session's configuration leaves {option} on",
        f"set {_OPTIONS}.{option} = RewriterConfig.OFF before opening the session",
    )
    for option in ("remapping", "memory_optimization")
}
SESSION_REGISTERED = Rule(
    "session-registered",
    "{what}",
    "call K.set_session(tf.compat.v1.Session(config=config)) before building the model",
)
SESSION_CLOSED = Rule(
    "session-closed", "the session is never closed", "call its close() after training", "warning"
)
STATIC_RATE = Rule(
    "static-learning-rate",
    "{what} changes the learning rate, which is constant on an Ascend",
    "give the optimizer a number, and leave out {what}",
)
MODE_KNOWN = Rule(
    "precision-mode-known",
    "there is no precision_mode {mode!r}",
    f"use one of {', '.join(core.PRECISION_MODES)}",
)
_CLOSING = {"close", "close_session", "enter_context", "__exit__"}
_RATE = r"optimizer\.(lr|learning_rate)\b"
_SETS_RATE = re.compile(rf"^[^#\n]*(set_value\(\s*[\w.]*{_RATE}|{_RATE}(\.assign|\s*=[^=]))", re.M)


def _setting(mode: str) -> str:
    if port.is_opened:
        return f'set npu_device.global_options().precision_mode = "{mode}"'
    return f'set the NpuOptimizer\'s parameter_map["precision_mode"].s = b"{mode}"'


def _advise(fault: Fault) -> str | None:
    others = dict(fault.cure)
    mode = others.pop("precision.precision_mode", None)
    advice = advise(replace(fault, cure=others))
    if mode is None:
        return advice
    return f"{_setting(mode)}{' and' if others else '; or'} {advice}" if advice else _setting(mode)


class Ascend(Target):
    def __init__(self) -> None:
        self._rate: float | None = None
        self._expects_one_rate = False  # In this call, for all that could be seen before it.

    @property
    def flow(self) -> Flow:  # type: ignore[override]
        fix = _setting("allow_fp32_to_fp16")
        fixes = {**Target.flow.chip_fixes, "matrix-format-required": fix}
        return Flow("ascend-910", _advise, fixes)

    def check_call(self, call: Call) -> None:
        self._rate, self._expects_one_rate = None, False
        is_keras_3 = not is_keras_2(call.model)
        if is_keras_3 and port.standalone_keras_at is None:
            current().report(TF_KERAS_ONLY, origin_of(call.model))
        if not port.is_opened:
            _check_version(call.model, is_keras_3)
            _check_configuration(port.session)
            _check_registration(call.model)
            if call.trains:
                self._expects_one_rate = _check_constant_rate(call)
        if (mode := port.precision_mode()) is not None and mode not in core.PRECISION_MODES:
            current().report(
                MODE_KNOWN, _line_with(f"""['"]{re.escape(mode)}['"]""", port.place), mode=mode
            )
        if current().options.check and call.trains and not _may_close():
            _check_closed()

    def check_unused(self, model: Any) -> None:
        self.check_call(Call(model, "fit", {}))

    def check_rate(self, rate: float) -> None:
        if self._expects_one_rate and self._rate not in (None, rate):
            current().report(STATIC_RATE, what="a callback")
            current().enforce()
        self._rate = rate

    def keys(self, step: StepGraph) -> dict[str, Any]:
        mode = port.precision_mode()
        keys = {"precision.precision_mode": mode} if mode in core.PRECISION_MODES else {}
        if step.optimizer is not None:
            keys |= port.loss_scaling.get(unwrapped(step.optimizer), {})
        return keys


def _line_with(pattern: str, near: Place | None) -> Place | None:
    """A configuration does not tell who set it, so this looks for the line in the same file."""
    if near is None:
        return None
    lines = linecache.getlines(near.file)[: near.line]
    found = [n for n, line in enumerate(lines, 1) if re.search(pattern, line.partition("#")[0])]
    return Place(near.file, found[-1]) if found else near


def _check_version(model: Any, is_keras_3: bool) -> None:
    if not port.is_v1_enabled:
        current().report(ENABLE_V1, port.place, when="has not been called")
    elif not is_keras_3 and not hasattr(model, "_v1_compile_was_called"):
        current().report(ENABLE_V1, origin_of(model), when="comes after the model is built")
    elif port.session and not port.session.is_after_enable_v1:
        current().report(ENABLE_V1, port.session.place, when="comes after the session is opened")


def _check_configuration(session: OpenedSession | None) -> None:
    place = session.place if session else None
    if session is None or session.npu_entry is None:
        current().report(OPTIMIZER_REQUIRED, place)
    for option, rule in _MUST_BE_OFF.items():
        options = session and session.config.graph_options.rewrite_options
        if getattr(options, option, None) != RewriterConfig.OFF:
            current().report(rule, _line_with(rf"\.{option}\s*=", place))


def _check_registration(model: Any) -> None:
    session = port.registered
    if session is None or _is_cleared(session):
        what = "no session has been registered with Keras"
        current().report(SESSION_REGISTERED, origin_of(model), what=what)
        return
    handles = (weight.handle for weight in (model.weights if model.built else ()))
    ops = [each.op for each in handles if getattr(each, "_op", None) is not None]
    if any(op._id <= (session.ops_when_registered or 0) for op in ops):
        what = "the session is registered after the model is built"
        current().report(SESSION_REGISTERED, session.registered_at, what=what)


def _is_cleared(session: OpenedSession) -> bool:
    """`K.clear_session` starts a new graph."""
    return port.is_v1_enabled and session.session.graph is not tf.compat.v1.get_default_graph()


def _check_constant_rate(call: Call) -> bool:
    """Whether it seems to be."""
    given = unwrapped(getattr(call.model, "optimizer", None))
    optimizer = getattr(given, "inner_optimizer", given)
    culprits = [(each, type(each).__name__) for each in call.callbacks if _changes_rate(each)]
    if optimizer is not None and has_schedule(optimizer):
        culprits.insert(0, (optimizer, "the schedule or decay"))
    for culprit, what in culprits:
        current().report(STATIC_RATE, origin_of(culprit), what=what)
    return not culprits


def _changes_rate(callback: Any) -> bool:
    """As far as can be told before it runs."""
    classes = type(callback).__mro__
    if {each.__name__ for each in classes} & {"LearningRateScheduler", "ReduceLROnPlateau"}:
        return True
    methods = [each for owner in (callback, *classes) for each in vars(owner).values()]
    for method in filter(inspect.isfunction, methods):
        with suppress(OSError):
            source = inspect.getsource(method) if is_users(method.__code__.co_filename) else ""
            if _SETS_RATE.search(source):
                return True
    return False


def _check_closed() -> None:
    for each in port.sessions:
        if (each.npu_entry is not None or each is port.registered) and not each.session._closed:
            current().report(SESSION_CLOSED, each.place)


def _may_close() -> bool:
    """Whether the script has any words that could close a session."""
    nodes = [node for file in users_files() for node in nodes_in(file)]
    names = {getattr(node, field, None) for node in nodes for field in ("attr", "id")}
    return any(isinstance(node, ast.With) for node in nodes) or bool(names & _CLOSING)


def select_ascend() -> None:
    """From now on every Keras model runs there."""
    if not isinstance(placement.default, Ascend):
        placement.default = Ascend()
        current().at_end.append(_check_closed)
    if port.standalone_keras_at is not None:
        current().report(TF_KERAS_ONLY, port.standalone_keras_at)
