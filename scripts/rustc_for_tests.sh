#!/bin/sh
# Wraps rustc, to leave test programs and examples unoptimized: cargo's profiles cannot tell them from their
# library. Cargo sets the first variable only for tests, and the second only for examples and other programs.
# `augment` stays optimized, because its references loop over pixels.
if [ -n "$CARGO_TARGET_TMPDIR$CARGO_BIN_NAME" ] && [ "$CARGO_CRATE_NAME" != augment ]; then
  exec "$@" -C opt-level=0
fi
exec "$@"
