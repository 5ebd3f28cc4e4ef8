//! glTF files, made here from parts.

use base64::Engine;
use serde_json::{Value, json};
use throng::import::{Asset, Limits, Loader};
use throng::*;

use crate::support::*;

/// Two nodes, the first of which moves along X from 1 to 3 in two seconds.
pub struct File {
    pub json: Value,
    pub binary: Vec<u8>,
}

impl File {
    pub fn new() -> Self {
        let animation = json!({"name": "slide", "channels": [{"sampler": 0, "target": {"node": 0, "path": "translation"}}], "samplers": [{"input": 0, "output": 1}]});
        let json = json!({"asset": {"version": "2.0"}, "nodes": [{"name": "a", "children": [1]}, {"name": "b"}], "animations": [animation], "accessors": [], "bufferViews": []});
        let mut file = Self { json, binary: Vec::new() };
        file.accessor("SCALAR", 5126, 2, &[0f32, 2.0]);
        file.accessor("VEC3", 5126, 2, &[1f32, 0.0, 0.0, 3.0, 0.0, 0.0]);
        file
    }

    pub fn push(&mut self, list: &str, item: Value) -> usize {
        let list = self.json[list].as_array_mut().unwrap();
        list.push(item);
        list.len() - 1
    }

    pub fn view<T: bytemuck::Pod>(&mut self, data: &[T]) -> usize {
        let view = json!({"buffer": 0, "byteOffset": self.binary.len(), "byteLength": size_of_val(data)});
        self.binary.extend(bytemuck::cast_slice(data));
        self.binary.resize(self.binary.len().next_multiple_of(4), 0);
        self.json["buffers"] = json!([{"byteLength": self.binary.len()}]);
        self.push("bufferViews", view)
    }

    pub fn accessor<T: bytemuck::Pod>(
        &mut self,
        element_type: &str,
        component: u32,
        count: usize,
        data: &[T],
    ) -> usize {
        let view = self.view(data);
        self.push(
            "accessors",
            json!({"bufferView": view, "type": element_type, "componentType": component, "count": count}),
        )
    }

    /// Sets or adds the member at a JSON pointer.
    pub fn with(mut self, pointer: &str, value: Value) -> Self {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        self.json.pointer_mut(parent).unwrap()[key] = value;
        self
    }

    pub fn driving(self, target: Value, output: usize) -> Self {
        self.with("/animations/0/channels/0/target", target).with("/animations/0/samplers/0/output", json!(output))
    }

    pub fn glb(&self) -> Vec<u8> {
        let json = self.json.to_string();
        let json = json.clone() + &" ".repeat(json.len().next_multiple_of(4096) - json.len());
        let words =
            |numbers: &[usize]| numbers.iter().flat_map(|&number| (number as u32).to_le_bytes()).collect::<Vec<_>>();
        let header = words(&[2, 28 + json.len() + self.binary.len(), json.len()]);
        [b"glTF", &header[..], b"JSON", json.as_bytes(), &words(&[self.binary.len()]), b"BIN\0", &self.binary].concat()
    }

    pub fn text(&self, uri: &str) -> String {
        let mut json = self.json.clone();
        json["buffers"][0]["uri"] = uri.into();
        format!("{json:#}")
    }

    fn embedded(&self) -> String {
        self.text(&format!(
            "data:application/octet-stream;base64,{}",
            base64::engine::general_purpose::STANDARD.encode(&self.binary)
        ))
    }

    fn read(&self) -> Result<Asset> {
        Loader::new().with_meshes().read(&self.glb())
    }

    fn track(&self) -> Track {
        self.read().unwrap().clips()[0].tracks()[0].clone()
    }
}

pub fn item(what: &'static str, index: usize) -> Place {
    Place::Item { what, index }
}

pub fn part(name: &str) -> Place {
    Place::Part(name.into())
}

pub fn warning_kinds(asset: &Asset) -> Vec<WarningKind> {
    asset.warnings().iter().map(Warning::kind).collect()
}

fn pointer(pointer: &str) -> Value {
    json!({"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": pointer}}})
}

#[test]
fn binary_embedded_external_and_resaved_files_read_the_same() {
    let (file, folder) = (File::new(), folder("gltf-forms"));
    assert_eq!(value_at(&file.track(), 1.0), [2.0, 0.0, 0.0]);
    std::fs::write(folder.join("a b+%.bin"), &file.binary).unwrap();
    std::fs::write(folder.join("no-extension"), file.text("a%20b+%25.bin")).unwrap();
    let resolved = Loader::new()
        .with_resolver(|uri| Ok(if uri == "../x y" { file.binary.clone() } else { Vec::new() }))
        .read(file.text("../x%20y").as_bytes());
    let forms = resaved(&file.embedded()).into_iter().map(|form| import::from_bytes(&form));
    forms
        .chain([import::open(folder.join("no-extension")), resolved])
        .for_each(|asset| assert_eq!(asset.unwrap().clips(), file.read().unwrap().clips()));
}

