#!/usr/bin/env bash
# Installs what is missing, then checks and tests everything. It needs Rust, and Python 3.11 or later.
# Tests of published data sets also run if FEEDLINE_TEST_DATA names them: see docs/testing.md.
set -euo pipefail
cd "$(dirname "$0")/.."

step() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

# One profile and one set of features, so that burn is compiled as few times as can be.
everything=(--locked --workspace --all-features --profile quick)
# Ends a test program that hangs. macOS has no `timeout`.
cargo_test=(cargo test --config "target.'cfg(unix)'.runner=['perl', '-e', 'alarm 1800; exec @ARGV or die']")
without_fusion=(--locked --workspace --profile quick --features feedline-burn/wgpu --test tensors)
document() { RUSTDOCFLAGS="-D warnings" cargo doc "${everything[@]}" --no-deps; }
target=${CARGO_TARGET_DIR:-$PWD/target}
export CARGO_INCREMENTAL=0 FEEDLINE_REQUIRE_GPU=1 XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-/tmp}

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

step "format and lint"
cargo fmt --all --check
ruff format --check
ruff check
mypy
cargo clippy "${everything[@]}" --all-targets -- -D warnings
# Alone too, because burn turns on features of the crates that it shares with the library.
cargo clippy --locked --profile quick --package feedline -- -D warnings

step "Rust tests"
cargo build "${everything[@]}" --lib --tests --examples
python scripts/with_s3.py "${cargo_test[@]}" "${everything[@]}"
[ -z "${FEEDLINE_TEST_DATA:-}" ] || "${cargo_test[@]}" "${everything[@]}" --lib -- --ignored

step "the quicker of the long stress tests"
"${cargo_test[@]}" "${everything[@]}" --test stress -- --ignored \
  --skip a_batch_of_1024 --skip a_thousand_dropped_passes --skip "two_hundred_epochs_leak_nothing (gpu)"

step "Python tests, and the examples"
library=$(find "$target/quick" -maxdepth 1 -name 'libfeedline_python.so' -o -name 'libfeedline_python.dylib')
install "$library" bindings/python/python/feedline/_native.abi3.so
export PYTHONPATH=$PWD/bindings/python/python
# These tests leave a core idle, which builds for the last two steps. Those steps show any errors.
{ document; cargo test --no-run "${without_fusion[@]}"; } >/dev/null 2>&1 &
python -m mypy.stubtest feedline._native
FEEDLINE_TEST_EXAMPLES=$target/quick/examples python scripts/with_s3.py pytest

step "the reference pages, and the public API"
wait
document
python scripts/public_api.py "$target/doc"

step "burn's wgpu backend without fusion"
"${cargo_test[@]}" "${without_fusion[@]}"

step "all passed"
