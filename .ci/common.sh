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

# hold RULE REPORT: holds each result of a conformance report to a jq rule as well as to its own bounds.
hold() {
    # jq passes an empty file, which is what a crash leaves.
    [ -s "$2" ] || { echo "there is no report in $2" >&2 && exit 1; }
    jq -r '.results[] | "\(.variant) on \(.adapter): \(.samples) values, local error \(.max_error), displacement \(.max_displacement)"' "$2"
    jq -e ".passed and (.results | length > 2 and all(.key_mismatches == 0 and .max_error <= 2e-6 and ($1)))" "$2" >/dev/null ||
        { jq '.results[].findings' "$2" && echo "a result breaks the rule: $1" >&2 && exit 1; }
}

# conform REPORT RULE ARGUMENT...
conform() {
    local status=0
    $throng conform "${@:3}" --json >"$1" || status=$?
    hold "$2" "$1"
    return $status
}
