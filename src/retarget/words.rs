//! Reading a joint's name as words: the side that it is on, and the part of a body that it is.

/// A joint with one of these words is a control or an attachment, and no part of the body.
const CONTROLS: [&str; 14] =
    ["ik", "fk", "control", "ctrl", "target", "pole", "mch", "org", "slot", "end", "nub", "leaf", "socket", "scale"];
/// One with one of these lies along a bone, to spread its roll.
const TWISTS: [&str; 2] = ["twist", "roll"];
/// One with one of these lies beside a bone, or inside the palm.
const HELPERS: [&str; 5] = ["helper", "share", "carpal", "metacarpal", "palm"];
/// From the thumb on.
const FINGERS: [&[&str]; 5] = [&["thumb"], &["index"], &["middle", "mid"], &["ring"], &["little", "pinky", "pinkie"]];

/// MMD's names. A word comes before any that it contains.
const JAPANESE: [(&str, &str); 28] = [
    ("左", "left"),
    ("右", "right"),
    ("手首", "wrist"),
    ("足首", "ankle"),
    ("つま先", "toe"),
    ("足先", "toe"),
    ("ひじ", "elbow"),
    ("肘", "elbow"),
    ("ひざ", "knee"),
    ("膝", "knee"),
    ("上半身", "spine"),
    ("下半身", "pelvis"),
    ("親指", "thumb"),
    ("人差し指", "index"),
    ("人差指", "index"),
    ("人指", "index"),
    ("中指", "middle"),
    ("薬指", "ring"),
    ("小指", "little"),
    ("捩", "twist"),
    ("腕", "arm"),
    ("肩", "shoulder"),
    ("足", "thigh"),
    ("首", "neck"),
    ("頭", "head"),
    ("先", "end"),
    ("ＩＫ", "ik"),
    ("ダミー", "slot"),
];

/// The bone of a limb that a name speaks of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Collar,
    UpperArm,
    Forearm,
    Hand,
    Thigh,
    Shin,
    Foot,
    Toes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Side {
    Left,
    Right,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Left, Self::Right];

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
#[derive(Clone, Debug, Default)]
pub(super) struct Words {
    pub side: Option<Side>,
    /// The others, in lower case.
    words: Vec<String>,
}

impl Words {
    pub fn new(name: &str) -> Self {
        /// The original CMU names join the side to these, as in `lfoot`.
        const JOINED: [&str; 12] = [
            "hip", "hipjoint", "femur", "tibia", "foot", "toes", "clavicle", "humerus", "radius", "wrist", "hand",
            "thumb",
        ];
        let (mut side, mut words) = (None, Vec::new());
        let mut name = name.to_owned();
        if !name.is_ascii() {
            for (japanese, english) in JAPANESE {
                name = name.replace(japanese, &format!(" {english} "));
            }
        }
        for (_, word) in split(&name) {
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

    pub fn is_control(&self) -> bool {
        self.has_any(&CONTROLS)
    }

    pub fn is_twist(&self) -> bool {
        self.has_any(&TWISTS)
    }

    /// Whether it is none of the joints that every person has.
    pub fn is_accessory(&self) -> bool {
        self.is_control() || self.is_twist() || self.has_any(&HELPERS)
    }

    /// The finger that it is of, where the thumb is 0.
    pub fn finger(&self) -> Option<usize> {
        // Biped numbers them, with the joint as a second digit.
        let after_finger = self.words.iter().skip_while(|word| *word != "finger").nth(1);
        let numbered = after_finger.and_then(|digits| digits.chars().next()?.to_digit(FINGERS.len() as u32));
        let named = |word: &String| FINGERS.iter().position(|names| names.contains(&word.as_str()));
        self.words.iter().rev().find_map(named).or(numbered.map(|number| number as usize))
    }

    pub fn role(&self) -> Option<Role> {
        if self.side.is_none() || self.is_accessory() || self.finger().is_some() {
            return None;
        }
        let letters = self.letters();
        let says = |parts: &[&str]| parts.iter().any(|part| letters.contains(part));
        let roles = [
            (Role::Toes, self.has_any(&["toe", "toes", "toebase", "ball"])),
            (Role::Hand, self.has_any(&["hand", "wrist"])),
            (Role::Foot, self.has_any(&["foot", "ankle"])),
            (Role::Forearm, says(&["forearm", "lowerarm", "elbow", "radius"])),
            (Role::UpperArm, says(&["upperarm", "uparm", "shldr", "humerus"]) || self.has_any(&["arm"])),
            (Role::Collar, says(&["shoulder", "clavicle", "collar"])),
            (Role::Thigh, says(&["thigh", "upleg", "upperleg", "femur"])),
            (Role::Shin, says(&["shin", "calf", "knee", "lowerleg", "tibia"]) || self.has_any(&["leg"])),
        ];
        roles.into_iter().find_map(|(role, is_it)| is_it.then_some(role))
    }

    /// All but the side, run together.
    pub fn text(&self) -> String {
        self.words.concat()
    }

    /// The same without numbers, which is what the segments of one bone share.
    pub fn letters(&self) -> String {
        self.text().replace(|c: char| c.is_ascii_digit(), "")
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
    let exchanged = |letter| match letter {
        '左' => '右',
        '右' => '左',
        other => other,
    };
    Some(String::from_iter(other.chars().map(exchanged))).filter(|other| other != name)
}
