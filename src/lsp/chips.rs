//! Errors, completion, hover and definition in an `.hdl` file.

use std::collections::BTreeMap;
use std::convert::Infallible;

use gen_lsp_types::{
    CompletionItem, CompletionItemKind, InsertTextFormat, Location, Range, TextEdit,
};
use hackbuild_chips::hdl::{self, Role, Word};
use hackbuild_chips::{Rules, link, standard};
use hackbuild_engine::digest::Blob;
use hackbuild_formats::diagnostic::Diagnostic;
use hackbuild_project::{ChipFiles, Origin, Source};

use super::Server;
use super::complete::{self, Candidates};
use super::document::{Document, touches};

/// The name and the pins of a chip. A built-in chip has no locations.
struct Interface {
    name: String,
    pins: Vec<Pin>,
    location: Option<Location>,
}

struct Pin {
    name: String,
    width: usize,
    is_input: bool,
    location: Option<Location>,
}

impl Pin {
    fn describe(&self) -> String {
        let direction = if self.is_input {
            "an input"
        } else {
            "an output"
        };
        match self.width {
            1 => format!("{direction} of 1 bit"),
            width => format!("{direction} of {width} bits"),
        }
    }
}

impl Interface {
    fn of_file(document: &Document) -> Self {
        let mut chip = Self {
            name: document.stem(),
            pins: Vec::new(),
            location: Some(document.location(0..0)),
        };
        for word in hdl::words(document.text()) {
            let location = Some(document.location(word.span));
            match word.role {
                Role::ChipName => chip.location = location,
                Role::Pin { is_input, width } => chip.pins.push(Pin {
                    name: word.text.into(),
                    width,
                    is_input,
                    location,
                }),
                _ => break,
            }
        }
        chip
    }

    fn built_in(chip: &standard::Standard) -> Self {
        let mut pins = Vec::new();
        for (own, is_input) in [(&chip.inputs, true), (&chip.outputs, false)] {
            pins.extend(own.iter().map(|pin| Pin {
                name: pin.name.clone(),
                width: pin.width,
                is_input,
                location: None,
            }));
        }
        Self {
            name: chip.name.into(),
            pins,
            location: None,
        }
    }

    fn pin(&self, name: &str) -> Option<&Pin> {
        self.pins.iter().find(|pin| pin.name == name)
    }

    /// Returns the pins as HDL declares them, such as `IN a[16], sel; OUT out[16];`.
    fn declarations(&self) -> String {
        let mut text = String::new();
        for (keyword, is_input) in [("IN", true), ("OUT", false)] {
            let pins = self.pins.iter().filter(|pin| pin.is_input == is_input);
            let names: Vec<_> = pins
                .map(|pin| match pin.width {
                    1 => pin.name.clone(),
                    width => format!("{}[{width}]", pin.name),
                })
                .collect();
            if !names.is_empty() {
                text += &format!("{keyword} {}; ", names.join(", "));
            }
        }
        text.trim_end().into()
    }

    /// Returns a snippet for the part with all its wires, in which Tab goes from wire to wire.
    fn snippet(&self) -> String {
        let wires: Vec<_> = (1..)
            .zip(&self.pins)
            .map(|(place, pin)| format!("{}=${place}", pin.name))
            .collect();
        let name = self.name.replace('\\', "\\\\").replace('$', "\\$");
        format!("{name}({});", wires.join(", "))
    }
}

impl Server {
    fn file_beside(&self, document: &Document, name: &str) -> Option<Document> {
        self.read_document(
            &self.find_file(&document.path.with_file_name(name))?,
            &document.profiles,
        )
    }

    /// As in a test, a file in the chip's folder takes precedence over a built-in chip.
    fn part(&self, document: &Document, name: &str) -> Option<Interface> {
        match self.file_beside(document, &format!("{name}.hdl")) {
            Some(file) => Some(Interface::of_file(&file)),
            None => standard::named(name)
                .filter(|chip| chip.is_built_in())
                .map(Interface::built_in),
        }
    }

