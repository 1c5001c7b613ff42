//! Parses the messages of Sail and of its runtime, and locates them in the user's files.
//!
//! Sail runs in a scratch folder, so its messages name files by their *staged* paths in that
//! folder. Reports name files by their *shown* paths, which are relative to the project.

use hackbuild_engine::graph::{Fault, Outcome};
use hackbuild_engine::text::last_lines;
use hackbuild_project::{Problem, sail_outline};
use serde::{Deserialize, Serialize};

use crate::purity;
use crate::result::{CompilerError, Location, Stopped, TestResult, ToolOutput};
use crate::sail::model_advice;
use crate::sail::unit::{MODEL, SailUnit, TESTS};

/// The words with which Sail starts a warning or an error.
const WARNING_HEADING: &str = "Warning";
const ERROR_HEADINGS: [&str; 4] = ["Error", "Type error", "Syntax error", "Lexical error"];

/// The reason why Sail rejected a model or a test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SailError {
    /// Sail reported an error in one of the user's files.
    Located {
        /// Sail's errors, followed by its warnings.
        problems: Vec<Problem>,
        /// The rest of what Sail printed about the first of `problems`.
        explanation: Vec<String>,
        is_in_model: bool,
        /// Whether the cause is an operand's type that is defined after the `instruction` union.
        has_late_operand_type: bool,
    },
    /// A project file or an `$include` names this file, which does not exist.
    MissingFile(String),
    /// The model defines this enum before it includes Sail's library.
    EnumBeforeLibrary(Location),
    /// Sail reported an error in code that hackbuild generated. That means that the model lacks a
    /// definition that the generated code uses, or has a name that clashes with that code.
    IncompatibleModel {
        profile: String,
        /// Sail's message.
        cause: String,
    },
    /// Sail failed without naming a place in any of the files that it was given.
    Unlocated(ToolOutput),
}

impl SailError {
    /// Returns whether the model is at fault, so that every test on that model has the same error.
    pub fn is_in_model(&self) -> bool {
        match self {
            Self::Located { is_in_model, .. } => *is_in_model,
            Self::EnumBeforeLibrary(_) | Self::IncompatibleModel { .. } => true,
            Self::MissingFile(_) | Self::Unlocated(_) => false,
        }
    }
}

impl From<SailError> for TestResult {
    fn from(error: SailError) -> Self {
        CompilerError::Sail(error).into()
    }
}

/// Returns the warnings of a run of Sail if it succeeded, and otherwise the reason why it failed.
pub(crate) fn check(outcome: &Outcome, units: &[&SailUnit]) -> Result<Vec<Problem>, Stopped> {
    let stderr = purity::stderr(outcome);
    let messages = parse_messages(&stderr, units);
    if outcome.status == 0 {
        return Ok(messages.problems);
    }
    if let Some(missing) = missing_file(&stderr) {
        return Err(SailError::MissingFile(shown(missing, units)).into());
    }
    // A failure of Sail's solver says nothing about the user's files, so it must not be cached.
    if stderr.contains("SMT solver") || outcome.status != 1 {
        let output = last_lines(&stderr);
        let message = format!("Sail stopped with status {}{output}", outcome.status);
        return Err(Fault::Crash(message).into());
    }
    Err(classify_error(&stderr, messages, units).into())
}

fn classify_error(stderr: &str, messages: Messages, units: &[&SailUnit]) -> SailError {
    if let Some(location) = model_advice::enum_before_library(stderr, units) {
        return SailError::EnumBeforeLibrary(location);
    }
    let Some(error) = messages.problems.iter().find(|problem| problem.is_error()) else {
        return SailError::Unlocated(ToolOutput::tail_of(stderr));
    };
    // The user's files are staged in subfolders, and the generated files at the top level.
    let blamed = file_of_first_error(stderr);
    if blamed.is_some_and(|file| !file.contains('/')) {
        return SailError::IncompatibleModel {
            profile: profile_name(units).unwrap_or_default().into(),
            cause: error.diagnostic.message.clone(),
        };
    }
    SailError::Located {
        problems: messages.problems,
        explanation: messages.explanation,
        is_in_model: blamed.is_some_and(|file| file.starts_with(MODEL)),
        has_late_operand_type: model_advice::has_late_operand_type(stderr),
    }
}

