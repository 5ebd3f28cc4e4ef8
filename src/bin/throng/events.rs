//! `throng events`

use serde::Serialize;
use serde_json::value::RawValue;

use crate::files::Files;
use crate::{Result, console};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    files: Files,
    /// A clip's index or name; * stands for any text; give it again for more [default: all]
    #[arg(long, value_name = "C")]
    clip: Vec<String>,
    /// Seconds, left out of the range: an event at 0 needs a negative one [default: before the first event]
    #[arg(long, value_name = "A", allow_hyphen_values = true)]
    from: Option<f32>,
    /// Seconds, included in the range [default: after the last]
    #[arg(long, value_name = "B", allow_hyphen_values = true)]
    to: Option<f32>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    count: usize,
    events: Vec<OfClip<'a>>,
}

#[derive(Serialize)]
struct OfClip<'a> {
    /// Unless just one was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    clip: Option<&'a str>,
    #[serde(flatten)]
    event: EventReport<'a>,
}

#[derive(Serialize)]
pub struct EventReport<'a> {
    index: usize,
    time: f32,
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    payload: Option<&'a RawValue>,
}

impl<'a> EventReport<'a> {
    pub fn new(index: usize, event: &'a throng::Event) -> Self {
        Self {
            index,
            time: event.time(),
            name: event.name(),
            payload: event.payload().and_then(|json| serde_json::from_str(json).ok()),
        }
    }
}

impl std::fmt::Display for EventReport<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "event {} {:?} at {} s", self.index, self.name, self.time)?;
        self.payload.map_or(Ok(()), |payload| write!(f, " {payload}"))
    }
}

pub fn run(arguments: &Arguments) -> Result {
    let (from, to) = (arguments.from.unwrap_or(f32::NEG_INFINITY), arguments.to.unwrap_or(f32::INFINITY));
    if from.is_nan() || to.is_nan() {
        return Err("--from and --to must be numbers, not NaN".into());
    }
    let asset = arguments.files.load()?;
    let clips = match &arguments.clip[..] {
        [] => (0..asset.clips().len()).collect(),
        wanted => arguments.files.clips(&asset, wanted)?,
    };
    let is_of_one = !arguments.clip.is_empty() && clips.len() == 1;
    let mut events = Vec::new();
    for clip in clips.iter().map(|&index| &asset.clips()[index]) {
        clip.events_in_range(from, to, |index, _| {
            events.push(OfClip {
                clip: (!is_of_one).then(|| clip.name()),
                event: EventReport::new(index, &clip.events()[index]),
            });
        });
    }
    console::report(&Report { count: events.len(), events }, arguments.json, |out, report| {
        for OfClip { clip, event } in &report.events {
            let of_clip = clip.map_or(String::new(), |clip| format!("{:?}: ", console::one_line(clip)));
            writeln!(out, "{of_clip}{event}")?;
        }
        writeln!(out, "{} in all", report.count)
    })
}
