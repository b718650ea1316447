"""What `cmake --install` and the Debian package give a stranger, and what the build forbids."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"


def call(*command, folder):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(command, cwd=folder, **options)


def succeed(*command, folder):
    done = call(*command, folder=folder)
    assert done.returncode == 0, done.stdout
    return done.stdout


def install(folder):
    succeed("cmake", "--install", BUILD, "--prefix", folder / "first", folder=folder)
    return (folder / "first").rename(folder / "moved here")


def unpack_debian_package(folder):
    succeed("cpack", "-B", folder, folder=BUILD)
    (package,) = folder.glob("wafersim_*.deb")
    needs = succeed("dpkg-deb", "--field", package, "Depends", folder=folder)
    assert "libsystemc" in needs
    assert "libhdf5" in needs
    succeed("dpkg-deb", "--extract", package, "root", folder=folder)
    return folder / "root" / "usr"


@pytest.fixture(scope="module", params=[install, unpack_debian_package])
def prefix(request, tmp_path_factory):
    """Its iris has another name, which tells it from the checkout's."""
    prefix = request.param(tmp_path_factory.mktemp("installed"))
    iris = prefix / "share" / "wafersim" / "workloads" / "iris.yaml"
    iris.write_text(iris.read_text().replace("name: iris", "name: installed-iris"))
    return prefix


def test_the_command_finds_its_own_files_from_any_folder(prefix, tmp_path):
    link = tmp_path / "link"
    link.symlink_to(prefix / "bin" / "wafersim")
    summary = succeed(
        link, "run", "iris", "--arch=cs3", "--steps=3", "--fidelity=stream", folder=tmp_path
    )
    assert "installed-iris on cs3" in summary
    assert "sram-or-pes" in succeed(link, "list", folder=tmp_path)


def test_another_project_links_the_library(prefix, tmp_path):
    example = shutil.copytree(ROOT / "examples" / "cpp", tmp_path / "example")
    succeed("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", folder=example)
    succeed("cmake", "--build", "build", folder=example)
    lines = succeed(example / "build" / "what_if", folder=tmp_path).splitlines()

    assert [line.partition(",")[0] for line in lines[:3]] == ["cs2: ok", "cs3: ok", "tpu-v4: ok"]
    losses = [float(line.split()[-1]) for line in lines[3:]]
    assert losses[-1] < losses[0] / 2
    assert (tmp_path / "out" / "installed-iris" / "result.json").exists()


def test_the_build_refuses_an_include_that_the_design_forbids(tmp_path):
    unneeded = shutil.ignore_patterns(".*", "build", "build-*", "out", "tests", "python")
    shutil.copytree(ROOT, tmp_path, ignore=unneeded, dirs_exist_ok=True)
    (tmp_path / "graph" / "fine.h").write_text('#include "pe/code.h"\n#include <fmt/core.h>\n')
    (tmp_path / "graph" / "beside.h").write_text("#include <sim/program.h>\n")
    (tmp_path / "base" / "above.h").write_text('#include "../pe/code.h"\n')
    succeed("cmake", "--preset", "release", folder=tmp_path)

    base = call("ninja", "-C", "build", "wafersim_base", folder=tmp_path)
    assert base.returncode != 0
    assert "base/above.h" in base.stdout

    # Only this step of graph/ is run, since the build would first compile the folders before it.
    steps = succeed("ninja", "-C", "build", "-t", "commands", "wafersim_graph", folder=tmp_path)
    (step,) = (line for line in steps.splitlines() if "-DFOLDER=graph" in line)
    graph = call("sh", "-c", step, folder=tmp_path)
    assert "graph/beside.h" in graph.stdout
    assert "graph/fine.h" not in graph.stdout
