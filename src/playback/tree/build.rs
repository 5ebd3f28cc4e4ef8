//! Checking a blend tree's description, and compiling it.

use std::collections::BTreeSet;
use std::ops::Range;

use super::blend::Description;
use super::compiled::{CompiledTree, Group, LOCKSTEP_PARAMETERS, MAX_CLIPS, MAX_PARAMETERS, Node, TreeLeaf};
use super::markers::Markers;
use super::member::Member;
use super::space::{Line, Plane};
use crate::error::{Place, Result, Within, ensure};
use crate::playback::clock::Clock;
use crate::playback::{Blend, Looping, Parameter, Play};
use crate::sampling::validation::Catalogue;
use crate::{Bank, Event, EventId, Instance, MaskId, RigId};

pub(crate) fn build(bank: &Bank, root: &Blend) -> Result<CompiledTree> {
    let mut builder = Builder { bank, rig: None, tree: CompiledTree::new(bank) };
    let Built { layers, .. } = builder.node(root, Context::default()).within(|| Place::part("blend tree"))?;
    let most = Instance::MAX_LAYERS;
    ensure!(
        layers <= most,
        TooManyLayers,
        "the blend tree could need {layers} layers at once, and the limit is {most}"
    );
    let mut tree = builder.tree;
    tree.description = root.clone();
    tree.most_layers = layers;
    tree.members = members(bank, &tree)?;
    tree.goes_straight = tree.members.iter().all(|member| member.is_straight);
    tree.has_like_events = has_like_events(bank, &tree.members);
    let most_firing = if tree.has_like_events { 1 } else { layers };
    tree.most_cues = most_firing * tree.members.iter().map(|member| member.clock.most_cues(bank)).max().unwrap_or(0);
    Ok(tree)
}

fn has_like_events(bank: &Bank, members: &[Member]) -> bool {
    let names = |member: &Member| member.clock.played_events(bank).iter().map(Event::id).collect();
    let sets: BTreeSet<BTreeSet<EventId>> = members.iter().filter(|member| member.has_events).map(names).collect();
    sets.len() <= 1
}

/// The leaves as members, if the tree can be played in lockstep.
fn members(bank: &Bank, tree: &CompiledTree) -> Result<Vec<Member>> {
    let [Group { leaves, markers: None, .. }] = &tree.groups[..] else { return Ok(Vec::new()) };
    let fits = |leaf: &TreeLeaf| leaf.mask.is_none() && !leaf.additive && leaf.play.looping == Looping::Repeat;
    if leaves.len() < tree.leaves.len() || tree.names.len() > LOCKSTEP_PARAMETERS || !tree.leaves.iter().all(fits) {
        return Ok(Vec::new());
    }
    let member = |play: &Play| Ok(Member::new(Clock::new(bank, play, 0)?, bank.0.infos[play.clip.index()].clone()));
    tree.leaves.iter().map(|leaf| member(&leaf.play)).collect()
}

/// Checks that a leaf can share the phase of a group that loops in this way.
fn check_synchronised(TreeLeaf { play, seconds, .. }: &TreeLeaf, looping: Looping) -> Result<()> {
    let has_cycle = seconds.is_finite() && *seconds >= Play::SHORTEST_CYCLE.into();
    ensure!(has_cycle, CannotSynchronise, "it is synchronised, so it needs a length and a positive speed");
    ensure!(play.start.is_none(), CannotSynchronise, "it is synchronised, so it has no start time of its own");
    let loops_alike = play.looping == looping;
    ensure!(loops_alike, CannotSynchronise, "it does not loop as the clips that it is synchronised with do");
    Ok(())
}

/// What the nodes above mean for a leaf.
#[derive(Clone, Copy, Default)]
struct Context {
    mask: Option<MaskId>,
    additive: bool,
    tier: u8,
    synchronised: bool,
    depth: usize,
}

/// A node that has been compiled, with all below it.
#[derive(Clone, Copy)]
struct Built {
    node: usize,
    /// The most layers that it can need at once.
    layers: usize,
}

struct Builder<'a> {
    bank: &'a Bank,
    rig: Option<RigId>,
    tree: CompiledTree,
}

