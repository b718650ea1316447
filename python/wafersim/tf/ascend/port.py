"""What a script has done so far towards running on an Ascend."""

from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from wafersim.places import Place

OPTIMIZER = "NpuOptimizer"


@dataclass(eq=False)
class OpenedSession:
    session: Any
    config: Any  # A copy, since later changes to the script's own have no effect.
    place: Place | None
    is_after_enable_v1: bool
    ops_when_registered: int | None = None  # So many its graph had at `K.set_session`.
    registered_at: Place | None = None

    @property
    def npu_entry(self) -> Any:
        entries = self.config.graph_options.rewrite_options.custom_optimizers
        return next((each for each in reversed(entries) if each.name == OPTIMIZER), None)


@dataclass
class GlobalOptions:
    """Those of `npu_device.global_options()`. It takes any other, which has no effect."""

    precision_mode: Any = None

    def __getattr__(self, name: str) -> "GlobalOptions":
        if name.startswith("_"):
            raise AttributeError(name)
        return GlobalOptions()


@dataclass
class Port:
    is_v1_enabled: bool = False
    opened_at: Place | None = None  # Of `npu_device.open()`, which takes the session's place.
    is_opened: bool = False
    options: GlobalOptions = field(default_factory=GlobalOptions)
    sessions: list[OpenedSession] = field(default_factory=list)
    registered: OpenedSession | None = None
    standalone_keras_at: Place | None = None
    loss_scaling: WeakKeyDictionary[Any, dict[str, Any]] = field(default_factory=WeakKeyDictionary)

    @property
    def session(self) -> OpenedSession | None:
        """The one that is meant for Keras, even if the script has not said so."""
        for_npu = [each for each in self.sessions if each.npu_entry is not None]
        return self.registered or next(reversed(for_npu or self.sessions), None)

    @property
    def place(self) -> Place | None:
        """Where the device or the session was opened."""
        return self.opened_at or (self.session.place if self.session else None)

    def precision_mode(self) -> str | None:
        if self.is_opened:
            return None if self.options.precision_mode is None else str(self.options.precision_mode)
        entry = self.session.npu_entry if self.session else None
        if entry is None or "precision_mode" not in entry.parameter_map:
            return None
        return str(entry.parameter_map["precision_mode"].s.decode(errors="replace"))


port = Port()
