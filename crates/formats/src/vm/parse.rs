//! Parses one `.vm` file.

use super::{Command, OPERATIONS, SEGMENTS, Segment};
use crate::diagnostic::{
    Diagnostic, RawDiagnostic, RawDiagnostics, Severity, check_length, check_size, quoted,
};
use crate::integer::digits;
use crate::limits::STATEMENTS;
use crate::lines::{lines, offset_in};
use crate::wrong_format;

/// The commands that have operands, each with the syntax of those operands.
const USAGE: [(&str, &str); 8] = [
    ("push", " SEGMENT INDEX"),
    ("pop", " SEGMENT INDEX"),
    ("label", " NAME"),
    ("goto", " LABEL"),
    ("if-goto", " LABEL"),
    ("function", " NAME LOCALS"),
    ("call", " NAME ARGUMENTS"),
    ("return", ""),
];

/// The number of words in the longest command. Keeping one more word of a line is enough to show
/// that the line has too many.
const MOST_WORDS: usize = 3;

pub struct Class {
    pub statements: Vec<Statement>,
    pub warnings: Vec<Diagnostic>,
}

pub struct Statement {
    pub line: u32,
    pub command: Command,
}

pub fn parse(text: &str) -> Result<Class, Vec<Diagnostic>> {
    check_size(text)?;
    let mut statements = Vec::new();
    let mut errors = RawDiagnostics::default();
    let mut warnings = RawDiagnostics::default();
    let mut open_comment = None;
    for (line, code) in (1..).zip(lines(text)) {
        check_length(code).map_err(|error| error.into_errors(text))?;
        let words = words(code, &mut open_comment);
        let Some((&name, operands)) = words.split_first() else {
            continue;
        };
        if statements.len() == STATEMENTS {
            let message = format!("the file has more than {STATEMENTS} commands");
            return Err(RawDiagnostic::new(name, message).into_errors(text));
        }
        match command(name, operands) {
            Ok(command) => {
                warnings.extend(warning(&command, code, &words));
                statements.push(Statement { line, command });
            }
            Err(error) => errors.push(error),
        }
        if errors.is_full() {
            open_comment = None;
            break;
        }
    }
    errors.extend(open_comment.map(|at| RawDiagnostic::new(at, "this comment is never closed")));
    if errors.is_empty() {
        let warnings = warnings.locate(Severity::Warning, text);
        return Ok(Class {
            statements,
            warnings,
        });
    }
    Err(wrong_format::explain(errors, text))
}

/// Returns the words of a line that are outside comments. `open_comment` is the `/*` that an
/// earlier line has left open, if there is one.
fn words<'a>(mut line: &'a str, open_comment: &mut Option<&'a str>) -> Vec<&'a str> {
    let mut words = Vec::new();
    loop {
        if open_comment.is_some() {
            let Some((_, after)) = line.split_once("*/") else {
                return words;
            };
            *open_comment = None;
            line = after;
        }
        let mut slashes = line.match_indices('/').map(|(start, _)| start);
        let comment = slashes.find(|start| line[start + 1..].starts_with(['/', '*']));
        let (code, comment) = line.split_at(comment.unwrap_or(line.len()));
        words.extend(code.split_whitespace());
        words.truncate(MOST_WORDS + 1);
        let Some(inside) = comment.strip_prefix("/*") else {
            return words;
        };
        *open_comment = Some(&comment[..2]);
        line = inside;
    }
}

fn command<'a>(name: &'a str, operands: &[&'a str]) -> Result<Command, RawDiagnostic<'a>> {
    let operation = OPERATIONS.iter().find(|(known, _)| *known == name);
    let plain = match operation {
        Some(&(_, operation)) => Some(Command::Arithmetic(operation)),
        None if name == "return" => Some(Command::Return),
        None => None,
    };
    Ok(match (name, operands, plain) {
        (_, [], Some(command)) => command,
        // The desktop emulator ignores one number after such a command.
        (_, [extra], Some(command)) if number(extra).is_ok() => command,
        (_, [extra, ..], Some(_)) => {
            return Err(RawDiagnostic::new(
                extra,
                format!("`{name}` has no operand"),
            ));
        }
        ("push", [part, index], _) => Command::Push(segment(part)?, number(index)?),
        ("pop", [part, index], _) => Command::Pop(segment(part)?, number(index)?),
        ("label", [label], _) => Command::Label((*label).into()),
        ("goto", [label], _) => Command::Goto((*label).into()),
        ("if-goto", [label], _) => Command::IfGoto((*label).into()),
        ("function", [function, count], _) => Command::Function((*function).into(), number(count)?),
        ("call", [function, count], _) => Command::Call((*function).into(), number(count)?),
        _ => return Err(misuse(name)),
    })
}

fn misuse(name: &str) -> RawDiagnostic<'_> {
    if let Some((_, operands)) = USAGE.iter().find(|(known, _)| *known == name) {
        return RawDiagnostic::new(name, format!("expected `{name}{operands}`"));
    }
    let known = USAGE.iter().map(|(known, _)| *known);
    RawDiagnostic::new(name, format!("unknown command {}", quoted(name)))
        .suggest(known.chain(OPERATIONS.map(|(known, _)| known)))
}

fn segment(name: &str) -> Result<Segment, RawDiagnostic<'_>> {
    match SEGMENTS.iter().find(|(known, _)| *known == name) {
        Some(&(_, segment)) => Ok(segment),
        None => {
            let names = SEGMENTS.map(|(known, _)| known);
            Err(
                RawDiagnostic::new(name, format!("unknown segment {}", quoted(name)))
                    .hint(format!("the segments are {}", names.join(", ")))
                    .suggest(names),
            )
        }
    }
}

fn number(text: &str) -> Result<u16, RawDiagnostic<'_>> {
    let value = digits(text.strip_prefix('+').unwrap_or(text), 10);
    match value.and_then(|value| i16::try_from(value).ok()) {
        Some(value) => Ok(value.cast_unsigned()),
        None => {
            let message = format!("{} is not a number from 0 to {}", quoted(text), i16::MAX);
            let error = RawDiagnostic::new(text, message);
            Err(if text.starts_with('-') {
                error.hint("for a negative constant, push its magnitude and then `neg`")
            } else {
                error
            })
        }
    }
}

/// Returns the warning about a valid command, if it needs one. `words` are the words of `line`.
fn warning<'a>(command: &Command, line: &'a str, words: &[&'a str]) -> Option<RawDiagnostic<'a>> {
    match command {
        Command::Label(_) | Command::Function(..) => {
            let keyword = words[0];
            if line.starts_with(&format!("{keyword} ")) {
                return None;
            }
            let message = format!(
                "the course's desktop emulator does not see this {keyword}, and refuses a program that uses it"
            );
            let hint = format!("start the line with `{keyword}` and a space");
            let warning = RawDiagnostic::new(keyword, message).hint(hint);
            let start = &line[..offset_in(line, words[1])];
            Some(if start.trim() == keyword {
                warning.fix(start, format!("{keyword} "))
            } else {
                warning
            })
        }
        Command::Push(Segment::Pointer, 2..) | Command::Pop(Segment::Pointer, 2..) => {
            let message = "`pointer` has only the indices 0 and 1, so this command does nothing";
            Some(RawDiagnostic::new(words[2], message))
        }
        _ => None,
    }
}