#[test]
fn a_loader_lists_the_files_that_its_resolver_would_be_asked_for() {
    let files = |bytes: &[u8]| Loader::new().needed_files(bytes);
    let buffers = ["a%20b.bin", "DATA:,", "a b.bin", "c.bin"].map(|uri| json!({"uri": uri, "byteLength": 0}));
    let file = File::new().with("/buffers", json!(buffers));
    for form in resaved(&file.json.to_string()).into_iter().chain([file.glb()]) {
        assert_eq!(files(&form), ["a b.bin", "c.bin"]);
    }
    for without_files in [&File::new().glb()[..], &file.glb()[..100], b"HIERARCHY", b"hello"] {
        assert_eq!(files(without_files), [""; 0]);
    }
}

#[test]
fn a_broken_mesh_and_a_mesh_of_lines_are_warnings_of_different_kinds() {
    let with_primitive = |field: &str, value: Value| {
        let asset = with_triangle().with(&format!("/meshes/0/primitives/0/{field}"), value).read().unwrap();
        assert!(asset.warnings()[0].places().starts_with(&[Place::Node(1), item("primitive", 0)]));
        warning_kinds(&asset)
    };
    assert_eq!(with_primitive("indices", json!(99)), [WarningKind::FaultyMesh]);
    assert_eq!(with_primitive("mode", json!(1)), [WarningKind::UnsupportedMesh]);
}

#[test]
fn buffers_are_read_only_from_under_the_assets_folder() {
    let (file, folder) = (File::new(), folder("gltf-outside"));
    let (outside, asset) = (folder.join("outside.bin"), folder.join("inner/a.gltf"));
    std::fs::create_dir(folder.join("inner")).and(std::fs::write(&outside, &file.binary)).unwrap();
    let mut uris = vec![
        "../outside.bin",
        "%2e%2e/outside.bin",
        "..\\outside.bin",
        outside.to_str().unwrap(),
        "scheme://name/outside.bin",
    ];
    #[cfg(unix)]
    uris.push(std::os::unix::fs::symlink(&outside, folder.join("inner/link")).map(|()| "link").unwrap());
    for uri in uris {
        std::fs::write(&asset, file.text(uri)).unwrap();
        assert_error(
            import::open(&asset),
            ErrorKind::OutsideAssetRoot,
            &[Place::File(asset.clone()), item("buffer", 0)],
        );
    }
}

#[test]
fn normalised_sparse_and_strided_accessors_are_decoded() {
    let mut file = File::new();
    let output = file.accessor("VEC4", 5120, 2, &[0i8, 0, -128, 127, 0, 0, 0, 127]);
    let file =
        file.with("/accessors/2/normalized", json!(true)).driving(json!({"node": 0, "path": "rotation"}), output);
    assert_eq!(file.track().values()[..4], [0.0, 0.0, -1.0, 1.0]);

    let mut file = File::new();
    let sparse = json!({"count": 1, "indices": {"bufferView": file.view(&[1u16]), "componentType": 5123}, "values": {"bufferView": file.view(&[7f32; 3])}});
    let file = file.with("/accessors/1/sparse", sparse);
    assert_eq!(file.track().values(), [1.0, 0.0, 0.0, 7.0, 7.0, 7.0]);
    assert_eq!(file.with("/accessors/1/bufferView", Value::Null).track().values(), [0.0, 0.0, 0.0, 7.0, 7.0, 7.0]);

    let strided = File::new().with("/bufferViews/1/byteStride", json!(12)).with("/accessors/0/bufferView", json!(1.0));
    assert_eq!(strided.track().times(), [1.0, 3.0]);
}

