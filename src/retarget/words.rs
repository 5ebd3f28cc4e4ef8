//! Reading a joint's name as words, and finding the side that it is on.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    Left,
    Right,
}

impl Side {
    fn of(word: &str) -> Option<Self> {
        match word.to_ascii_lowercase().as_str() {
            "l" | "left" => Some(Self::Left),
            "r" | "right" => Some(Self::Right),
            _ => None,
        }
    }
}

/// Cuts at anything but a letter or digit, between letters and digits, and where a capital starts a word: `LHipJoint` is
/// `L`, `Hip` and `Joint`. Each word comes with its offset.
fn split(name: &str) -> Vec<(usize, &str)> {
    let bytes = name.as_bytes();
    let is_in_word = |at: usize| bytes[at].is_ascii_alphanumeric() || !bytes[at].is_ascii();
    let starts_word = |at: usize| {
        let (before, here) = (bytes[at - 1], bytes[at]);
        let opens_lower_case = bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
        before.is_ascii_digit() != here.is_ascii_digit()
            || (here.is_ascii_uppercase() && (before.is_ascii_lowercase() || opens_lower_case))
    };
    let (mut words, mut at) = (Vec::new(), 0);
    while let Some(start) = (at..bytes.len()).find(|&at| is_in_word(at)) {
        at = (start + 1..bytes.len()).find(|&at| !is_in_word(at) || starts_word(at)).unwrap_or(bytes.len());
        words.push((start, &name[start..at]));
    }
    words
}

/// A name, understood.
pub(super) struct Words {
    pub side: Option<Side>,
    /// The others, in lower case.
    words: Vec<String>,
}

impl Words {
    pub fn new(name: &str) -> Self {
        /// The original CMU names join the side to these, as in `lfoot`.
        const JOINED: [&str; 5] = ["hand", "wrist", "foot", "toes", "thumb"];
        let (mut side, mut words) = (None, Vec::new());
        for (_, word) in split(name) {
            let word = word.to_ascii_lowercase();
            let joined = ["left", "right", "l", "r"].into_iter().find_map(|prefix| {
                let rest = word.strip_prefix(prefix)?;
                (rest.is_empty() || prefix.len() > 1 || JOINED.contains(&rest)).then_some((prefix, rest))
            });
            side = side.or(joined.and_then(|(prefix, _)| Side::of(prefix)));
            words.extend(Some(joined.map_or(&*word, |(_, rest)| rest).to_owned()).filter(|rest| !rest.is_empty()));
        }
        Self { side, words }
    }

    pub fn has_any(&self, wanted: &[&str]) -> bool {
        self.words.iter().any(|word| wanted.contains(&word.as_str()))
    }

    /// Whether the two are alike but for numbers, as the segments of one bone are.
    pub fn is_like(&self, other: &Self) -> bool {
        let is_text = |word: &&String| !word.starts_with(|c: char| c.is_ascii_digit());
        self.side.is_some() && self.words.iter().filter(is_text).eq(other.words.iter().filter(is_text))
    }

    /// The word after this one.
    pub fn after(&self, wanted: &str) -> Option<&str> {
        self.words.iter().skip_while(|word| *word != wanted).nth(1).map(String::as_str)
    }
}

/// The name with its sides exchanged and their letter case kept, if it has a side.
pub(super) fn other_side(name: &str) -> Option<String> {
    let mut other = name.to_owned();
    for (start, word) in split(name).into_iter().rev() {
        let Some(side) = Side::of(word) else { continue };
        let opposite = if side == Side::Left { "Right" } else { "Left" };
        let opposite = if word.len() == 1 { &opposite[..1] } else { opposite };
        let cased = match (word.as_bytes()[0].is_ascii_uppercase(), word.ends_with(|c: char| c.is_ascii_uppercase())) {
            (false, _) => opposite.to_ascii_lowercase(),
            (true, false) => opposite.into(),
            (true, true) => opposite.to_ascii_uppercase(),
        };
        other.replace_range(start..start + word.len(), &cased);
    }
    (other != name).then_some(other)
}
