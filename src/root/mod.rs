//! A clip's root: which node it is, the path that it takes, and taking that path out of the pose as root motion.

mod centre;
mod choose;
mod course;
mod heading;
mod path;
mod rigid;

#[cfg(feature = "import")]
pub(crate) use choose::SharedRoots;
pub(crate) use course::Positions;
pub(crate) use path::RootPath;
pub(crate) use rigid::Rigid;

use crate::bind::{BoundTracks, bind};
use crate::error::{Place, Result, Within};
use crate::{Clip, InPlace, Rig, Warning};

/// A clip as it plays on one rig.
pub(crate) struct CentredClip {
    pub tracks: BoundTracks,
    /// What was taken out of the root's tracks, if the clip plays in place.
    pub root_path: Option<RootPath>,
    pub warnings: Vec<Warning>,
}

/// [Binds](bind) a clip and, if it plays in place, moves its root's travel from the tracks into a path. Banks and the
/// reference both start here. An error leaves `rig` as it was.
pub(crate) fn bind_and_centre(rig: &mut Rig, clip: &Clip) -> Result<CentredClip> {
    let properties = rig.properties().len();
    let clip = clip.for_rig(rig);
    let mut bound = bind(rig, &clip)?;
    match take_out_travel(rig, &clip, &mut bound.tracks).within(|| clip.place()) {
        Ok(root_path) => Ok(CentredClip { tracks: bound.tracks, root_path, warnings: bound.warnings }),
        Err(error) => {
            rig.truncate_properties(properties);
            Err(error)
        }
    }
}

fn take_out_travel(rig: &Rig, clip: &Clip, tracks: &mut BoundTracks) -> Result<Option<RootPath>> {
    if clip.in_place() == InPlace::None {
        return Ok(None);
    }
    let Some(root) = clip.root_in(rig) else { return Ok(None) };
    let place = || Place::item("centring node", root);
    let path = RootPath::new(rig, clip, root, tracks).within(place)?;
    centre::centre(&path, tracks).within(place)?;
    Ok(Some(path))
}
