//! The instance that a mix belongs to.

use super::ParameterTable;
use crate::{Bank, RigId};

/// What a mix needs from outside itself in order to change its motion.
pub(crate) struct Owner<'a> {
    pub bank: &'a Bank,
    pub rig: RigId,
    /// The instance's index in the table.
    pub index: usize,
    pub table: &'a mut ParameterTable,
}
