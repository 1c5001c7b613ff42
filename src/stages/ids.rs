//! How what a stage holds goes into its node's id.

use serde::{Serialize, Serializer};

use crate::digest::Blob;
use crate::hack::manifest::Comments;
use crate::project::{SailFiles, Source};

impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.digest().serialize(serializer)
    }
}

impl Serialize for Source {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.path, &self.blob).serialize(serializer)
    }
}

impl Serialize for Comments {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.name().serialize(serializer)
    }
}

impl SailFiles {
    pub fn path_of_header<'a>(&'a self, name: &'a str) -> &'a str {
        self.looked_at.iter().rfind(|path| std::path::Path::new(path).ends_with(name)).map_or(name, String::as_str)
    }
}
