//! Checking a blend tree's description, and compiling it.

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
use crate::{Bank, Instance, MaskId, RigId};

pub(crate) fn build(bank: &Bank, root: &Blend) -> Result<CompiledTree> {
    let mut builder = Builder { bank, rig: None, tree: CompiledTree::default() };
    let (_, layers) = builder.node(root, Context::default()).within(|| "blend tree")?;
    let most = Instance::MAX_LAYERS;
    ensure!(layers <= most, Limit, "the blend tree could need {layers} layers at once, and the limit is {most}");
    let members = members(bank, &builder.tree)?;
    let goes_straight = members.iter().all(|member| member.is_straight);
    Ok(CompiledTree { most_layers: layers, members, goes_straight, ..builder.tree })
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

/// What the nodes above mean for a leaf.
#[derive(Clone, Copy, Default)]
struct Context {
    mask: Option<MaskId>,
    additive: bool,
    tier: u8,
    synchronised: bool,
    depth: usize,
}

/// Some nodes' indices, and the most layers that each can need.
type Built = (Vec<usize>, Vec<usize>);

struct Builder<'a> {
    bank: &'a Bank,
    rig: Option<RigId>,
    tree: CompiledTree,
}

impl Builder<'_> {
    /// The node's index, and the most layers that it can need at once.
    fn node(&mut self, blend: &Blend, above: Context) -> Result<(usize, usize)> {
        let context = Context { depth: above.depth + 1, ..above };
        ensure!(context.depth <= MAX_CLIPS, Limit, "it is more than {} deep", MAX_CLIPS);
        let (node, layers) = match &blend.0 {
            Description::Clip(play) => (self.leaf(play, context)?, 1),
            Description::Line(name, children) => {
                let parameter = self.parameter(name)?;
                let (points, (children, layers)) = self.children(children, context)?;
                let line = Line::new(&points)?;
                let most = line.most(|child| layers[child]);
                (Node::Line { parameter, line, children }, most)
            }
            Description::Plane([x, y], children) => {
                let parameters = [self.parameter(x)?, self.parameter(y)?];
                let (points, (children, layers)) = self.children(children, context)?;
                let plane = Plane::new(&points)?;
                let most = plane.most(|child| layers[child]);
                (Node::Plane { parameters, plane, children }, most)
            }
            Description::Layered(children, name, mask) => {
                ensure!(mask.and(context.mask).is_none(), Invalid, "a clip lies under two masks");
                let first = self.tree.leaves.len();
                let (base, below) = self.node(&children[0], context)?;
                let layered = Context {
                    mask: mask.or(context.mask),
                    additive: context.additive || mask.is_none(),
                    tier: self.tier_above(first..self.tree.leaves.len(), *mask),
                    ..context
                };
                let (top, above) = self.node(&children[1], layered)?;
                (Node::Layered { base, top, parameter: self.parameter(name)? }, below + above)
            }
            Description::Synchronised(child, markers) if context.synchronised => {
                ensure!(markers.is_empty(), Invalid, "a group within another cannot have markers of its own");
                return self.node(child, context);
            }
            Description::Synchronised(child, markers) => return self.group(child, markers, context),
        };
        self.tree.nodes.push(node);
        Ok((self.tree.nodes.len() - 1, layers))
    }

    /// The tier of what goes on top of some leaves under a mask.
    fn tier_above(&self, base: Range<usize>, mask: Option<MaskId>) -> u8 {
        let alike = self.tree.leaves[base].iter().filter(|leaf| leaf.mask == mask && !leaf.additive);
        alike.map(|leaf| leaf.tier + 1).max().unwrap_or(0)
    }

    fn leaf(&mut self, play: &Play, Context { mask, additive, tier, .. }: Context) -> Result<Node> {
        ensure!(self.tree.leaves.len() < MAX_CLIPS, Limit, "it has more than {} clips", MAX_CLIPS);
        let seconds = Clock::new(self.bank, play, 0)?.seconds() / f64::from(play.speed);
        let rig = *self.rig.get_or_insert(self.bank.clip(play.clip)?.rig());
        self.bank.0.check_clip(rig, play.clip)?;
        mask.map(|mask| self.bank.0.check_mask(rig, mask)).transpose()?;
        self.tree.leaves.push(TreeLeaf { play: *play, mask, additive, tier, seconds });
        Ok(Node::Leaf(self.tree.leaves.len() - 1))
    }

    /// The points of a space's children, their nodes, and the most layers that each can need.
    fn children<P: Copy>(&mut self, children: &[(P, Blend)], context: Context) -> Result<(Vec<P>, Built)> {
        children.iter().map(|(at, child)| Ok((*at, self.node(child, context)?))).collect()
    }

    fn group(&mut self, child: &Blend, markers: &[String], context: Context) -> Result<(usize, usize)> {
        let first = self.tree.leaves.len();
        let (node, layers) = self.node(child, Context { synchronised: true, ..context })?;
        for TreeLeaf { play, seconds, .. } in &self.tree.leaves[first..] {
            let name = self.bank.clip(play.clip)?.name();
            let cycles = seconds.is_finite() && *seconds >= Play::SHORTEST_CYCLE.into();
            ensure!(cycles, Invalid, "clip {name:?} is synchronised, so it needs a length and a positive speed");
            ensure!(play.start.is_none(), Invalid, "clip {name:?} is synchronised, so it has no start time of its own");
            let alike = play.looping == self.tree.leaves[first].play.looping;
            ensure!(alike, Invalid, "clip {name:?} does not loop as the clips that it is synchronised with do");
        }
        let plays: Vec<_> = self.tree.leaves[first..].iter().map(|leaf| leaf.play).collect();
        let markers = if markers.is_empty() { None } else { Some(Markers::new(self.bank, &plays, markers)?) };
        self.tree.groups.push(Group { node, leaves: first..self.tree.leaves.len(), markers });
        Ok((node, layers))
    }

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
