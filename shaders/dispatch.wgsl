// Turns a count of visible instances that another shader wrote into each kernel's workgroup counts.

struct Request {
    // Where the count lies in `counts`, and the most that the visible list holds.
    word: u32,
    capacity: u32,
    kernels: u32,
    groups_per_row: u32,
    // Each kernel's instances a workgroup, in x.
    instances_per_group: array<vec4u, 16>,
}

@group(0) @binding(0) var<uniform> request: Request;
@group(0) @binding(1) var<storage, read> counts: array<u32>;
// The count, and then an indirect dispatch for each kernel.
@group(0) @binding(2) var<storage, read_write> work: array<vec4u>;

@compute @workgroup_size(16)
fn main(@builtin(local_invocation_index) kernel: u32) {
    let count = min(counts[request.word], request.capacity);
    if kernel == 0u {
        work[0] = vec4u(count, 0u, 0u, 0u);
    }
    if kernel < request.kernels {
        let size = request.instances_per_group[kernel].x;
        let groups = (count + size - 1u) / size;
        let rows = (groups + request.groups_per_row - 1u) / request.groups_per_row;
        work[1u + kernel] = vec4u(min(groups, request.groups_per_row), rows, 1u, 0u);
    }
}
