//! The parts of glTF's JSON that are read. The `gltf` crate refuses whole files over extensions that do not touch
//! animation, and trusts indices and types that are checked here.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::Place;
use crate::error::{Result, error};

/// An index, count or size. The specification lets writers put `5.0` for 5.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct Whole(pub usize);

impl TryFrom<f64> for Whole {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        let whole = number >= 0.0 && number.fract() == 0.0;
        whole.then_some(Self(number as usize)).ok_or_else(|| format!("{number} is not a whole number of 0 or more"))
    }
}

/// The item at an index that the file gave.
pub(super) fn item<'a, T>(items: &'a [T], what: &str, Whole(index): Whole) -> Result<&'a T> {
    items.get(index).ok_or_else(|| error!(OutOfRange, "{what} {index} does not exist: there are {}", items.len()))
}

type Text = Option<Box<RawValue>>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Root<N: Default = Nodes, M: Default = Vec<Mesh>> {
    pub extensions_required: Vec<String>,
    pub nodes: N,
    pub skins: Vec<Skin>,
    pub meshes: M,
    pub animations: Vec<Animation>,
    pub accessors: Vec<Accessor>,
    pub buffer_views: Vec<BufferView>,
    pub buffers: Vec<Buffer>,
    pub asset: Option<AssetInfo>,
    /// For VRM.
    pub extensions: serde_json::Value,
    /// These concern only meshes.
    scene: Text,
    scenes: Text,
    materials: Text,
    textures: Text,
    samplers: Text,
    images: Text,
    /// A glTF of only what meshes are read from, if the file was sound. Most of a character's text is about its clips, and this
    /// saves going through that again.
    #[serde(skip)]
    pub of_meshes: Option<String>,
}

impl Root<Text, Text> {
    fn parsed(self) -> Option<Root> {
        fn parsed<T: Default + serde::de::DeserializeOwned>(text: &Text) -> Option<T> {
            text.as_ref().map_or(Some(T::default()), |text| serde_json::from_str(text.get()).ok())
        }
        let Self {
            extensions_required,
            nodes,
            skins,
            meshes,
            animations,
            accessors,
            buffer_views,
            buffers,
            asset,
            extensions,
            ..
        } = self;
        let (own_nodes, own_meshes) = (parsed(&nodes)?, parsed(&meshes)?);
        let names = ["nodes", "meshes", "scene", "scenes", "materials", "textures", "samplers", "images"];
        let texts = [nodes, meshes, self.scene, self.scenes, self.materials, self.textures, self.samplers, self.images];
        let fields =
            names.into_iter().zip(texts).filter_map(|(name, text)| Some(format!("\"{name}\":{}", text?.get())));
        Some(Root {
            of_meshes: Some(format!("{{{}}}", Vec::from_iter(fields).join(","))),
            nodes: own_nodes,
            meshes: own_meshes,
            extensions_required,
            skins,
            animations,
            accessors,
            buffer_views,
            buffers,
            asset,
            extensions,
            ..Root::default()
        })
    }
}

/// A file's nodes. Those past the most that a rig can have are only counted.
#[derive(Default)]
pub(super) struct Nodes {
    kept: Vec<Node>,
    pub count: usize,
}

impl std::ops::Deref for Nodes {
    type Target = [Node];

    fn deref(&self) -> &[Node] {
        &self.kept
    }
}

