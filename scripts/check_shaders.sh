#!/usr/bin/env bash
# On x86-64 Debian, with no card: gives the shaders to other compilers and drivers than the tests' lavapipe.
# It installs what it needs with apt.
#
#   scripts/check_shaders.sh [hlsl] [msl] [amd] [validation] [swiftshader]
set -euo pipefail
cd "$(dirname "$0")/.."

tools=${FEEDLINE_PLATFORM_TOOLS:-$PWD/target/platforms}/shaders
helpers=$PWD/scripts/shaders
translated=$tools/translated
chromium=$tools/usr/lib/chromium
drivers=/usr/share/vulkan/icd.d
read -ra cargo_flags <<<"${FEEDLINE_CARGO_FLAGS:---locked --profile quick --package feedline}"
export FEEDLINE_REQUIRE_GPU=1 FEEDLINE_TRIALS=${FEEDLINE_TRIALS:-60} FEEDLINE_TEST_TIMEOUT=3600
export XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-/tmp}

apt_get() {
  if [ "$(id -u)" = 0 ]; then apt-get "$@"; else sudo apt-get "$@"; fi
}

install_packages() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  apt_get update -qq
  apt_get install -y -qq --no-install-recommends "$@"
}

# Debian has SwiftShader, and a recent validation layer, only as parts of Chromium. They are taken out of its package.
unpack_chromium() {
  install_packages libvulkan1 mesa-vulkan-drivers
  [ -d "$chromium" ] && return
  apt_get update -qq
  (cd "$tools" && apt-get download -qq chromium-common)
  dpkg --fsys-tarfile "$tools"/chromium-common_*.deb | tar -x -C "$tools" --wildcards '*swiftshader*' '*VkLayer*'
  rm "$tools"/chromium-common_*.deb
}

# Writes each entry point as MODULE.FUNCTION.hlsl, .metal and .spv, and a batch's jobs for some recipes.
translate() {
  [ -d "$translated" ] && return
  mkdir "$translated"
  FEEDLINE_SHADER_FOLDER=$translated cargo test "${cargo_flags[@]}" --lib -- --ignored write_shaders_and_jobs
}

check_hlsl() {
  install_packages glslang-tools
  translate
  for file in "$translated"/*.hlsl; do
    local name=${file%.hlsl}
    echo "$file"
    # glslang does not know HLSL's cast of zero to an array, with which naga clears one.
    sed -E 's/ = \(\w+\[[0-9]+\]\)0;$/;/' "$file" |
      glslangValidator --stdin --quiet -D -V -S comp -e "${name##*.}" -o /dev/null
  done
}

check_msl() {
  install_packages g++
  translate
  for file in "$translated"/*.metal; do
    echo "$file"
    # C++ has neither Metal's attributes nor its swizzles.
    sed -E -e '/^#include/d; s/\[\[[^]]*\]\]//g' \
      -e 's/\.[xyzw]{2}\b/.swizzled<2>()/g; s/\.[xyzw]{3}\b/.swizzled<3>()/g; s/\.[xyzw]{4}\b/.swizzled<4>()/g' "$file" |
      g++ -std=c++20 -fsyntax-only -w -include "$helpers/metal_stand_in.h" -x c++ -
  done
}

check_amd() {
  install_packages gcc libc6-dev libvulkan-dev mesa-vulkan-drivers python3
  translate
  cc "$helpers/compile_for_amd.c" -lvulkan -o "$tools/compile_for_amd"
  cd "$translated"
  RADV_FORCE_FAMILY=navi21 VK_ICD_FILENAMES=$(echo $drivers/radeon_icd*.json) "$tools/compile_for_amd" ./*.spv
  python3 "$helpers/count_instructions.py" .
}

test_on_the_gpu() {
  cargo test "${cargo_flags[@]}" --lib -- gpu::jpeg
  cargo test "${cargo_flags[@]}" --test augment --test images -- "(gpu)" --skip distributions::
}

check_validation() {
  unpack_chromium
  cat >"$tools/validation.json" <<END
{"file_format_version": "1.2.0", "layer": {"name": "VK_LAYER_KHRONOS_validation", "type": "GLOBAL",
 "api_version": "1.4.0", "implementation_version": "1", "description": "",
 "library_path": "$chromium/libVkLayer_khronos_validation.so"}}
END
  VK_ICD_FILENAMES=$(echo $drivers/lvp_icd*.json)
  export VK_ICD_FILENAMES VK_LAYER_PATH=$tools VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
  export VK_LAYER_VALIDATE_SYNC=1 VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC=1 VK_LAYER_REPORT_FLAGS=error,warn,info
  # naga gives private structs a layout, which drivers ignore. wgpu hides this message too.
  export VK_LAYER_MESSAGE_ID_FILTER=VUID-StandaloneSpirv-None-10684
  local log=$tools/validation.log
  test_on_the_gpu >"$log" 2>&1 || { tail -n 60 "$log" && exit 1; }
  grep "test result" "$log"
  # A layer that was not loaded would find nothing.
  grep -q -- "- Synchronization" "$log" || { echo "synchronization was not checked: see $log" && exit 1; }
  if grep -A 4 "Validation Error" "$log"; then exit 1; fi
}

check_swiftshader() {
  unpack_chromium
  export VK_ICD_FILENAMES=$chromium/vk_swiftshader_icd.json
  test_on_the_gpu
}

mkdir -p "$tools"
rm -rf "$translated"
[ $# -gt 0 ] || set -- hlsl msl amd validation swiftshader
for part in "$@"; do
  printf '\n== %s (at %d s)\n' "$part" "$SECONDS"
  case $part in
    hlsl | msl | amd | validation | swiftshader) ("check_$part") ;;
    *) echo "$part is not one of hlsl, msl, amd, validation and swiftshader" >&2 && exit 2 ;;
  esac
done
printf '\n== the shaders passed (at %d s)\n' "$SECONDS"
