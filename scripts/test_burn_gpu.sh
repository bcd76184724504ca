#!/usr/bin/env bash
# Tests sharing a GPU with burn's wgpu backend, without its fusion and with it. It needs an adapter, such as
# the lavapipe that test.sh installs. Run it after a change to bindings/burn, or to how batches leave the GPU.
set -euo pipefail
cd "$(dirname "$0")/.."
export CARGO_INCREMENTAL=0 FEEDLINE_REQUIRE_GPU=1 XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-/tmp}

for feature in wgpu fusion; do
  cargo test --locked --profile quick --package feedline-burn --features "$feature" --test tensors
done