#[test]
fn meshopt_views_are_decompressed_and_filtered() {
    let mut file = File::new();
    // The exponential filter: a signed 8-bit exponent above a 24-bit mantissa.
    let raw = [1u32, 0, 0, 0xff00_0005, 0, 0];
    let packed = meshoptimizer_rs::codec::encode_vertex_buffer(
        bytemuck::cast_slice(&raw),
        2,
        12,
        Default::default(),
        &mut Default::default(),
    )
    .unwrap();
    let view = file.view(&packed);
    let mut extension = file.json["bufferViews"][view].clone();
    [("byteStride", json!(12)), ("count", json!(2)), ("mode", json!("ATTRIBUTES")), ("filter", json!("EXPONENTIAL"))]
        .into_iter()
        .for_each(|(key, value)| extension[key] = value);
    let file = file.with("/bufferViews/1/extensions", json!({"KHR_meshopt_compression": extension}));
    assert_eq!(file.track().values(), [1.0, 0.0, 0.0, 2.5, 0.0, 0.0]);
    let too_many = file.with("/bufferViews/1/extensions/KHR_meshopt_compression/count", json!(50_000_000));
    assert_says(assert_error(too_many.read(), ErrorKind::Damaged, &[item("buffer view", 1)]), &["cannot hold"]);
}

#[test]
fn a_pointer_drives_a_node_or_one_of_its_weights_and_anything_else_is_a_property() {
    assert_eq!(File::new().driving(pointer("/nodes/1/scale"), 1).track().target(), &Target::Scale(1.into()));
    let track = File::new().driving(pointer("/materials/0/emissiveFactor"), 1).track();
    assert_eq!((track.target(), track.kind()), (&Target::property("/materials/0/emissiveFactor"), Kind::Vec3));
    let track =
        File::new().with("/nodes/1/weights", json!([0.25, 0.5])).driving(pointer("/nodes/1/weights/1"), 0).track();
    assert_eq!((track.target(), value_at(&track, 1.0)), (&Target::Weights(1.into()), vec![0.25, 1.0]));
    assert_eq!(File::new().driving(json!({"path": "scale"}), 1).read().unwrap().clips()[0].tracks(), []);
}

#[test]
fn single_weights_merge_even_when_one_steps_and_one_glides() {
    let channels =
        [0, 1].map(|index| json!({"sampler": index, "target": pointer(&format!("/nodes/1/weights/{index}"))}));
    let samplers =
        ["LINEAR", "STEP"].map(|interpolation| json!({"input": 0, "output": 0, "interpolation": interpolation}));
    let track = File::new()
        .with("/nodes/1/weights", json!([0, 0]))
        .with("/animations", json!([{"channels": channels, "samplers": samplers}]))
        .track();
    assert_close(&[value_at(&track, 1.5), value_at(&track, 2.0)].concat(), &[1.5, 0.0, 2.0, 2.0], 1e-6);
}

fn with_triangle() -> File {
    let mut file = File::new();
    let attributes = json!({
        "POSITION": file.accessor("VEC3", 5122, 3, &[0i16, 0, 0, 2, 0, 0, 0, 2, 0]),
        "JOINTS_0": file.accessor("VEC4", 5121, 3, &[[9u8, 0, 0, 0]; 3]),
        "WEIGHTS_0": file.accessor("VEC4", 5126, 3, &[[0f32, 0.5, 0.0, 0.0]; 3]),
    });
    let binds = file.accessor("MAT4", 5126, 1, &glam::Mat4::from_translation(glam::Vec3::Z).to_cols_array());
    file.with("/meshes", json!([{"primitives": [{"attributes": attributes, "targets": [{"POSITION": 2}], "material": 0}], "weights": [0.5]}]))
        .with("/materials", json!([{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}]))
        .with("/textures", json!([{"source": 0}]))
        .with("/images", json!([{"uri": "missing.png"}]))
        .with("/skins", json!([{"joints": [0], "inverseBindMatrices": binds}]))
        .with("/nodes/1/mesh", json!(0))
        .with("/nodes/1/skin", json!(0))
}

#[test]
fn skins_morphs_and_quantised_meshes_are_read_and_a_missing_image_is_only_a_warning() {
    let asset = with_triangle().read().unwrap();
    let (mesh, rig) = (&asset.meshes()[0], asset.rig());
    assert_eq!((rig.nodes()[1].weights(), &mesh.image), (&[0.5][..], &None));
    assert_eq!(warning_kinds(&asset), [WarningKind::MissingImage]);
    assert_eq!(asset.warnings()[0].places(), [item("image", 0), part("\"missing.png\"")]);
    assert_eq!(
        (&mesh.triangles[..], mesh.skinning.as_ref().unwrap().weights[0]),
        (&[[0, 1, 2]][..], [1.0, 0.0, 0.0, 0.0])
    );
    assert_eq!(mesh.boxes(rig, 0.0..=1.0).unwrap(), [(0, Bounds::new([0.0, 0.0, 1.0], [4.0, 4.0, 1.0]))]);
}