    /// Returns the errors and the warnings of the chip, which need not have a test.
    pub(super) fn check_chip(&self, document: &Document) -> Vec<Diagnostic> {
        match hdl::parse(document.text()) {
            Err(errors) => return errors,
            Ok((chip, warnings)) if chip.parts.is_empty() => return warnings,
            Ok(_) => {}
        }
        let source = |file: &Document| {
            Source::new(
                Origin::Project,
                file.path.to_string_lossy(),
                Blob::new(file.text()),
            )
        };
        let mut chip = ChipFiles {
            name: document.stem(),
            sources: BTreeMap::new(),
            roms: BTreeMap::new(),
            rules: Rules::Simulator,
        };
        let read =
            |name: &str| Ok::<_, Infallible>(self.file_beside(document, name).as_ref().map(source));
        let Ok(()) = chip.add_sources(source(document), read);
        let texts: Vec<_> = chip
            .sources
            .iter()
            .map(|(name, source)| (name, source.blob.text()))
            .collect();
        let files = texts
            .iter()
            .map(|(name, text)| (name.as_str(), &**text))
            .collect();
        let found = link(&chip.name, &files, chip.rules)
            .map_or_else(|errors| errors, |linked| linked.warnings);
        found
            .into_iter()
            .filter(|(name, _)| *name == chip.name)
            .map(|(_, diagnostic)| diagnostic)
            .collect()
    }

