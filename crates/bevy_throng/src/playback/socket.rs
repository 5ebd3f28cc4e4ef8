//! Children that follow a node of their member.
//!
//! Sockets are gathered by model and node, and each such group is sampled on the CPU with SIMD across its members. Only
//! that node and its ancestors are sampled, and nothing is read back from the GPU.

use std::borrow::Cow;

use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use bevy::tasks::ComputeTaskPool;
use throng::playback::{InstanceId, Records};
use throng::{Matrix3x4, cpu};

use super::BATCH;
use crate::goals::{GoalTarget, LookAt, Reach};
use crate::member::CrowdMember;
use crate::motion::Name;
use crate::pose::{decompose, to_affine};
use crate::seat::Seat;
use crate::troupe::Troupes;

/// Makes a child of a [`CrowdMember`] follow one of its nodes, as a sword follows a hand.
///
/// Its `Transform` is written in every frame, in view or not, so put any adjustment in [`with_offset`](Self::with_offset).
/// It takes the node's scale, and the member's. If the model has no such node, that is logged and it stays where it is.
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect)]
#[reflect(Component, Default, Clone)]
#[require(Transform)]
pub struct Socket {
    node: Cow<'static, str>,
    offset: Transform,
}

impl Socket {
    /// Follows the node of this name. If several have it, give more of its path: `"LeftArm/Hand"`.
    pub fn new(node: impl Into<Cow<'static, str>>) -> Self {
        Self { node: node.into(), offset: Transform::IDENTITY }
    }

    /// Places it in the node's space.
    #[must_use]
    pub fn with_offset(self, offset: Transform) -> Self {
        Self { offset, ..self }
    }
}

/// The sockets on one node in one troupe.
pub(super) struct Group {
    troupe: usize,
    node: Name,
    sockets: Vec<Entity>,
    ids: Vec<InstanceId>,
    matrices: Vec<Matrix3x4>,
}

type AnyMember = (With<CrowdMember>, Allow<Disabled>);

pub(super) fn place(
    mut troupes: ResMut<Troupes>,
    mut sockets: Query<(Entity, &Socket, &ChildOf, &mut Transform)>,
    members: Query<Option<&Seat>, AnyMember>,
    mut groups: Local<Vec<Group>>,
) {
    for (entity, socket, child_of, _) in &sockets {
        match members.get(child_of.parent()) {
            Ok(Some(seat)) => {
                let group = group_of(&mut groups, seat.troupe, &socket.node);
                group.sockets.push(entity);
                group.ids.push(seat.id);
            }
            Ok(None) => {}
            Err(_) => error_once!("{entity} has a Socket on {:?}, but its parent is no CrowdMember", socket.node),
        }
    }
    groups.retain(|group| !group.ids.is_empty());

    for group in groups.iter_mut() {
        if let Some(troupe) = troupes.get_mut(group.troupe) {
            let sampled = troupe.node(&group.node).and_then(|node| Ok(sample(&troupe.crowd.read(), node, group)?));
            if troupe.check(sampled).is_some() {
                for (&entity, matrix) in group.sockets.iter().zip(&group.matrices) {
                    if let Ok((_, socket, _, mut transform)) = sockets.get_mut(entity) {
                        transform.set_if_neq(decompose(&to_affine(matrix)).mul_transform(socket.offset));
                    }
                }
            }
        }
        group.sockets.clear();
        group.ids.clear();
    }
}

/// Whether any goal's target is a socket or hangs from one. Sockets are then placed before the goals are told, as well as after.
pub(super) fn are_targets(
    (looks, reaches): (Query<&LookAt>, Query<&Reach>),
    (parents, sockets): (Query<&ChildOf>, Query<(), With<Socket>>),
) -> bool {
    let mut targets = looks.iter().map(|look| look.target).chain(reaches.iter().flat_map(Reach::targets));
    targets.any(|target| match target {
        GoalTarget::Entity(entity) => {
            sockets.contains(entity) || parents.iter_ancestors(entity).any(|above| sockets.contains(above))
        }
        GoalTarget::Point(_) => false,
    })
}

fn group_of<'a>(groups: &'a mut Vec<Group>, troupe: usize, node: &Name) -> &'a mut Group {
    let index = groups.iter().position(|group| group.troupe == troupe && group.node == *node).unwrap_or_else(|| {
        groups.push(Group { troupe, node: node.clone(), sockets: Vec::new(), ids: Vec::new(), matrices: Vec::new() });
        groups.len() - 1
    });
    &mut groups[index]
}

fn sample(crowd: &throng::playback::Crowd, node: usize, group: &mut Group) -> throng::Result<()> {
    group.matrices.resize(group.ids.len(), default());
    let results = ComputeTaskPool::get().scope(|scope| {
        for (ids, matrices) in group.ids.chunks(BATCH).zip(group.matrices.chunks_mut(BATCH)) {
            scope.spawn(async move {
                let mut records = Records::new();
                cpu::Sampler::new(crowd.bank()).node_transforms(crowd.records_of(ids, &mut records)?, &[node], matrices)
            });
        }
    });
    results.into_iter().collect()
}
