# shellcheck shell=bash
# What the parts of .ci/run share. They count on its set-up.

# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/common.sh"

# The file that .ci/run prints at its end.
export SUMMARY=${SUMMARY:-/dev/null}

# step TITLE COMMAND...: runs a command, and notes how long it took.
step() {
    local started=$EPOCHSECONDS
    printf '\n== %s\n' "$1"
    "${@:2}"
    printf '%7d s  %s\n' $((EPOCHSECONDS - started)) "$1" >>"$SUMMARY"
}

corpus=../shared/corpus
# shellcheck disable=SC2034  # The parts use it.
ual=$corpus/characters/Quaternius_UAL/AnimationLibrary_Godot_Standard.gltf

# shared_step TITLE COMMAND...: a step that needs the shared files, and is skipped without them.
shared_step() {
    if [ -d $corpus ]; then
        step "$@"
    else
        printf '  skipped  %s\n' "$1" >>"$SUMMARY"
    fi
}

# The binary that the tests built.
# shellcheck disable=SC2034
throng=target/debug/throng
