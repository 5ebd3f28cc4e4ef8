//! Writes small FBX 7.4 files, in both forms.

const TICKS_A_SECOND: f64 = 46_186_158_000.0;
/// The flags of a curve's keys.
pub const STEP: i32 = 2;
pub const LINEAR: i32 = 4;
/// With level tangents.
pub const CUBIC: i32 = 8 | 0x400;

#[derive(Clone)]
pub enum Value {
    Whole(i64),
    Number(f64),
    Text(String),
    /// An object's class and name.
    Name(&'static str, String),
    Indices(Vec<i32>),
    Ticks(Vec<i64>),
    Numbers(Vec<f64>),
}

use Value::*;

pub fn text(text: &str) -> Value {
    Text(text.into())
}

#[derive(Clone)]
pub struct Record(&'static str, Vec<Value>, Vec<Record>);

pub fn leaf(name: &'static str, value: Value) -> Record {
    Record(name, vec![value], Vec::new())
}

pub fn group(name: &'static str, children: Vec<Record>) -> Record {
    Record(name, vec![Whole(0)], children)
}

pub fn properties(properties: &[(&str, &[f64])]) -> Record {
    let property = |&(name, numbers): &(&str, &[f64])| {
        let kind = if numbers.len() == 3 { "Vector3D" } else { "Number" };
        let values = [name, kind, "", "A"].map(text).into_iter().chain(numbers.iter().copied().map(Number));
        Record("P", values.collect(), Vec::new())
    };
    Record("Properties70", Vec::new(), properties.iter().map(property).collect())
}

fn ticks(seconds: f64) -> i64 {
    (seconds * TICKS_A_SECOND).round() as i64
}

/// An object's id. The scene's root is 0.
pub type Id = i64;

#[derive(Clone)]
pub struct File {
    pub is_z_up: bool,
    pub unit_centimetres: f64,
    /// The exporter, and the program that it ran in.
    pub creator: &'static str,
    pub application: &'static str,
    objects: Vec<Record>,
    connections: Vec<Record>,
}

impl File {
    /// In centimetres, with +Y up.
    pub fn new() -> Self {
        Self {
            is_z_up: false,
            unit_centimetres: 1.0,
            creator: "",
            application: "",
            objects: Vec::new(),
            connections: Vec::new(),
        }
    }

    pub fn object(&mut self, class: &'static str, name: &str, kind: &str, children: Vec<Record>) -> Id {
        let id = 100 + self.objects.len() as Id;
        self.objects.push(Record(class, vec![Whole(id), Name(class, name.into()), text(kind)], children));
        id
    }

    pub fn connect(&mut self, child: Id, parent: Id) -> Id {
        self.connections.push(Record("C", vec![text("OO"), Whole(child), Whole(parent)], Vec::new()));
        child
    }

    pub fn connect_to_property(&mut self, child: Id, parent: Id, property: &str) {
        self.connections.push(Record("C", vec![text("OP"), Whole(child), Whole(parent), text(property)], Vec::new()));
    }

    /// Adds an object, and connects it to another.
    pub fn child(&mut self, parent: Id, class: &'static str, name: &str, kind: &str, children: Vec<Record>) -> Id {
        let id = self.object(class, name, kind, children);
        self.connect(id, parent)
    }

    /// A node, which inherits its parent's scale as glTF's do unless `given` says otherwise.
    pub fn node(&mut self, name: &str, parent: Id, given: &[(&str, &[f64])]) -> Id {
        let inherits = given.iter().all(|&(name, _)| name != "InheritType").then_some(("InheritType", &[1.0][..]));
        self.child(
            parent,
            "Model",
            name,
            "Null",
            vec![properties(&Vec::from_iter(given.iter().copied().chain(inherits)))],
        )
    }

    /// Adds a take, and returns its layer.
    pub fn take(&mut self, name: &str, span: [f64; 2]) -> Id {
        let time = |(name, seconds)| {
            let values = [name, "KTime", "Time", ""].map(text).into_iter().chain([Whole(ticks(seconds))]);
            Record("P", values.collect(), Vec::new())
        };
        let times = ["LocalStart", "LocalStop"].into_iter().zip(span).map(time).collect();
        let take = self.object("AnimationStack", name, "", vec![Record("Properties70", Vec::new(), times)]);
        self.child(take, "AnimationLayer", "layer", "", Vec::new())
    }

    /// Animates one component of an object's property, with keys of a time and a value. The others are 0.
    pub fn curve(
        &mut self,
        layer: Id,
        (object, property, component): (Id, &str, &str),
        flags: i32,
        keys: &[(f64, f64)],
    ) {
        let holder = self.child(layer, "AnimationCurveNode", "", "", Vec::new());
        self.connect_to_property(holder, object, property);
        let fields = vec![
            leaf("KeyTime", Ticks(keys.iter().map(|key| ticks(key.0)).collect())),
            leaf("KeyValueFloat", Numbers(keys.iter().map(|key| key.1).collect())),
            leaf("KeyAttrFlags", Indices(vec![flags])),
            leaf("KeyAttrDataFloat", Numbers(vec![0.0; 4])),
            leaf("KeyAttrRefCount", Indices(vec![keys.len() as i32])),
        ];
        let curve = self.object("AnimationCurve", "", "", fields);
        self.connect_to_property(curve, holder, &format!("d|{component}"));
    }

    /// Has the curve that was last added repeat for ever after its last key.
    pub fn repeat_last_curve(&mut self) {
        let how = vec![leaf("Type", Whole(b'R'.into())), leaf("Repetition", Whole(-1))];
        self.objects.last_mut().unwrap().2.push(Record("Post-Extrapolation", Vec::new(), how));
    }

    fn records(&self) -> Vec<Record> {
        let (up, front, front_sign) = if self.is_z_up { (2.0, 1.0, -1.0) } else { (1.0, 2.0, 1.0) };
        let settings = properties(&[
            ("UpAxis", &[up]),
            ("UpAxisSign", &[1.0]),
            ("FrontAxis", &[front]),
            ("FrontAxisSign", &[front_sign]),
            ("CoordAxis", &[0.0]),
            ("CoordAxisSign", &[1.0]),
            ("UnitScaleFactor", &[self.unit_centimetres]),
            // 30 frames a second.
            ("TimeMode", &[6.0]),
        ]);
        let application =
            Record("P", ["Original|ApplicationName", "KString", "", "", self.application].map(text).into(), Vec::new());
        let scene = group("SceneInfo", vec![Record("Properties70", Vec::new(), vec![application])]);
        let sections = [
            ("FBXHeaderExtension", vec![leaf("FBXVersion", Whole(7400)), leaf("Creator", text(self.creator)), scene]),
            ("GlobalSettings", vec![settings]),
            ("Objects", self.objects.clone()),
            ("Connections", self.connections.clone()),
        ];
        sections.map(|(name, children)| Record(name, Vec::new(), children)).into()
    }

    pub fn ascii(&self) -> String {
        self.records().iter().fold("; FBX 7.4.0 project file\n".into(), |all, record| all + &record.ascii())
    }

    pub fn binary(&self) -> Vec<u8> {
        let mut bytes = [&b"Kaydara FBX Binary  \0\x1a\0"[..], &7400u32.to_le_bytes()].concat();
        self.records().iter().for_each(|record| record.write(&mut bytes));
        bytes.extend(END_OF_LIST);
        bytes
    }
}

const END_OF_LIST: [u8; 13] = [0; 13];

impl Record {
    fn ascii(&self) -> String {
        let Self(name, values, children) = self;
        let values = Vec::from_iter(values.iter().map(Value::ascii)).join(", ");
        match String::from_iter(children.iter().map(Self::ascii)) {
            children if children.is_empty() => format!("{name}: {values}\n"),
            children => format!("{name}: {values} {{\n{children}}}\n"),
        }
    }

    /// Its header has where it ends, its values' count and length, and its name.
    fn write(&self, bytes: &mut Vec<u8>) {
        let Self(name, values, children) = self;
        let (start, data) = (bytes.len(), Vec::from_iter(values.iter().flat_map(Value::binary)));
        bytes.extend([0, values.len() as u32, data.len() as u32].map(u32::to_le_bytes).as_flattened());
        bytes.extend([&[name.len() as u8], name.as_bytes(), &data].concat());
        if !children.is_empty() {
            children.iter().for_each(|child| child.write(bytes));
            bytes.extend(END_OF_LIST);
        }
        let end = bytes.len() as u32;
        bytes[start..start + 4].copy_from_slice(&end.to_le_bytes());
    }
}

impl Value {
    fn ascii(&self) -> String {
        fn array<T: ToString>(numbers: &[T]) -> String {
            format!("*{} {{\na: {}\n}}", numbers.len(), Vec::from_iter(numbers.iter().map(T::to_string)).join(","))
        }
        match self {
            Whole(number) => number.to_string(),
            Number(number) => number.to_string(),
            Text(text) => format!("\"{text}\""),
            Name(class, name) => format!("\"{class}::{name}\""),
            Indices(numbers) => array(numbers),
            Ticks(numbers) => array(numbers),
            Numbers(numbers) => array(numbers),
        }
    }

    fn binary(&self) -> Vec<u8> {
        fn array<T: bytemuck::Pod>(kind: u8, numbers: &[T]) -> Vec<u8> {
            let header = [numbers.len() as u32, 0, size_of_val(numbers) as u32].map(u32::to_le_bytes);
            [&[kind], header.as_flattened(), bytemuck::cast_slice(numbers)].concat()
        }
        match self {
            Whole(number) => [&b"L"[..], &number.to_le_bytes()].concat(),
            Number(number) => [&b"D"[..], &number.to_le_bytes()].concat(),
            Text(text) => [b"S", &(text.len() as u32).to_le_bytes()[..], text.as_bytes()].concat(),
            Name(class, name) => Text(format!("{name}\0\x01{class}")).binary(),
            Indices(numbers) => array(b'i', numbers),
            Ticks(numbers) => array(b'l', numbers),
            Numbers(numbers) => array(b'd', numbers),
        }
    }
}
