//! A document's blend trees. Their clips and masks are found by name, and get their indices in the asset as ids.

use serde_json::value::RawValue;

use super::fields::{Fields, parse};
use super::track::reference;
use crate::budget::Budget;
use crate::error::{Result, Within, ensure, error, quoted};
use crate::import::Asset;
use crate::import::names::choose;
use crate::playback::{Blend, Description, Looping, Play};
use crate::{ClipId, MaskId, NodeRef, Place};

const MOST_TREES: usize = 1024;
const LOOPINGS: [(&str, Looping); 3] =
    [("repeat", Looping::Repeat), ("once", Looping::Once), ("pingPong", Looping::PingPong)];

/// A tree with the name of one that is there takes its place.
pub(super) fn add(trees: Fields, asset: &mut Asset, budget: &mut Budget) -> Result<()> {
    for (name, json) in trees.entries()? {
        ensure!(asset.trees.len() < MOST_TREES, Limit, "a character may have {MOST_TREES} trees");
        let tree = Reader { asset, budget }.checked(json).within(|| Place::part(quoted(name)))?;
        match asset.trees.iter_mut().find(|(known, _)| known == name) {
            Some((_, known)) => *known = tree,
            None => asset.trees.push((name.into(), tree)),
        }
    }
    Ok(())
}

pub(super) struct Reader<'a> {
    pub asset: &'a Asset,
    pub budget: &'a mut Budget,
}

