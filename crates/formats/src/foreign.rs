//! Recognises a file that is something other than it should be, so that one error can stand for one on each line.

use super::diagnostic::{Complaint, Diagnostic};
use super::lines::lines;

const SAVE_AS_TEXT: &str = "save it as plain text";

/// What each is, what to do, and how its lines start.
const LANGUAGES: [(&str, &str, &[&str]); 7] = [
    (
        "C or C++",
        HAND_IN,
        &["#include", "using namespace", "int main("],
    ),
    (
        "Java or Jack",
        HAND_IN,
        &["public class ", "import java", "class "],
    ),
    ("Python", HAND_IN, &["def ", "import ", "from "]),
    (
        "VM code",
        "your translator makes the assembly from it",
        &["push ", "pop ", "function "],
    ),
    ("a chip's HDL", HAND_IN, &["CHIP "]),
    (
        "assembly for another CPU",
        HAND_IN,
        &["section ", ".globl", ".model", "global "],
    ),
    (
        "a test script",
        "its name should end in .tst",
        &["output-list ", "compare-to "],
    ),
];
const HAND_IN: &str = "is this the file that you meant to save under this name?";

/// What an editor or git has made of a text file. It is for a file that is wrong in any case.
pub(super) fn wrapping(text: &str) -> Option<Complaint<'_>> {
    let start = text.trim_start();
    let opening = |mark: &str| {
        start
            .get(..mark.len())
            .filter(|found| found.eq_ignore_ascii_case(mark))
    };
    if let Some(at) = opening("{\\rtf") {
        let hint = format!("{SAVE_AS_TEXT}; in TextEdit that is Format, Make Plain Text");
        return Some(Complaint::new(at, "the file is rich text (RTF), not plain text").hint(hint));
    }
    if let Some(at) = opening("<!doctype html").or_else(|| opening("<html")) {
        return Some(
            Complaint::new(at, "the file is a web page (HTML), not plain text")
                .hint("download the raw file"),
        );
    }
    if let Some(at) = opening("%PDF-") {
        return Some(Complaint::new(at, "the file is a PDF, not plain text").hint(SAVE_AS_TEXT));
    }
    let marker =
        lines(text).find(|line| line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>"))?;
    let hint = "keep one side of each conflict, and delete the lines of `<<<<<<<`, `=======` and `>>>>>>>`";
    Some(Complaint::new(marker, "the file has a merge conflict in it").hint(hint))
}

/// The language that `code` gives away. It is for a file of which most lines are not assembly.
pub(super) fn language<'a>(mut code: impl Iterator<Item = &'a str>) -> Option<Complaint<'a>> {
    code.find_map(|line| {
        let is_word =
            matches!(line.len(), 16 | 32) && line.bytes().all(|byte| matches!(byte, b'0' | b'1'));
        let known = LANGUAGES
            .iter()
            .find(|(.., starts)| starts.iter().any(|start| line.starts_with(start)));
        let (what, hint) = match known {
            Some(&(what, hint, _)) => (what, hint),
            None => is_word.then_some(("machine code", "its name should end in .hack"))?,
        };
        Some(
            Complaint::new(
                line,
                format!("the file looks like {what}, not Hack assembly"),
            )
            .hint(hint),
        )
    })
}

/// [`wrapping`], as an error.
pub fn error(text: &str) -> Option<Diagnostic> {
    wrapping(text)?.alone(text).pop()
}
