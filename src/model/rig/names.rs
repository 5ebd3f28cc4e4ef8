//! Nodes' names without the namespaces and prefixes that exporters put before them.
//!
//! A namespace ends in `:` or `|`. A prefix is a word that a well-known tool uses, or the first word of most of a rig's
//! names, such as `CC_` and then `Base_`. A word for a side never counts as one.

use std::collections::HashMap;

use super::Node;

/// In lower case. Digits may follow each.
const KNOWN_PREFIXES: [&str; 4] = ["mixamorig", "bip", "def", "character"];
const SEPARATORS: [char; 4] = ['_', '-', ' ', '.'];
/// It takes this many names to show that a word is a prefix.
const LEAST_SHARERS: usize = 3;
const MOST_PREFIXES: usize = 3;

#[derive(Debug)]
pub(crate) struct BareNames {
    /// The rig's own, outermost first.
    prefixes: Vec<String>,
    nodes: HashMap<String, Vec<usize>>,
}

impl BareNames {
    pub(super) fn new(nodes: &[Node]) -> Self {
        let mut names = Self { prefixes: Vec::new(), nodes: HashMap::new() };
        let named = || nodes.iter().map(Node::name).enumerate().filter(|(_, name)| !name.is_empty());
        while names.prefixes.len() < MOST_PREFIXES {
            let mut sharers = HashMap::<&str, usize>::new();
            for word in named().filter_map(|(_, name)| first_word(names.strip(name))) {
                *sharers.entry(word).or_default() += 1;
            }
            let most = (named().count() / 2 + 1).max(LEAST_SHARERS);
            let Some((word, _)) = sharers.into_iter().find(|&(word, count)| count >= most && !is_side(word)) else {
                break;
            };
            names.prefixes.push(word.into());
        }
        for (index, name) in named() {
            let bare = names.strip(name).into();
            names.nodes.entry(bare).or_default().push(index);
        }
        names
    }

    /// A name without its namespace, any known prefix, and this rig's prefixes.
    pub fn strip<'a>(&self, name: &'a str) -> &'a str {
        let name = name.rsplit([':', '|']).next().unwrap_or(name);
        let name = without_known_prefix(name).unwrap_or(name);
        self.prefixes
            .iter()
            .fold(name, |name, prefix| name.strip_prefix(prefix).filter(|rest| !rest.is_empty()).unwrap_or(name))
    }

    /// The nodes whose names come to this.
    pub fn nodes(&self, bare: &str) -> &[usize] {
        self.nodes.get(bare).map_or(&[], Vec::as_slice)
    }
}

/// With the separator that ends it.
fn first_word(name: &str) -> Option<&str> {
    name.find(SEPARATORS).map(|end| &name[..=end])
}

fn is_side(word: &str) -> bool {
    ["l", "r", "left", "right"].iter().any(|side| word.trim_end_matches(SEPARATORS).eq_ignore_ascii_case(side))
}

fn without_known_prefix(name: &str) -> Option<&str> {
    let prefix = KNOWN_PREFIXES
        .iter()
        .find(|prefix| name.get(..prefix.len()).is_some_and(|it| it.eq_ignore_ascii_case(prefix)))?;
    let rest = name[prefix.len()..].trim_start_matches(|c: char| c.is_ascii_digit());
    // Some exporters drop the colon of Mixamo's namespace.
    rest.strip_prefix(SEPARATORS).or((*prefix == "mixamorig").then_some(rest)).filter(|rest| !rest.is_empty())
}
