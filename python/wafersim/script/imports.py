"""Leads the vendors' import paths to wafersim's modules, and prepares a framework as it loads."""

import importlib
import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from wafersim.native import PACKAGE

_VENDORS = "wafersim.vendors"
# Each has a function `install`, which is called once its framework has been imported.
_ADAPTERS = {"tensorflow": "wafersim.tf.install", "torch": "wafersim.pytorch.install"}


class _VendorAliases(MetaPathFinder, Loader):
    """`cerebras.tf` is the very module `wafersim.vendors.cerebras.tf`."""

    def __init__(self) -> None:
        self._names = {path.name.removesuffix(".py") for path in PACKAGE.glob("vendors/[!_]*")}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] not in self._names:
            return None
        if importlib.util.find_spec(f"{_VENDORS}.{name}") is None:
            raise ModuleNotFoundError(f"wafersim does not supply the module '{name}'", name=name)
        return ModuleSpec(name, self)

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(f"{_VENDORS}.{module.__name__}")


class _AfterImport(MetaPathFinder, Loader):
    def __init__(self, framework: str, adapt: Callable[[ModuleType], None]) -> None:
        self._framework = framework
        self._adapt = adapt
        self._is_searching = False
        self._loader: Loader | None = None

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self._framework or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec is not None:
            self._loader, spec.loader = spec.loader, self
        return spec

    def exec_module(self, module: ModuleType) -> None:
        assert self._loader is not None and module.__spec__ is not None
        sys.meta_path.remove(self)
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._adapt(module)


class _TensorFlowFirst(MetaPathFinder, Loader):
    """Keras imports TensorFlow half way, at which point it cannot be prepared."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in ("keras", "tf_keras") or "tensorflow" in sys.modules:
            return None
        is_installed = all(PathFinder.find_spec(each) for each in (name, "tensorflow"))
        return ModuleSpec(name, self) if is_installed else None

    def exec_module(self, module: ModuleType) -> None:
        del sys.modules[module.__name__]
        importlib.import_module("tensorflow")
        importlib.import_module(module.__name__)


def after_import(framework: str, adapt: Callable[[ModuleType], None]) -> None:
    """At once, if it has been imported."""
    if framework in sys.modules:
        adapt(sys.modules[framework])
    else:
        sys.meta_path.insert(0, _AfterImport(framework, adapt))


def _adapt(framework: ModuleType) -> None:
    importlib.import_module(_ADAPTERS[framework.__name__]).install()


def install_import_paths() -> None:
    sys.meta_path[:0] = [_VendorAliases(), _TensorFlowFirst()]
    for framework in _ADAPTERS:
        after_import(framework, _adapt)
