//! Time in, events out: exact playback for one [`Player`] or a whole [`Crowd`].
//!
//! Positions are integers, so nothing drifts. However a span of time is cut into steps, the same events fire in the
//! same order and playback ends in the same state.
//!
//! ```
//! use std::time::Duration;
//! use throng::playback::{Crowd, Play};
//! use throng::{Bank, mannequin};
//!
//! let mut bank = Bank::builder();
//! let rig = bank.add_rig(&mannequin::rig())?;
//! let walk = bank.add_clip(rig, &mannequin::walk())?;
//! let run = bank.add_clip(rig, &mannequin::run())?;
//! let mut crowd = Crowd::new(&bank.build()?, 100)?;
//!
//! let id = crowd.spawn(rig, Play::new(walk).speed(1.1))?;
//! let mut footsteps = 0;
//! crowd.advance(Duration::from_secs(1), |_| footsteps += 1)?;
//! assert_eq!(footsteps, 2);
//! crowd.fade_to(id, run, Duration::from_millis(200))?;
//! # Ok::<(), throng::Error>(())
//! ```

mod action;
pub(crate) mod clock;
mod contents;
mod crowd;
mod fade;
pub(crate) mod goals;
mod instance;
pub(crate) mod leaf;
mod machine;
mod motion;
mod play;
mod player;
mod ray;
mod root_motion;
mod slot_set;
mod snapshot;
mod spread;
mod substitution;
mod tree;

#[cfg(gpu)]
pub(crate) use crowd::Mirrored;
pub use crowd::{Crowd, InstanceId, KeptCue, KeptNotice, Notice, OverlayState};
pub use fade::Fade;
pub use machine::{Comparison, Machine, StateChart, StateId, Transition};
pub use motion::Motion;
pub use play::{Cue, Looping, Overlay, Play};
pub use player::Player;
pub use ray::{Ray, RayCaster, RayHit};
pub use snapshot::{Snapshot, SnapshotReader};
pub use spread::Spread;
pub use substitution::Substitution;
pub(crate) use tree::Description;
pub use tree::{Blend, BlendTree, Parameter, ParameterKey};

pub use crate::sampling::input::Records;
