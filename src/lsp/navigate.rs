//! Definition, references, rename and outline. A program and its `.cases` file share their symbols.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Server;
use super::document::Document;
use hackbuild_formats::asm::{self, Binding, Occurrence};
use hackbuild_formats::script;

/// Every place where one symbol is written.
pub struct Uses {
    pub name: String,
    pub value: u32,
    pub binding: Binding,
    /// The one under the cursor.
    pub span: Range<usize>,
    /// Each location, and whether it is a definition.
    places: Vec<(Value, bool)>,
    /// The program, for a new name to be tried in.
    program: Document,
}

impl Server {
    /// As the editor has it, or else the disk.
    fn document_at(&self, path: &Path, profiles: &hackbuild_project::Profiles) -> Option<Document> {
        let text = match self.documents.get(path) {
            Some(open) => open.text().into(),
            None => hackbuild_project::Source::on_disk(path)?
                .blob
                .text()
                .into_owned(),
        };
        Some(Document::new(
            self.uri_of(path),
            path.into(),
            text,
            self.encoding,
            profiles.clone(),
        ))
    }

    pub(super) fn uses_at(&self, document: &Document, at: usize) -> Option<Uses> {
        let is_program = match &*document.extension() {
            "asm" => true,
            "cases" => false,
            _ => return None,
        };
        let [program, cases] =
            [("asm", is_program), ("cases", !is_program)].map(|(extension, is_own)| {
                let path = if is_own {
                    document.path.clone()
                } else {
                    document.path.with_extension(extension)
                };
                self.document_at(&path, &document.profiles)
            });
        let program = program?;
        let analysis = program.analysis()?;
        let mut files = vec![(&program, analysis.occurrences())];
        files.extend(cases.iter().map(|cases| {
            (
                cases,
                asm::occurrences_in_cases(cases.text(), &analysis.symbols),
            )
        }));

        let (_, own) = files.iter().find(|(file, _)| file.path == document.path)?;
        // On the `@`, the cursor is taken to be on the name.
        let at = at + usize::from(document.text()[at..].starts_with('@'));
        let span = own
            .iter()
            .map(|each| each.span.range())
            .find(|span| (span.start..=span.end).contains(&at))?;
        let name = document.text()[span.clone()].to_owned();
        let (value, binding) = analysis.symbols.get(&name)?;
        let mut places = Vec::new();
        for (file, occurrences) in &files {
            let same = occurrences
                .iter()
                .filter(|each| file.text()[each.span.range()] == name);
            places.extend(
                same.map(|&Occurrence { span, defines }| (file.location(span.range()), defines)),
            );
        }
        if let (Binding::Variable, Some((_, defines))) = (binding, places.first_mut()) {
            *defines = true;
        }
        drop(files);
        drop(analysis);
        Some(Uses {
            name,
            value,
            binding,
            span,
            places,
            program,
        })
    }

    pub(super) fn definition(&self, document: &Document, at: usize) -> Value {
        if let Some((_, file)) = self
            .named_files(document)
            .into_iter()
            .find(|(span, _)| (span.start..=span.end).contains(&at))
        {
            let start = json!({"line": 0, "character": 0});
            return json!([{"uri": self.uri_of(&file), "range": {"start": start, "end": start}}]);
        }
        let places = self
            .uses_at(document, at)
            .into_iter()
            .flat_map(|uses| uses.places);
        places
            .filter(|(_, defines)| *defines)
            .map(|(location, _)| location)
            .collect()
    }

    pub(super) fn references(
        &self,
        document: &Document,
        at: usize,
        with_definition: bool,
    ) -> Value {
        let Some(Uses {
            places, binding, ..
        }) = self.uses_at(document, at)
        else {
            return Value::Null;
        };
        // A variable's first use is a use all the same.
        let is_wanted = |(_, defines): &(Value, bool)| {
            with_definition || !defines || matches!(binding, Binding::Variable)
        };
        places
            .into_iter()
            .filter(is_wanted)
            .map(|(location, _)| location)
            .collect()
    }

    fn renamable(&self, document: &Document, at: usize) -> Result<Uses, String> {
        match self.uses_at(document, at) {
            None => Err("there is no label or variable here".into()),
            Some(Uses {
                binding: Binding::Predefined,
                name,
                ..
            }) => Err(format!("`{name}` is predefined")),
            Some(uses) => Ok(uses),
        }
    }

