//! Recognises a file that is in the wrong format altogether, so that one error can be shown instead
//! of an error on every line.

use super::diagnostic::{Diagnostic, RawDiagnostic, RawDiagnostics, Severity};
use super::lines::lines;

const SAVE_AS_TEXT: &str = "save it as plain text";

/// For each language: its name, a hint, and the ways in which its lines typically start.
const LANGUAGES: [(&str, &str, &[&str]); 7] = [
    (
        "C or C++",
        WRONG_FILE_HINT,
        &["#include", "using namespace", "int main("],
    ),
    (
        "Java or Jack",
        WRONG_FILE_HINT,
        &["public class ", "import java", "class "],
    ),
    ("Python", WRONG_FILE_HINT, &["def ", "import ", "from "]),
    (
        "VM code",
        "your translator makes the assembly from it",
        &["push ", "pop ", "function "],
    ),
    ("a chip's HDL", WRONG_FILE_HINT, &["CHIP "]),
    (
        "assembly for another CPU",
        WRONG_FILE_HINT,
        &["section ", ".globl", ".model", "global "],
    ),
    (
        "a test script",
        "its name should end in .tst",
        &["output-list ", "compare-to "],
    ),
];
const WRONG_FILE_HINT: &str = "is this the file that you meant to save under this name?";

/// Recognises rich text, HTML, PDF and merge conflicts, which an editor, a browser or git can make
/// of a text file. Call this only for a file that would be refused anyway.
pub(super) fn not_plain_text(text: &str) -> Option<RawDiagnostic<'_>> {
    let start = text.trim_start();
    let opening = |mark: &str| {
        start
            .get(..mark.len())
            .filter(|found| found.eq_ignore_ascii_case(mark))
    };
    if let Some(at) = opening("{\\rtf") {
        let hint = format!("{SAVE_AS_TEXT}; in TextEdit that is Format, Make Plain Text");
        return Some(
            RawDiagnostic::new(at, "the file is rich text (RTF), not plain text").hint(hint),
        );
    }
    if let Some(at) = opening("<!doctype html").or_else(|| opening("<html")) {
        return Some(
            RawDiagnostic::new(at, "the file is a web page (HTML), not plain text")
                .hint("download the raw file"),
        );
    }
    if let Some(at) = opening("%PDF-") {
        return Some(
            RawDiagnostic::new(at, "the file is a PDF, not plain text").hint(SAVE_AS_TEXT),
        );
    }
    let marker =
        lines(text).find(|line| line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>"))?;
    let hint = "keep one side of each conflict, and delete the lines of `<<<<<<<`, `=======` and `>>>>>>>`";
    Some(RawDiagnostic::new(marker, "the file has a merge conflict in it").hint(hint))
}

/// Recognises the language that the lines of `code` are written in. Call this only for a file in
/// which most lines are not assembly.
pub(super) fn other_language<'a>(
    mut code: impl Iterator<Item = &'a str>,
) -> Option<RawDiagnostic<'a>> {
    code.find_map(|line| {
        let (language, hint) = language_of(line)?;
        let message = format!("the file looks like {language}, not Hack assembly");
        Some(RawDiagnostic::new(line, message).hint(hint))
    })
}

/// Returns the name of the language that `line` is typical of, and the hint for that language.
fn language_of(line: &str) -> Option<(&'static str, &'static str)> {
    for (language, hint, starts) in LANGUAGES {
        if starts.iter().any(|start| line.starts_with(start)) {
            return Some((language, hint));
        }
    }
    let is_binary = line.bytes().all(|byte| matches!(byte, b'0' | b'1'));
    if is_binary && matches!(line.len(), 16 | 32) {
        return Some(("machine code", "its name should end in .hack"));
    }
    None
}

/// Returns an error if `text` is rich text, HTML or PDF, or has a merge conflict.
pub fn error(text: &str) -> Option<Diagnostic> {
    Some(not_plain_text(text)?.into_error(text))
}

/// Returns the `errors` of `text` with their positions. If `text` is not plain text, one error that
/// says so replaces them all.
pub(super) fn explain(errors: RawDiagnostics, text: &str) -> Vec<Diagnostic> {
    match not_plain_text(text) {
        Some(cause) => cause.into_errors(text),
        None => errors.locate(Severity::Error, text),
    }
}
