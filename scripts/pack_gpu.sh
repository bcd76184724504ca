#!/usr/bin/env bash
# Packs the GPU tests and benchmarks into target/feedline-gpu.tar.gz, for a machine without Rust.
# There: tar xf feedline-gpu.tar.gz && feedline-gpu/run [FOLDER_OF_PHOTOS]
set -euo pipefail
cd "$(dirname "$0")/.."
target=${CARGO_TARGET_DIR:-target}
pack=$target/feedline-gpu
rm -rf "$pack"
mkdir -p "$pack"

cargo build --locked --release --package feedline --message-format json-render-diagnostics \
  --test augment --test devices --test images --test stress --bench map --bench workloads |
  grep -o '"executable":"[^"]*' | cut -d'"' -f4 |
  while read -r binary; do strip -o "$pack/$(basename "${binary%-*}")" "$binary"; done
cp -r assets "$pack"

cat >"$pack/run" <<'END'
#!/bin/sh
set -e
photos=$(realpath "${1:-$(dirname "$0")/assets/pets}")
cd "$(dirname "$0")"
export FEEDLINE_REQUIRE_GPU=1
for tests in augment devices images stress; do ./$tests --quiet --include-ignored --skip real_data; done
./map
for workload in decode guide imagenet cached resident; do FEEDLINE_DEVICE=gpu ./workloads $workload "$photos" 1000; done
END
chmod +x "$pack/run"
tar czf "$pack.tar.gz" -C "$target" feedline-gpu
du -sh "$pack" "$pack.tar.gz"
