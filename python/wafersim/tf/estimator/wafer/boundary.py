"""Where the wafer's work ends, and the host's begins."""

from collections.abc import Callable, Iterable

from wafersim.tf.estimator.standard.model_graph import ModelGraph
from wafersim.tf.estimator.walk import Op, Tensor, ancestors, influenced_by, uncast
from wafersim.tf.tracing.step import handle_of


class Boundary:
    def __init__(self, model: ModelGraph) -> None:
        weights = [each for each in model.variables if each.dtype.is_floating]
        self._model = model
        self._of_data = influenced_by(model.inputs)
        self._of_weights = influenced_by(map(handle_of, weights))

    def after_lookups(self) -> list[Tensor]:
        """What the model makes of the data with a lookup table, which only the session has."""
        lookups = [op for op in self._of_data if op.type.startswith("LookupTableFind")]
        looked_up = {*lookups, *influenced_by(op.outputs[0] for op in lookups)} - self._of_weights
        ordered = sorted(looked_up, key=lambda op: op._id)
        made = (each for op in ordered for each in op.outputs)
        return [each for each in made if self._of_weights.intersection(each.consumers())]

    def for_predictions(self) -> list[Tensor]:
        """The wafer gives all that are numbers."""
        predictions = self._model.predictions
        beyond = [each for each in predictions if not self._is_result(each)]
        inner = _first_upstream(beyond, self._is_result)
        return _distinct([*filter(self._is_result, predictions), *inner])

    def for_metrics(self) -> list[Tensor]:
        """The wafer gives what the loss is made of, such as logits, and other heads' outputs."""
        loss = self._model.spec.loss
        of_loss = ancestors([loss])

        def is_fetched(tensor: Tensor) -> bool:
            has_weight = any(self._is_weight(each) for each in tensor.op.inputs)
            is_real = tensor.dtype.is_floating
            return self._is_result(tensor) and is_real and (tensor.op in of_loss or has_weight)

        updates = [update for _, update in self._model.metrics.values()]
        found = _first_upstream(updates, lambda each: each is uncast(loss) or is_fetched(each))
        return [tensor for tensor in found if tensor is not uncast(loss)]

    def _is_result(self, tensor: Tensor) -> bool:
        is_number = tensor.dtype.is_floating or tensor.dtype.is_integer or tensor.dtype.is_bool
        is_made = tensor.op in self._of_data and tensor.op in self._of_weights
        return bool(is_made and is_number and tensor.shape.rank != 0)

    def _is_weight(self, tensor: Tensor) -> bool:
        return tensor.op in self._of_weights and tensor.op not in self._of_data


def _first_upstream(
    roots: Iterable[Op | Tensor], is_sought: Callable[[Tensor], bool]
) -> list[Tensor]:
    on_host = sorted(ancestors(roots, is_sought), key=lambda op: op._id)
    return _distinct(each for op in on_host for each in op.inputs if is_sought(each))


def _distinct(tensors: Iterable[Tensor]) -> list[Tensor]:
    return list({tensor.ref(): tensor for tensor in tensors}.values())
