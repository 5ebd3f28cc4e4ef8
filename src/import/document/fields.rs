//! JSON objects with a closed set of fields, and errors that say which one is wrong.

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::Place;
use crate::error::{Result, Within, ensure, error, quoted};
use crate::import::names::nearest_of;

/// An object's fields in order, not yet parsed.
#[derive(Default)]
pub(super) struct Fields<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Collect;
        impl<'de> Visitor<'de> for Collect {
            type Value = Fields<'de>;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Fields)
            }
        }
        deserializer.deserialize_map(Collect)
    }
}

/// Parses one value. serde counts lines and columns from that value's own start.
pub(super) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    serde_json::from_str(json).map_err(|cause| error!(Schema, "{cause} of its value"))
}

impl<'a> Fields<'a> {
    pub fn allow(&self, known: &[&str]) -> Result<()> {
        for (index, (name, _)) in self.0.iter().enumerate() {
            ensure!(
                known.contains(&name.as_str()),
                Schema,
                "unknown field {name:?}; did you mean {:?}?",
                nearest_of(name, known)
            );
            ensure!(
                self.0[..index].iter().all(|(earlier, _)| earlier != name),
                Duplicate,
                "the field {name:?} is given twice"
            );
        }
        Ok(())
    }

    /// Allows the fields of version 1, and those of version 2 if it is that.
    pub fn allow_in_version(&self, is_version_2: bool, of_first: &[&str], of_second: &[&str]) -> Result<()> {
        if is_version_2 {
            return self.allow(&[of_first, of_second].concat());
        }
        for (name, _) in &self.0 {
            ensure!(!of_second.contains(&name.as_str()), Schema, "the field {name:?} needs \"version\": 2");
        }
        self.allow(of_first)
    }

    /// Each name with its JSON text, for an object whose names are the user's own.
    pub fn entries(&self) -> Result<impl Iterator<Item = (&str, &'a str)>> {
        let mut seen = std::collections::HashSet::new();
        for (name, _) in &self.0 {
            ensure!(seen.insert(name), Duplicate, "{} is given twice", quoted(name));
        }
        Ok(self.0.iter().map(|(name, json)| (name.as_str(), json.get())))
    }

    /// A field's JSON text. `null` counts as absent.
    pub fn raw(&self, name: &str) -> Option<&'a str> {
        self.0.iter().find(|(field, _)| field == name).map(|(_, value)| value.get()).filter(|&json| json != "null")
    }

    pub fn optional<T: Deserialize<'a>>(&self, name: &str) -> Result<Option<T>> {
        self.raw(name).map(parse).transpose().within(|| Place::part(name))
    }

    pub fn required<T: Deserialize<'a>>(&self, name: &str) -> Result<T> {
        self.optional(name)?.ok_or_else(|| error!(Schema, "the field {name:?} is missing"))
    }

    /// The JSON text of each item of a list, which may be absent.
    pub fn list(&self, name: &str) -> Result<Vec<&'a str>> {
        Ok(self.optional::<Vec<&RawValue>>(name)?.unwrap_or_default().into_iter().map(RawValue::get).collect())
    }
}
