//! A C binding stands in only for the Sail that it was written for.
//!
//! Sail calls a function's C binding and ignores its body, so an edit to the body would decide nothing. The bundled
//! model's bindings are therefore taken out of a copy in which the Sail has changed.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use super::definitions::{Definition, definitions};
use super::{c_text, sail_text};
use hackbuild_engine::digest::Blob;

/// A binding of the bundled model. Users have copies, so one that has been released stays here as it is.
struct Known {
    c_name: &'static str,
    c: &'static str,
    /// The function, and each definition that it depends on, in every form for which the C is right.
    written_for: &'static str,
    /// What it takes from Sail's library, and a model could define in another way.
    library: &'static [&'static str],
}

const KNOWN: [Known; 2] = [
    Known {
        c_name: "hack_index",
        c: "#define hack_index(at) ((int64_t)(at))",
        written_for: "
            type address = bits(15)
            val index : address -> range(0, 32767)
            function index(at) = unsigned(at)",
        library: &["bits", "unsigned"],
    },
    Known {
        c_name: "hack_write_ram",
        c: "#define hack_write_ram(at, value) (zRAM.data[at] = (value), UNIT)",
        written_for: "
            type word_bits : Int = 16
            type word_bits : Int = 32
            type word = bits(word_bits)
            type address = bits(15)
            register RAM : vector(32768, word)
            val write_ram : (address, word) -> unit
            function write_ram(at, value) = RAM[unsigned(at)] = value",
        library: &["bits", "unsigned", "vector_update"],
    },
];

impl Known {
    /// The first definition in `model` that bears on `function`, and that the C was not written for.
    fn first_change<'a>(&self, function: &str, model: &[&Definition<'a>]) -> Option<&'a str> {
        let expected = definitions(self.written_for);
        let mut names: Vec<_> = expected.iter().filter_map(Definition::name).collect();
        names.extend(self.library);
        names.push(function);
        let meanings: Vec<_> = expected.iter().map(Definition::meaning).collect();
        // Neither function reads a `let`, and one may be local to the function before it.
        model
            .iter()
            .filter(|definition| definition.keyword() != "let")
            .find_map(|definition| {
                definition.name().filter(|name| {
                    names.contains(name) && !meanings.contains(&definition.meaning())
                })
            })
    }

    fn is_in(&self, headers: &BTreeMap<String, Blob>) -> bool {
        let mut lines = headers
            .values()
            .flat_map(|header| c_text::lines(&header.text()));
        lines.any(|line| is_same_code(&line.code, self.c))
    }
}

/// The C name of each binding of the bundled model, and the line that defines it.
pub(super) fn bundled() -> impl Iterator<Item = (&'static str, &'static str)> {
    KNOWN.iter().map(|known| (known.c_name, known.c))
}

pub(super) fn is_same_code(a: &str, b: &str) -> bool {
    let without_spaces = |code: &str| code.split_whitespace().collect::<String>();
    without_spaces(a) == without_spaces(b)
}

/// Takes each outdated binding out of `sources`. Returns a note on each, and on each body that some other C replaces.
pub(super) fn drop_outdated(
    sources: &mut BTreeMap<String, Blob>,
    headers: &BTreeMap<String, Blob>,
) -> Vec<String> {
    let originals = sources.clone();
    let texts: Vec<_> = originals.values().map(Blob::text).collect();
    let by_file: Vec<_> = texts.iter().map(|text| definitions(text)).collect();
    let model: Vec<_> = by_file.iter().flatten().collect();
    let functions = model
        .iter()
        .filter(|definition| definition.keyword() == "function");
    let with_body: HashSet<_> = functions.filter_map(|function| function.name()).collect();

    let mut notes = Vec::new();
    for ((path, text), file) in originals.keys().zip(&texts).zip(&by_file) {
        let mut outdated = Vec::new();
        for definition in file {
            let Some(binding) = definition.binding() else {
                continue;
            };
            let Some(function) = definition.name().filter(|name| with_body.contains(name)) else {
                continue;
            };
            let c_name = binding.c_name;
            let place = format!("{path}:{}", sail_text::line_at(text, binding.span.start));
            let known = KNOWN.iter().find(|known| known.c_name == c_name);
            if let Some(changed) = known.and_then(|known| known.first_change(function, &model)) {
                outdated.push(binding.span);
                notes.push(format!(
                    "{place}: `{changed}` has changed since the C `{c_name}` was written for it, \
                     so the Sail body of `{function}` runs instead, and the model is slower"
                ));
            } else if !known.is_some_and(|known| known.is_in(headers)) {
                notes.push(format!(
                    "{place}: the Sail body of `{function}` is not what runs: the C `{c_name}` takes its place"
                ));
            }
        }
        if !outdated.is_empty() {
            sources.insert(path.clone(), blanked(text, &outdated));
        }
    }
    notes
}

/// `text` with spaces in `spans`, so that all else keeps its line and column.
fn blanked(text: &str, spans: &[Range<usize>]) -> Blob {
    let mut bytes = text.as_bytes().to_vec();
    for at in spans.iter().cloned().flatten() {
        if bytes[at] != b'\n' {
            bytes[at] = b' ';
        }
    }
    Blob::new(bytes)
}
