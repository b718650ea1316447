# The set-up that the scripts beside this file share. It prints to standard error only, and nothing
# when there is nothing to do.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
build=$root/build
venv=$root/.venv

run_packages=(
  cmake ninja-build g++ ccache pkg-config dpkg-dev file
  libsystemc-dev libboost-graph-dev libhdf5-dev libyaml-cpp-dev libhwy-dev libcli11-dev libfmt-dev
  nlohmann-json3-dev zlib1g-dev libssl-dev libzip-dev libonnx-dev libprotobuf-dev
  libjemalloc-dev dataset-fashion-mnist
)
test_packages=(
  "${run_packages[@]}" doctest-dev librapidcheck-dev libbenchmark-dev libopenblas-dev python3-venv
  chromium chromium-driver python3-dev munge slurm-client slurmctld slurmd
)

fail() {
  printf '%s\n  fix: %s\n' "$1" "$2" >&2
  exit 2
}

# Runs a command that installs packages, so that none of their services starts, now or at the next
# boot: the tests start a Slurm of their own. It is one script, for sudo to run.
without_services='
  policy=/usr/sbin/policy-rc.d
  if [ ! -e $policy ]; then
    trap "rm -f $policy" EXIT INT TERM
    printf "#!/bin/sh\nexit 101\n" >$policy && chmod +x $policy
  fi
  "$@" || exit
  for name; do
    case $name in munge | slurmctld | slurmd) systemctl disable $name 2>/dev/null || true ;; esac
  done'

# Installs those of the named Debian packages that are missing. Other systems are left to CMake,
# which names what it cannot find.
install_packages() {
  command -v dpkg-query >/dev/null || return 0
  local missing
  mapfile -t missing < <(printf '%s\n' "$@" | grep -vxFf <(
    dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p'))
  ((${#missing[@]})) || return 0

  local by_hand="as root, run: apt-get update && apt-get install ${missing[*]}"
  local apt=(sh -c "$without_services" sh
    env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "Debian packages are missing" "$by_hand"
    apt=(sudo "${apt[@]}")
  fi
  echo "Installing ${missing[*]}" >&2
  # One broken source fails the update, though the others may have all that is needed.
  "${apt[@]}" update </dev/null >&2 || true
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" </dev/null >&2 ||
    fail "Debian packages could not be installed" "$by_hand"
}

# Installs a requirements file into .venv, unless that was done since the file last changed.
install_requirements() {
  local installed=$venv/installed-${1//\//-}
  if ! "$venv/bin/python" -c 'import pip' 2>/dev/null; then
    python3 -m venv --clear "$venv" >&2
  fi
  cmp -s "$root/$1" "$installed" && return
  echo "Installing $1 into $venv" >&2
  "$venv/bin/python" -m pip install --quiet --requirement "$root/$1" >&2
  cp "$root/$1" "$installed"
}

# Puts the Python package and its command into .venv. They use the checkout's files and its build/.
install_package() {
  cmp -s "$root/pyproject.toml" "$venv/installed-pyproject.toml" && return
  "$venv/bin/python" -m pip install --quiet --no-build-isolation \
    --config-settings wheel.cmake=false --editable "${root}[tensorflow,torch]" >&2
  cp "$root/pyproject.toml" "$venv/installed-pyproject.toml"
}

has_cache_entry() { grep -qsxF "$1" "$build/CMakeCache.txt"; }

# Makes build/ a release build with the named CMake options on. Options that are on stay on.
configure() {
  local flags=() option
  # A cache from another folder or another generator cannot be used.
  if ! has_cache_entry "CMAKE_HOME_DIRECTORY:INTERNAL=$root" || [[ ! -f $build/build.ninja ]]; then
    flags+=(--fresh)
  fi
  grep -qsx 'CMAKE_BUILD_TYPE:.*=Release' "$build/CMakeCache.txt" ||
    flags+=(-DCMAKE_BUILD_TYPE=Release)
  # The extension cannot be built once .venv has been removed.
  if has_cache_entry WAFERSIM_PYTHON:BOOL=ON && [[ ! -e $venv/installed-scripts-requirements.txt ]]; then
    flags+=(-DWAFERSIM_PYTHON=OFF)
  fi
  for option; do
    if ((${#flags[@]})) || ! has_cache_entry "$option:BOOL=ON"; then flags+=("-D$option=ON"); fi
  done
  ((${#flags[@]})) || return 0
  cmake -S "$root" --preset release --log-level=WARNING "${flags[@]}" >&2
}

# Runs a command while no other script of this checkout does, so that they may start together.
in_turn() (
  exec 9<"$root"
  flock 9
  "$@"
)

build_target() {
  cmake --build "$build" --target "$@" </dev/null |
    sed -u '/Re-checking globbed directories/d; /^ninja: no work to do/d' >&2
}
