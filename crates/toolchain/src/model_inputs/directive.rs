//! Finds the files that a Sail directive, such as `$include`, names.

use super::{c_text, path, sail_text};

/// The options that make Sail read a file that no `$include` names.
const READING_OPTIONS: [&str; 6] = ["config", "is", "plugin", "project", "sail-config", "splice"];
const HEADER_OPTIONS: [&str; 2] = ["c-include", "c-header-include"];

pub(super) enum NamedFile {
    /// A Sail source, given by its path from the root.
    Source(String),
    /// A C header, given by the name under which the generated C includes it.
    Header(String),
}

/// Returns the files that `directive` names. `directive` starts with its `$`, and `source` is the
/// path of the file that contains it.
pub(super) fn files(source: &str, directive: &str) -> Result<Vec<NamedFile>, String> {
    let argument = directive[1..].trim_start_matches(sail_text::is_name_character);
    match &directive[..directive.len() - argument.len()] {
        "$include" => include(source, argument.trim_ascii()),
        "$option" => options(argument.trim_ascii()),
        "$c_in_main" | "$c_in_main_post" => inline_c(argument),
        _ => Ok(Vec::new()),
    }
}

fn include(source: &str, argument: &str) -> Result<Vec<NamedFile>, String> {
    path::refuse_escapes(argument)?;
    let between = |open: char, close: char| argument.strip_prefix(open)?.strip_suffix(close);
    if let Some(relative) = between('"', '"') {
        Ok(vec![NamedFile::Source(path::source_path(
            source, relative,
        )?)])
    } else if between('<', '>').is_some_and(|library| path::resolve("", library).is_none()) {
        Err(format!("{argument} climbs out of Sail's library"))
    } else {
        Ok(Vec::new())
    }
}

/// Returns the headers that an `$option` line names. Sail splits the line at spaces and does not
/// recognise quotes. The value of an option is either the next word or the text after `=`.
fn options(line: &str) -> Result<Vec<NamedFile>, String> {
    path::refuse_escapes(line)?;
    let mut headers = Vec::new();
    let mut option = String::new();
    for word in line.split(' ').filter(|word| !word.is_empty()) {
        let mut value = word;
        if word.starts_with('-') {
            let (spelled, after) = word.split_once('=').unwrap_or((word, ""));
            option = spelled.trim_start_matches('-').replace('_', "-");
            if READING_OPTIONS.contains(&option.as_str()) {
                return Err(format!(
                    "`$option {spelled}` reads a file that hackbuild cannot follow"
                ));
            }
            value = after;
        }
        if HEADER_OPTIONS.contains(&option.as_str()) && !value.is_empty() {
            headers.push(NamedFile::Header(path::header_name("", value)?));
        } else {
            // Any value might be a path, so every value must stay inside the root. The option can
            // then reach only the files that Sail is given.
            path::source_path("", value)?;
        }
    }
    Ok(headers)
}

fn inline_c(code: &str) -> Result<Vec<NamedFile>, String> {
    let includes = c_text::includes(code).map_err(|error| error.why)?;
    includes
        .iter()
        .map(|include| path::header_name("", &include.path).map(NamedFile::Header))
        .collect()
}
