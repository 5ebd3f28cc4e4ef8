// Reports the index that the kernels' own search chooses, for conformance.

// In: a timeline's address and a time's bits. Out: the index, in place of the address.
@group(1) @binding(0) var<storage, read_write> queries: array<vec2u>;

@compute @workgroup_size(HELPER_GROUP)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&queries) {
        queries[id.x].x = first_after(load_timeline(queries[id.x].x), ordered(queries[id.x].y));
    }
}
