//! Where an animator's playback has got to, as a saved world keeps it.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize, Serializer};
use throng::playback::{Crowd, InstanceId};

use crate::motion::Mask;
use crate::shared_crowd::Link;

#[derive(Debug, Default, Deserialize)]
#[serde(from = "Option<Arc<Saved>>")]
pub(crate) enum Playback {
    #[default]
    NotStarted,
    Live(Link),
    /// It goes on from here when its member has a seat.
    Saved(Arc<Saved>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Saved {
    /// The bytes of its snapshot, in base 64 so that a text format has them on one line.
    snapshot: String,
    /// Those that the snapshot may need in the bank.
    pub masks: Vec<Mask>,
    /// For a model that can no longer play the snapshot.
    pub place: Place,
}

/// Roughly where an instance is, in terms that hold for any clips. Overlays are left out, since one that started again
/// would repeat its events.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Place {
    pub state: Option<String>,
    pub phase: f32,
}

impl Place {
    pub fn of(crowd: &Crowd, id: InstanceId) -> throng::Result<Self> {
        Ok(Self { state: crowd.state(id)?.map(String::from), phase: crowd.phase(id)? })
    }
}

impl Saved {
    fn of(crowd: &Crowd, id: InstanceId, masks: &[Mask]) -> throng::Result<Self> {
        let snapshot = BASE64_STANDARD.encode(crowd.snapshot(id)?.to_bytes()?);
        Ok(Self { snapshot, masks: masks.to_vec(), place: Place::of(crowd, id)? })
    }

    pub fn snapshot(&self) -> Result<Vec<u8>, base64::DecodeError> {
        BASE64_STANDARD.decode(&self.snapshot)
    }
}

impl Playback {
    /// There is nothing to save of an instance that has gone.
    pub fn saved(&self) -> Option<Arc<Saved>> {
        match self {
            Self::NotStarted => None,
            Self::Live(link) => link.ask(Saved::of)?.ok().map(Arc::new),
            Self::Saved(saved) => Some(saved.clone()),
        }
    }
}

/// A copy of an animator is not that of the instance.
impl Clone for Playback {
    fn clone(&self) -> Self {
        if let Self::Saved(saved) = self { Self::Saved(saved.clone()) } else { Self::NotStarted }
    }
}

impl From<Option<Arc<Saved>>> for Playback {
    fn from(saved: Option<Arc<Saved>>) -> Self {
        saved.map_or(Self::NotStarted, Self::Saved)
    }
}

impl Serialize for Playback {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.saved().serialize(serializer)
    }
}
