//! glTF files of unit squares in a row, for the tests of meshes and of pictures.

use base64::Engine;
use image::{ImageFormat, RgbaImage};
use serde_json::{Value, json};
use throng::import::{Asset, Loader};

use crate::gltf::File;

pub const FLOAT: u32 = 5126;
const UNSIGNED_BYTE: u32 = 5121;
pub const CORNERS: [[f32; 3]; 4] = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 1.0, 0.0], [0.0, 1.0, 0.0]];
pub const TRIANGLES: [[u8; 3]; 2] = [[0, 1, 2], [0, 2, 3]];
/// From one square to the next, along X.
pub const PITCH: f32 = 2.0;

pub const RED: [u8; 4] = [255, 0, 0, 255];
pub const BLUE: [u8; 4] = [0, 0, 255, 255];

/// Nodes 0 and 1 and the clip "slide" are those of [`File::new`], and have no meshes.
pub struct Squares {
    pub file: File,
    pub count: usize,
}

impl Squares {
    pub fn new() -> Self {
        let mut file = File::new().with("/scenes", json!([{"nodes": [0]}]));
        for list in ["meshes", "materials", "textures", "images", "samplers", "skins"] {
            file.json[list] = json!([]);
        }
        Self { file, count: 0 }
    }

    /// Adds a square that faces +Z to the default scene, and returns its node. `attributes` join its positions.
    pub fn add(&mut self, name: &str, material: Value, mut attributes: Value) -> usize {
        attributes["POSITION"] = self.file.accessor("VEC3", FLOAT, 4, &CORNERS).into();
        let indices = self.file.accessor("SCALAR", UNSIGNED_BYTE, 6, &TRIANGLES);
        let material = self.file.push("materials", material);
        let primitive = json!({"attributes": attributes, "indices": indices, "material": material});
        let mesh = self.file.push("meshes", json!({"name": format!("{name} mesh"), "primitives": [primitive]}));
        let place = [PITCH * self.count as f32, 0.0, 0.0];
        let node = self.file.push("nodes", json!({"name": name, "mesh": mesh, "translation": place}));
        self.roots().push(node.into());
        self.count += 1;
        node
    }

    pub fn plain(&mut self, name: &str, color: [u8; 4]) -> usize {
        self.add(name, colored(color), json!({}))
    }

    pub fn roots(&mut self) -> &mut Vec<Value> {
        self.file.json["scenes"][0]["nodes"].as_array_mut().unwrap()
    }

    pub fn node(&mut self, node: usize) -> &mut Value {
        &mut self.file.json["nodes"][node]
    }

    pub fn last_primitive(&mut self) -> &mut Value {
        &mut self.file.json["meshes"][self.count - 1]["primitives"][0]
    }

    /// Adds a parent over the last square, and returns it.
    pub fn adopt_last(&mut self, mut parent: Value) -> usize {
        parent["children"] = json!([self.roots().pop()]);
        let parent = self.file.push("nodes", parent);
        self.roots().push(parent.into());
        parent
    }

    /// Adds an image of one row of pixels.
    pub fn image(&mut self, pixels: &[[u8; 4]], format: ImageFormat) -> usize {
        let mut bytes = std::io::Cursor::new(Vec::new());
        RgbaImage::from_raw(pixels.len() as u32, 1, pixels.concat()).unwrap().write_to(&mut bytes, format).unwrap();
        let data = base64::engine::general_purpose::STANDARD.encode(bytes.into_inner());
        self.file.push("images", json!({"uri": format!("data:{};base64,{data}", format.to_mime_type())}))
    }

    pub fn texture(&mut self, pixels: &[[u8; 4]]) -> usize {
        let source = self.image(pixels, ImageFormat::Png);
        self.file.push("textures", json!({"source": source}))
    }

    /// Texture coordinates that put the whole square at one place along an image.
    pub fn coordinates(&mut self, along: f32) -> usize {
        self.file.accessor("VEC2", FLOAT, 4, &[[along, 0.5]; 4])
    }

