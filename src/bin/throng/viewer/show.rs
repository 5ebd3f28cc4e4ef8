//! What is drawn: a crowd, or one character.

use throng::{Bank, Matrix3x4, Result};

use super::figure::{Figure, Skinning};
use super::solo::Solo;
use super::stage::Stage;

const AT_THE_ORIGIN: [Matrix3x4; 1] = [[[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]]];

pub enum Show {
    Crowd(Box<Stage>),
    Solo(Solo),
}

impl Show {
    pub fn bank(&self) -> &Bank {
        match self {
            Self::Crowd(stage) => stage.crowd.bank(),
            Self::Solo(solo) => &solo.bank,
        }
    }

    pub fn placements(&self) -> &[Matrix3x4] {
        match self {
            Self::Crowd(stage) => &stage.placements,
            Self::Solo(_) => &AT_THE_ORIGIN,
        }
    }

    /// The character's choice. Without one, a crowd is compact if it can be, and one character is exact.
    pub fn skinning(&self, character: &Figure) -> Result<Skinning> {
        let fits = || self.bank().check_compact(character.rig);
        match character.skinning {
            None if matches!(self, Self::Crowd(_)) && fits().is_ok() => Ok(Skinning::Compact),
            None | Some(Skinning::Matrices) => Ok(Skinning::Matrices),
            Some(compact) => fits().map(|()| compact),
        }
    }
}
