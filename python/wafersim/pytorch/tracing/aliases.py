"""Keeps track of the tensors that share elements, so that a write becomes a new value."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from wafersim.pytorch.tracing.trace import Symbol

aten = torch.ops.aten

# Records an op with these arguments, and gives its result, which is like the tensor.
Emit = Callable[[Any, tuple[Any, ...], torch.Tensor], Symbol]


class Unwritable(Exception):
    """Names the view through which nothing can be written."""


@dataclass(eq=False)
class Alias:
    """A tensor of the script's. Without a symbol at its root, its own elements are right."""

    tensor: torch.Tensor
    symbol: Symbol | None = None
    parent: "Alias | None" = None
    op: Any = None  # With `args`, it makes this view of the parent.
    args: tuple[Any, ...] = ()
    writes: int = 0  # The root counts them. A view has its count when `symbol` was made.

    @property
    def root(self) -> "Alias":
        return self.parent.root if self.parent else self


class Aliases:
    def __init__(self, emit: Emit, constant: Callable[[torch.Tensor], Symbol]) -> None:
        self._emit = emit
        self._constant = constant
        self._by_id: dict[int, Alias] = {}

    def __contains__(self, tensor: torch.Tensor) -> bool:
        return id(tensor) in self._by_id

    def add(self, tensor: torch.Tensor, symbol: Symbol | None) -> None:
        self._by_id[id(tensor)] = Alias(tensor, symbol)

    def add_view(
        self, view: torch.Tensor, symbol: Symbol | None, op: Any, args: tuple[Any, ...]
    ) -> None:
        """`args` begin with the tensor that is viewed."""
        parent = self._of(args[0])
        self._by_id[id(view)] = Alias(view, symbol, parent, op, args[1:], parent.root.writes)

    def swap(self, a: torch.Tensor, b: torch.Tensor) -> None:
        """For two tensors that have taken each other's shape."""
        first, second = self._of(a), self._of(b)
        first.tensor, second.tensor = b, a
        self._by_id[id(a)], self._by_id[id(b)] = second, first

    def root_symbol(self, tensor: torch.Tensor) -> Symbol | None:
        return self._of(tensor).root.symbol

    def read(self, tensor: torch.Tensor) -> Symbol:
        return self._read(self._of(tensor))

    def write(self, tensor: torch.Tensor, symbol: Symbol) -> None:
        alias = self._of(tensor)
        while alias.parent is not None:
            symbol, alias = self._written_back(alias, alias.parent, symbol), alias.parent
        alias.symbol = symbol
        alias.writes += 1

    def _of(self, tensor: torch.Tensor) -> Alias:
        if tensor not in self:
            self.add(tensor, None)
        return self._by_id[id(tensor)]

    def _read(self, alias: Alias) -> Symbol:
        if alias.parent is not None and alias.writes != alias.root.writes:
            args = (self._read(alias.parent), *alias.args)
            alias.symbol, alias.writes = self._emit(alias.op, args, alias.tensor), alias.root.writes
        return alias.symbol or self._constant(alias.tensor)

    def _written_back(self, view: Alias, parent: Alias, symbol: Symbol) -> Symbol:
        """The parent's value, once the view has this one."""
        args: tuple[Any, ...]
        if view.op in (aten.reshape.default, aten.detach.default):
            op, args = aten.reshape.default, (symbol, list(parent.tensor.shape))
        elif view.op == aten.permute.default:
            order = [axis % symbol.rank for axis in view.args[0]]
            op, args = view.op, (symbol, sorted(range(symbol.rank), key=order.__getitem__))
        elif view.op in _SCATTERS:
            op, args = _SCATTERS[view.op], (self._read(parent), symbol, *view.args)
        else:
            raise Unwritable(view.op.overloadpacket.__name__)
        return self._emit(op, args, parent.tensor)


_SCATTERS = {
    aten.slice.Tensor: aten.slice_scatter.default,
    aten.select.int: aten.select_scatter.default,
}
