//! A checked blend tree, and the shares that it gives its leaves.

use std::ops::Range;
use std::sync::Arc;

use super::blend::Description;
use super::clock::Clock;
use super::space::Space;
use super::{Blend, Play};
use crate::error::{Result, Within, ensure, error};
use crate::model::track::check_finite;
use crate::sampling::validation::Catalogue;
use crate::{Bank, Instance, MaskId, RigId};

pub(super) type Parameters = [f32; BlendTree::MAX_PARAMETERS];

/// A blend tree, with the values that its parameters start at. Clones share the tree, and so do the instances
/// that play it.
///
/// ```
/// use throng::playback::{Blend, BlendTree, Crowd};
/// # let mut bank = throng::Bank::builder();
/// # let rig = bank.add_rig(&throng::mannequin::rig())?;
/// # let idle = bank.add_clip(rig, &throng::mannequin::idle())?;
/// # let walk = bank.add_clip(rig, &throng::mannequin::walk())?;
/// # let run = bank.add_clip(rig, &throng::mannequin::run())?;
/// # let bank = bank.build()?;
///
/// let moving = Blend::space_1d("speed", [(1.25, walk), (3.0, run)]).synchronised();
/// let tree = BlendTree::new(&bank, Blend::space_1d("speed", [(0.0, idle.into()), (1.25, moving)]))?;
///
/// let mut crowd = Crowd::new(&bank, 1)?;
/// let id = crowd.spawn(rig, tree.with_parameter("speed", 1.0)?)?;
/// crowd.set_parameter(id, "speed", 2.0)?;
/// # Ok::<(), throng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct BlendTree {
    pub(super) shape: Arc<Shape>,
    pub(super) parameters: Parameters,
}

#[derive(Debug)]
pub(super) struct Shape {
    pub leaves: Vec<TreeLeaf>,
    /// Children come before their parents, and the root is last.
    nodes: Vec<Node>,
    /// Each synchronised group's node and leaves.
    pub groups: Vec<(usize, Range<usize>)>,
    names: Vec<String>,
    pub most_layers: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct TreeLeaf {
    pub play: Play,
    pub mask: Option<MaskId>,
    pub additive: bool,
    /// Seconds a leg at its own speed.
    seconds: f64,
}

#[derive(Debug)]
enum Node {
    Leaf(usize),
    Space { parameters: [Option<usize>; 2], space: Space, children: Vec<usize> },
    Layered { base: usize, top: usize, parameter: usize },
}

impl BlendTree {
    /// The most parameters in a tree.
    pub const MAX_PARAMETERS: usize = 16;
    /// The most clips in a tree, of which at most [`Instance::MAX_LAYERS`] may have a share at once.
    pub const MAX_CLIPS: usize = 64;

    /// Checks a description. Every parameter starts at 0.
    ///
    /// # Errors
    /// If it could need more than 8 layers at once, mixes rigs, puts a clip under two masks, synchronises clips
    /// that cannot share a phase, has a clip that cannot be played, or passes a limit.
    pub fn new(bank: &Bank, root: Blend) -> Result<Self> {
        let shape =
            Shape { leaves: Vec::new(), nodes: Vec::new(), groups: Vec::new(), names: Vec::new(), most_layers: 0 };
        let mut builder = Builder { bank, rig: None, shape };
        let (_, layers) = builder.node(&root, Context::default()).within(|| "blend tree")?;
        let most = Instance::MAX_LAYERS;
        ensure!(layers <= most, Limit, "the blend tree could need {layers} layers at once, and the limit is {most}");
        Ok(Self { shape: Arc::new(Shape { most_layers: layers, ..builder.shape }), parameters: Parameters::default() })
    }

    /// The same tree, with a parameter starting at another value.
    ///
    /// # Errors
    /// If there is no such parameter, or the value is not finite.
    pub fn with_parameter(&self, name: &str, value: f32) -> Result<Self> {
        let mut tree = self.clone();
        tree.set(name, value).map(|()| tree)
    }

    pub(super) fn index(&self, name: &str) -> Result<usize> {
        let names = &self.shape.names;
        names
            .iter()
            .position(|known| known == name)
            .ok_or_else(|| error!(NotFound, "the blend tree has no parameter {name:?}, only {names:?}"))
    }

    pub(super) fn set(&mut self, name: &str, value: f32) -> Result<()> {
        check_finite(&[value]).within(|| format!("parameter {name:?}"))?;
        self.parameters[self.index(name)?] = value;
        Ok(())
    }

    /// Gives `visit` each leaf that has a share, and that share.
    pub(super) fn shares(&self, visit: &mut impl FnMut(usize, f64)) {
        self.descend(self.shape.nodes.len() - 1, 1.0, true, visit);
    }

    /// The seconds that a synchronised group takes over a leg: its base clips' lengths, blended.
    pub(super) fn cycle(&self, group: usize) -> f64 {
        let mut seconds = 0.0;
        self.descend(group, 1.0, false, &mut |leaf, share| seconds += share * self.shape.leaves[leaf].seconds);
        seconds
    }

