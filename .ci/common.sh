# shellcheck shell=bash
# What the project's scripts share. They source it from the top of the checkout.

# Debian 12's packages, by what needs them. Its plain libboost-dev is too old.
declare -A packages=(
  [build]="g++ cmake ninja-build ca-certificates libboost1.81-dev libboost-json1.81-dev
           libboost-url1.81-dev libssl-dev zlib1g-dev libnghttp2-dev libcli11-dev libfmt-dev
           libcsv-dev libreadline-dev"
  [tests]="libgtest-dev libgmock-dev libboost-context1.81-dev"
  [bench]="libcurl4-openssl-dev nlohmann-json3-dev openssl python3 time valgrind"
  [peers]="nginx-light tinyproxy-bin"
  [namespaces]="iproute2 util-linux"
  [browser]="chromium"
  [clang]="clang-19 libclang-rt-19-dev llvm-19"
  [lint]="clang-format-19 clang-tidy-19 git python3 shellcheck"
  [reference]="doxygen doxygen-awesome-css python3"
  [package]="dpkg-dev file git pkg-config"
  [released]="libedit-dev"
  [windows_compiler]="g++-mingw-w64-x86-64-posix"
  [windows]="googletest libz-mingw-w64-dev lld-19 llvm-19 python3 wine wine64
             wine64-preloader xz-utils"
  [libcxx_compiler]="clang-22"
  [libcxx]="googletest libboost-context1.81-dev python3"
  [aarch64_compiler]="g++-aarch64-linux-gnu"
  [aarch64]="python3 qemu-user"
  [cache]="ccache"
)

# need GROUP...: installs what is missing from these groups. Other systems name their packages
# otherwise, so there CMake is left to say what it lacks.
need() {
  grep -qsx VERSION_CODENAME=bookworm /etc/os-release || return 0
  local group name missing=() as_root=()
  for group in "$@"; do
    for name in ${packages[$group]}; do
      [ "$(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null)" = installed ] ||
        missing+=("$name")
    done
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  if [ "$(id -u)" != 0 ]; then
    if ! command -v sudo >/dev/null; then
      echo "There is no sudo. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}"
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Acquire::Retries=3
    -o DPkg::Lock::Timeout=300)
  # One unreachable source need not stop an install from the others.
  "${apt[@]}" update || true
  if ! "${apt[@]}" install --no-install-recommends --no-remove "${missing[@]}" >/dev/null; then
    echo "Nothing was removed to make room. To decide, run: apt-get install ${missing[*]}" >&2
    return 1
  fi
}

# Prints how many compilers may run at once: one for each core, and for each 2 GiB of memory.
job_count() {
  local cores fit=$(($(getconf _PHYS_PAGES) * $(getconf PAGESIZE) / 2000000000))
  cores=$(nproc)
  echo $((fit < 1 ? 1 : fit < cores ? fit : cores))
}

# configure PRESET [CMAKE FLAG...]: makes or updates build/PRESET.
configure() {
  if command -v ccache >/dev/null; then
    export CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER-ccache}
  fi
  cmake --log-level=WARNING --preset "$@" >/dev/null
}

# build NAME [TARGET...]: builds these targets, or all, in build/NAME.
build() {
  cmake --build "build/$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(job_count)}" -- "${@:2}"
}

# run_steps "STEP..." [STEP...]: runs the function step_STEP for the chosen steps, or for all. A
# failed step does not stop the later ones. At the end it prints each one's result and time.
run_steps() {
  local known step start result summary="" status=0
  read -ra known <<<"$1"
  shift
  [ $# -gt 0 ] || set -- "${known[@]}"
  for step in "$@"; do
    if ! declare -F "step_$step" >/dev/null; then
      echo "usage: $0 [STEP...], with steps from: ${known[*]}" >&2
      return 2
    fi
  done
  for step in "$@"; do
    printf '\n==== %s\n' "$step"
    start=$SECONDS
    # In an `if` or before `||`, bash would turn -e off inside the step.
    set +e
    (
      set -e
      "step_$step"
    )
    result=$?
    set -e
    if [ $result = 0 ]; then result=passed; else result=FAILED status=1; fi
    result=$(printf '%-12s %s %5d s' "$step" "$result" $((SECONDS - start)))
    echo "==== $result"
    summary+=$result$'\n'
  done
  printf '\n%s%-19s %5d s\n' "$summary" total "$SECONDS"
  return $status
}

# Without this, ccache keeps nothing that uses the precompiled header.
export CCACHE_SLOPPINESS=pch_defines,time_macros

# Where tests/interop/install puts its programs.
export COCHAT_PEERS=${COCHAT_PEERS:-${XDG_CACHE_HOME:-$HOME/.cache}/cochat-peers}
