#!/usr/bin/env bash
# Before a release: builds each feature alone, and uses the packages from outside the checkout as a
# user would. It takes what is committed, and needs uv.
set -euo pipefail
cd "$(dirname "$0")/.."
repository=$PWD
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}

for features in "" parquet remote; do
  cargo clippy --locked --profile quick --package feedline --features "$features" --all-targets -- -D warnings
done
for features in "" wgpu fusion; do
  cargo clippy --locked --profile quick --package feedline-burn --features "$features" -- -D warnings
done

cargo package --locked --package feedline --no-verify
uvx maturin build --release --locked --manifest-path bindings/python/Cargo.toml --out "$outside"
cd "$outside"
tar xf "$CARGO_TARGET_DIR"/package/feedline-*.crate
cp -r "$repository/assets" .
first_snippet() { awk "/^\`\`\`$1/ {inside = 1; next} inside && /^\`\`\`/ {exit} inside" "$repository/$2"; }

for source in "--path=$(echo "$outside"/feedline-*/)" "--git=file://$repository"; do
  rm -rf program && cargo new --quiet program
  first_snippet rust README.md >program/src/main.rs
  cargo add --quiet --manifest-path program/Cargo.toml feedline "$source"
  cargo run --quiet --manifest-path program/Cargo.toml | tail -1
done

for source in "$(echo "$outside"/*.whl)" "git+file://$repository#subdirectory=bindings/python"; do
  rm -rf venv && uv venv --quiet --seed venv
  venv/bin/pip install --quiet "$source"
  # The main README's needs PyTorch.
  first_snippet python bindings/python/README.md | venv/bin/python
done
echo "all passed"