    fn descend(&self, node: usize, share: f64, with_tops: bool, visit: &mut impl FnMut(usize, f64)) {
        match &self.shape.nodes[node] {
            _ if share <= 0.0 => {}
            Node::Leaf(leaf) => visit(*leaf, share),
            Node::Space { parameters, space, children } => {
                let at = parameters.map(|parameter| parameter.map_or(0.0, |index| self.parameters[index].into()));
                for (child, part) in space.shares(at.into()) {
                    self.descend(children[child], share * part, with_tops, visit);
                }
            }
            Node::Layered { base, top, parameter } => {
                self.descend(*base, share, with_tops, visit);
                if with_tops {
                    self.descend(
                        *top,
                        share * f64::from(self.parameters[*parameter].clamp(0.0, 1.0)),
                        with_tops,
                        visit,
                    );
                }
            }
        }
    }
}

/// What the nodes above mean for a leaf.
#[derive(Clone, Copy, Default)]
struct Context {
    mask: Option<MaskId>,
    additive: bool,
    synchronised: bool,
    depth: usize,
}

struct Builder<'a> {
    bank: &'a Bank,
    rig: Option<RigId>,
    shape: Shape,
}

impl Builder<'_> {
    /// The node's index, and the most layers that it can need at once.
    fn node(&mut self, blend: &Blend, above: Context) -> Result<(usize, usize)> {
        let context = Context { depth: above.depth + 1, ..above };
        ensure!(context.depth <= BlendTree::MAX_CLIPS, Limit, "it is more than {} deep", BlendTree::MAX_CLIPS);
        let (node, layers) = match &blend.0 {
            Description::Clip(play) => (self.leaf(play, context)?, 1),
            Description::Line(name, children) => {
                let parameters = [Some(self.parameter(name)?), None];
                self.space(parameters, children.iter().map(|(at, child)| ([*at, 0.0], child)), context)?
            }
            Description::Plane([x, y], children) => {
                let parameters = [Some(self.parameter(x)?), Some(self.parameter(y)?)];
                self.space(parameters, children.iter().map(|(at, child)| (*at, child)), context)?
            }
            Description::Layered(children, name, mask) => {
                ensure!(mask.and(context.mask).is_none(), Invalid, "a clip lies under two masks");
                let layered =
                    Context { mask: mask.or(context.mask), additive: context.additive || mask.is_none(), ..context };
                let ((base, below), (top, above)) =
                    (self.node(&children[0], context)?, self.node(&children[1], layered)?);
                (Node::Layered { base, top, parameter: self.parameter(name)? }, below + above)
            }
            Description::Synchronised(child) if context.synchronised => return self.node(child, context),
            Description::Synchronised(child) => return self.group(child, context),
        };
        self.shape.nodes.push(node);
        Ok((self.shape.nodes.len() - 1, layers))
    }

    fn leaf(&mut self, play: &Play, Context { mask, additive, .. }: Context) -> Result<Node> {
        ensure!(
            self.shape.leaves.len() < BlendTree::MAX_CLIPS,
            Limit,
            "it has more than {} clips",
            BlendTree::MAX_CLIPS
        );
        let seconds = Clock::new(self.bank, play, 0)?.seconds() / f64::from(play.speed);
        let rig = *self.rig.get_or_insert(self.bank.clip(play.clip)?.rig());
        self.bank.0.check_clip(rig, play.clip)?;
        mask.map(|mask| self.bank.0.check_mask(rig, mask)).transpose()?;
        self.shape.leaves.push(TreeLeaf { play: *play, mask, additive, seconds });
        Ok(Node::Leaf(self.shape.leaves.len() - 1))
    }

    fn space<'b>(
        &mut self,
        parameters: [Option<usize>; 2],
        children: impl Iterator<Item = ([f32; 2], &'b Blend)>,
        context: Context,
    ) -> Result<(Node, usize)> {
        let built: Vec<_> = children.map(|(at, child)| Ok((at, self.node(child, context)?))).collect::<Result<_>>()?;
        let (points, (children, layers)): (Vec<_>, (Vec<_>, Vec<_>)) = built.into_iter().unzip();
        let space = Space::new(&points)?;
        let most = space.most(|child| layers[child]);
        Ok((Node::Space { parameters, space, children }, most))
    }

    fn group(&mut self, child: &Blend, context: Context) -> Result<(usize, usize)> {
        let first = self.shape.leaves.len();
        let (node, layers) = self.node(child, Context { synchronised: true, ..context })?;
        for TreeLeaf { play, seconds, .. } in &self.shape.leaves[first..] {
            let name = self.bank.clip(play.clip)?.name();
            let cycles = seconds.is_finite() && *seconds >= Play::SHORTEST_CYCLE.into();
            ensure!(cycles, Invalid, "clip {name:?} is synchronised, so it needs a length and a positive speed");
            ensure!(
                play.start_at.is_none(),
                Invalid,
                "clip {name:?} is synchronised, so it has no start time of its own"
            );
            let alike = play.looping == self.shape.leaves[first].play.looping;
            ensure!(alike, Invalid, "clip {name:?} does not loop as the clips that it is synchronised with do");
        }
        self.shape.groups.push((node, first..self.shape.leaves.len()));
        Ok((node, layers))
    }

    fn parameter(&mut self, name: &str) -> Result<usize> {
        let names = &mut self.shape.names;
        let index = names.iter().position(|known| known == name).unwrap_or(names.len());
        ensure!(index < BlendTree::MAX_PARAMETERS, Limit, "it has more than {} parameters", BlendTree::MAX_PARAMETERS);
        if index == names.len() {
            names.push(name.into());
        }
        Ok(index)
    }
}
