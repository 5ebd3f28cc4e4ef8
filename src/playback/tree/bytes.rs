//! A blend tree in a pack or a saved crowd. Its clips and masks go by their ids.

use crate::bytes::{Reader, Writer, flag, item};
use crate::error::{Result, ensure, error};
use crate::playback::{Blend, Description, Looping, Play};
use crate::{ClipId, MaskId};

/// The kinds of node.
const CLIP: u8 = 0;
const LINE: u8 = 1;
const PLANE: u8 = 2;
const LAYERED: u8 = 3;
const SYNCHRONISED: u8 = 4;

/// The names that one synchronised group may give.
const MOST_MARKERS: usize = 64;

/// A clip's flags.
const HAS_RANGE: u8 = 1;
const HAS_START: u8 = 2;
const FIRES_IN_REVERSE: u8 = 4;

impl Blend {
    pub(crate) fn write(&self, out: &mut Writer) {
        write(out, self);
    }

    pub(crate) fn read(reader: &mut Reader) -> Result<Self> {
        let mut nodes_left = Self::MOST_NODES;
        read_node(reader, 1, &mut nodes_left)
    }
}

fn write(out: &mut Writer, blend: &Blend) {
    match &blend.0 {
        Description::Clip(play) => {
            out.byte(CLIP);
            write_play(out, play);
        }
        Description::Line(parameter, children) => {
            out.byte(LINE);
            out.text(parameter);
            out.list(children, |out, (at, child)| {
                out.floats(&[*at]);
                write(out, child);
            });
        }
        Description::Plane([x, y], children) => {
            out.byte(PLANE);
            out.text(x);
            out.text(y);
            out.list(children, |out, (at, child)| {
                out.floats(at);
                write(out, child);
            });
        }
        Description::Layered(children, parameter, mask) => {
            out.byte(LAYERED);
            out.text(parameter);
            out.maybe(mask.map(MaskId::index));
            children.iter().for_each(|child| write(out, child));
        }
        Description::Synchronised(child, markers) => {
            out.byte(SYNCHRONISED);
            out.list(markers, |out, marker| out.text(marker));
            write(out, child);
        }
    }
}

fn read_node(reader: &mut Reader, depth: usize, nodes_left: &mut usize) -> Result<Blend> {
    ensure!(depth <= Blend::MOST_DEPTH, Limit, "it is more than {} deep", Blend::MOST_DEPTH);
    ensure!(*nodes_left > 0, Limit, "it has more than {} nodes", Blend::MOST_NODES);
    *nodes_left -= 1;
    let mut child = |reader: &mut Reader| read_node(reader, depth + 1, nodes_left);
    let text = |reader: &mut Reader| reader.text().map(str::to_owned);
    Ok(Blend(match reader.byte()? {
        CLIP => Description::Clip(read_play(reader)?),
        LINE => Description::Line(
            text(reader)?,
            reader.list(item("child"), usize::MAX, |reader| Ok((reader.finite()?, child(reader)?)))?,
        ),
        PLANE => Description::Plane(
            [text(reader)?, text(reader)?],
            reader
                .list(item("child"), usize::MAX, |reader| Ok(([reader.finite()?, reader.finite()?], child(reader)?)))?,
        ),
        LAYERED => {
            let (parameter, mask) = (text(reader)?, reader.maybe()?.map(|mask| MaskId(mask as u32)));
            Description::Layered(Box::new([child(reader)?, child(reader)?]), parameter, mask)
        }
        SYNCHRONISED => {
            let markers = reader.list(item("marker"), MOST_MARKERS, text)?;
            Description::Synchronised(Box::new(child(reader)?), markers)
        }
        other => return Err(error!(Damaged, "the kind of node {other} is unknown")),
    }))
}

pub(crate) fn write_play(out: &mut Writer, play: &Play) {
    out.number(play.clip.index());
    out.floats(&[play.speed]);
    let (mode, times) = match play.looping {
        Looping::Once => (0, None),
        Looping::Repeat => (1, None),
        Looping::RepeatTimes(times) => (2, Some(times)),
        Looping::PingPong => (3, None),
        Looping::PingPongTimes(times) => (4, Some(times)),
    };
    out.byte(mode);
    out.0.extend(times.into_iter().flat_map(u32::to_le_bytes));
    out.byte(
        flag(HAS_RANGE, play.range.is_some())
            | flag(HAS_START, play.start.is_some())
            | flag(FIRES_IN_REVERSE, play.reverse_events),
    );
    if let Some((from, to)) = play.range {
        out.floats(&[from, to]);
    }
    out.floats(play.start.as_slice());
}

pub(crate) fn read_play(reader: &mut Reader) -> Result<Play> {
    let mut play = Play::new(ClipId(reader.number()? as u32)).speed(reader.finite()?);
    play.looping = match reader.byte()? {
        0 => Looping::Once,
        1 => Looping::Repeat,
        2 => Looping::RepeatTimes(u32::from_le_bytes(reader.array()?)),
        3 => Looping::PingPong,
        4 => Looping::PingPongTimes(u32::from_le_bytes(reader.array()?)),
        other => return Err(error!(Damaged, "the way of looping {other} is unknown")),
    };
    let flags = reader.flags(HAS_RANGE | HAS_START | FIRES_IN_REVERSE)?;
    if flags & HAS_RANGE != 0 {
        play = play.range(reader.finite()?..=reader.finite()?);
    }
    if flags & HAS_START != 0 {
        play = play.start_at(reader.finite()?);
    }
    Ok(play.reverse_events(flags & FIRES_IN_REVERSE != 0))
}