impl<'de> Deserialize<'de> for Nodes {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> serde::de::Visitor<'de> for Nodes {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a sequence")
    }

    fn visit_seq<A: serde::de::SeqAccess<'de>>(mut self, mut nodes: A) -> Result<Self, A::Error> {
        while let Some(node) = nodes.next_element()? {
            self.count += 1;
            if self.count <= crate::Rig::MAX_NODES {
                self.kept.push(node);
            }
        }
        Ok(self)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct AssetInfo {
    pub version: serde_json::Value,
    pub min_version: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Node {
    pub name: Option<String>,
    pub children: Vec<Whole>,
    pub matrix: Option<[f32; 16]>,
    pub translation: Option<[f32; 3]>,
    pub rotation: Option<[f32; 4]>,
    pub scale: Option<[f32; 3]>,
    pub mesh: Option<Whole>,
    pub weights: Option<Vec<f32>>,
    /// For VRM's constraints.
    pub extensions: serde_json::Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Skin {
    pub joints: Vec<Whole>,
    pub inverse_bind_matrices: Option<Whole>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Mesh {
    pub primitives: Vec<Primitive>,
    pub weights: Option<Vec<f32>>,
    /// By custom, its `targetNames` are those of the morph targets.
    pub extras: serde_json::Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Primitive {
    pub targets: Vec<serde::de::IgnoredAny>,
    pub extras: serde_json::Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Animation {
    pub name: Option<String>,
    pub channels: Vec<Channel>,
    pub samplers: Vec<Sampler>,
    /// Why its JSON could not be read, if it stands in for one.
    #[serde(skip)]
    pub fault: Option<crate::Error>,
}

#[derive(Deserialize)]
pub(super) struct Channel {
    pub sampler: Whole,
    pub target: ChannelTarget,
}

#[derive(Deserialize)]
pub(super) struct ChannelTarget {
    pub node: Option<Whole>,
    pub path: String,
    #[serde(default)]
    pub extensions: TargetExtensions,
}

#[derive(Default, Deserialize)]
pub(super) struct TargetExtensions {
    #[serde(rename = "KHR_animation_pointer")]
    pub pointer: Option<Pointer>,
}

#[derive(Deserialize)]
pub(super) struct Pointer {
    pub pointer: String,
}

#[derive(Deserialize)]
pub(super) struct Sampler {
    pub input: Whole,
    pub output: Whole,
    pub interpolation: Option<serde_json::Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Accessor {
    pub buffer_view: Option<Whole>,
    #[serde(default)]
    pub byte_offset: Whole,
    pub component_type: Whole,
    #[serde(default)]
    pub normalized: bool,
    pub count: Whole,
    #[serde(rename = "type")]
    pub element_type: String,
    pub sparse: Option<Box<Sparse>>,
}

#[derive(Deserialize)]
pub(super) struct Sparse {
    pub count: Whole,
    pub indices: SparsePart,
    pub values: SparsePart,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SparsePart {
    pub buffer_view: Whole,
    #[serde(default)]
    pub byte_offset: Whole,
    #[serde(default)]
    pub component_type: Whole,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct BufferView {
    pub buffer: Whole,
    #[serde(default)]
    pub byte_offset: Whole,
    pub byte_length: Whole,
    pub byte_stride: Option<Whole>,
    #[serde(default)]
    pub extensions: ViewExtensions,
}

#[derive(Default, Deserialize)]
pub(super) struct ViewExtensions {
    #[serde(rename = "EXT_meshopt_compression")]
    pub ext_meshopt: Option<Box<Meshopt>>,
    #[serde(rename = "KHR_meshopt_compression")]
    pub khr_meshopt: Option<Box<Meshopt>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Meshopt {
    pub buffer: Whole,
    #[serde(default)]
    pub byte_offset: Whole,
    pub byte_length: Whole,
    pub byte_stride: Whole,
    pub count: Whole,
    pub mode: String,
    pub filter: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Buffer {
    pub uri: Option<String>,
    pub byte_length: Whole,
}

/// Parses a file whose animations may each be malformed. One that is gets a stand-in, which has its name and the fault.
pub(super) fn parse_root(json: &str) -> Result<Root> {
    #[derive(Deserialize)]
    struct Listed<'a> {
        #[serde(borrow)]
        animations: Vec<&'a RawValue>,
    }
    #[derive(Deserialize)]
    struct Named {
        name: String,
    }
    if let Some(root) = serde_json::from_str::<Root<Text, Text>>(json).ok().and_then(Root::parsed) {
        return Ok(root);
    }
    parse(json).or_else(|cause| {
        let Ok(Listed { animations }) = serde_json::from_str(json) else { return Err(cause) };
        let (mut mended, mut stand_ins) = (json.to_owned(), Vec::new());
        for (index, text) in animations.iter().map(|raw| raw.get()).enumerate() {
            // Blanking it out leaves the lines and columns of the rest as they were, but for those that it held.
            if let Some(fault) = parse::<Animation>(text).err().filter(|_| text.len() >= 2) {
                let start = text.as_ptr() as usize - json.as_ptr() as usize;
                mended.replace_range(start..start + text.len(), &format!("{{}}{}", " ".repeat(text.len() - 2)));
                let name = serde_json::from_str::<Named>(text).ok().map(|named| named.name);
                stand_ins.push((index, Animation { name, fault: Some(fault), ..Animation::default() }));
            }
        }
        if stand_ins.is_empty() || stand_ins.len() == animations.len() {
            return Err(cause);
        }
        let mut root: Root = parse(&mended)?;
        for (index, stand_in) in stand_ins {
            root.animations[index] = stand_in;
        }
        Ok(root)
    })
}

/// Parses JSON, naming the path to whatever does not fit.
pub(super) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    // Tracking the path costs time, so it is done only once something is known to be wrong.
    serde_json::from_str(json).map_err(|cause| {
        match serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(json)) {
            Err(located) if cause.is_data() => error!(Schema at Place::part(located.path()), "{cause}"),
            Err(located) if cause.is_syntax() => error!(Syntax at Place::part(located.path()), "{cause}"),
            _ => crate::import::text::json_error(&cause),
        }
    })
}
