//! All that a game needs of one character, and getting that ready to ship.

mod drawable;
mod levels;
mod prepare;

pub use drawable::Drawable;
pub use prepare::{Preparation, Prune};

use crate::mesh::Mesh;
use crate::playback::{Blend, StateChart};
use crate::{Clip, Mask, Rig};

/// A rig with its clips, meshes, masks, blend trees and machines. An asset or a [`Pack`](crate::Pack) gives one, or you fill it in.
///
/// ```
/// use throng::{Character, Pack, Preparation, mannequin};
///
/// let mut character = Character::new("mannequin", mannequin::rig());
/// (character.clips, character.meshes) = (mannequin::clips(), mannequin::meshes());
///
/// let mut pack = Pack::new();
/// let rig = pack.add_character(&character.prepare(&Preparation::new())?)?;
/// assert_eq!(pack.find_rig("mannequin")?, rig);
/// # Ok::<(), throng::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Character {
    /// What a pack [finds](crate::Pack::find_rig) its rig by.
    pub name: String,
    /// Its rig.
    pub rig: Rig,
    /// Its clips.
    pub clips: Vec<Clip>,
    /// Its meshes, which may be none.
    pub meshes: Vec<Mesh>,
    /// Its masks, with their names.
    pub masks: Vec<(String, Mask)>,
    /// Its blend trees, with their names. The ids in them are indices into `clips` and `masks`.
    pub trees: Vec<(String, Blend)>,
    /// Its state machines, with their names. The ids in them are likewise.
    pub machines: Vec<(String, StateChart)>,
}

impl Character {
    /// One with a rig and nothing else.
    pub fn new(name: impl Into<String>, rig: Rig) -> Self {
        Self { name: name.into(), rig, ..Self::default() }
    }
}
