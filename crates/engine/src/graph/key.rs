//! What a node depends on. One description is both hashed into the key and compared by `explain`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::digest::{Blob, Digest};

/// Identifies a piece of work, whereas a [`Digest`] identifies content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key(Digest);

impl Key {
    /// Returns the key of the description whose encoding has this digest.
    pub fn from_description_digest(digest: Digest) -> Self {
        Self(digest)
    }

    pub fn description_digest(self) -> Digest {
        self.0
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Everything that can change a node's outcome.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Description {
    pub stage: String,
    parameters: BTreeMap<String, String>,
    inputs: BTreeMap<String, Digest>,
}

impl Description {
    pub fn new(stage: &str) -> Self {
        Self {
            stage: stage.into(),
            parameters: BTreeMap::new(),
            inputs: BTreeMap::new(),
        }
    }

    pub fn parameter(mut self, name: &str, value: impl fmt::Display) -> Self {
        self.parameters.insert(name.into(), value.to_string());
        self
    }

    pub fn input(self, name: &str, digest: Digest) -> Self {
        self.inputs([(name, digest)])
    }

    pub fn inputs(mut self, inputs: impl IntoIterator<Item = (impl Into<String>, Digest)>) -> Self {
        self.inputs.extend(
            inputs
                .into_iter()
                .map(|(name, digest)| (name.into(), digest)),
        );
        self
    }

    /// Adds each field of the struct `arguments`.
    ///
    /// A field that is a digest or a [`Blob`] becomes an input under the field's name. A file at
    /// any depth, which is a struct with the fields `path` and `blob`, becomes an input under its
    /// path. Everything else is a parameter.
    pub(super) fn arguments(mut self, arguments: &impl Serialize) -> Self {
        let fields = match serde_json::to_value(arguments).expect("arguments are plain data") {
            Value::Object(fields) => fields,
            other => [("its argument".to_owned(), other)].into_iter().collect(),
        };
        for (name, mut value) in fields {
            if let Some(digest) = as_digest(&value)
                && !self.inputs.contains_key(&name)
            {
                self.inputs.insert(name, digest);
                continue;
            }
            self.move_files_to_inputs(&mut value);
            if !value.is_null() {
                // A string keeps its quotes only if it could otherwise be taken for a value of
                // another type.
                let text = match value {
                    Value::String(text) if serde_json::from_str::<Value>(&text).is_err() => text,
                    other => other.to_string(),
                };
                self.parameters.insert(name, text);
            }
        }
        self
    }

    /// Takes the digest out of each file in `value`, so that a change is reported as a change of
    /// that file.
    fn move_files_to_inputs(&mut self, value: &mut Value) {
        match value {
            Value::Array(items) => items
                .iter_mut()
                .for_each(|item| self.move_files_to_inputs(item)),
            Value::Object(fields) => {
                if let Some(path) = fields.get("path").and_then(Value::as_str)
                    && let Some(digest) = fields.get("blob").and_then(as_digest)
                    // Of two different files with one path, the second keeps its digest in the
                    // parameter.
                    && *self.inputs.entry(path.to_owned()).or_insert(digest) == digest
                {
                    fields.remove("blob");
                }
                fields
                    .values_mut()
                    .for_each(|field| self.move_files_to_inputs(field));
            }
            _ => {}
        }
    }

    /// Encodes the description as compact JSON with sorted names, so that each description has
    /// exactly one encoding and no two descriptions share an encoding.
    pub fn encode(&self) -> Blob {
        Blob::new(serde_json::to_vec(self).expect("maps of strings are valid JSON"))
    }

    pub fn key(&self) -> Key {
        Key(self.encode().digest())
    }

    /// Returns a phrase for each parameter and input that differs from `before`. `shown` turns an
    /// input's name into the name that the user knows.
    pub fn changes_since(&self, before: &Self, shown: impl Fn(&str) -> String) -> Vec<String> {
        let parameters =
            differences(&before.parameters, &self.parameters).map(|(name, old, new)| {
                let old = old.map_or("unset", String::as_str);
                let new = new.map_or("unset", String::as_str);
                format!("{name} changed from `{old}` to `{new}`")
            });
        let inputs =
            differences(&before.inputs, &self.inputs).map(|(name, old, new)| match (old, new) {
                (None, _) => format!("{} is new", shown(name)),
                (_, None) => format!("{} is no longer an input", shown(name)),
                _ => format!("{} changed", shown(name)),
            });
        parameters.chain(inputs).collect()
    }
}

fn as_digest(value: &Value) -> Option<Digest> {
    let text = value.as_str()?;
    // Parsing alone would accept capital letters too, and two different strings would then give one
    // key.
    let digest: Digest = text.parse().ok()?;
    if digest.to_string() == text {
        Some(digest)
    } else {
        None
    }
}

fn differences<'a, V: PartialEq>(
    old: &'a BTreeMap<String, V>,
    new: &'a BTreeMap<String, V>,
) -> impl Iterator<Item = (&'a String, Option<&'a V>, Option<&'a V>)> {
    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    names
        .into_iter()
        .map(|name| (name, old.get(name), new.get(name)))
        .filter(|(_, old, new)| old != new)
}
