//! What users ask for.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use bevy::ecs::entity::MapEntities;
use bevy::prelude::*;

use crate::motion::Name;

const FADE: Duration = Duration::from_millis(250);

/// What a member looks at or reaches for. A `Vec3` or an `Entity` converts to it.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub enum GoalTarget {
    /// A point in world space.
    Point(Vec3),
    /// An entity, which is followed exactly as it moves. The goal fades out if it is despawned.
    Entity(Entity),
}

impl From<Vec3> for GoalTarget {
    fn from(point: Vec3) -> Self {
        Self::Point(point)
    }
}

impl From<Entity> for GoalTarget {
    fn from(entity: Entity) -> Self {
        Self::Entity(entity)
    }
}

impl MapEntities for GoalTarget {
    fn map_entities<E: EntityMapper>(&mut self, mapper: &mut E) {
        if let Self::Entity(entity) = self {
            *entity = mapper.get_mapped(*entity);
        }
    }
}

/// Turns a member's head, or whatever aims its document names, to face a target: `LookAt::new(player)`.
#[derive(Component, Clone, Debug, PartialEq, Reflect)]
#[reflect(Component, Clone)]
#[non_exhaustive]
pub struct LookAt {
    /// When it is changed, the gaze glides there over the fade.
    #[entities]
    pub target: GoalTarget,
    /// From 0 to 1.
    pub weight: f32,
    /// How long each change takes, including adding and removing the component. It is a quarter of a second by default.
    pub fade: Duration,
}

impl LookAt {
    /// At full weight.
    pub fn new(target: impl Into<GoalTarget>) -> Self {
        Self { target: target.into(), weight: 1.0, fade: FADE }
    }
}

/// Takes the ends of a member's limbs to targets: `Reach::new("right hand", lever)`.
///
/// A person has `left hand`, `right hand`, `left foot` and `right foot`, and a document can name other limbs.
#[derive(Component, Clone, Debug, PartialEq, Reflect)]
#[reflect(Component, Clone)]
pub struct Reach {
    #[entities]
    pub(super) limbs: Vec<Reaching>,
    /// As for [`LookAt::fade`].
    pub fade: Duration,
}

#[derive(Clone, Debug, PartialEq, Reflect)]
pub(super) struct Reaching {
    pub limb: Name,
    pub target: GoalTarget,
    pub weight: f32,
}

impl MapEntities for Reaching {
    fn map_entities<E: EntityMapper>(&mut self, mapper: &mut E) {
        self.target.map_entities(mapper);
    }
}

impl Reach {
    /// With one limb, at full weight.
    pub fn new(limb: impl Into<Cow<'static, str>>, target: impl Into<GoalTarget>) -> Self {
        Self { limbs: Vec::new(), fade: FADE }.and(limb, target)
    }

    /// With another limb too.
    #[must_use]
    pub fn and(mut self, limb: impl Into<Cow<'static, str>>, target: impl Into<GoalTarget>) -> Self {
        self.set(limb, target, 1.0);
        self
    }

    /// Sets a limb's target, to which it glides, and its weight. A weight of 0 lets go.
    pub fn set(&mut self, limb: impl Into<Cow<'static, str>>, target: impl Into<GoalTarget>, weight: f32) {
        let limb = limb.into();
        self.limbs.retain(|other| other.limb != limb);
        self.limbs.push(Reaching { limb, target: target.into(), weight });
    }

    pub(crate) fn targets(&self) -> impl Iterator<Item = GoalTarget> {
        self.limbs.iter().map(|limb| limb.target)
    }
}

/// Stands a member's feet on the ground, tilts them with it, and moves its hips to suit. Its clips' own steps are kept.
///
/// By default the ground is the [`Terrain`] resource. Keep the member's `Transform` on the ground too. A leg that [reaches](Reach) does
/// that instead.
#[derive(Component, Clone, Debug, PartialEq, Reflect)]
#[reflect(Component, Default, Clone)]
pub struct PlantFeet {
    /// From 0 to 1. Take it to 0 while the member jumps or lies down.
    pub weight: f32,
    /// How long a change of weight takes, including adding and removing the component.
    pub fade: Duration,
    /// A point and a normal, for a named leg or for all.
    pub(super) planes: Vec<(Option<Name>, Vec3, Vec3)>,
}

impl Default for PlantFeet {
    fn default() -> Self {
        Self { weight: 1.0, fade: FADE, planes: Vec::new() }
    }
}

impl PlantFeet {
    /// Stands every foot on one plane from now on, and not on the terrain. Both are in world space.
    pub fn set_plane(&mut self, point: Vec3, normal: Vec3) {
        self.planes.clear();
        self.planes.push((None, point, normal));
    }

    /// Stands one leg on a plane of its own from now on, such as from a ray of your physics.
    pub fn set_plane_of(&mut self, leg: impl Into<Cow<'static, str>>, point: Vec3, normal: Vec3) {
        let leg = Some(leg.into());
        self.planes.retain(|(other, ..)| *other != leg);
        self.planes.push((leg, point, normal));
    }
}

/// The ground that [`PlantFeet`] stands on. It is asked once in each step for each foot.
#[derive(Resource, Clone)]
pub struct Terrain(pub(super) Arc<Probe>);

type Probe = dyn Fn(Vec3) -> Option<(Vec3, Vec3)> + Send + Sync;

impl Terrain {
    /// `probe` is given an ankle in world space, and returns a point of the ground above or below that, and the normal there. Where it
    /// returns `None`, the foot is let go.
    pub fn new(probe: impl Fn(Vec3) -> Option<(Vec3, Vec3)> + Send + Sync + 'static) -> Self {
        Self(Arc::new(probe))
    }

    /// From the height at each X and Z. The slope is measured across a tenth of a unit, which is about a foot's width.
    pub fn from_heights(height: impl Fn(Vec2) -> f32 + Send + Sync + 'static) -> Self {
        const HALF_SPAN: f32 = 0.05;
        Self::new(move |ankle| {
            let fall = |along: Vec2| height(ankle.xz() - HALF_SPAN * along) - height(ankle.xz() + HALF_SPAN * along);
            Some((ankle.with_y(height(ankle.xz())), vec3(fall(Vec2::X), 2.0 * HALF_SPAN, fall(Vec2::Y))))
        })
    }
}

/// Has some of a member's nodes follow entities, such as the bodies of a physics engine: `Ragdoll::new([("hips", body)])`.
///
/// Each node keeps the offset from its entity that it has when the component is added, so nothing jumps, wherever the entities are. The
/// other nodes keep the pose that they have then. Remove it to fade back to the member's clips, which have played on.
#[derive(Component, Clone, Debug, PartialEq, Reflect)]
#[reflect(Component, Clone)]
pub struct Ragdoll {
    #[entities]
    pub(super) bodies: Vec<Body>,
    /// As for [`LookAt::fade`].
    pub fade: Duration,
}

#[derive(Clone, Debug, PartialEq, Reflect)]
pub(super) struct Body {
    pub node: Name,
    pub entity: Entity,
}

impl MapEntities for Body {
    fn map_entities<E: EntityMapper>(&mut self, mapper: &mut E) {
        self.entity = mapper.get_mapped(self.entity);
    }
}

impl Ragdoll {
    /// From nodes' names and their entities.
    pub fn new<N: Into<Cow<'static, str>>>(bodies: impl IntoIterator<Item = (N, Entity)>) -> Self {
        Self {
            bodies: bodies.into_iter().map(|(node, entity)| Body { node: node.into(), entity }).collect(),
            fade: FADE,
        }
    }
}
