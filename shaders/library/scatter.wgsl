// Puts one upload of changed states where they belong, which is far cheaper than an upload for each.

@group(0) @binding(6) var<storage, read> updates: array<State>;

@compute @workgroup_size(GROUP)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let index = invocation_index(id, groups);
    if index < frame.count {
        let state = updates[index];
        if state.destination < IN_POOL {
            first_leaves[state.destination] = state;
        } else {
            store_pooled(state.destination - IN_POOL, state);
        }
    }
}
