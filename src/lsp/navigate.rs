//! Go to definition, find references and rename.
//!
//! A program and the `.cases` file of the same name share their symbols, so all three requests
//! cover both files.

use std::collections::HashMap;
use std::ops;

use gen_lsp_types::{Location, Range, TextEdit, Uri, WorkspaceEdit};
use hackbuild_formats::asm::{self, Binding};

use super::Server;
use super::document::{Document, touches};

/// The symbol under the cursor, with every place where it is written.
pub struct Symbol {
    pub name: String,
    /// The symbol's address, which is in ROM for a label and otherwise in RAM.
    pub value: u32,
    pub binding: Binding,
    /// The bytes of the occurrence under the cursor.
    pub span: ops::Range<usize>,
    references: Vec<Reference>,
    /// The program that defines the symbol. A rename checks the new name against it.
    program: Document,
}

struct Reference {
    location: Location,
    /// A variable has no declaration, so its first use counts as its definition.
    is_definition: bool,
}

impl Server {
    pub(super) fn symbol_at(&self, document: &Document, cursor: usize) -> Option<Symbol> {
        let path = &document.path;
        let (program_path, cases_path) = match document.extension().as_str() {
            "asm" => (path.clone(), path.with_extension("cases")),
            "cases" => (path.with_extension("asm"), path.clone()),
            _ => return None,
        };
        let program = self.read_document(&program_path, &document.profiles)?;
        let cases = self.read_document(&cases_path, &document.profiles);
        let analysis = program.analysis()?;
        let mut files = vec![(&program, analysis.occurrences())];
        if let Some(cases) = &cases {
            files.push((
                cases,
                asm::occurrences_in_cases(cases.text(), &analysis.symbols),
            ));
        }

        // A cursor on the `@` of an A-instruction counts as being on the name after it.
        let cursor = cursor + usize::from(document.text()[cursor..].starts_with('@'));
        let (_, occurrences) = files.iter().find(|(file, _)| file.path == *path)?;
        let span = occurrences
            .iter()
            .map(|occurrence| occurrence.span.range())
            .find(|span| touches(span, cursor))?;
        let name = document.text()[span.clone()].to_owned();
        let (value, binding) = analysis.symbols.get(&name)?;

        let mut references = Vec::new();
        for (file, occurrences) in files {
            for occurrence in occurrences {
                if file.text()[occurrence.span.range()] == name {
                    references.push(Reference {
                        location: file.location(occurrence.span.range()),
                        is_definition: occurrence.defines,
                    });
                }
            }
        }
        if let (Binding::Variable, Some(first)) = (binding, references.first_mut()) {
            first.is_definition = true;
        }
        Some(Symbol {
            name,
            value,
            binding,
            span,
            references,
            program,
        })
    }

    pub(super) fn definition(&self, document: &Document, cursor: usize) -> Vec<Location> {
        match document.extension().as_str() {
            "hdl" => return self.chip_definition(document, cursor),
            "vm" => return self.vm_definition(document, cursor),
            _ => {}
        }
        for link in self.file_links(document) {
            if touches(&link.span, cursor) {
                return vec![Location::new(self.uri_of(&link.path), Range::default())];
            }
        }
        let Some(symbol) = self.symbol_at(document, cursor) else {
            return Vec::new();
        };
        symbol
            .references
            .into_iter()
            .filter(|reference| reference.is_definition)
            .map(|reference| reference.location)
            .collect()
    }

    pub(super) fn references(
        &self,
        document: &Document,
        cursor: usize,
        include_definition: bool,
    ) -> Option<Vec<Location>> {
        let symbol = self.symbol_at(document, cursor)?;
        // The definition of a variable is also a use of it, so it is always listed.
        let include_definition = include_definition || matches!(symbol.binding, Binding::Variable);
        let mut locations = Vec::new();
        for reference in symbol.references {
            if include_definition || !reference.is_definition {
                locations.push(reference.location);
            }
        }
        Some(locations)
    }

    fn renamable_symbol(&self, document: &Document, cursor: usize) -> Result<Symbol, String> {
        let Some(symbol) = self.symbol_at(document, cursor) else {
            return Err("there is no label or variable here".to_owned());
        };
        if matches!(symbol.binding, Binding::Predefined) {
            return Err(format!("`{}` is predefined", symbol.name));
        }
        Ok(symbol)
    }

    pub(super) fn prepare_rename(
        &self,
        document: &Document,
        cursor: usize,
    ) -> Result<Range, String> {
        let symbol = self.renamable_symbol(document, cursor)?;
        Ok(document.range(symbol.span))
    }

    pub(super) fn rename(
        &self,
        document: &Document,
        cursor: usize,
        new_name: &str,
    ) -> Result<WorkspaceEdit, String> {
        let symbol = self.renamable_symbol(document, cursor)?;
        check_rename(&symbol, new_name)?;
        let mut changes: HashMap<Uri, Vec<TextEdit>> = HashMap::new();
        for Reference { location, .. } in symbol.references {
            let edit = TextEdit::new(location.range, new_name.to_owned());
            changes.entry(location.uri).or_default().push(edit);
        }
        Ok(WorkspaceEdit {
            changes: Some(changes),
            ..WorkspaceEdit::default()
        })
    }
}

/// Refuses a rename that could change the meaning of the program.
fn check_rename(symbol: &Symbol, new_name: &str) -> Result<(), String> {
    // In an assertion or a case, `..` would be read as a range.
    if !asm::is_symbol(new_name) || new_name.contains("..") {
        return Err(format!("`{new_name}` cannot be a symbol"));
    }
    let Some(analysis) = symbol.program.analysis() else {
        return Err("the program cannot be read".to_owned());
    };
    let is_reserved = asm::KEYWORDS.contains(&new_name) || new_name == "M";
    if is_reserved || analysis.symbols.get(new_name).is_some() {
        return Err(format!("`{new_name}` already has a meaning"));
    }
    // The analysis cannot tell whether a word on a line with an error refers to the symbol, so the
    // rename might miss it.
    for error in &analysis.errors {
        let mut words = error.source_line.split(|c| !asm::is_symbol_character(c));
        if words.any(|word| word == symbol.name) {
            return Err(format!(
                "fix line {} first: it has an error, and may use `{}`",
                error.line, symbol.name
            ));
        }
    }
    Ok(())
}