#[test]
fn a_file_whose_vertices_cannot_be_read_still_gives_its_animation() {
    let file = with_triangle()
        .with("/accessors/2/bufferView", Value::Null)
        .with("/extensionsRequired", json!(["KHR_draco_mesh_compression", "KHR_texture_basisu"]));
    let asset = file.read().unwrap();
    assert_eq!((asset.clips()[0].tracks().len(), asset.meshes().len()), (1, 0));
    assert_eq!(warning_kinds(&asset), [WarningKind::UnsupportedMesh]);
}

#[test]
fn mistakes_name_their_place_without_allocating_for_them() {
    use ErrorKind::*;
    #[track_caller]
    fn refused(file: File, kind: ErrorKind, places: &[Place], words: &str) {
        let allocated = allocation_counter::measure(|| assert_says(assert_error(file.read(), kind, places), &[words]));
        assert!(allocated.bytes_max < 1 << 20);
    }
    let with = |pointer: &str, value: Value| File::new().with(pointer, value);
    let driving = |node: usize, path: &str| File::new().driving(json!({"node": node, "path": path}), 1);
    let channel = [Place::Animation(0), Place::Clip("slide".into()), item("channel", 0)];
    let values = [item("accessor", 1)];

    refused(with("/nodes/1/children", json!([1])), Damaged, &[Place::Node(1)], "two parents");
    refused(with("/nodes/1/children", json!([2])), OutOfRange, &[Place::Node(1)], "child node 2");
    refused(with("/nodes/0/scale", json!([1, 2])), Schema, &[part("nodes[0].scale")], "length 2");
    let sampler = [part("animations[0].channels[0].sampler")];
    refused(with("/animations/0/channels/0/sampler", json!(-1)), Schema, &sampler, "-1");
    refused(driving(7, "scale"), OutOfRange, &channel, "node 7");
    refused(driving(0, "rotation"), Schema, &values, "\"VEC3\", but VEC4");
    refused(with("/accessors/1/componentType", json!(5123)), Schema, &values, "floats");
    refused(
        with("/accessors/1/count", json!(1)),
        CountMismatch,
        &channel,
        "accessor 0 do not match 1 values in accessor 1",
    );
    refused(with("/accessors/1/byteOffset", json!(4)), OutOfRange, &values, "buffer view 1");
    refused(with("/bufferViews/1/byteLength", json!(1e18)), OutOfRange, &[item("buffer view", 1)], "buffer 0");
    refused(with("/asset/version", json!("1.0")).with("/nodes", json!({})), Unsupported, &[], "glTF 1.0");

    let many_weights = driving(0, "weights")
        .with("/accessors/1/type", json!("SCALAR"))
        .with("/accessors/1/count", json!(1e8))
        .with("/accessors/1/bufferView", Value::Null);
    refused(many_weights, Limit, &channel, "50000000 weights");
    let billion = || with("/accessors/0/count", json!(1e9)).with("/accessors/1/count", json!(1e9));
    refused(billion(), Limit, &channel, "1000000000 keys");
    let all_zeros = billion().with("/accessors/0/bufferView", Value::Null).with("/accessors/1/bufferView", Value::Null);
    refused(all_zeros, Limit, &channel, "1000000000 keys");

    refused(with("/nodes/1/children", json!([0])), Cycle, &[], "cycle");
    refused(with("/skins", json!([{"joints": [5]}])), UnknownNode, &[Place::Skin(0)], "node 5");
    refused(with("/accessors/0/bufferView", json!(1)), KeyOrder, &[item("channel", 0), Place::Key(1)], "decreases");
}

#[test]
fn every_limit_can_be_set() {
    let setters: [fn(&mut Limits); 7] = [
        |l| l.file_bytes = 100,
        |l| l.decoded_bytes = 100,
        |l| l.nodes = 1,
        |l| l.depth = 1,
        |l| l.clips = 0,
        |l| l.tracks = 0,
        |l| l.keys = 1,
    ];
    for set in setters {
        let mut limits = Limits::default();
        set(&mut limits);
        assert_eq!(Loader::new().with_limits(limits).read(&File::new().glb()).unwrap_err().kind(), ErrorKind::Limit);
    }
}

#[test]
fn a_file_cut_at_any_length_is_an_error() {
    for whole in [with_triangle().glb(), with_triangle().embedded().into_bytes()] {
        (0..whole.len()).for_each(|length| assert!(import::from_bytes(&whole[..length]).is_err(), "{length}"));
    }
}
