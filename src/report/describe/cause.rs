//! The words for the cause of a failure.
//!
//! A failure has no cause if its run was not repeated, so each function here accepts `None`, and
//! then adds nothing.

use hackbuild_pipeline::result::{Cause, CellHistory, CellValue, Site, Write};
use hackbuild_project::Problem;

use super::machine;
use crate::report::WriteRecord;

/// Lists of variables are wrapped at this width, so that they fit a terminal.
const LIST_COLUMNS: usize = 76;

/// Returns the notes that open a failure: what the program did that made it fail.
pub(super) fn history_notes(cause: Option<&Cause>) -> Vec<String> {
    let mut notes = Vec::new();
    let Some(cause) = cause else {
        return notes;
    };
    if let Some(jump) = &cause.stray_jump {
        notes.push(format!(
            "at step {} a jump went to {}, where no label is: {}",
            jump.step,
            jump.target,
            site(&jump.site)
        ));
    }
    if let Some(write) = &cause.overwritten_key {
        notes.push(format!(
            "at step {} the program wrote {} over the script's key in {}: {}",
            write.step,
            write.value,
            write.cell,
            site(&write.site)
        ));
    }
    // The first wrong cell gets a table, and each of the others gets one line.
    for (index, history) in cause.histories.iter().enumerate() {
        let cell = &history.cell;
        match history.writes.last() {
            None => notes.push(format!("nothing wrote {cell}{}", since(history))),
            Some(_) if index == 0 => notes.extend(table_of_writes(history)),
            Some(last) => notes.push(format!("{cell} became {} {}", last.value, when(last))),
        }
        if let Some(write) = &history.misplaced {
            notes.push(format!(
                "  the expected {} went to {} {}",
                write.value,
                write.cell,
                when(write)
            ));
        }
    }
    notes
}

fn site(site: &Site) -> String {
    let comments = site.comments();
    if comments.is_empty() {
        format!("line {}", site.line)
    } else {
        format!("line {}, under `{comments}`", site.line)
    }
}

fn when(write: &Write) -> String {
    format!("at step {}, by {}", write.step, site(&write.site))
}

/// Says how far back a cell's history goes, unless it goes back to the start of the run.
fn since(history: &CellHistory) -> &'static str {
    match (history.starts_at_reset, history.starts_at_set) {
        (true, true) => " since the script's last `load`, `resetRam` or `set` of it",
        (true, false) => " since the script's last `load` or `resetRam`",
        (false, true) => " since the script set it",
        (false, false) => "",
    }
}

fn table_of_writes(history: &CellHistory) -> Vec<String> {
    let mut lines = vec![
        format!("the last writes to {}:", history.cell),
        "    step   value   line".to_owned(),
    ];
    for write in &history.writes {
        let site = &write.site;
        let code = site.source.split("//").next().unwrap_or_default();
        let label = match &site.label {
            Some(label) => format!("({label}) "),
            None => String::new(),
        };
        let line = format!(
            "{:>8} {:>7} {:>6} | {:7} {label}{}",
            write.step,
            write.value,
            site.line,
            code.trim_end(),
            site.comments()
        );
        lines.push(line.trim_end().to_owned());
    }
    lines
}

/// Returns the notes that close a failure: the script's inputs, and the state of memory.
pub(super) fn memory_notes(cause: Option<&Cause>) -> Vec<String> {
    let Some(cause) = cause else {
        return Vec::new();
    };
    let memory = &cause.memory;
    let mut inputs = Vec::new();
    for (operand, value) in &cause.row_inputs {
        inputs.push(format!("{} = {value}", machine::operand(operand)));
    }
    let mut variables: Vec<_> = memory.variables.iter().map(named_value).collect();
    if memory.omitted_variables > 0 {
        variables.push(format!("and {} more", memory.omitted_variables));
    }
    let pointers: Vec<_> = memory.pointers.iter().map(named_value).collect();

    let mut notes = wrapped_list("inputs:    ", &inputs);
    notes.extend(wrapped_list("variables: ", &variables));
    notes.extend(wrapped_list("pointers:  ", &pointers));
    if let Some(stack) = &memory.stack {
        let words: Vec<_> = stack.words.iter().map(i64::to_string).collect();
        notes.push(format!(
            "stack:     {} (the top, at RAM[{}])",
            words.join(" "),
            stack.top_address
        ));
    }
    notes
}

fn named_value(entry: &CellValue) -> String {
    match &entry.cell.name {
        Some(name) => format!("{name} = {}", entry.value),
        None => format!("{} = {}", entry.cell, entry.value),
    }
}

/// Puts `items` after `heading`, on as few lines as possible. An empty list gets no line.
fn wrapped_list(heading: &str, items: &[String]) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if line.len() + 2 + item.len() <= LIST_COLUMNS => line.extend(["  ", item]),
            Some(_) => lines.push(" ".repeat(heading.len()) + item),
            None => lines.push(format!("{heading}{item}")),
        }
    }
    lines
}

/// Returns the last writes to the first wrong cell, in the form that JSON reports have.
pub(super) fn last_writes(cause: Option<&Cause>) -> Option<Vec<WriteRecord>> {
    let cause = cause?;
    if !cause.explains_first_cell {
        return None;
    }
    let record = |write: &Write| WriteRecord {
        step: write.step,
        value: write.value,
        file: cause.program.clone(),
        line: write.site.line,
        label: write.site.label.clone(),
        comment: write.site.comment.clone(),
    };
    Some(cause.histories.first()?.writes.iter().map(record).collect())
}

/// If the cause blames a line of the program, moves the first problem from the failed check to
/// that line, since that is where an editor should jump. Returns the problem at the check.
///
/// The hint refers back to the check with the words `check_is`, such as "the case is".
pub(super) fn point_at_culprit(
    cause: Option<&Cause>,
    problems: &mut [Problem],
    check_is: &str,
) -> Option<Problem> {
    let cause = cause?;
    let culprit = cause.culprit.as_ref()?;
    let history = cause.histories.first()?;
    let check = problems.first_mut()?;

    let since = since(history);
    let why_here = if !history.writes.is_empty() {
        "this wrote it last".to_owned()
    } else if history.misplaced.is_some() {
        format!("nothing wrote it{since}, and this wrote the expected value to another cell")
    } else {
        format!("nothing wrote it{since}, and the program had got this far")
    };
    let hint = format!(
        "{why_here}; {check_is} at {}:{}",
        check.file, check.diagnostic.line
    );
    let moved = culprit.error(check.diagnostic.message.clone()).hint(hint);
    Some(std::mem::replace(check, moved))
}