    pub(super) fn prepare_rename(&self, document: &Document, at: usize) -> Result<Value, String> {
        Ok(document.range(self.renamable(document, at)?.span))
    }

    pub(super) fn rename(
        &self,
        document: &Document,
        at: usize,
        new: &str,
    ) -> Result<Value, String> {
        let uses = self.renamable(document, at)?;
        if !asm::is_symbol(new) || new.contains("..") {
            return Err(format!("`{new}` cannot be a symbol"));
        }
        let program = uses
            .program
            .analysis()
            .ok_or("the program cannot be read")?;
        if asm::KEYWORDS.contains(&new) || new == "M" || program.symbols.get(new).is_some() {
            return Err(format!("`{new}` already has a meaning"));
        }
        // What a line with an error means by the name is not known.
        let has_name = |line: &str| {
            line.split(|c| !asm::is_symbol_character(c))
                .any(|word| word == uses.name)
        };
        if let Some(error) = program
            .errors
            .iter()
            .find(|error| has_name(&error.source_line))
        {
            return Err(format!(
                "mend line {} first: it has an error, and may use `{}`",
                error.line, uses.name
            ));
        }
        let mut changes = std::collections::BTreeMap::<_, Vec<_>>::new();
        for (location, _) in &uses.places {
            changes
                .entry(location["uri"].as_str().unwrap_or_default())
                .or_default()
                .push(json!({"range": location["range"], "newText": new}));
        }
        Ok(json!({"changes": changes}))
    }

    /// The files that a script's `load` and `compare-to` lead to.
    fn named_files(&self, document: &Document) -> Vec<(Range<usize>, PathBuf)> {
        let (text, Some(folder)) = (document.text(), document.path.parent()) else {
            return Vec::new();
        };
        let is_there = |path: &PathBuf| self.documents.contains_key(path) || path.is_file();
        let in_any_case = |wanted: PathBuf| {
            let mut siblings = wanted
                .parent()?
                .read_dir()
                .ok()?
                .flatten()
                .map(|entry| entry.path());
            siblings.find(|path| path.as_os_str().eq_ignore_ascii_case(&wanted))
        };
        let found = |span: Range<usize>| {
            let path = folder.join(text[span.clone()].replace('\\', "/"));
            let source = path
                .extension()
                .filter(|extension| *extension == "hack")
                .map(|_| path.with_extension("asm"));
            let file = source.into_iter().chain([path]).find_map(|path| {
                Some(path.clone())
                    .filter(is_there)
                    .or_else(|| in_any_case(path))
            })?;
            Some((span, file))
        };
        script::file_names(if document.extension() == "tst" {
            text
        } else {
            ""
        })
        .filter_map(found)
        .collect()
    }

    pub(super) fn links(&self, document: &Document) -> Value {
        self.named_files(document)
            .into_iter()
            .map(
                |(span, file)| json!({"range": document.range(span), "target": self.uri_of(&file)}),
            )
            .collect()
    }
}

/// Each label with the code up to the next, and each variable at its first use.
pub fn outline(document: &Document) -> Value {
    const FUNCTION: u8 = 12;
    const VARIABLE: u8 = 13;
    let Some(analysis) = document.analysis() else {
        return json!([]);
    };
    let occurrences = analysis.occurrences();
    let labels: Vec<_> = occurrences
        .iter()
        .filter(|each| each.defines)
        .map(|each| each.span.range().start)
        .collect();
    let mut seen = std::collections::HashSet::new();
    let symbol = |each: &Occurrence| {
        let (span, text) = (each.span.range(), document.text());
        let name = &text[span.clone()];
        let (kind, detail, end) = match analysis.symbols.get(name)? {
            (address, Binding::Label { .. }) if each.defines => {
                let next = labels.get(labels.partition_point(|&start| start <= span.start));
                let end = next.map_or(text.len(), |&next| {
                    text[..next].rfind(['\n', '\r']).unwrap_or(0)
                });
                (
                    FUNCTION,
                    format!("ROM[{address}]"),
                    text[..end].trim_end().len().max(span.end),
                )
            }
            (address, Binding::Variable) if seen.insert(name) => {
                (VARIABLE, format!("RAM[{address}]"), span.end)
            }
            _ => return None,
        };
        Some(
            json!({"name": name, "kind": kind, "detail": detail, "range": document.range(span.start..end), "selectionRange": document.range(span)}),
        )
    };
    occurrences.iter().filter_map(symbol).collect()
}
