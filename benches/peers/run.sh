#!/usr/bin/env bash
# Times throng beside its peers: benches/peers/run.sh [FILE...]
# With "--cargo" first, runs that cargo command on this workspace instead.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
ozz=$here/target/ozz-animation-rs

if [ ! -d "$ozz" ]; then
    fetch=$(mktemp -d)
    trap 'rm -rf "$fetch"' EXIT
    cargo init --quiet --lib --vcs none --name fetch "$fetch"
    (cd "$fetch" && cargo add --quiet ozz-animation-rs@=0.11.0 && cargo vendor --quiet >/dev/null)
    copy=$fetch/vendor/ozz-animation-rs
    # The standard library has renamed this method since the crate was published.
    sed -i.orig 's/\.to_int()/.to_simd()/' "$copy/src/math.rs"
    # As published it never clears these flags, and so decodes every key on every call, at a third of its speed.
    sed -i.orig 's/= args\.outdated\[j\];/= std::mem::take(\&mut args.outdated[j]);/' "$copy/src/sampling_job.rs"
    [ "$(grep -c 'mem::take(&mut args.outdated' "$copy/src/sampling_job.rs")" = 2 ]
    mkdir -p "$here/target"
    mv "$copy" "$ozz"
fi

# The peers choose their instructions when compiled, so they get all that this machine has.
export RUSTC_BOOTSTRAP=1 RUSTFLAGS="-C target-cpu=native"
if [ "${1:-}" = --cargo ]; then
    cargo "$2" --manifest-path "$here/Cargo.toml" "${@:3}"
else
    cargo run --quiet --release --manifest-path "$here/Cargo.toml" -- "$@"
fi
