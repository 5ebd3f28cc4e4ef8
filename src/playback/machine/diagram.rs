//! A chart as a Mermaid diagram.

use std::collections::BTreeSet;

use super::transition::{Condition, Timing};
use super::{Comparison, StateChart, Transition};

impl StateChart {
    /// The text of a [Mermaid](https://mermaid.js.org) state diagram. Each overlay channel has a box of its own.
    pub fn to_mermaid(&self) -> String {
        let mut lines = vec!["stateDiagram-v2".to_owned()];
        for channel in BTreeSet::from_iter(self.states.iter().map(|(_, content)| content.channel())) {
            let Some(channel) = channel else {
                lines.extend(self.lines_of(None).iter().map(|line| format!("    {line}")));
                continue;
            };
            lines.push(format!("    state \"overlay {channel}\" as overlay{channel} {{"));
            lines.extend(self.lines_of(Some(channel)).iter().map(|line| format!("        {line}")));
            lines.push("    }".into());
        }
        lines.join("\n") + "\n"
    }

    /// The states of the motion or of one channel, and the transitions into them.
    fn lines_of(&self, channel: Option<u8>) -> Vec<String> {
        let own = Vec::from_iter((0..self.states.len()).filter(|&state| self.states[state].1.channel() == channel));
        let id_of =
            |name: &str| own.iter().find(|&&state| self.states[state].0 == name).map(|state| format!("s{state}"));
        let mut lines =
            Vec::from_iter(own.iter().map(|&state| format!("s{state}: {}", escaped(&self.states[state].0))));
        lines.push(format!("[*] --> s{}", own[0]));

        let any = format!("any{}", own[0]);
        let transitions =
            || self.transitions.iter().filter_map(|transition| Some((transition, id_of(&transition.to)?)));
        if transitions().any(|(transition, _)| transition.from.is_none()) {
            lines.push(format!("{any}: any state"));
        }
        for (transition, to) in transitions() {
            let Some(from) = transition.from.as_deref().map_or(Some(any.clone()), id_of) else { continue };
            let label = label(transition);
            lines.push(if label.is_empty() { format!("{from} --> {to}") } else { format!("{from} --> {to}: {label}") });
        }
        lines
    }
}

/// All that a transition waits for.
fn label(transition: &Transition) -> String {
    let mut parts = Vec::from_iter(transition.trigger.iter().map(|trigger| format!("on {trigger}")));
    for Condition { parameter, comparison, value } in &transition.conditions {
        parts.push(format!("{parameter} {} {value}", Comparison::ALL[*comparison as usize].0));
    }
    parts.extend(match &transition.timing {
        Timing::Any => None,
        Timing::End(lead) if lead.is_zero() => Some("at the end".into()),
        Timing::End(lead) => Some(format!("{} s before the end", lead.as_secs_f64())),
        Timing::Phase(from, to) => Some(format!("at phase {from} to {to}")),
        Timing::Marker(name) => Some(format!("at {name}")),
    });
    parts.extend(transition.except.iter().map(|state| format!("not in {state}")));
    if !transition.during.is_empty() {
        parts.push(format!("during {}", transition.during.join(" or ")));
    }
    escaped(&parts.join(", "))
}

/// Whatever could mean something to Mermaid, to a page or to a terminal becomes its code.
fn escaped(text: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || " _.,=-".contains(letter);
    text.chars()
        .map(|letter| if is_plain(letter) { letter.into() } else { format!("#{};", u32::from(letter)) })
        .collect()
}
