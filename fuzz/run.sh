#!/usr/bin/env bash
# Fuzzes one target with AddressSanitizer, starting from the tests' files: fuzz/run.sh jpeg|images|parsers SECONDS
# It needs nightly Rust and cargo-fuzz, and for images, Pillow.
set -euo pipefail
cd "$(dirname "$0")/.."
corpus=fuzz/corpus/$1
mkdir -p "$corpus"

# The kinds are those of parsers.rs.
seed() { { printf "\\$(printf %o "$1")"; cat "${2:--}"; } >"$corpus/seed-$1-$(basename "${2:-text}")"; }

if [ "$1" = jpeg ]; then
  cp tests/images/jpegs/*.jpg assets/pets/*/*.jpg "$corpus"
elif [ "$1" = images ]; then
  python3 fuzz/seed_images.py "$corpus"
else
  records=tests/records/fixtures
  for file in $records/tensorflow.tfrecord{,.gz}; do seed 0 "$file"; done
  head -c $((12 + $(od -An -tu4 -N4 $records/tensorflow.tfrecord))) $records/tensorflow.tfrecord | tail -c +13 | seed 1
  for file in $records/webdataset.tar{,.gz}; do seed 2 "$file"; done
  seed 3 $records/tfds/dataset_info.json
  printf 'shard{,-{00..12}}*' | seed 4
  python3 -m zipfile -c "$corpus/zip" tests/images/jpegs && seed 5 "$corpus/zip" && rm "$corpus/zip"
  printf '\xef\xbb\xbftitle\r\nId;label\r\n1;"2 3"\r\n\r\nb.png;0.5\r\n' | seed 6
  printf '2\n# a note\nlabel\n1.jpg 0\nb two words\n' | seed 6 /dev/stdin
  printf '{"id": "b", "label": [1, null], "more": {"a": true}}\n' >"$corpus/jsonl" && seed 6 "$corpus/jsonl" && rm "$corpus/jsonl"
  tar -cf "$corpus/tar" -C $records webdataset.tar && seed 5 "$corpus/tar" && rm "$corpus/tar"
  printf '1,0,1,0,2,1,1' | seed 7
  seed 8 tests/stored/v1/recipe.json
  timm='{"op":"timm_auto_augment","config":"rand-m9-mstd0.5-inc1","filters":["bicubic"],"fill":[0,0,0]}'
  printf '{"version":1,"operations":[%s],"dtype":"f32","layout":"nchw"}' "$timm" | seed 8
fi
cargo +nightly fuzz run --debug-assertions "$1" "$corpus" -- -max_total_time="$2" -timeout=20 -max_len=65536
