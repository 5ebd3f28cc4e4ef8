// Morph weights and named properties, a *cell* of up to four numbers at a time. They need no hierarchy.

// A cell's channel and the address of its default value. A clip stored before the cell existed has neither.
fn cell_entry(clip: ClipHeader, index: u32) -> vec2u {
    if index < clip.cell_count {
        return values[clip.cells + index].xy;
    }
    return vec2u();
}

fn sample_cell(subject: Subject, cell: Cell, index: u32) -> vec4f {
    let is_rotation = (cell.form & CELL_ROTATION) != 0u;
    let base = open_playhead(subject, subject.record.clip, subject.record.time);
    var value = sample_channel(base, cell_entry(base.clip, index).x, cell.rest, is_rotation);
    if HAS_LAYERS {
        let layer_count = count_layers(subject);
        for (var number = 0u; number < layer_count; number++) {
            let layer = open_layer(subject, number);
            let weight = weight_at(layer.weight, layer.mask, layer.manner, cell.position);
            if weight != 0.0 {
                let entry = cell_entry(layer.head.clip, index);
                let sampled = sample_channel(layer.head, entry.x, cell.rest, is_rotation);
                if is_additive(layer.manner) {
                    value = blend_onto(value, sampled, entry.y, weight, is_rotation);
                } else {
                    value = blend_towards(value, sampled, weight, is_rotation);
                }
            }
        }
    }
    return value;
}

@compute @workgroup_size(COOPERATIVE_GROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) invocation: u32) {
    let member = invocation / page.lanes;
    let entry = group_index(group) * page.side_by_side + member;
    if member >= page.side_by_side || entry >= work.count {
        return;
    }
    let subject = open_subject(entry);
    for (var index = invocation - member * page.lanes; index < subject.rig.cell_count; index += page.lanes) {
        let cell = load_cell(subject.rig, index);
        let is_property = (cell.form & CELL_PROPERTY) != 0u;
        let is_within_slot = cell.offset + (cell.form & CELL_WIDTH) <= page.properties;
        if !select(HAS_WEIGHTS, HAS_PROPERTIES && is_within_slot, is_property) {
            continue;
        }
        let value = sample_cell(subject, cell, index);
        for (var part = 0u; part < (cell.form & CELL_WIDTH); part++) {
            if is_property {
                properties_out[subject.slot * page.properties + cell.offset + part] = value[part];
            } else {
                weights_out[subject.slot * page.weights + cell.offset + part] = value[part];
            }
        }
    }
}
