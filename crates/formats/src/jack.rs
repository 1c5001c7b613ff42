//! Recognises the course's skeleton classes, and compares the XML files of project 10. Compiling
//! Jack is left to a frontend.

use serde::{Deserialize, Serialize};

use crate::lines::lines;

/// An element whose name has one of these endings can occur many times in its parent, so a path
/// gives its number.
const NUMBERED_SUFFIXES: [&str; 4] = ["Dec", "Statement", "expression", "term"];

/// The first line at which an analyzer's XML differs from the expected file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct XmlDifference {
    /// The line's number, which is the same in both files.
    pub line: u32,
    /// The two lines. Each is `None` if its file has ended.
    pub expected: Option<String>,
    pub found: Option<String>,
    /// The elements of the expected tree that are open at that line, outermost first.
    pub path: Vec<String>,
    /// The line of the Jack source that has the next expected token, if that token could be found.
    pub source_line: Option<u32>,
}

/// Replaces each comment by spaces, and keeps its line endings.
fn without_comments(source: &str) -> String {
    let mut code = String::with_capacity(source.len());
    let mut rest = source;
    while let Some(start) = rest.find(['/', '"']) {
        code += &rest[..start];
        rest = &rest[start..];
        let end_of = |from: usize, ends: &[char]| rest[from..].find(ends).map(|end| from + end);
        let (length, is_comment) = if rest.starts_with("//") {
            (end_of(0, &['\n', '\r']), true)
        } else if let Some(inside) = rest.strip_prefix("/*") {
            (inside.find("*/").map(|end| end + "/**/".len()), true)
        } else if rest.starts_with('"') {
            (end_of(1, &['"', '\n', '\r']).map(|end| end + 1), false)
        } else {
            (Some(1), false)
        };
        let (piece, after) = rest.split_at(length.unwrap_or(rest.len()));
        let blank = |c| {
            if is_comment && !matches!(c, '\n' | '\r') {
                ' '
            } else {
                c
            }
        };
        code.extend(piece.chars().map(blank));
        rest = after;
    }
    code + rest
}

/// Returns whether a class is still the course's skeleton, which has no `return`. Every finished
/// subroutine has a `return`.
pub fn is_skeleton(source: &str) -> bool {
    let code = without_comments(source);
    let mut words = code.split(|c: char| !c.is_alphanumeric() && c != '_');
    !words.any(|word| word == "return")
}

/// Compares two files as the course's TextComparer does: line by line, without any spaces, and
/// without the control characters at the ends of a line. `source` is the Jack class.
pub fn compare_xml(expected: &str, found: &str, source: &str) -> Option<XmlDifference> {
    let compact = |line: &str| line.replace(' ', "").trim_matches(|c| c <= ' ').to_owned();
    let mut expected_lines = lines(expected);
    let mut found_lines = lines(found);
    let mut line = 0;
    loop {
        line += 1;
        let [expected_line, found_line] = [expected_lines.next(), found_lines.next()];
        if expected_line.map(compact) != found_line.map(compact) {
            let shown = |line: &str| crate::diagnostic::excerpt(line.trim(), 120).into_owned();
            return Some(XmlDifference {
                line,
                expected: expected_line.map(shown),
                found: found_line.map(shown),
                path: open_elements(lines(expected).take(line as usize - 1)),
                source_line: line_of_next_token(expected, line, source),
            });
        }
        expected_line?;
    }
}

/// Returns the text of a token, if `line` is an element such as `<symbol> &lt; </symbol>`.
fn token(line: &str) -> Option<String> {
    let (_, rest) = line.split_once('>')?;
    let (text, _) = rest.rsplit_once("</")?;
    let text = text.trim().replace("&lt;", "<").replace("&gt;", ">");
    Some(text.replace("&quot;", "\"").replace("&amp;", "&"))
}

/// Returns the elements that are still open after the lines `xml`, outermost first.
fn open_elements<'a>(xml: impl Iterator<Item = &'a str>) -> Vec<String> {
    // Each open element has its label, and the names of its children so far.
    let mut open = vec![(String::new(), Vec::new())];
    for line in xml.map(str::trim).filter(|line| token(line).is_none()) {
        let name = line.trim_matches(['<', '>']);
        if name.starts_with('/') {
            open.truncate((open.len() - 1).max(1));
        } else if let Some((_, children)) = open.last_mut() {
            children.push(name);
            let number = children.iter().filter(|child| **child == name).count();
            let label = if NUMBERED_SUFFIXES.iter().any(|end| name.ends_with(end)) {
                format!("{name} {number}")
            } else {
                name.to_owned()
            };
            open.push((label, Vec::new()));
        }
    }
    open.into_iter().skip(1).map(|(label, _)| label).collect()
}

/// Follows the expected tokens through the source, up to the first token at or after `xml_line`.
fn line_of_next_token(xml: &str, xml_line: u32, source: &str) -> Option<u32> {
    let code = without_comments(source);
    let mut end = 0;
    for (number, line) in (1..).zip(lines(xml)) {
        let Some(text) = token(line) else { continue };
        end += code[end..].find(&text)? + text.len();
        if number >= xml_line {
            break;
        }
    }
    Some(lines(&code[..end]).count().max(1) as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "/* let\n*/ let a\n// b\nlet b <\n";
    const XML: &str = "<statements>\r\n<letStatement>\r\n<keyword> let </keyword>\r\n\
                       <identifier> a </identifier>\r\n</letStatement>\r\n<letStatement>\r\n\
                       <keyword> let </keyword>\r\n<identifier> b </identifier>\r\n\
                       <symbol> &lt; </symbol>\r\n</letStatement>\r\n</statements>\r\n";

    #[test]
    fn spaces_and_line_endings_do_not_count_but_a_blank_line_does() {
        let respaced = XML.replace(' ', "").replace("\r\n<", "\n\t <");
        assert_eq!(compare_xml(XML, respaced.trim_end(), SOURCE), None);
        let difference = compare_xml(XML, &format!("{XML}\n"), SOURCE).unwrap();
        assert_eq!((difference.line, difference.expected), (12, None));
    }

    #[test]
    fn a_difference_has_its_place_in_the_tree_and_in_the_source() {
        let difference = compare_xml(XML, &XML.replace("&lt;", "<"), SOURCE).unwrap();
        assert_eq!(difference.path, ["statements", "letStatement 2"]);
        assert_eq!((difference.line, difference.source_line), (9, Some(4)));
    }

    #[test]
    fn a_return_in_a_comment_does_not_finish_a_class() {
        assert!(is_skeleton("/** return x */ class A { // return\n }"));
        assert!(!is_skeleton("do f(\"//\"); return;"));
    }
}
