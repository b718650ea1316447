"""A TensorFlow graph as the simulator's, with what is needed to drive it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike, NDArray

from wafersim.errors import bad_input
from wafersim.nodes import Output, Stored
from wafersim.tf.tracing.emission import Emission, name_of
from wafersim.tf.tracing.host import HostProgram, ops_behind
from wafersim.tf.tracing.idioms import Idioms
from wafersim.tf.tracing.loss import Loss
from wafersim.tf.tracing.program import Program, Source, Tensor
from wafersim.tf.tracing.refusals import Refusal, refused
from wafersim.tf.tracing.step import Step, dtype_of
from wafersim.traced import TracedModel

Reader = Callable[[list[Any]], Sequence[ArrayLike]]


def trace(
    inputs: Sequence[Any],
    shapes: Sequence[Sequence[int]],
    loss: Any = None,
    fetches: Sequence[Any] = (),
    variables: Iterable[Any] = (),
    trainable: Iterable[Any] = (),
    read: Reader | None = None,
    effects: Iterable[Any] = (),
    fixed: Iterable[tuple[Any, Any]] = (),
    training: bool = True,
) -> "Trace":
    """Raises an InputError that names all that cannot be translated.

    `inputs` are any tensors of a `tf.Graph` or a `FuncGraph`, labels too, or variables such as the
    global step. `shapes` are theirs in a full batch. If short batches may come, the graph's own
    batch axis should be None. The `loss` is summed, and each of the `fetches` has a batch axis.

    `variables` are the objects that `Trace.variables` should give, and `read` gives their values.
    `effects` are the ops that a step runs besides, which decide whether moving statistics move.
    `fixed` are tensors with their values, such as Keras's learning phase.
    """
    step = Step(
        inputs,
        [tuple(map(int, shape)) for shape in shapes],
        [*([] if loss is None else [loss]), *fetches],
        list(variables),
        list(trainable),
        list(effects),
        list(fixed),
    )
    return Trace(step, loss is not None, read or _read_eagerly, training)


class Trace:
    def __init__(self, step: Step, has_loss: bool, read: Reader, training: bool) -> None:
        self._step = step
        self._has_loss = has_loss
        program, results, loss = self._unfold(step.batch)
        idioms = Idioms(program, training)
        emission = _emit(idioms, results, loss)
        refusals = [*(loss.refusals if loss else ()), *emission.refusals]
        refusals += _lost_changes(idioms, emission) if training else []
        if refusals:
            raise refused(refusals)

        self.graph = emission.graph
        self.graph.outputs = [
            Output(value, x.shape, fetch=True)
            for value, x in zip(emission.outputs, results, strict=True)
        ]
        if loss is not None:
            self.graph.outputs[0] = Output(emission.outputs[0], [step.batch], "weighted_sum")
        self.variables: dict[str, Any] = {}  # By the names of the graph's weights.
        self._store_weights(emission.weights, loss, read)
        self.format = emission.precision.format  # The 16-bit one in which the model computes.
        self.float32_variables = all(dtype_of(v) == tf.float32 for v in self.variables.values())

        self._fed = [emission.fed[each.name] for each in self.graph.inputs]
        self._penalties = _listed(loss)
        self._numbers = {x.key: x.number for x in emission.constants if x.key and x.shape == ()}
        self._hosts = {step.batch: HostProgram(self._fed)}
        self._counted = next(filter(step.has_batch, range(len(step.inputs))), None)
        self.assumptions = [*_of_the_host(self._hosts[step.batch]), *_of_unread(idioms)]

    def model(self, kind: str, mode: str, keys: Mapping[str, Any]) -> TracedModel:
        model = TracedModel(self.graph, kind, mode, keys)
        model.assumptions += self.assumptions
        return model

    def feed(self, batch: Sequence[Any]) -> list[ArrayLike]:
        """From an array for each of the inputs that were traced to a device's inputs."""
        rows = self._step.batch if self._counted is None else len(batch[self._counted])
        if rows not in self._hosts:
            self._hosts[rows] = self._host_for(rows)
        arrays = self._hosts[rows].run(batch)
        for place, declared in enumerate(self.graph.inputs):
            if tuple(declared.shape) != self._fed[place].shape:
                arrays[place] = np.reshape(arrays[place], (rows, -1))
        return arrays

    def fetched(self, outputs: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
        """From a device's outputs, in any mode, to the fetches in their own types."""
        fetches = self._step.results[self._has_loss :]
        arrays = outputs[len(outputs) - len(fetches) :]
        return [
            array.astype(tensor.dtype.as_numpy_dtype, copy=False)
            for array, tensor in zip(arrays, fetches, strict=True)
        ]

    def _unfold(self, batch: int) -> tuple[Program, list[Tensor], Loss | None]:
        program, results = self._step.unfold(batch)
        if not self._has_loss:
            return program, results, None
        loss = Loss(program, results[0], self._step.is_batch_open)
        return program, [loss.of_samples, *results[1:]], loss

    def _host_for(self, rows: int) -> HostProgram:
        """A short batch has other constants, such as the divisor of a mean."""
        program, _, loss = self._unfold(rows)
        has_all = all(each.key in program.by_key for each in self._fed)
        numbers = {key: x.number for key, x in program.by_key.items() if key in self._numbers}
        if (
            not has_all
            or numbers != self._numbers
            or not np.allclose(_listed(loss), self._penalties, atol=0)
        ):
            raise bad_input(
                f"a batch of {rows} samples needs another program than one of {self._step.batch}",
                "batch with drop_remainder=True",
            )
        return HostProgram([program.by_key[each.key] for each in self._fed])

    def _store_weights(self, named: Mapping[str, Tensor], loss: Loss | None, read: Reader) -> None:
        variables = [x.op.attributes["variable"] for x in named.values()]
        values = read(variables) if variables else []
        for (name, x), variable, value in zip(named.items(), variables, values, strict=True):
            if not x.dtype.is_floating:
                self.graph.stored[name] = Stored(name, np.asarray(value, np.float64), "i")
                continue
            penalty = loss.penalties.get(x, {}) if loss else {}
            self.graph.weight(name, value, x.op.attributes["trainable"], **penalty)
            self.variables[name] = variable


def _read_eagerly(variables: list[Any]) -> list[ArrayLike]:
    return [each.numpy() for each in variables]


def _listed(loss: Loss | None) -> list[float]:
    penalties = loss.penalties.values() if loss else ()
    return [factor for each in penalties for factor in each.values()]


def _emit(idioms: Idioms, results: Sequence[Tensor], loss: Loss | None) -> Emission:
    """Random numbers that the host needs are its own, so that the chip sees the same."""
    of_samples = loss.of_samples if loss else None
    emission = Emission(idioms, results, of_samples)
    on_host = ops_behind(list(emission.fed.values()))
    random = {op for op in on_host if op.outputs[0].follows(Source.CHANCE)}
    return Emission(idioms, results, of_samples, random) if random else emission


def _lost_changes(idioms: Idioms, emission: Emission) -> list[Refusal]:
    """Changes to the model's variables, other than an optimizer's and the moving statistics."""
    names = {x: name for name, x in emission.weights.items()}
    fix = "change it between steps, in a callback or a hook"
    refusals = [
        Refusal(f"an assignment to {names[write.variable]}", write.origin, fix)
        for write in idioms.program.writes
        if write.variable in names and write.variable not in idioms.moving
    ]
    for x, name in names.items():
        if x.op.attributes["trainable"] and getattr(x.op.attributes["variable"], "constraint", 0):
            refusals.append(Refusal(f"the constraint of {name}", x.op.origin, "leave it out"))
    return refusals


def _of_unread(idioms: Idioms) -> list[str]:
    """Variables that follow the data, and that the model does not read."""
    writes = (each for each in idioms.program.writes if each.variable not in idioms.moving)
    names = [name_of(each.variable) for each in writes if each.value.follows(Source.SAMPLES)]
    listed = ", ".join(dict.fromkeys(names))
    return [f"that the step need not update {listed}, which it does not read"] if names else []


def _of_the_host(host: HostProgram) -> list[str]:
    if not host.ops:
        return []
    types = ", ".join(dict.fromkeys(op.type for op in host.ops))
    places = ", ".join(dict.fromkeys(str(op.origin.place) for op in host.ops if op.origin.place))
    where = f" ({places})" if places else ""
    return [f"that the host computes, from the data alone and in no time, {types}{where}"]