/// Returns the stem of the model's project file, which is named after its profile.
fn profile_name<'a>(units: &[&'a SailUnit]) -> Option<&'a str> {
    let model = units.iter().find(|unit| unit.is_model())?;
    model.project.rsplit(['/', '.']).nth(1)
}

/// Returns whether the first error of a run of Sail is in one of the model's files.
pub(crate) fn blames_model(outcome: &Outcome) -> bool {
    let stderr = purity::stderr(outcome);
    file_of_first_error(&stderr).is_some_and(|file| file.starts_with(MODEL))
}

/// Returns the staged path of the file that contains the first error.
fn file_of_first_error(stderr: &str) -> Option<&str> {
    let mut lines = stderr.lines().skip_while(|line| !is_error_heading(line));
    Some(lines.find_map(parse_span)?.file)
}

fn is_error_heading(line: &str) -> bool {
    ERROR_HEADINGS.iter().any(|words| line.starts_with(words))
}

fn is_heading(line: &str) -> bool {
    line.starts_with(WARNING_HEADING) || is_error_heading(line)
}

/// The messages of one run of Sail that name a place in a staged file.
#[derive(Default)]
struct Messages {
    /// The errors, followed by the warnings.
    problems: Vec<Problem>,
    /// The rest of what Sail printed about the error that comes first in `problems`.
    explanation: Vec<String>,
}

fn parse_messages(stderr: &str, units: &[&SailUnit]) -> Messages {
    let mut messages = Messages::default();
    let mut lines = stderr.lines().peekable();
    while let Some(heading) = lines.find(|line| is_heading(line)) {
        let mut body = Vec::new();
        while let Some(line) = lines.next_if(|line| !is_heading(line)) {
            body.push(line);
        }
        let mut message_lines = std::iter::once(&heading).chain(&body);
        let Some(mut problem) = message_lines.find_map(|line| locate(line, units)) else {
            continue;
        };

        // The heading may end with the path of a file of the model.
        let kind = heading.split(MODEL).next().unwrap_or(heading);
        let kind = kind.trim_end_matches([':', ' ']);
        let mut explanation = explanation_in(&body).into_iter();
        let message = match explanation.next() {
            Some(first) => format!("{kind}: {first}"),
            None => kind.to_owned(),
        };
        if let Some(warning) = message.strip_prefix("Warning: ") {
            problem.diagnostic.message = warning.into();
            messages.problems.push(problem.warning());
        } else {
            problem.diagnostic.message = message;
            messages.problems.insert(0, problem);
            messages.explanation = explanation.map(str::to_owned).collect();
        }
    }
    messages
}

/// Returns Sail's own words from the body of a message, starting with the cause.
///
/// Sail quotes the source line, underlines a part of it, and starts each line below the quotation
/// with a bar. The text beside the underline only says what Sail was doing, so it comes last.
fn explanation_in<'a>(body: &[&'a str]) -> Vec<&'a str> {
    let mut cause = Vec::new();
    let mut context = Vec::new();
    for line in body {
        let Some(text) = line.trim().strip_prefix('|') else {
            continue;
        };
        let is_underline = text.trim_start().trim_start_matches('-').starts_with('^');
        if !is_underline {
            cause.push(text.strip_prefix(' ').unwrap_or(text));
        } else if let Some((_underline, beside)) = text.trim_start().split_once(' ') {
            context.push(beside);
        }
    }
    cause.append(&mut context);
    cause.retain(|line| !line.is_empty());
    cause
}

/// Returns the staged path of a missing file. Sail ends with an uncaught exception when a project
/// file or an `$include` names a file that does not exist.
fn missing_file(stderr: &str) -> Option<&str> {
    let (_, rest) = stderr.split_once("Unix.ENOENT, \"realpath\", \"")?;
    let (path, _) = rest.split_once("\")")?;
    Some(path)
}

