"""Where the elements of a layer's weight lie in the framework's array.

The translation may transpose, split or rearrange an array to suit a layer.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from wafersim.native import core
from wafersim.result import Floats


class Placement:
    def __init__(self, origin: core.Origin, shape: Sequence[int]) -> None:
        self.name = origin.name
        self.shape = tuple(shape)
        self.size = math.prod(shape)
        self._strides = origin.strides()
        # Through a view in which an element repeats, only one of its gradients would be added.
        if self._strides is None or any(stride == 0 for _, stride in self._strides[1]):
            self._strides = None
            self._places = origin.places()

    def as_transposed(self, whole: Floats) -> Floats | None:
        """All of it as a matrix, if the layer's weight is just the transpose of that."""
        match self._strides:
            case (0, [(columns, 1), (rows, stride)]) if (
                stride == columns and self.size == whole.size
            ):
                return whole.reshape(rows, columns)
        return None

    def whole_of(self, part: Floats, like: Floats) -> Floats:
        """A new array with the part in its place, and zeros in any other."""
        if (matrix := self.as_transposed(like)) is not None:
            return core.transposed(part.reshape(matrix.shape[::-1])).reshape(like.shape)
        whole = np.zeros_like(like)
        self.add(part, whole)
        return whole

    def take(self, whole: Floats) -> Floats:
        """The layer's weight. `whole` is contiguous, here and below."""
        return np.ascontiguousarray(self._within(whole)).reshape(self.shape)

    def put(self, part: Floats, whole: Floats) -> None:
        if self._strides is None:
            whole.reshape(-1)[self._places] = part.reshape(-1)
        else:
            view = self._within(whole)
            view[...] = part.reshape(view.shape)

    def add(self, part: Floats, whole: Floats) -> None:
        if self._strides is None:
            np.add.at(whole.reshape(-1), self._places, part.reshape(-1))
        else:
            view = self._within(whole)
            view += part.reshape(view.shape)

    def _within(self, whole: Floats) -> Floats:
        if self._strides is None:
            return whole.reshape(-1)[self._places]
        offset, runs = self._strides
        extents = [extent for extent, _ in runs]
        strides = [stride * whole.itemsize for _, stride in runs]
        return as_strided(whole.reshape(-1)[offset:], extents, strides)