    /// Returns the internal pins, which are the right sides of the wires from the parts' outputs.
    fn internal_pins<'a>(&self, document: &Document, words: &'a [Word]) -> Vec<&'a Word<'a>> {
        let mut parts = BTreeMap::new();
        let mut is_driven = |word: &&Word| {
            let Role::Signal { part, pin } = word.role else {
                return false;
            };
            let part = parts
                .entry(part.to_owned())
                .or_insert_with(|| self.part(document, part));
            part.as_ref()
                .and_then(|part| part.pin(pin))
                .is_some_and(|pin| !pin.is_input)
        };
        words.iter().filter(|word| is_driven(word)).collect()
    }

    /// Returns the place where the internal pin `name` is connected to a part's output.
    fn driver_of<'a>(
        &self,
        document: &Document,
        words: &'a [Word],
        name: &str,
    ) -> Option<&'a Word<'a>> {
        let pins = self.internal_pins(document, words);
        pins.into_iter().find(|pin| pin.text == name)
    }

    pub(super) fn chip_completions(
        &self,
        document: &Document,
        cursor: usize,
    ) -> Option<Vec<CompletionItem>> {
        // A letter is inserted at the cursor, so that a word is found even if nothing has been typed.
        let (before, after) = document.text().split_at(cursor);
        let text = format!("{before}x{after}");
        let words = hdl::words(&text);
        let position = words.iter().position(|word| word.span.contains(&cursor))?;
        let typed = &words[position];
        let range = document.range(typed.span.start..cursor);
        let own = Interface::of_file(document);
        let part;
        let mut candidates = Candidates::new();
        match typed.role {
            // `;` triggers completion for the sake of assembly, but here it only ends a part.
            Role::Part if before.ends_with(';') => return None,
            Role::Part => return Some(self.part_completions(document, range, after)),
            Role::PartPin { part: name } => {
                part = self.part(document, name)?;
                for pin in &part.pins {
                    candidates.insert(&pin.name, (CompletionItemKind::Field, pin.describe()));
                }
            }
            Role::Signal { part: name, pin } => {
                let part = self.part(document, name);
                let is_input = part
                    .as_ref()
                    .and_then(|part| part.pin(pin))
                    .is_none_or(|pin| pin.is_input);
                if is_input {
                    candidates = complete::keywords(vec!["true", "false"]);
                    for word in self.internal_pins(document, &words) {
                        if own.pin(word.text).is_none() {
                            candidates.insert(
                                word.text,
                                (CompletionItemKind::Variable, "an internal pin".into()),
                            );
                        }
                    }
                }
                for pin in own.pins.iter().filter(|pin| pin.is_input == is_input) {
                    candidates.insert(&pin.name, (CompletionItemKind::Field, pin.describe()));
                }
            }
            Role::ChipName | Role::Pin { .. } => return None,
        }
        Some(complete::items(candidates, range))
    }

    fn part_completions(
        &self,
        document: &Document,
        range: Range,
        text_after: &str,
    ) -> Vec<CompletionItem> {
        let built_in = standard::all()
            .iter()
            .filter(|chip| chip.is_built_in())
            .map(Interface::built_in);
        let files = self.read_siblings(document);
        let chips = built_in.chain(files.iter().map(Interface::of_file));
        let mut chips: BTreeMap<_, _> = chips.map(|chip| (chip.name.clone(), chip)).collect();
        chips.remove(&document.stem());
        let is_line_end = text_after
            .lines()
            .next()
            .is_none_or(|rest| rest.trim().is_empty());
        let uses_snippet = self.supports_snippets && is_line_end;
        let item = |chip: Interface| CompletionItem {
            kind: Some(CompletionItemKind::Class),
            detail: Some(chip.declarations()),
            insert_text_format: uses_snippet.then_some(InsertTextFormat::Snippet),
            text_edit: Some(
                TextEdit::new(
                    range,
                    if uses_snippet {
                        chip.snippet()
                    } else {
                        chip.name.clone()
                    },
                )
                .into(),
            ),
            label: chip.name,
            ..CompletionItem::default()
        };
        chips.into_values().map(item).collect()
    }

    /// Returns the text of a hover at `cursor`, and the range that the text is about.
    pub(super) fn describe_chip_word(
        &self,
        document: &Document,
        cursor: usize,
    ) -> Option<(String, Range)> {
        let words = hdl::words(document.text());
        let word = words.iter().find(|word| touches(&word.span, cursor))?;
        let name = word.text;
        let text = match word.role {
            Role::ChipName => return None,
            Role::Part => {
                let part = self.part(document, name)?;
                let origin = if part.location.is_some() {
                    "from this folder"
                } else {
                    "built in"
                };
                format!("{name}, {origin}\n{}", part.declarations())
            }
            Role::PartPin { part } => format!(
                "{name} of {part}: {}",
                self.part(document, part)?.pin(name)?.describe()
            ),
            Role::Pin { .. } | Role::Signal { .. } => {
                match Interface::of_file(document).pin(name) {
                    Some(pin) => format!("{name}: {}", pin.describe()),
                    None => {
                        let driver = self.driver_of(document, &words, name)?;
                        let Role::Signal { part, pin } = driver.role else {
                            return None;
                        };
                        let line = document.line_number(driver.span.start);
                        format!("{name}: an internal pin, from {pin} of the {part} on line {line}")
                    }
                }
            }
        };
        Some((text, document.range(word.span.clone())))
    }

    pub(super) fn chip_definition(&self, document: &Document, cursor: usize) -> Vec<Location> {
        let words = hdl::words(document.text());
        let Some(word) = words.iter().find(|word| touches(&word.span, cursor)) else {
            return Vec::new();
        };
        let of_pin = |chip: Interface| chip.pin(word.text)?.location.clone();
        let declaration = match word.role {
            Role::ChipName => None,
            Role::Part => self
                .part(document, word.text)
                .and_then(|part| part.location),
            Role::PartPin { part } => self.part(document, part).and_then(of_pin),
            Role::Pin { .. } | Role::Signal { .. } => {
                of_pin(Interface::of_file(document)).or_else(|| {
                    let driver = self.driver_of(document, &words, word.text)?;
                    Some(document.location(driver.span.clone()))
                })
            }
        };
        Vec::from_iter(declaration)
    }
}
