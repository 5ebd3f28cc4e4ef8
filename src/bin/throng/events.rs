//! `throng events`

use serde::Serialize;
use serde_json::value::RawValue;

use crate::files::Files;
use crate::{Result, console};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    files: Files,
    /// A clip's index or name
    #[arg(long, value_name = "C")]
    clip: String,
    /// Seconds, left out of the range: an event at 0 needs a negative one
    #[arg(long, value_name = "A", allow_hyphen_values = true)]
    from: f32,
    /// Seconds, included in the range
    #[arg(long, value_name = "B", allow_hyphen_values = true)]
    to: f32,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    count: usize,
    events: Vec<EventReport<'a>>,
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
    if arguments.from.is_nan() || arguments.to.is_nan() {
        return Err("--from and --to must be numbers, not NaN".into());
    }
    let asset = arguments.files.load()?;
    let clip = asset.clip_at(arguments.files.clip(&asset, &arguments.clip)?.raw() as usize)?;
    let mut events = Vec::new();
    let count = clip.events_in_range(arguments.from, arguments.to, |index, _| {
        events.push(EventReport::new(index, &clip.events()[index]))
    });
    console::report(&Report { count, events }, arguments.json, |out, report| {
        report.events.iter().try_for_each(|event| writeln!(out, "{event}"))?;
        writeln!(out, "{count} in all")
    })
}
