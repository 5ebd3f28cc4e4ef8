//! Tinting a part without a material of its own.
//!
//! Each of Bevy's mesh instances has room for its place in a lightmap, which a skinned mesh has no use for. The tint goes
//! there, and one line is added to the function by which Bevy's shaders read a standard material. So a tint costs no draw
//! call and compiles nothing, and it works in any material that extends the standard one.

use bevy::prelude::*;
use bevy::shader::Source;

const SHADER: &str = "embedded://bevy_pbr/render/pbr_fragment.wesl";
const BEVYS_LINE: &str = "pbr_input.material.base_color *= base_color;";
const ADDED_LINE: &str = "
@if(SKINNED && !LIGHTMAP && !MESHLET_MESH_MATERIAL_PASS)
    pbr_input.material.base_color *= throng_tint(mesh[in.instance_index].lightmap_uv_rect);";
const FUNCTION: &str = include_str!("tint.wgsl");
/// The most that a channel can be multiplied by. `tint.wgsl` has it too.
const MOST: f32 = 16.0;

/// Four 16-bit fractions: red, green and blue, and 1 to say that there is a tint.
pub(super) fn encode(tint: Vec3) -> UVec2 {
    let [red, green, blue] =
        (tint / MOST * f32::from(u16::MAX)).round().to_array().map(|channel| u32::from(channel as u16));
    UVec2::new(red | green << 16, blue | u32::from(u16::MAX) << 16)
}

/// It runs in the main world, and adds the line in the frame that the shader is loaded.
pub(super) fn extend_shader(
    server: Res<AssetServer>,
    mut shaders: ResMut<Assets<Shader>>,
    mut handle: Local<Option<Handle<Shader>>>,
) {
    let handle = handle.get_or_insert_with(|| server.load(SHADER));
    let Some(Source::Wesl(source)) = shaders.get(&*handle).map(|shader| &shader.source) else { return };
    if source.ends_with(FUNCTION) {
        return;
    }
    if !source.contains(BEVYS_LINE) {
        error_once!("Tint has no effect, since {SHADER} is not the one that bevy_throng was made for");
    }
    let extended = source.replacen(BEVYS_LINE, &format!("{BEVYS_LINE}{ADDED_LINE}"), 1) + FUNCTION;
    if let Some(mut shader) = shaders.get_mut(&*handle) {
        shader.source = Source::Wesl(extended.into());
    }
}
