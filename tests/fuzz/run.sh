#!/usr/bin/env bash
# Fuzzes one reader: tests/fuzz/run.sh gltf|fbx|bvh|document|formula|pack|crowd [SECONDS] [FOLDER OF SEED FILES...]
# It needs cargo-fuzz. What it finds and keeps goes under tests/fuzz/target.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$here/target/$1
mkdir -p "$work/corpus"
cp "$here"/../compatibility/{every-field*,effectors.throng,goals.crowd} "$work/corpus/"
echo '(t) => t < .5 ? Math.max(1e3, -t, 0x1f) ** 2 % PI : !t || clamp(t, 0, 1) === true' >"$work/corpus/formula"
RUSTC_BOOTSTRAP=1 cargo fuzz run --fuzz-dir "$here" --sanitizer none --debug-assertions "$1" "$work/corpus" "${@:3}" -- \
    -max_total_time="${2:-600}" -max_len=16384 -timeout=10 -rss_limit_mb=1024 -artifact_prefix="$work/"
