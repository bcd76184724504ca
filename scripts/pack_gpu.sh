#!/usr/bin/env bash
# Packs the GPU tests and benchmarks into target/feedline-gpu.tar.xz, for a machine without Rust.
# There: tar xf feedline-gpu.tar.xz && feedline-gpu/run [FOLDER_OF_PHOTOS]
set -euo pipefail
cd "$(dirname "$0")/.."
target=${CARGO_TARGET_DIR:-target}
pack=$target/feedline-gpu
rm -rf "$pack"
mkdir -p "$pack/tests/images" "$pack/python"

cargo test --no-run --locked --release --package feedline --features __sweep --message-format json-render-diagnostics \
  --lib --test augment --test devices --test images --test stress --bench map --bench workloads |
  grep -o '"executable":"[^"]*' | cut -d'"' -f4 |
  while read -r binary; do strip -o "$pack/$(basename "${binary%-*}")" "$binary"; done
cp -r assets scripts/gpu_pack/run benches/peers/{timing,with_nvjpeg}.py "$pack"
cp -r tests/images/jpegs "$pack/tests/images"

cargo build --locked --release --package feedline-python
cp -r bindings/python/python/feedline "$pack/python/"
strip -o "$pack/python/feedline/_native.abi3.so" "$target/release/libfeedline_python.so"
cp bindings/python/tests/devices/test_real_card.py "$pack/python"

# The programs have most of their code in common, and xz's window is wide enough to see that.
tar cf - -C "$target" feedline-gpu | xz -9 >"$pack.tar.xz"
du -sh "$pack" "$pack.tar.xz"
