// The floor: writes every byte of the palette, coalesced, and computes nothing.

@group(0) @binding(0) var<storage, read_write> palette: array<vec4f>;

const ROW = 1024u;

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let start = (group.y * ROW + group.x) * 1024u + lane;
    for (var index = start; index < min(start + 1024u, arrayLength(&palette)); index += 256u) {
        palette[index] = vec4f(1.0);
    }
}
