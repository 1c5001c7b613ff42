//! Ensures that a C binding replaces only the Sail code that it was written for.
//!
//! If a function has a C binding, Sail calls the binding and ignores the function's body, so an
//! edit to the body would have no effect. When a project's copy of the bundled model has changed
//! that Sail code, the bundled bindings are therefore removed from the copy that Sail is given.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use hackbuild_engine::digest::Blob;

use super::definitions::{Definition, definitions};
use super::{c_text, sail_text};

/// A C binding of the bundled model. Users have copies of that model, so an entry must not be
/// changed or removed once it has been released.
struct BundledBinding {
    c_name: &'static str,
    c: &'static str,
    /// The Sail function and each definition that it depends on, in every form for which the C is
    /// correct.
    written_for: &'static str,
    /// The names that the function takes from Sail's library. A model could define these
    /// differently.
    library: &'static [&'static str],
}

const BUNDLED_BINDINGS: [BundledBinding; 2] = [
    BundledBinding {
        c_name: "hack_index",
        c: "#define hack_index(at) ((int64_t)(at))",
        written_for: "
            type address = bits(15)
            val index : address -> range(0, 32767)
            function index(at) = unsigned(at)",
        library: &["bits", "unsigned"],
    },
    BundledBinding {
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

impl BundledBinding {
    /// Returns the name of the first definition in `model` that affects `function` and differs from
    /// what the C was written for.
    fn first_change<'a>(&self, function: &str, model: &[&Definition<'a>]) -> Option<&'a str> {
        let expected = definitions(self.written_for);
        let mut names: Vec<_> = expected.iter().filter_map(Definition::name).collect();
        names.extend(self.library);
        names.push(function);
        let meanings: Vec<_> = expected.iter().map(Definition::meaning).collect();
        // Each `let` is skipped. Neither bound function reads one, and a `let` may be a local
        // variable of the preceding function.
        model
            .iter()
            .filter(|definition| definition.keyword() != "let")
            .find_map(|definition| {
                definition.name().filter(|name| {
                    names.contains(name) && !meanings.contains(&definition.meaning())
                })
            })
    }

    /// Returns whether one of `headers` defines this binding exactly as the bundled model does.
    fn is_in(&self, headers: &BTreeMap<String, Blob>) -> bool {
        let mut lines = headers
            .values()
            .flat_map(|header| c_text::lines(&header.text()));
        lines.any(|line| is_same_code(&line.code, self.c))
    }
}

/// Returns the C name of each binding of the bundled model, and the line of C that defines it.
pub(super) fn bundled() -> impl Iterator<Item = (&'static str, &'static str)> {
    BUNDLED_BINDINGS.iter().map(|known| (known.c_name, known.c))
}

/// Returns whether `a` and `b` are equal apart from whitespace.
pub(super) fn is_same_code(a: &str, b: &str) -> bool {
    let without_spaces = |code: &str| code.split_whitespace().collect::<String>();
    without_spaces(a) == without_spaces(b)
}

/// Removes each outdated binding from `sources`. Returns a note about each removed binding, and
/// about each function whose body is replaced by some other C.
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
            let known = BUNDLED_BINDINGS.iter().find(|known| known.c_name == c_name);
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

/// Returns `text` with `spans` replaced by spaces, so that everything else keeps its line and
/// column.
fn blanked(text: &str, spans: &[Range<usize>]) -> Blob {
    let mut bytes = text.as_bytes().to_vec();
    for at in spans.iter().cloned().flatten() {
        if bytes[at] != b'\n' {
            bytes[at] = b' ';
        }
    }
    Blob::new(bytes)
}
