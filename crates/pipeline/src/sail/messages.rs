//! Turns what Sail says into problems at places in the user's files.

use crate::purity::said;
use crate::result::Stopped;
use crate::sail::model_advice;
use crate::sail::unit::SailUnit;
use crate::sail::unit::{MODEL, TESTS};
use hackbuild_engine::graph::{Fault, Outcome};
use hackbuild_engine::text::last_lines;
use hackbuild_project::sail_outline;
use hackbuild_project::verdict::{Judgement, Problem, Verdict};

const HEADINGS: [&str; 5] = [
    "Warning",
    "Error",
    "Type error",
    "Syntax error",
    "Lexical error",
];

const NEEDED: &str = "PROFILE.sail_project must define the module PROFILE_profile, with:
  types      word, program_counter
  registers  ROM, RAM, A, D, PC
  function   hack_step()
  exception  HackIllegalInstruction(word)
and with no name that starts `driver_` or `runner_`";

pub(crate) fn blames_model(outcome: &Outcome) -> bool {
    blamed_file(&said(outcome)).is_some_and(|file| file.starts_with(MODEL))
}

/// The staged file in which the first error is.
fn blamed_file(said: &str) -> Option<&str> {
    let is_error = |line: &&str| HEADINGS[1..].iter().any(|kind| line.starts_with(kind));
    said.lines()
        .skip_while(|line| !is_error(line))
        .find_map(place)
        .map(|(file, ..)| file)
}

/// Where a run failed, from the line in which Sail's runtime says how. That has a place only for an exception, and for
/// an assertion with no message. Otherwise it is each place that could have said it.
pub(crate) fn places_of_failure(failure: &str, units: &[&SailUnit]) -> Vec<Problem> {
    if let Some(mut problem) = located(failure, units) {
        problem.diagnostic.message = failure.split(':').next().unwrap_or_default().into();
        return vec![problem];
    }
    let mut places = Vec::new();
    let sources = units.iter().flat_map(|unit| &unit.sources);
    for (name, blob) in
        sources.filter(|(name, _)| name.starts_with(MODEL) || name.starts_with(TESTS))
    {
        let (file, text) = (shown(name, units), blob.text());
        let at = |start, width| Problem::at_byte(&file, &text, start, width, failure.into());
        if let Some(name) = failure.strip_prefix("Pattern match failure in ") {
            places.extend(
                sail_outline::function(&text, name).map(|function| at(function.start, name.len())),
            );
        } else if let Some(message) = failure.strip_prefix("Assertion failed: ") {
            let strings = sail_outline::strings(&text)
                .filter(|(_, start)| !start.is_empty() && message.starts_with(start));
            places.extend(
                strings.map(|(start, string)| at(start, string.chars().count() + "\"\"".len())),
            );
        }
    }
    let longest = places.iter().map(|place| place.diagnostic.width).max();
    places.retain(|place| Some(place.diagnostic.width) == longest);
    places
}

/// Sail's warnings if it succeeded, and otherwise the verdict.
pub(crate) fn check(outcome: &Outcome, units: &[&SailUnit]) -> Result<Vec<Problem>, Stopped> {
    let said = said(outcome);
    let (mut problems, mut notes) = (Vec::new(), Vec::new());
    let mut lines = said.lines().peekable();
    let is_heading = |line: &str| HEADINGS.iter().any(|kind| line.starts_with(kind));
    while let Some(heading) = lines.find(|line| is_heading(line)) {
        let body: Vec<_> = std::iter::from_fn(|| lines.next_if(|line| !is_heading(line))).collect();
        let Some(mut problem) = [heading]
            .iter()
            .chain(&body)
            .find_map(|line| located(line, units))
        else {
            continue;
        };
        let mut words = explanation(&body);
        let kind = heading
            .split(MODEL)
            .next()
            .unwrap_or(heading)
            .trim_end_matches([':', ' ']);
        problem.diagnostic.message = words
            .next()
            .map_or(kind.into(), |first| format!("{kind}: {first}"));
        match problem.diagnostic.message.strip_prefix("Warning: ") {
            Some(message) => {
                problem.diagnostic.message = message.into();
                problems.push(problem.warning());
            }
            None => {
                problem.diagnostic.hint = model_advice::on_late_type(&said).map(str::to_owned);
                problems.insert(0, problem);
                notes = words.map(str::to_owned).collect();
            }
        }
    }
    if outcome.status == 0 {
        Ok(problems)
    } else if let Some(missing) = missing_file(&said) {
        let message = format!(
            "there is no {}, which Sail was told to read",
            shown(missing, units)
        );
        Err(Judgement::new(Verdict::Error, &message).into())
    } else if said.contains("SMT solver") || outcome.status != 1 {
        Err(Fault::Crash(format!(
            "Sail stopped with status {}{}",
            outcome.status,
            last_lines(&said)
        ))
        .into())
    } else if let Some(problem) = model_advice::enum_before_library(&said, units) {
        Err(Judgement {
            is_in_model: true,
            ..Judgement::error(vec![problem])
        }
        .into())
    } else if !problems.iter().any(Problem::is_error) {
        Err(Judgement::new(
            Verdict::Error,
            &format!("Sail refuses the model or the test{}", last_lines(&said)),
        )
        .into())
    } else if blamed_file(&said).is_some_and(|file| !file.contains('/')) {
        // The error is in a file that hackbuild wrote.
        let module = units
            .iter()
            .find(|unit| unit.is_model())
            .and_then(|model| model.project.rsplit(['/', '.']).nth(1));
        let (cause, needed) = (
            &problems[0].diagnostic.message,
            NEEDED.replace("PROFILE", module.unwrap_or_default()),
        );
        let message = format!("the model does not offer what hackbuild needs: {cause}\n{needed}");
        Err(Judgement {
            is_in_model: true,
            ..Judgement::new(Verdict::Error, &message)
        }
        .into())
    } else {
        Err(Judgement {
            notes,
            is_in_model: blames_model(outcome),
            ..Judgement::error(problems)
        }
        .into())
    }
}

