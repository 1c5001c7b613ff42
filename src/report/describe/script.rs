//! The words for a script that fails, or that turns out to be wrong once it runs.

use hackbuild_formats::diagnostic::NOT_TEXT_HINT;
use hackbuild_formats::limits::{SCRIPT_OUTPUT_BYTES, SCRIPT_OUTPUT_VALUES};
use hackbuild_formats::profile::KEYBOARD;
use hackbuild_pipeline::result::{
    Column, FaultReason, JumpPastEnd, Location, OutputDifference, ScriptError, ScriptFailure,
    ScriptFault, Site, WrongOutputLine,
};
use hackbuild_project::Problem;

use super::{DescribedResult, cause, chip, machine, vm};

/// The table of a wrong row has one line for each column, up to this many. If the row has more
/// columns, the table shows only those that differ.
const TABLE_LINES: usize = 12;

pub(super) fn failure(failure: &ScriptFailure) -> DescribedResult {
    let cause = failure.cause.as_ref();
    let mut problems = Vec::new();
    let mut notes = cause::history_notes(cause);
    let mut symptom = None;
    match &failure.difference {
        Some(OutputDifference::WrongLine(wrong)) => {
            problems.push(wrong_line_problem(wrong));
            symptom = Some(wrong_line_message(wrong, None));
            problems.extend(wrong.escape.as_ref().map(jump_past_end_problem));
            notes.extend(table(&wrong.columns));
            if wrong.wrong_rows > 1 {
                notes.push(format!(
                    "{} of {} rows differ",
                    wrong.wrong_rows, wrong.rows
                ));
            }
        }
        Some(OutputDifference::NeverEmitted(row)) => problems.push(never_emitted_problem(row)),
        None => {}
    }
    if let Some(fault) = &failure.fault {
        problems.push(fault_problem(fault));
        if let Some(registers) = &fault.registers {
            notes.extend(machine::registers(registers));
        }
    }
    notes.extend(cause::memory_notes(cause));

    let check = cause::point_at_culprit(cause, &mut problems, "the row is the `output`");
    if let Some(ticks) = cause.and_then(|cause| cause.missing_ticks)
        && let Some(first) = problems.first_mut()
    {
        first.diagnostic.hint = Some(missing_ticks_hint(ticks));
    }
    let mut described = DescribedResult {
        notes,
        check,
        symptom,
        writes: cause::last_writes(cause),
        ..DescribedResult::failure(problems)
    };
    if let Some(cause) = &failure.vm_cause {
        vm::explain_script(&mut described, cause);
    } else if let Some(cause) = &failure.chip_cause {
        chip::explain(&mut described, cause);
    }
    described
}

pub(super) fn error(error: &ScriptError) -> DescribedResult {
    let over_limit = |limit: String| format!("the script's output is over the limit of {limit}");
    let problem = match error {
        ScriptError::NoOutputList(command) => command
            .error("`output` runs before any `output-list` has".to_owned())
            .hint("the list is in a loop that never ran; move it before the loop"),
        ScriptError::TooManyBytes(command) => {
            command.error(over_limit(format!("{} MiB", SCRIPT_OUTPUT_BYTES >> 20)))
        }
        ScriptError::TooManyValues(command) => {
            command.error(over_limit(format!("{SCRIPT_OUTPUT_VALUES} values")))
        }
    };
    DescribedResult::error(vec![problem])
}

fn wrong_line_problem(wrong: &WrongOutputLine) -> Problem {
    let cell = wrong.named_cell.as_ref().map(ToString::to_string);
    let problem = wrong.location.error(wrong_line_message(wrong, cell));
    if wrong.expects_nul {
        problem.hint(format!("that file holds a NUL byte: {NOT_TEXT_HINT}"))
    } else {
        problem
    }
}

/// `cell` is the program's name for the wrong cell. Without that name, the column's name is used.
fn wrong_line_message(wrong: &WrongOutputLine, cell: Option<String>) -> String {
    let file = &wrong.file;
    let Some(line) = wrong.line else {
        return format!("the script emits more rows than {file} has");
    };
    let columns = || wrong.columns.iter();
    let found_count = columns().filter(|column| column.found.is_some()).count();
    let expected_count = columns().filter(|column| column.expected.is_some()).count();
    let first_wrong = match columns().find(|column| column.differs) {
        Some(column) if found_count == expected_count => column,
        _ => {
            return format!(
                "the row has {found_count} columns, but line {line} of {file} has {expected_count}"
            );
        }
    };

    let [name, expected, found] = texts(first_wrong);
    if wrong.is_heading {
        return format!("the heading is `{found}`, but line {line} of {file} expects `{expected}`");
    }
    let name = cell.as_deref().unwrap_or(name);
    format!("{name} is {found}, but line {line} of {file} expects {expected}")
}