impl Builder<'_> {
    fn node(&mut self, blend: &Blend, above: Context) -> Result<Built> {
        let context = Context { depth: above.depth + 1, ..above };
        ensure!(context.depth <= MAX_CLIPS, Limit, "it is more than {} deep", MAX_CLIPS);
        match &blend.0 {
            Description::Clip(play) => self.leaf(play, context),
            Description::Line(name, children) => self.line(name, children, context),
            Description::Plane(names, children) => self.plane(names, children, context),
            Description::Layered(children, name, mask) => self.layered(children, name, *mask, context),
            Description::Synchronised(child, markers) if context.synchronised => {
                ensure!(markers.is_empty(), CannotSynchronise, "a group within another cannot have markers of its own");
                self.node(child, context)
            }
            Description::Synchronised(child, markers) => self.group(child, markers, context),
        }
    }

    fn push(&mut self, node: Node, layers: usize) -> Built {
        self.tree.nodes.push(node);
        Built { node: self.tree.nodes.len() - 1, layers }
    }

    fn line(&mut self, name: &str, children: &[(f32, Blend)], context: Context) -> Result<Built> {
        let parameter = self.parameter(name)?;
        let (points, built) = self.children(children, context)?;
        let line = Line::new(&points)?;
        let layers = line.most(|child| built[child].layers);
        let children = built.iter().map(|child| child.node).collect();
        Ok(self.push(Node::Line { parameter, line, children }, layers))
    }

    fn plane(&mut self, [x, y]: &[String; 2], children: &[([f32; 2], Blend)], context: Context) -> Result<Built> {
        let parameters = [self.parameter(x)?, self.parameter(y)?];
        let (points, built) = self.children(children, context)?;
        let plane = Plane::new(&points)?;
        let layers = plane.most(|child| built[child].layers);
        let children = built.iter().map(|child| child.node).collect();
        Ok(self.push(Node::Plane { parameters, plane, children }, layers))
    }

    /// A base with another child on top: under a mask, or else added.
    fn layered(
        &mut self,
        [base, top]: &[Blend; 2],
        name: &str,
        mask: Option<MaskId>,
        context: Context,
    ) -> Result<Built> {
        ensure!(mask.is_none() || context.mask.is_none(), Conflict, "a clip lies under two masks");
        let first_leaf = self.tree.leaves.len();
        let base = self.node(base, context)?;
        let on_top = Context {
            mask: mask.or(context.mask),
            additive: context.additive || mask.is_none(),
            tier: self.tier_above(first_leaf..self.tree.leaves.len(), mask),
            ..context
        };
        let top = self.node(top, on_top)?;
        let parameter = self.parameter(name)?;
        Ok(self.push(Node::Layered { base: base.node, top: top.node, parameter }, base.layers + top.layers))
    }

    /// The tier of what goes on top of some leaves under a mask.
    fn tier_above(&self, base: Range<usize>, mask: Option<MaskId>) -> u8 {
        let alike = self.tree.leaves[base].iter().filter(|leaf| leaf.mask == mask && !leaf.additive);
        alike.map(|leaf| leaf.tier + 1).max().unwrap_or(0)
    }

    fn leaf(&mut self, play: &Play, Context { mask, additive, tier, .. }: Context) -> Result<Built> {
        ensure!(self.tree.leaves.len() < MAX_CLIPS, Limit, "it has more than {} clips", MAX_CLIPS);
        let seconds = Clock::new(self.bank, play, 0)?.seconds() / f64::from(play.speed);
        let rig = *self.rig.get_or_insert(self.bank.clip(play.clip)?.rig());
        self.bank.0.check_clip(rig, play.clip)?;
        if let Some(mask) = mask {
            self.bank.0.check_mask(rig, mask)?;
        }
        self.tree.leaves.push(TreeLeaf { play: *play, mask, additive, tier, seconds });
        Ok(self.push(Node::Leaf(self.tree.leaves.len() - 1), 1))
    }

    /// The points of a space's children, and their nodes.
    fn children<P: Copy>(&mut self, children: &[(P, Blend)], context: Context) -> Result<(Vec<P>, Vec<Built>)> {
        children.iter().map(|(at, child)| Ok((*at, self.node(child, context)?))).collect()
    }

    fn group(&mut self, child: &Blend, markers: &[String], context: Context) -> Result<Built> {
        let first = self.tree.leaves.len();
        let built = self.node(child, Context { synchronised: true, ..context })?;
        let members = &self.tree.leaves[first..];
        for member in members {
            let name = self.bank.clip(member.play.clip)?.name();
            check_synchronised(member, members[0].play.looping).within(|| Place::clip(name))?;
        }
        let plays: Vec<_> = members.iter().map(|leaf| leaf.play).collect();
        let markers = match markers {
            [] => Markers::shared(self.bank, &plays)?,
            names => Some(Markers::new(self.bank, &plays, names)?),
        };
        // One phase keeps such a group in step, and costs less.
        let markers = markers.filter(|markers| !markers.are_at_like_phases());
        self.tree.groups.push(Group { node: built.node, leaves: first..self.tree.leaves.len(), markers });
        Ok(built)
    }

    /// The index of a parameter, which is added if it is new.
    fn parameter(&mut self, name: &str) -> Result<usize> {
        if let Some(index) = self.tree.parameter_index(name.into()) {
            return Ok(index);
        }
        let index = self.tree.names.len();
        ensure!(index < MAX_PARAMETERS, Limit, "it has more than {} parameters", MAX_PARAMETERS);
        let handle = Parameter::named(name);
        let is_new = !self.tree.handles.contains(&handle);
        ensure!(is_new, Duplicate at Place::Parameter(name.into()), "it has another's hash; rename it");
        self.tree.handles.push(handle);
        self.tree.names.push(name.into());
        Ok(index)
    }
}