impl Reader<'_> {
    fn checked(&mut self, json: &str) -> Result<Blend> {
        let (tree, asset) = (self.node(json, 1)?, self.asset);
        self.charge_for_checking(&tree.ids()?.0)?;
        let masks = Vec::from_iter(asset.masks.iter().map(|(_, mask)| mask));
        tree.check_plays(&asset.rig, &Vec::from_iter(&asset.clips), &masks).map(|()| tree)
    }

    /// Checking a tree or a machine packs its clips into a bank.
    pub fn charge_for_checking(&mut self, clips: &[ClipId]) -> Result<()> {
        for clip in clips {
            let numbers: usize = self.asset.clips[clip.index()].tracks().iter().map(|track| track.values().len()).sum();
            self.budget.decode(numbers + self.asset.rig.nodes().len(), size_of::<f32>())?;
        }
        Ok(())
    }

    pub fn node(&mut self, json: &str, depth: usize) -> Result<Blend> {
        ensure!(depth <= Blend::MOST_DEPTH, Limit, "it is more than {} deep", Blend::MOST_DEPTH);
        if !json.starts_with('{') {
            return self.clip(json).map(Blend::clip);
        }
        let fields: Fields = parse(json)?;
        fields.allow(&[
            "clip",
            "speed",
            "looping",
            "range",
            "space",
            "parameter",
            "base",
            "add",
            "override",
            "mask",
            "synchronised",
        ])?;
        let allow = |own: &[&str]| fields.allow(&[own, &["synchronised"]].concat());
        let blend = match ["clip", "space", "add", "override"].map(|kind| fields.raw(kind)) {
            [Some(clip), ..] => {
                allow(&["clip", "speed", "looping", "range"])?;
                self.play(clip, &fields)?.into()
            }
            [_, Some(_), ..] => {
                allow(&["space", "parameter"])?;
                self.space(&fields, depth)?
            }
            [_, _, Some(_), _] => {
                allow(&["base", "add", "parameter"])?;
                let parameter: String = fields.required("parameter")?;
                self.child(&fields, "base", depth)?.additive(&parameter, self.child(&fields, "add", depth)?)
            }
            [_, _, _, Some(_)] => {
                allow(&["base", "override", "mask", "parameter"])?;
                let (parameter, mask): (String, _) =
                    (fields.required("parameter")?, self.mask(&fields.required::<String>("mask")?)?);
                self.child(&fields, "base", depth)?.masked(&parameter, self.child(&fields, "override", depth)?, mask)
            }
            _ => return Err(error!(Schema, "it needs a \"clip\", a \"space\", an \"add\" or an \"override\"")),
        };
        Ok(match fields.raw("synchronised") {
            None | Some("false") => blend,
            Some("true") => blend.synchronised(),
            Some(_) => blend.synchronised_by(fields.required::<Vec<String>>("synchronised")?),
        })
    }

    fn child(&mut self, fields: &Fields, name: &str, depth: usize) -> Result<Blend> {
        self.node(fields.required::<&RawValue>(name)?.get(), depth + 1).within(|| Place::part(name))
    }

    fn clip(&mut self, json: &str) -> Result<ClipId> {
        self.budget.search(self.asset.clips.len() + self.asset.files.len(), json)?;
        let found = match reference(json)? {
            NodeRef::Index(index) => self.asset.clip_at(index).map(|_| vec![index])?,
            NodeRef::Name(name) => self.asset.find_clips(&name)?,
        };
        ensure!(found.len() == 1, AmbiguousName, "{json} finds {} clips", found.len());
        Ok(ClipId(found[0] as u32))
    }

    pub fn mask(&self, name: &str) -> Result<MaskId> {
        let index = self.asset.masks.iter().position(|(known, _)| known == name);
        let missing = || error!(UnknownMask, "there is no mask {} among the document's \"masks\"", quoted(name));
        index.map(|index| MaskId(index as u32)).ok_or_else(missing)
    }

    pub fn play(&mut self, clip: &str, fields: &Fields) -> Result<Play> {
        let mut play = Play::new(self.clip(clip)?).speed(fields.optional("speed")?.unwrap_or(1.0));
        if let Some(name) = fields.optional::<String>("looping")? {
            play = play.looping(choose("way of looping", &name, &LOOPINGS)?);
        }
        if let Some([from, to]) = fields.optional::<[f32; 2]>("range")? {
            play = play.range(from..=to);
        }
        Ok(play)
    }

    /// A line if it has one parameter, and a plane if it has two.
    fn space(&mut self, fields: &Fields, depth: usize) -> Result<Blend> {
        if fields.required::<&RawValue>("parameter")?.get().starts_with('[') {
            let [x, y]: [String; 2] = fields.required("parameter")?;
            return Ok(Blend::space_2d([&x, &y], self.children(fields, depth, |[x, _, z]| [x, z])?));
        }
        let speed = |velocity| glam::Vec3::from(velocity).length();
        Ok(Blend::space_1d(&fields.required::<String>("parameter")?, self.children(fields, depth, speed)?))
    }

    /// Each is a point and a node, or a node alone, whose point comes from its velocity over the ground.
    fn children<P: serde::de::DeserializeOwned + PartialEq>(
        &mut self,
        fields: &Fields,
        depth: usize,
        point_of: impl Fn([f32; 3]) -> P,
    ) -> Result<Vec<(P, Blend)>> {
        let mut children: Vec<(P, Blend)> = Vec::new();
        let mut add = |json: &str| {
            ensure!(children.len() < Blend::MOST_NODES, Limit, "a tree may have {} nodes", Blend::MOST_NODES);
            if json.starts_with('[') {
                let (point, node): (P, &RawValue) = parse(json)?;
                children.push((point, self.node(node.get(), depth + 1)?));
                return Ok(());
            }
            let node = self.node(json, depth + 1)?;
            let (name, velocity) = self.velocity(&node)?;
            ensure!(
                children.iter().all(|(point, _)| *point != point_of(velocity)),
                Duplicate,
                "{} goes as fast as an earlier child; give it \"travel\": \"feet\" if it was made on the spot, or else a point",
                quoted(name)
            );
            children.push((point_of(velocity), node));
            Ok(())
        };
        for (index, json) in fields.list("space")?.into_iter().enumerate() {
            add(json).within(|| Place::item("child", index))?;
        }
        Ok(children)
    }

    /// That of a clip, or of the clip at the start of a line, with the clip's name.
    fn velocity(&self, node: &Blend) -> Result<(&str, [f32; 3])> {
        match &node.0 {
            Description::Clip(play) => {
                let clip = &self.asset.clips[play.clip.index()];
                let per_second = if clip.duration() > 0.0 { play.speed / clip.duration() } else { 0.0 };
                Ok((clip.name(), clip.travel_in(&self.asset.rig).map(|along| along * per_second)))
            }
            Description::Synchronised(child, _) => self.velocity(child),
            Description::Line(_, children) if !children.is_empty() => {
                let first = children.iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is one");
                self.velocity(&first.1)
            }
            _ => Err(error!(Schema, "it has no speed of its own; give it a point, as in [1.5, {{...}}]")),
        }
    }
}
