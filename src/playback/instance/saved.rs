//! One instance in a saved crowd: its mix, and then its agenda.

use super::agenda::Agenda;
use super::{Mix, Owner};
use crate::bytes::{Reader, Writer};
use crate::error::Result;
use crate::playback::Parameter;
use crate::playback::contents::{Contents, Listing};

/// `unused` are the instance's values in its shard's table.
pub(crate) fn write(
    out: &mut Writer,
    listing: &mut Listing,
    mix: &Mix,
    agenda: &Agenda,
    instant: u64,
    unused: impl Iterator<Item = (Parameter, f32)>,
) {
    mix.write(out, listing, instant, unused);
    agenda.write(out, listing, mix.own_time(instant));
}

/// All of the instance's values go into the owner's table, which must have none.
pub(crate) fn read(
    reader: &mut Reader,
    contents: &Contents,
    mix: &mut Mix,
    agenda: &mut Agenda,
    owner: &mut Owner<'_>,
    instant: u64,
) -> Result<()> {
    mix.read(reader, contents, owner, instant)?;
    agenda.read(reader, contents, mix.own_time(instant))?;
    agenda.check_rig(owner.bank, owner.rig)?;
    agenda.check_layers(mix)
}
