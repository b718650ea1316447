"""The names that users' scripts rely on, as this build has them."""

import inspect
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def flags(help_of):
    """Such as `run --steps`. `help_of` gives what a command prints for --help."""
    commands = re.findall(r"^  ([a-z]+)  ", help_of(), re.MULTILINE)
    return {
        f"{command} {flag}"
        for command in commands
        for options in re.findall(r"^ +(-\S+)", help_of(command), re.MULTILINE)
        for flag in options.split(",")
    }


def dotted_keys(value, prefix=""):
    """Of a result. A list's items share their keys."""
    if isinstance(value, list):
        return {key for item in value for key in dotted_keys(item, prefix)}
    if not isinstance(value, dict):
        return set()
    inner = (dotted_keys(item, f"{prefix}{key}.") for key, item in value.items())
    return {prefix + key for key in value}.union(*inner)


def python_names():
    """With the classes' members, the parameters, and the vendors' import paths."""
    import wafersim
    from wafersim.flags import Flags

    found = {name: getattr(wafersim, name) for name in wafersim.__all__}
    for name, each in list(found.items()):
        if inspect.isclass(each):
            found |= {f"{name}.{key}": value for key, value in vars(each).items() if key[0] != "_"}
    names = set(found) | {f"flag {name}" for name in Flags.__annotations__}
    for name, each in found.items():
        if inspect.isfunction(each):
            names |= {f"{name}({parameter})" for parameter in inspect.signature(each).parameters}
    vendors = ROOT / "python" / "wafersim" / "vendors"
    paths = (".".join(file.relative_to(vendors).parts) for file in vendors.glob("*/**/*.py"))
    return names | {"import " + re.sub(r"(\.__init__)?\.py$", "", path) for path in paths}
