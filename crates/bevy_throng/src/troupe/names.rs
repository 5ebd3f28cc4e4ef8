//! What names and descriptions stand for in a troupe's bank. Trees, machines and masks are built when they are first used.

use std::collections::HashSet;
use std::sync::Arc;

use throng::playback::{self, Blend, BlendTree, Machine, Parameter};
use throng::{ClipId, MaskId};

use super::Troupe;
use crate::model::Travel;
use crate::motion::{Branch, Chart, Content, Mask, Motion, Name, Overlay, Play, Shape};
use crate::problem::Problem;

/// Trees and machines are looked up one by one, so only this many are remembered.
const MOST_MOTIONS: usize = 64;
/// A mask stays in the bank for good.
const MOST_MASKS: usize = 256;

/// What a troupe has met so far.
#[derive(Default)]
pub(crate) struct Known {
    motions: Vec<(Motion, Travel, Result<playback::Motion, Problem>)>,
    parameters: Vec<(String, Parameter)>,
    masks: Vec<(Mask, MaskId)>,
    /// Those that have joined the bank, in the order of their ids.
    added_masks: Vec<throng::Mask>,
    /// The names of its machines' states, ready to hand to observers.
    pub states: HashSet<Arc<str>>,
}

impl Troupe {
    pub fn node(&self, name: &Name) -> Result<usize, Problem> {
        self.model.rig.find(&**name).map_err(|_| Problem::NoNode(name.clone()))
    }

    /// The handle of a parameter that one of its trees or machines has.
    pub fn parameter(&self, name: &str) -> Option<Parameter> {
        self.known.parameters.iter().find(|(known, _)| known == name).map(|&(_, parameter)| parameter)
    }

    pub fn parameters(&self) -> &[(String, Parameter)] {
        &self.known.parameters
    }

    pub fn learn_parameters(&mut self, parameters: impl IntoIterator<Item = (String, Parameter)>) {
        for (name, parameter) in parameters {
            if self.parameter(&name).is_none() {
                self.known.parameters.push((name, parameter));
            }
        }
    }

    /// Learns the names of its parameters and states.
    pub fn learn_machine(&mut self, machine: &Machine) {
        let with_handle = |name: &str| Some((name.to_owned(), machine.parameter(name).ok()?));
        self.learn_parameters(machine.parameter_names().filter_map(with_handle));
        for state in machine.state_names() {
            if !self.known.states.contains(state) {
                self.known.states.insert(state.into());
            }
        }
    }

    pub fn motion(&mut self, motion: &Motion, travel: Travel) -> Result<playback::Motion, Problem> {
        if let Shape::Clip(play) = &motion.0 {
            return Ok(self.play(play, travel)?.into());
        }
        if let Some((_, _, built)) = self.known.motions.iter().find(|(known, its, _)| *its == travel && known == motion)
        {
            return built.clone();
        }
        let built = match &motion.0 {
            Shape::Machine(chart) => self.build_machine(&chart.0, travel).map(Into::into),
            _ => self.build_tree(motion, travel).map(Into::into),
        };
        if self.known.motions.len() == MOST_MOTIONS {
            self.known.motions.drain(..1);
        }
        self.known.motions.push((motion.clone(), travel, built.clone()));
        built
    }

    fn build_tree(&mut self, motion: &Motion, travel: Travel) -> Result<BlendTree, Problem> {
        let blend = self.blend(motion, travel)?;
        let tree = BlendTree::new(self.crowd.read().bank(), blend)?;
        let with_handle = |name: &str| Some((name.to_owned(), tree.parameter(name).ok()?));
        self.learn_parameters(tree.parameter_names().filter_map(with_handle));
        Ok(tree)
    }

    fn build_machine(&mut self, chart: &Chart, travel: Travel) -> Result<Machine, Problem> {
        let chart = self.chart(chart, travel)?;
        let machine = Machine::new(self.crowd.read().bank(), chart)?;
        self.learn_machine(&machine);
        Ok(machine)
    }

    fn chart(&mut self, chart: &Chart, travel: Travel) -> Result<playback::StateChart, Problem> {
        let own = match chart {
            Chart::Named(name) => {
                return self.model.clips.machine(name, travel).ok_or_else(|| Problem::NoMachine(name.clone()));
            }
            Chart::Own(own) => own,
        };
        let mut chart = playback::StateChart::new();
        for (name, content) in &own.states {
            let in_state = |problem| Problem::InState(name.clone(), Box::new(problem));
            chart = match content {
                Content::Motion(motion) => chart.state(name, self.blend(motion, travel).map_err(in_state)?),
                Content::Overlay(channel, overlay) => {
                    let overlay = overlay.as_ref().map(|overlay| self.overlay(overlay, travel));
                    chart.overlay_state(*channel, name, overlay.transpose().map_err(in_state)?)
                }
            };
        }
        for transition in &own.transitions {
            chart = chart.transition(transition.clone());
        }
        for (trigger, lifetime) in &own.lifetimes {
            chart = chart.trigger_lifetime(trigger, *lifetime);
        }
        Ok(chart)
    }

