#!/usr/bin/env bash
# Installs what is missing, then checks and tests everything. It needs Rust, and Python 3.11 or later.
# Tests of published data sets also run if FEEDLINE_TEST_DATA names them: see CONTRIBUTING.md.
set -euo pipefail
cd "$(dirname "$0")/.."

step() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

# burn's wgpu backend is linted here. Building it would double the time, so test_burn_gpu.sh tests it.
linted=(--locked --workspace --all-features --profile quick)
tested=(--locked --workspace --features feedline/parquet,feedline/remote --profile quick)
# Ends a test program that hangs. macOS has no `timeout`.
cargo_test=(cargo test --config "target.'cfg(unix)'.runner=['perl', '-e', 'alarm 1800; exec @ARGV or die']")
# Its arguments, such as `nice`, come before each command.
lint_and_document() {
  "$@" cargo clippy "${linted[@]}" --all-targets -- -D warnings
  # Alone too, because burn turns on features of the crates that it shares with the library.
  "$@" cargo clippy --locked --profile quick --package feedline -- -D warnings
  # With an example among them, the dependencies have the features that clippy has just checked them with.
  RUSTDOCFLAGS="-D warnings" "$@" cargo doc "${linted[@]}" --no-deps --lib --example gallery
}
# The decoders' tests of published data sets, and the quicker of the long stress tests.
long_tests() {
  [ -z "${FEEDLINE_TEST_DATA:-}" ] || "${cargo_test[@]}" "${tested[@]}" --lib -- --ignored
  "${cargo_test[@]}" "${tested[@]}" --test stress -- --ignored \
    --skip a_batch_of_1024 --skip a_thousand_dropped_passes --skip "two_hundred_epochs_leak_nothing (gpu)"
}
target=${CARGO_TARGET_DIR:-$PWD/target}
export RUSTC_WORKSPACE_WRAPPER=$PWD/scripts/rustc_for_tests.sh
export CARGO_INCREMENTAL=0 FEEDLINE_CACHE_DIR=off FEEDLINE_REQUIRE_GPU=1 XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-/tmp}

# Without cached bytecode, each import of a framework compiles it anew.
unset PYTHONDONTWRITEBYTECODE

step "install"
if command -v apt-get >/dev/null; then
  packages=(libvulkan1 mesa-vulkan-drivers)
  python3 -c "import ensurepip" 2>/dev/null || packages+=(python3-venv)
  if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -qq
    $as_root apt-get install -y -qq --no-install-recommends "${packages[@]}"
  fi
fi
[ -x "$target/venv/bin/uv" ] || { python3 -m venv "$target/venv" && "$target/venv/bin/pip" install --quiet uv; }
source "$target/venv/bin/activate"
uv pip install --quiet --system-certs --requirement scripts/requirements.txt

step "format, and lint Python"
cargo fmt --all --check
ruff format --check
ruff check
mypy

step "Rust tests"
cargo build "${tested[@]}" --lib --tests --examples
# Either run by itself leaves a core idle much of the time.
long_tests >"$target/long_tests.log" 2>&1 &
long_tests_job=$!
python scripts/with_s3.py "${cargo_test[@]}" "${tested[@]}"

step "the long Rust tests"
wait "$long_tests_job" || { cat "$target/long_tests.log" && exit 1; }
grep "test result" "$target/long_tests.log"

step "Python tests, and the examples"
library=$(find "$target/quick" -maxdepth 1 -name 'libfeedline_python.so' -o -name 'libfeedline_python.dylib')
install "$library" bindings/python/python/feedline/_native.abi3.so
export PYTHONPATH=$PWD/bindings/python/python
# These tests leave a core idle, which does the last step's work. That step shows any errors.
lint_and_document nice >/dev/null 2>&1 &
python -m mypy.stubtest feedline._native
FEEDLINE_TEST_EXAMPLES=$target/quick/examples python scripts/with_s3.py pytest

step "lint Rust, and check the reference pages and the public API"
wait
lint_and_document
python scripts/public_api.py "$target/doc"

step "all passed"
