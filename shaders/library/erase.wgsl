// Zeroes some instances' slots in one page of one output, with a workgroup for each instance.

struct ErasedPage {
    first_instance: u32,
    end_instance: u32,
    // The 4-byte words of a slot.
    words: u32,
    unused: u32,
}

@group(0) @binding(0) var<uniform> page: ErasedPage;
@group(0) @binding(1) var<storage, read> instances: array<u32>;
@group(0) @binding(2) var<storage, read_write> words: array<u32>;

@compute @workgroup_size(GROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let instance = instances[group.x];
    if instance >= page.first_instance && instance < page.end_instance {
        let start = (instance - page.first_instance) * page.words;
        for (var word = lane; word < page.words; word += GROUP) {
            words[start + word] = 0u;
        }
    }
}
