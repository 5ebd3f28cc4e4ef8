//! The span of time that a crowd was last advanced by.

use crate::Bank;

/// The crowd's last step, or the one that it is taking. Changes between steps are made at its end.
#[derive(Clone, Copy)]
pub(crate) struct Step<'a> {
    pub bank: &'a Bank,
    pub start: u64,
    pub end: u64,
}
