"""What `cbtorch.initialize` is told."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wafersim.errors import bad_input
from wafersim.places import caller


@dataclass(frozen=True)
class Settings:
    cs_ip: str | None = None
    compile_only: bool = False
    service_workdir: str | os.PathLike[str] = "./cerebras_wse"
    use_cbfloat16: bool = False
    autostart_timeout: int = 30
    shutdown_timeout: int = 10
    device_type: Any = None
    compile_dir: str | os.PathLike[str] | None = None
    appliance: bool = False

    # Weight streaming is the compiler's choice here, so a script has nothing to do for it.
    weight_streaming_mode = False

    def __post_init__(self) -> None:
        _require(
            self, "cs_ip", isinstance(self.cs_ip, str | None), 'an address, such as "10.0.0.1"'
        )
        for name in ("compile_only", "use_cbfloat16", "appliance"):
            _require(self, name, getattr(self, name) in (True, False), "True or False")
        for name in ("service_workdir", "compile_dir"):
            folder = getattr(self, name)
            is_path = isinstance(folder, str | os.PathLike) and not Path(folder).is_file()
            _require(self, name, is_path or folder is None, "the path of a folder")
        for name in ("autostart_timeout", "shutdown_timeout"):
            seconds = getattr(self, name)
            is_whole = type(seconds) in (int, float) and seconds >= 0 and seconds % 1 == 0
            _require(self, name, is_whole, "a whole number of seconds")

    @property
    def names_device(self) -> bool:
        return bool(self.cs_ip or self.compile_only)


def _require(settings: Settings, name: str, holds: bool, expected: str) -> None:
    if not holds:
        cause = f"{caller()}: `initialize` got {name}={getattr(settings, name)!r}"
        raise bad_input(cause, f"give {expected}")