/// Finds where a compiled model failed, given the line that Sail's runtime printed about it.
///
/// That line includes a location only for an exception, and for an assertion that has no message.
/// In the other cases this function returns every place that could have printed the line.
pub(crate) fn places_of_failure(failure: &str, units: &[&SailUnit]) -> Vec<Problem> {
    if let Some(mut problem) = locate(failure, units) {
        problem.diagnostic.message = failure.split(':').next().unwrap_or_default().into();
        return vec![problem];
    }
    let mut places = Vec::new();
    for (path, blob) in units.iter().flat_map(|unit| &unit.sources) {
        if !path.starts_with(MODEL) && !path.starts_with(TESTS) {
            continue;
        }
        let file = shown(path, units);
        let text = blob.text();
        let problem_at =
            |start, width| Problem::at_byte(&file, &text, start, width, failure.into());
        if let Some(name) = failure.strip_prefix("Pattern match failure in ") {
            if let Some(function) = sail_outline::function(&text, name) {
                places.push(problem_at(function.start, name.len()));
            }
        } else if let Some(message) = failure.strip_prefix("Assertion failed: ") {
            for (start, literal) in sail_outline::strings(&text) {
                if !literal.is_empty() && message.starts_with(literal) {
                    places.push(problem_at(start, literal.chars().count() + "\"\"".len()));
                }
            }
        }
    }
    // A short string literal can be the start of the message by chance, so the longest ones win.
    let longest = places.iter().map(|place| place.diagnostic.width).max();
    places.retain(|place| Some(place.diagnostic.width) == longest);
    places
}

/// Returns an error with an empty message, if `line` ends with a span in a file of `units`.
fn locate(line: &str, units: &[&SailUnit]) -> Option<Problem> {
    let span = parse_span(line)?;
    // Sail may put words before the path, and the path itself may contain spaces.
    let mut starts = vec![0];
    starts.extend(span.file.match_indices(' ').map(|(space, _)| space + 1));
    let (path, blob) = starts.into_iter().find_map(|start| {
        let path = staged(&span.file[start..])?;
        units
            .iter()
            .find_map(|unit| unit.sources.get_key_value(&path))
    })?;

    let text = blob.text();
    let line_index = span.line.checked_sub(1)? as usize;
    let source_line = text.lines().nth(line_index).unwrap_or_default();
    let mut problem = Problem::on_line(&shown(path, units), span.line, source_line, String::new());
    problem.diagnostic.column = span.column + 1;
    problem.diagnostic.width = span.width.max(1);
    Some(problem)
}

/// Normalises a path that Sail printed to a staged path. Sail spells the path of an included file
/// by way of the file that includes it, so the path can contain `..`.
pub(crate) fn staged(printed: &str) -> Option<String> {
    hackbuild_project::beside("", &printed.replace(std::path::MAIN_SEPARATOR, "/")).ok()
}

/// Returns the path by which the user knows a staged file.
pub(crate) fn shown(staged: &str, units: &[&SailUnit]) -> String {
    units
        .iter()
        .find_map(|unit| unit.shown(staged))
        .unwrap_or_else(|| staged.into())
}

/// A place in a file, as Sail prints it.
struct Span<'a> {
    file: &'a str,
    line: u32,
    /// Sail counts columns from 0.
    column: u32,
    width: u32,
}

/// Parses `file:12.4-9` or `file:12.4-13.1`, either of which may be followed by a colon. A span
/// that ends on another line is given a width of 1.
fn parse_span(text: &str) -> Option<Span<'_>> {
    let (file, range) = text.trim_end_matches(':').rsplit_once(':')?;
    let (start, end) = range.split_once('-')?;
    let (line, column) = start.split_once('.')?;
    let column = column.parse().ok()?;
    let end_column = match end.split_once('.') {
        Some((end_line, end_column)) if end_line == line => end_column,
        _ => end,
    };
    let width = match end_column.parse::<u32>() {
        Ok(end_column) => end_column.saturating_sub(column),
        Err(_) => 1,
    };
    Some(Span {
        file,
        line: line.parse().ok()?,
        column,
        width,
    })
}
