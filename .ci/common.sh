# shellcheck shell=bash
# What the parts of .ci/run share. They count on its set-up.

# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/common.sh"

export STARTED=${STARTED:-$EPOCHSECONDS}
step() { printf '\n== %s (%d s in)\n' "$1" $((EPOCHSECONDS - STARTED)); }

corpus=../shared/corpus
# shellcheck disable=SC2034  # The parts use it.
ual=$corpus/characters/Quaternius_UAL/AnimationLibrary_Godot_Standard.gltf