    pub fn overlay(&mut self, overlay: &Overlay, travel: Travel) -> Result<playback::Overlay, Problem> {
        let play = self.play(&overlay.play, travel)?;
        let built = match overlay.mask.as_ref().map(|mask| self.mask(mask)).transpose()? {
            Some(mask) if overlay.is_additive => playback::Overlay::additive(play).mask(mask),
            Some(mask) => playback::Overlay::masked(play, mask),
            None => playback::Overlay::additive(play),
        };
        let built = built.weight(overlay.weight);
        Ok(overlay.fade_out.map_or(built, |fade| built.one_shot(fade)))
    }

    fn clip(&self, name: &Name, travel: Travel) -> Result<ClipId, Problem> {
        self.model.clips.find(name, travel).ok_or_else(|| Problem::NoClip(name.clone()))
    }

    fn play(&self, play: &Play, travel: Travel) -> Result<playback::Play, Problem> {
        let whole = playback::Play::new(self.clip(&play.clip, travel)?).speed(play.speed).looping(play.looping);
        Ok(play.range.clone().map_or(whole, |range| whole.range(range)))
    }

    pub fn blend(&mut self, motion: &Motion, travel: Travel) -> Result<Blend, Problem> {
        let branch = match &motion.0 {
            Shape::Clip(play) => return Ok(Blend::clip(self.play(play, travel)?)),
            Shape::Tree(tree) => &*tree.0,
            Shape::Machine(_) => return Err(Problem::Other("a machine cannot be part of a tree or a state".into())),
        };
        Ok(match branch {
            Branch::Line { parameter, children } => Blend::space_1d(parameter, self.children(children, travel)?),
            Branch::Plane { parameters: [x, y], children } => Blend::space_2d([x, y], self.children(children, travel)?),
            Branch::Layered { base, parameter, top, mask } => {
                let (base, top) = (self.blend(base, travel)?, self.blend(top, travel)?);
                match mask {
                    Some(mask) => base.masked(parameter, top, self.mask(mask)?),
                    None => base.additive(parameter, top),
                }
            }
            Branch::Synchronised { child, markers } => self.blend(child, travel)?.synchronised_by(markers),
            Branch::Named(name) => self.model.clips.tree(name, travel).ok_or_else(|| Problem::NoTree(name.clone()))?,
        })
    }

    fn children<P: Copy>(&mut self, children: &[(P, Motion)], travel: Travel) -> Result<Vec<(P, Blend)>, Problem> {
        children.iter().map(|(at, child)| Ok((*at, self.blend(child, travel)?))).collect()
    }

    /// A mask joins the bank when it is first used. Equal ones have one id, since a saved member knows a mask by its weights.
    pub fn mask(&mut self, mask: &Mask) -> Result<MaskId, Problem> {
        if let Some(&(_, id)) = self.known.masks.iter().find(|(known, _)| known == mask) {
            return Ok(id);
        }
        let weights = self.weights_of(mask)?;
        let of_documents = self.model.clips.masks().iter().map(|(_, weights)| weights);
        let id = match of_documents.chain(&self.known.added_masks).position(|known| *known == weights) {
            Some(index) => MaskId::from_raw(index as u32),
            None => self.add_mask(mask, weights)?,
        };
        self.known.masks.push((mask.clone(), id));
        Ok(id)
    }

    fn weights_of(&self, mask: &Mask) -> Result<throng::Mask, Problem> {
        let is_named = |name: &str| matches!(&mask.0[..], [(own, 1.0)] if own == name);
        if let Some((_, weights)) = self.model.clips.masks().iter().find(|(name, _)| is_named(name)) {
            return Ok(weights.clone());
        }
        let mut weights = throng::Mask::empty(&self.model.rig);
        for (node, weight) in &mask.0 {
            weights = weights.with_subtree(&self.model.rig, self.node(node)?, *weight)?;
        }
        Ok(weights)
    }

    fn add_mask(&mut self, mask: &Mask, weights: throng::Mask) -> Result<MaskId, Problem> {
        if self.known.added_masks.len() == MOST_MASKS {
            return Err(Problem::Other(format!(
                "a model may have {MOST_MASKS} different masks; vary an overlay's weight instead"
            )));
        }
        let mut builder = self.crowd.read().bank().extend();
        let id = builder.add_mask(self.model.rig_id, &weights)?;
        self.crowd.write().adopt(&builder.build()?)?;
        self.crowd.add_mask(mask.clone());
        self.known.added_masks.push(weights);
        Ok(id)
    }
}
