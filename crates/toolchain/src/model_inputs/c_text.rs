//! Reads the preprocessor lines of a C file, to find the other files that it names.

use super::LineError;

const INCLUDING_DIRECTIVES: [&str; 4] = ["include", "include_next", "import", "embed"];
/// In an `#if`, these operators test whether a file exists.
const EXISTENCE_OPERATORS: [&str; 3] = ["__has_include", "__has_include_next", "__has_embed"];
/// In the string of an `asm` statement, these directives make the assembler read a file.
const ASSEMBLER_DIRECTIVES: [&str; 2] = [".incbin", ".include"];
const RAW_STRING_PREFIXES: [&str; 5] = ["R", "LR", "uR", "UR", "u8R"];

/// Whether a file is named as `"file"` or as `<file>`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    Quoted,
    Angled,
}

pub(super) struct Include {
    pub line: usize,
    pub form: Form,
    pub path: String,
}

/// A line as the preprocessor sees it: continued lines are joined, and each comment is replaced by
/// a space.
pub(super) struct Line {
    /// The number of the physical line on which this line starts, counting from 1.
    pub number: usize,
    pub code: String,
}

/// Returns every file that `text` names. All conditional sections count, except those under
/// `#if 0`.
pub(super) fn includes(text: &str) -> Result<Vec<Include>, LineError> {
    let mut includes = Vec::new();
    // `skipped` is the number of open conditionals inside and including an `#if 0`.
    let mut skipped = 0;
    for line in lines(text) {
        let (name, argument) = directive(&line.code).unwrap_or_default();
        if skipped > 0 {
            match name {
                "if" | "ifdef" | "ifndef" => skipped += 1,
                "else" | "elif" | "elifdef" | "elifndef" if skipped == 1 => skipped = 0,
                "endif" => skipped -= 1,
                _ => {}
            }
        }
        if skipped > 0 {
            continue;
        }
        if name == "if" && argument == "0" {
            skipped = 1;
        } else if INCLUDING_DIRECTIVES.contains(&name) {
            includes.push(include(argument, line.number)?);
        } else {
            refuse_assembler_input(&line)?;
            for operand in existence_operands(argument) {
                includes.push(include(operand, line.number)?);
            }
        }
    }
    Ok(includes)
}

/// Splits a preprocessor directive into its name and its argument. The `#` may also be spelt as the
/// digraph `%:`.
fn directive(code: &str) -> Option<(&str, &str)> {
    let code = code.trim_start();
    let named = code
        .strip_prefix('#')
        .or(code.strip_prefix("%:"))?
        .trim_start();
    let (name, argument) =
        named.split_at(named.find(|c| !is_name_character(c)).unwrap_or(named.len()));
    Some((name, argument.trim()))
}

/// Returns the text after the opening parenthesis of each use of the `EXISTENCE_OPERATORS`.
fn existence_operands(code: &str) -> impl Iterator<Item = &str> {
    let asks =
        |&(at, _): &(usize, &str)| EXISTENCE_OPERATORS.contains(&last_name(code[..at].trim_end()));
    code.match_indices('(')
        .filter(asks)
        .map(|(at, _)| code[at + 1..].trim_start())
}

fn include(operand: &str, line: usize) -> Result<Include, LineError> {
    for (form, open, close) in [(Form::Quoted, '"', '"'), (Form::Angled, '<', '>')] {
        if let Some((path, _)) = operand
            .strip_prefix(open)
            .and_then(|rest| rest.split_once(close))
        {
            return Ok(Include {
                line,
                form,
                path: path.into(),
            });
        }
    }
    Err(LineError {
        line,
        why: "hackbuild cannot tell which file this is; name it in quotes or angle brackets".into(),
    })
}

fn refuse_assembler_input(line: &Line) -> Result<(), LineError> {
    for directive in ASSEMBLER_DIRECTIVES {
        if line
            .code
            .split(directive)
            .skip(1)
            .any(|after| after.trim_start().starts_with("\\\""))
        {
            let why = format!("`{directive}` reads a file that hackbuild cannot follow");
            return Err(LineError {
                line: line.number,
                why,
            });
        }
    }
    Ok(())
}

/// Splits `text` into lines as the preprocessor sees them.
pub(super) fn lines(text: &str) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    // `awaited` is the text that will end the comment or the raw string that is currently open.
    let mut awaited: Option<String> = None;
    for joined in joined_lines(text) {
        if awaited.is_none() {
            lines.push(Line {
                number: joined.number,
                code: String::new(),
            });
        }
        let code = &mut lines
            .last_mut()
            .expect("nothing is open on the first line")
            .code;
        let mut rest = joined.code.as_str();
        while !rest.is_empty() {
            if let Some(end) = &awaited {
                let Some((_, after)) = rest.split_once(end) else {
                    break;
                };
                rest = after;
                awaited = None;
            } else if rest.starts_with("//") {
                break;
            } else if let Some(comment) = rest.strip_prefix("/*") {
                code.push(' ');
                rest = comment;
                awaited = Some("*/".into());
            } else if let Some((delimiter, body)) = raw_string(code, rest) {
                code.push(' ');
                rest = body;
                awaited = Some(format!("){delimiter}\""));
            } else {
                let (piece, after) = rest.split_at(piece_length(rest));
                code.push_str(piece);
                rest = after;
            }
        }
    }
    lines
}

/// Joins each line that ends in a backslash to the next line. This happens even inside a word or a
/// comment.
fn joined_lines(text: &str) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    let mut continues = false;
    for (index, line) in hackbuild_formats::lines(text).enumerate() {
        let before_backslash = line.trim_end().strip_suffix('\\');
        let code = before_backslash.unwrap_or(line);
        match lines.last_mut() {
            Some(last) if continues => last.code.push_str(code),
            _ => lines.push(Line {
                number: index + 1,
                code: code.into(),
            }),
        }
        continues = before_backslash.is_some();
    }
    lines
}

/// If a raw string starts between `before` and `rest`, returns its delimiter and the text after its
/// opening parenthesis.
fn raw_string<'a>(before: &str, rest: &'a str) -> Option<(&'a str, &'a str)> {
    let rest = rest.strip_prefix('"')?;
    if !RAW_STRING_PREFIXES.contains(&last_name(before)) {
        return None;
    }
    rest.split_once('(')
}

/// Returns the length of the string or character literal at the start of `text`, or else the length
/// of the first character. A literal that is not closed ends with its line.
fn piece_length(text: &str) -> usize {
    let mut chars = text.char_indices();
    let Some((_, quote @ ('"' | '\''))) = chars.next() else {
        return text.ceil_char_boundary(1);
    };
    while let Some((at, c)) = chars.next() {
        if c == quote {
            return at + 1;
        }
        if c == '\\' {
            chars.next();
        }
    }
    text.len()
}

fn last_name(code: &str) -> &str {
    &code[code.trim_end_matches(is_name_character).len()..]
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
