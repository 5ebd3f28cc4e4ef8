//! What one instance plays, behind one interface: [`Playing`].
//!
//! An instance is stored in the smallest of three *forms* that can hold it. All three behave exactly alike.
//!
//! | Form | Holds | Lies |
//! | --- | --- | --- |
//! | Clip | One clip, which may be paused | In the slot |
//! | [Lockstep](lockstep) | A tree whose whole state is one phase | In the slot |
//! | [Mix](mix) | Anything: fades, eases, overlays, markers, a queue, a time scale | In a box |
//!
//! Only `playing.rs` tells the forms apart. Most changes are written once, for a [`Mix`]: the crowd copies the instance
//! into a *draft* mix, edits that, and assigns it back, which chooses the form afresh. Only setting a parameter, which
//! much of a crowd does in every frame, goes without a draft.
//!
//! An instance's machine, and the orders that it has yet to follow, lie beside its slot in an [`Agenda`](agenda::Agenda). So it keeps
//! its small form between fades.

pub(super) mod agenda;
mod lockstep;
mod mix;
mod owner;
mod parameter_table;
mod playing;
pub(super) mod saved;
mod spares;
mod step;
mod travel_log;

pub(super) use mix::Mix;
pub(super) use owner::Owner;
pub(super) use parameter_table::ParameterTable;
pub(super) use playing::{Context, Playing};
pub(super) use spares::Spares;
pub(super) use step::Step;
pub(super) use travel_log::TravelLog;