    /// Makes "slide" show a node from its second second on.
    pub fn switch_on(&mut self, node: usize) {
        self.node(node)["extensions"] = json!({"KHR_node_visibility": {"visible": false}});
        let input = self.file.accessor("SCALAR", FLOAT, 2, &[0f32, 1.0]);
        let output = self.file.accessor("SCALAR", UNSIGNED_BYTE, 2, &[0u8, 1]);
        let pointer = json!({"pointer": format!("/nodes/{node}/extensions/KHR_node_visibility/visible")});
        let clip = &mut self.file.json["animations"][0];
        let samplers = clip["samplers"].as_array_mut().unwrap();
        samplers.push(json!({"input": input, "output": output, "interpolation": "STEP"}));
        let target = json!({"path": "pointer", "extensions": {"KHR_animation_pointer": pointer}});
        let channel = json!({"sampler": samplers.len() - 1, "target": target});
        clip["channels"].as_array_mut().unwrap().push(channel);
    }

    /// Adds a blue square with eight joints. The four strongest would lift it by 2, and the others bring it back down.
    pub fn with_eight_joints(&mut self) -> usize {
        let x = PITCH * self.count as f32;
        let joint = |height: f32| json!({"translation": [x, height, 0.0]});
        let joints = [2.0, -3.0, 2.0, -3.0, -3.0, 2.0, 2.0, -3.0].map(|height| self.file.push("nodes", joint(height)));
        let attributes = json!({
            "JOINTS_0": self.file.accessor("VEC4", UNSIGNED_BYTE, 4, &[[0u8, 1, 2, 3]; 4]),
            "JOINTS_1": self.file.accessor("VEC4", UNSIGNED_BYTE, 4, &[[4u8, 5, 6, 7]; 4]),
            "WEIGHTS_0": self.file.accessor("VEC4", FLOAT, 4, &[[0.15f32, 0.1, 0.15, 0.1]; 4]),
            "WEIGHTS_1": self.file.accessor("VEC4", FLOAT, 4, &[[0.1f32, 0.15, 0.15, 0.1]; 4]),
        });
        let node = self.add("skinned", colored(BLUE), attributes);
        self.node(node)["skin"] = self.file.push("skins", json!({"joints": joints})).into();
        node
    }

    /// Adds a square whose positions and blue vertex colours are in a Draco stream.
    pub fn compressed(&mut self) -> usize {
        use draco_core::{DataType, GeometryAttributeType, PointAttribute, PointIndex};
        let mut mesh = draco_core::Mesh::new();
        mesh.set_num_points(4);
        let mut attribute = |kind, width, data_type, bytes: &[u8]| {
            let mut attribute = PointAttribute::new();
            attribute.init(kind, width, data_type, false, 4);
            attribute.buffer_mut().write(0, bytes);
            mesh.add_attribute(attribute)
        };
        let ids = json!({
            "POSITION": attribute(GeometryAttributeType::Position, 3, DataType::Float32, bytemuck::cast_slice(&CORNERS)),
            "COLOR_0": attribute(GeometryAttributeType::Color, 4, DataType::Uint8, &[BLUE; 4].concat()),
        });
        TRIANGLES.iter().for_each(|triangle| mesh.add_face(triangle.map(|corner| PointIndex(corner.into()))));
        let (mut encoder, mut stream) = (draco_core::MeshEncoder::new(), draco_core::EncoderBuffer::new());
        encoder.set_mesh(mesh);
        encoder.encode(&draco_core::EncoderOptions::new(), &mut stream).unwrap();

        let node = self.add("compressed", json!({}), json!({}));
        let view = self.file.view(stream.data());
        let mut empty = |shape, component, count, normalized| {
            self.file.push(
                "accessors",
                json!({"type": shape, "componentType": component, "count": count, "normalized": normalized}),
            )
        };
        let attributes =
            json!({"POSITION": empty("VEC3", FLOAT, 4, false), "COLOR_0": empty("VEC4", UNSIGNED_BYTE, 4, true)});
        let indices = empty("SCALAR", UNSIGNED_BYTE, 6, false);
        let draco = json!({"KHR_draco_mesh_compression": {"bufferView": view, "attributes": ids}});
        *self.last_primitive() = json!({"attributes": attributes, "indices": indices, "extensions": draco});
        node
    }

    pub fn read(&self) -> Asset {
        Loader::new().with_meshes().read(&self.file.glb()).unwrap()
    }
}

pub fn colored(color: [u8; 4]) -> Value {
    json!({"pbrMetallicRoughness": {"baseColorFactor": color.map(|part| f32::from(part) / 255.0)}})
}

pub fn textured(texture: Value) -> Value {
    json!({"pbrMetallicRoughness": {"baseColorTexture": texture}})
}