/// Sail's own words, the cause first. They follow a bar, under its picture of the line. What it writes beside the
/// picture's underline only says what it was doing, so that comes last.
fn explanation<'a>(body: &[&'a str]) -> impl Iterator<Item = &'a str> {
    let barred = body
        .iter()
        .filter_map(|line| line.trim_start().strip_prefix('|'))
        .map(str::trim_end);
    let (underlines, cause): (Vec<_>, Vec<_>) =
        barred.partition(|line| line.trim_start().trim_start_matches('-').starts_with('^'));
    let cause = cause
        .into_iter()
        .map(|line| line.strip_prefix(' ').unwrap_or(line));
    let context = underlines
        .into_iter()
        .filter_map(|line| Some(line.trim_start().split_once(' ')?.1));
    cause.chain(context).filter(|line| !line.is_empty())
}

/// Sail ends with an uncaught exception when a project or an `$include` names a file that is not there.
fn missing_file(said: &str) -> Option<&str> {
    let (path, _) = said
        .split_once("Unix.ENOENT, \"realpath\", \"")?
        .1
        .split_once("\")")?;
    Some(path)
}

/// A problem with no message yet, at the place in a staged file that `text` names.
fn located(text: &str, units: &[&SailUnit]) -> Option<Problem> {
    let (file, line, column, width) = place(text)?;
    // Sail may put words before the path.
    let starts = [0]
        .into_iter()
        .chain(file.match_indices(' ').map(|(at, _)| at + 1));
    let staged = starts.filter_map(|start| staged(&file[start..]));
    let in_any_unit = |name: String| {
        units
            .iter()
            .find_map(|unit| unit.sources.get_key_value(&name))
    };
    let (name, blob) = staged.into_iter().find_map(in_any_unit)?;
    let text = blob.text();
    let source_line = text
        .lines()
        .nth(line.checked_sub(1)? as usize)
        .unwrap_or_default();
    let mut problem = Problem::on_line(&shown(name, units), line, source_line, String::new());
    problem.diagnostic.column = column + 1;
    problem.diagnostic.width = width.max(1);
    Some(problem)
}

/// Sail spells an included file's path from the file that includes it.
pub(crate) fn staged(spelled: &str) -> Option<String> {
    hackbuild_project::beside("", &spelled.replace(std::path::MAIN_SEPARATOR, "/")).ok()
}

pub(crate) fn shown(staged: &str, units: &[&SailUnit]) -> String {
    units
        .iter()
        .find_map(|unit| unit.shown(staged))
        .unwrap_or_else(|| staged.into())
}

/// The file, line, column from 0 and width in `file:12.4-9` or `file:12.4-13.1`, with or without a colon after it.
fn place(text: &str) -> Option<(&str, u32, u32, u32)> {
    let (file, range) = text.trim_end_matches(':').rsplit_once(':')?;
    let (start, end) = range.split_once('-')?;
    let (line, column) = start.split_once('.')?;
    let column = column.parse().ok()?;
    let end = end
        .strip_prefix(line)
        .and_then(|end| end.strip_prefix('.'))
        .unwrap_or(end);
    Some((
        file,
        line.parse().ok()?,
        column,
        end.parse().map_or(1, |end: u32| end.saturating_sub(column)),
    ))
}
