"""Notes what a script does with sessions, and which Keras it imports."""

import linecache
import re
import sys
from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tensorflow.python.client.session import BaseSession

from wafersim.errors import bad_input
from wafersim.patching import around
from wafersim.places import caller, is_users
from wafersim.script.run import current
from wafersim.tf.ascend.port import OpenedSession, port
from wafersim.tf.ascend.rules import Ascend, select_ascend
from wafersim.tf.keras.targets import ASCEND_MARK, placement
from wafersim.tf.tracing.order import in_order

Original = Callable[..., Any]
_IMPORTS_KERAS = re.compile(r"\s*(from |import (.*, *)?)keras\b")


def _is_keras_calling() -> bool:
    """It opens a session of its own where it has been given none."""
    frame = sys._getframe()
    while frame.f_back and not is_users(frame.f_code.co_filename):
        if frame.f_code.co_name == "_get_session":
            return True
        frame = frame.f_back
    return False


def _open(
    original: Original, session: Any, target: str = "", graph: Any = None, config: Any = None
) -> None:
    original(session, target, graph, config)
    opened = OpenedSession(session, tf.compat.v1.ConfigProto(), caller(), port.is_v1_enabled)
    if config is not None:
        opened.config.CopyFrom(config)
    if opened.npu_entry is not None:
        select_ascend()
        session.run = _refusing_training(session.run)
    if not _is_keras_calling():
        port.sessions = [*(each for each in port.sessions if not each.session._closed), opened]


def _refusing_training(run: Original) -> Original:
    def checked(fetches: Any, *args: Any, **kwargs: Any) -> Any:
        given = [getattr(each, "op", each) for each in tf.nest.flatten(fetches)]
        ops = [each for each in given if isinstance(each, tf.Operation)]
        if is_users(sys._getframe(1).f_code.co_filename) and any(map(_updates, _needed_by(ops))):
            raise bad_input(
                f"{caller()}: Session.run would train on the host: only Keras reaches the Ascend",
                "train a tf.keras model with fit or train_on_batch",
            )
        return run(fetches, *args, **kwargs)

    return checked


def _needed_by(ops: list[Any]) -> Any:
    return in_order(ops, lambda op: [*(each.op for each in op.inputs), *op.control_inputs])


def _updates(op: Any) -> bool:
    return re.match("(Resource)?(Sparse)?Apply", op.type) is not None


def register(session: Any) -> None:
    port.registered = next((each for each in port.sessions if each.session is session), None)
    if port.registered is not None:
        port.registered.ops_when_registered = session.graph.version
        port.registered.registered_at = caller()


def _set_session(original: Original, session: Any) -> None:
    original(session)
    register(session)


def watch_sessions() -> None:
    around(BaseSession, "__init__")(_open)
    if current().options.check:
        placement.for_flags[ASCEND_MARK] = Ascend()  # It lists the steps of the port that remain.


def watch_keras_2(keras: Any) -> None:
    around(keras.src.backend, "set_session")(_set_session)


def watch_keras_3(keras: Any) -> None:
    keras.backend.set_session = register  # So that the script gets as far as its findings.
    place = caller()
    if place and _IMPORTS_KERAS.match(linecache.getline(place.file, place.line)):
        port.standalone_keras_at = place
    if isinstance(placement.default, Ascend):
        select_ascend()
