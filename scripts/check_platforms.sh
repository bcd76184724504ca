#!/usr/bin/env bash
# From x86-64 Linux: lints the library and its Python module for macOS and Windows, runs the tests of the NEON code
# under emulation, and gives the shaders to other compilers and drivers. It needs micromamba, and Debian's qemu-user,
# gcc-aarch64-linux-gnu and libc6-dev-arm64-cross.
#
#   scripts/check_platforms.sh [workflow] [macos] [windows] [neon] [shaders]
set -euo pipefail
cd "$(dirname "$0")/.."

tools=${FEEDLINE_PLATFORM_TOOLS:-$PWD/target/platforms}
export CARGO_INCREMENTAL=0

# Puts conda-forge's packages on the path, installing them the first time.
use() {
  local prefix=$tools/$1
  shift
  [ -d "$prefix/bin" ] || micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@"
  export PATH=$prefix/bin:$PATH CARGO_TARGET_DIR=$prefix/target
}

use_for_linting() {
  use lint actionlint rust=1.96 rust-std-aarch64-apple-darwin=1.96 rust-std-x86_64-pc-windows-msvc=1.96
}

lint_for() {
  use_for_linting
  # The C code of AWS-LC and zstd needs the system's SDK, and a check links nothing. So settings stand in for their
  # build scripts.
  local version script
  version=$(cargo pkgid aws-lc-sys | sed 's/.*@//' | tr . _)
  script=target.$1.aws_lc_$version
  PYO3_NO_PYTHON=1 cargo clippy --locked --profile quick --target "$1" --all-targets \
    --config "$script.rustc-cfg=['universal','aws_lc_has_native_private_seed']" --config "$script.include=''" \
    --config "target.$1.zstd.include=''" \
    --package feedline --package feedline-python --features feedline/parquet,feedline/remote -- -D warnings
}

test_neon() {
  use neon rust=1.94.0 rust-std-aarch64-unknown-linux-gnu=1.94.0
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu"
  # Making a device fails unless this is the level in use.
  export FEEDLINE_SIMD=neon FEEDLINE_TRIALS=${FEEDLINE_TRIALS:-60} FEEDLINE_TEST_TIMEOUT=3600
  unset FEEDLINE_REQUIRE_GPU
  # In this Rust, three features that the crate uses are not yet stable.
  export RUSTC_WORKSPACE_WRAPPER=$tools/neon/with-features
  echo '#!/bin/sh
RUSTC_BOOTSTRAP=1 exec "$@" "-Zcrate-attr=feature(cold_path,if_let_guard,push_mut)"' >"$RUSTC_WORKSPACE_WRAPPER"
  chmod +x "$RUSTC_WORKSPACE_WRAPPER"
  local test=(cargo test --locked --ignore-rust-version --profile quick --target aarch64-unknown-linux-gnu -p feedline)
  "${test[@]}" --lib -- decode::baseline
  "${test[@]}" --test augment -- "(cpu)" --skip distributions:: --skip recipes::
}

[ $# -gt 0 ] || set -- workflow macos windows neon shaders
for part in "$@"; do
  printf '\n== %s (at %d s)\n' "$part" "$SECONDS"
  case $part in
    workflow) (use_for_linting && actionlint) ;;
    macos) (lint_for aarch64-apple-darwin) ;;
    windows) (lint_for x86_64-pc-windows-msvc) ;;
    neon) (test_neon) ;;
    shaders) scripts/check_shaders.sh ;;
    *) echo "$part is not one of workflow, macos, windows, neon and shaders" >&2 && exit 2 ;;
  esac
done
printf '\n== all passed (at %d s)\n' "$SECONDS"
