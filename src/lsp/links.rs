//! Links from a test script to the files that its `load` and `compare-to` commands name.

use std::ops::Range;
use std::path::PathBuf;

use gen_lsp_types::DocumentLink;
use hackbuild_formats::script;

use super::Server;
use super::document::{Document, extension_of};

pub struct FileLink {
    /// The bytes of the script that hold the file's name.
    pub span: Range<usize>,
    pub path: PathBuf,
}

impl Server {
    pub(super) fn links(&self, document: &Document) -> Vec<DocumentLink> {
        let mut links = Vec::new();
        for link in self.file_links(document) {
            links.push(DocumentLink {
                range: document.range(link.span),
                target: Some(self.uri_of(&link.path)),
                ..DocumentLink::default()
            });
        }
        links
    }

    /// Returns a link for each named file that exists. Only a `.tst` file has links.
    pub(super) fn file_links(&self, document: &Document) -> Vec<FileLink> {
        if document.extension() != "tst" {
            return Vec::new();
        }
        let Some(folder) = document.path.parent() else {
            return Vec::new();
        };
        let text = document.text();
        let mut links = Vec::new();
        for span in script::file_names(text) {
            let named = folder.join(text[span.clone()].replace('\\', "/"));
            // A script that loads `X.hack` runs what `X.asm` assembles to, so the link leads there.
            let mut found = None;
            if extension_of(&named) == "hack" {
                found = self.find_file(&named.with_extension("asm"));
            }
            if let Some(path) = found.or_else(|| self.find_file(&named)) {
                links.push(FileLink { span, path });
            }
        }
        links
    }
}
