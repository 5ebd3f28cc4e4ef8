//! Blend trees. A [`Blend`] describes one. Building checks that and *compiles* it into flat lists, which every instance
//! that plays it shares. A [`BlendTree`] is a compiled tree with the values that its parameters start at.

mod blend;
mod build;
pub(super) mod bytes;
pub(super) mod compiled;
pub(super) mod ids;
pub(super) mod markers;
pub(super) mod member;
mod parameter;
mod space;

use std::sync::{Arc, PoisonError};

pub use blend::Blend;
pub(crate) use blend::Description;
use build::build;
use compiled::{CompiledTree, MAX_PARAMETERS};
pub use parameter::{Parameter, ParameterKey};

use crate::Bank;
use crate::error::Result;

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
    pub(super) compiled: Arc<CompiledTree>,
    pub(super) starting_values: [Option<f32>; MAX_PARAMETERS],
}

impl BlendTree {
    /// Checks a description. The tree serves for this bank and for any that [extends](Bank::extend) it.
    ///
    /// # Errors
    /// If it could need more than 8 layers at once, mixes rigs, puts a clip under two masks, synchronises clips
    /// that cannot share a phase or whose markers differ, has a clip that cannot be played, or has more than 64 clips
    /// or 16 parameters.
    pub fn new(bank: &Bank, root: Blend) -> Result<Self> {
        let compiled = build(bank, &root)?;
        bank.0.parameter_names.lock().unwrap_or_else(PoisonError::into_inner).extend(compiled.names.iter().cloned());
        Ok(Self { compiled: Arc::new(compiled), starting_values: Default::default() })
    }

    /// The same tree, with a starting value for a parameter. An instance that has no value of its own takes this one as
    /// the tree starts, and it is then its own. One that has a value keeps it.
    ///
    /// # Errors
    /// If there is no such parameter, or the value is not finite.
    pub fn with_parameter<'a>(&self, parameter: impl Into<ParameterKey<'a>>, value: f32) -> Result<Self> {
        let parameter = parameter.into();
        parameter.check_value(value)?;
        let mut tree = self.clone();
        tree.starting_values[self.compiled.find_parameter(parameter)?] = Some(value);
        Ok(tree)
    }

    /// The names of its parameters.
    pub fn parameter_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.compiled.names.iter().map(|name| &**name)
    }

    /// A handle that any call takes instead of the name. It borrows nothing, and is quicker to look up.
    ///
    /// # Errors
    /// If there is no such parameter.
    pub fn parameter(&self, name: &str) -> Result<Parameter> {
        self.compiled.find_parameter(name.into())?;
        Ok(Parameter::named(name))
    }
}