/// Returns a column's name, its expected text and its found text, with `-` for any that is absent.
fn texts(column: &Column) -> [&str; 3] {
    [&column.name, &column.expected, &column.found].map(|text| text.as_deref().unwrap_or("-"))
}

fn table(columns: &[Column]) -> Vec<String> {
    let shows_all = columns.len() <= TABLE_LINES;
    let shown = columns.iter().filter(|column| shows_all || column.differs);
    let mut rows = vec![(["column", "expected", "found"], "")];
    for column in shown.take(TABLE_LINES) {
        let mark = if column.differs { "  <--" } else { "" };
        rows.push((texts(column), mark));
    }

    let mut widths = [0; 3];
    for (texts, _) in &rows {
        for (width, text) in widths.iter_mut().zip(texts) {
            *width = text.chars().count().max(*width);
        }
    }
    let [name_width, expected_width, found_width] = widths;
    let mut lines = Vec::new();
    for ([name, expected, found], mark) in rows {
        lines.push(format!(
            "{name:name_width$}  {expected:>expected_width$}  {found:>found_width$}{mark}"
        ));
    }
    lines
}

fn never_emitted_problem(row: &Location) -> Problem {
    let message = format!("the script never emits line {} of {}", row.line, row.file);
    row.error(message).hint(
        "the course's desktop emulator would not notice; \
         add the row to the script, or delete it here",
    )
}

fn jump_past_end_problem(jump: &JumpPastEnd) -> Problem {
    let JumpPastEnd { target, words, .. } = jump;
    let message = format!("this jumps to {target}, and the program has only {words} words");
    let under = under_comments(&jump.site, ": ");
    jump.location.error(message).hint(format!(
        "{under}a jump goes to the address in A; load a label just before it"
    ))
}

fn fault_problem(fault: &ScriptFault) -> Problem {
    let command = &fault.command;
    let during = format!("during line {} of {}", command.line, command.file);
    match &fault.reason {
        FaultReason::BadMemoryAddress(bad) => {
            let message = machine::bad_memory_address(bad.address);
            let under = under_comments(&bad.site, ", ");
            let hint = format!("{under}{during}; memory ends at the keyboard, {KEYBOARD}");
            bad.location.error(message).hint(hint)
        }
        FaultReason::BadJumpAddress(bad) => {
            let message = machine::bad_jump_address(bad.address);
            let under = under_comments(&bad.site, ", ");
            let hint = format!("{under}{during}; a jump goes to the address in A");
            bad.location.error(message).hint(hint)
        }
        FaultReason::Illegal(location, illegal) => location
            .error(machine::illegal_instruction(illegal))
            .hint(during),
        FaultReason::StepLimit { steps, is_fixed } => {
            let message =
                format!("maximum step limit reached: `while` had not ended after {steps} steps");
            let hint = if *is_fixed {
                "the test sets the limit, \
                 so the program must meet the script's condition in fewer steps"
            } else {
                "if it needs more, raise the limit with `--max-steps`"
            };
            command.error(message).hint(hint)
        }
        FaultReason::JumpPastEnd(jump) => jump_past_end_problem(jump),
        FaultReason::RanOffEnd(last_instruction) => {
            let message = "the program counter ran off the program's end and past 32767";
            let hint = format!("{during}; end the program with {}", machine::END_LOOP);
            last_instruction.error(message.to_owned()).hint(hint)
        }
        FaultReason::EndlessChipLoop(rounds) => command
            .error(format!("`while` had not ended after {rounds} rounds"))
            .hint("a key that the script waits for is held on the chip's built-in Keyboard"),
        FaultReason::Vm(fault) => vm::fault_problem(fault),
        FaultReason::NoProgram => {
            command.error("the ticks fail, and no program has been loaded yet".to_owned())
        }
    }
}

/// Starts a hint by quoting the comments above an instruction. The result is empty if there are
/// none.
fn under_comments(site: &Site, separator: &str) -> String {
    let comments = site.comments();
    if comments.is_empty() {
        return String::new();
    }
    format!("under `{comments}`{separator}")
}

fn missing_ticks_hint(ticks: u64) -> String {
    let more = if ticks == 1 {
        "one more tick".to_owned()
    } else {
        format!("about {ticks} more ticks")
    };
    format!("{more} would have made the row right: a correct but slow program runs out of ticks")
}
