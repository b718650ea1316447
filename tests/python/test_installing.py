"""The package as pip gives it to a stranger."""

import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PLAIN_ENVIRONMENT = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}


def call(*command, folder, **environment):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(command, cwd=folder, env=PLAIN_ENVIRONMENT | environment, **options)


def test_a_missing_library_is_named_with_its_package(tmp_path):
    shutil.copytree(ROOT / "python" / "wafersim", tmp_path / "wafersim")
    (core,) = (tmp_path / "wafersim").glob("_core.*.so")
    renamed = re.sub(rb"libsystemc-\d", b"libsystemc-0", core.read_bytes())
    core.write_bytes(renamed.replace(b"libhwy.so.1", b"libhwy.so.0"))
    done = call(sys.executable, "-S", "-m", "wafersim", "train.py", folder=tmp_path,
                PYTHONPATH=str(Path(pytest.__file__).parents[1]))  # fmt: skip
    assert done.returncode == 2
    assert "apt-get install libhwy-dev libsystemc-dev\n" in done.stdout
    assert "Traceback" not in done.stdout


def test_so_is_one_that_only_the_command_needs(tmp_path):
    shutil.copytree(ROOT / "python" / "wafersim", tmp_path / "wafersim")
    program = tmp_path / "wafersim" / "bin" / "wafersim"
    program.parent.mkdir()
    shutil.copy(ROOT / "build" / "wafersim", program)
    program.write_bytes(program.read_bytes().replace(b"libjemalloc.so.2", b"libjemalloc.so.0"))
    done = call(sys.executable, "-S", "-c", "from wafersim.command import main; main()",
                folder=tmp_path, PYTHONPATH=str(Path(pytest.__file__).parents[1]))  # fmt: skip
    assert done.returncode == 2
    assert "apt-get install libjemalloc-dev\n" in done.stdout


def test_the_build_names_all_missing_packages(tmp_path):
    done = call(
        "cmake", "-S", ROOT, "-B", tmp_path, "-DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON",
        "-DPKG_CONFIG_USE_CMAKE_PREFIX_PATH=OFF",
        folder=tmp_path, PKG_CONFIG_LIBDIR=str(tmp_path), PKG_CONFIG_PATH="",
    )  # fmt: skip
    assert done.returncode != 0
    assert re.search(r"apt-get install libfmt-dev .*libsystemc-dev", done.stdout, re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_package_works_outside_the_checkout(tmp_path, way):
    venv.create(tmp_path / "new", with_pip=True)
    programs = tmp_path / "new" / "bin"

    def succeed(*command):
        done = call(*command, folder=tmp_path)
        assert done.returncode == 0, done.stdout
        return done.stdout

    source = f"git+file://{ROOT}"
    if way == "wheel":
        succeed(programs / "pip", "wheel", "--no-deps", ROOT)
        source = next(tmp_path.glob("*.whl"))
    succeed(programs / "pip", "install", source, "torch==2.13.0")

    assert "iris on cs2" in succeed(programs / "wafersim", "run", "iris")
    shutil.copy(ROOT / "examples" / "pytorch_cnn.py", tmp_path)
    assert "samples/s" in succeed(programs / "python", "-m", "wafersim", "pytorch_cnn.py")
    assert call(programs / "python", "-c", "import cerebras", folder=tmp_path).returncode != 0
