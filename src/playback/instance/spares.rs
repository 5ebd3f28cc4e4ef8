//! Mixes that are not in use, so that a crowd allocates nothing once it has blended as much before.

use super::mix::Mix;

#[derive(Debug, Default)]
pub(crate) struct Spares {
    #[expect(clippy::vec_box, reason = "the boxes themselves are what is kept")]
    mixes: Vec<Box<Mix>>,
    /// How many there are in all, counting those in use.
    made: usize,
}

impl Spares {
    /// An empty mix. Making a new one also makes the room to give it back.
    pub(super) fn take(&mut self) -> Box<Mix> {
        self.mixes.pop().unwrap_or_else(|| {
            self.made += 1;
            self.mixes.reserve(self.made);
            Box::default()
        })
    }

    pub(super) fn give_back(&mut self, mut mix: Box<Mix>) {
        mix.clear();
        self.mixes.push(mix);
    }
}

/// A copy of a crowd has no use for another's spares.
impl Clone for Spares {
    fn clone(&self) -> Self {
        Self { mixes: Vec::new(), made: self.made - self.mixes.len() }
    }
}
