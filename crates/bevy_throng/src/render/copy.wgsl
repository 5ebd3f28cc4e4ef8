// Copies runs of words from one buffer to another, with a workgroup for each run.

struct Run {
    source: u32,
    destination: u32,
    length: u32,
}

const LANES = 32u;

@group(0) @binding(0) var<storage, read> runs: array<Run>;
@group(0) @binding(1) var<storage, read> source: array<u32>;
@group(0) @binding(2) var<storage, read_write> destination: array<u32>;

@compute @workgroup_size(LANES)
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let index = group.y * groups.x + group.x;
    if index >= arrayLength(&runs) {
        return;
    }
    let run = runs[index];
    for (var word = lane; word < run.length; word += LANES) {
        destination[run.destination + word] = source[run.source + word];
    }
}
