//! The words for a run on the VM's model.

use hackbuild_formats::vm::{FaultKind, POINTERS};
use hackbuild_pipeline::result::{
    LibraryDifference, VmCause, VmEnding, VmFailure, VmFault, VmSite,
};
use hackbuild_project::Problem;

use super::{DescribedResult, machine};
use crate::report::WriteRecord;

/// What the course's OS means by each argument of `Sys.error`, starting at 1.
const OS_ERRORS: [&str; 20] = [
    "Sys.wait got a negative duration",
    "Array.new got a size that is not positive",
    "Math.divide got a divisor of zero",
    "Math.sqrt got a negative number",
    "Memory.alloc got a size that is not positive",
    "Memory.alloc has run out of heap",
    "Screen.drawPixel got a point outside the screen",
    "Screen.drawLine got a point outside the screen",
    "Screen.drawRectangle got invalid corners",
    "",
    "",
    "Screen.drawCircle got a centre outside the screen",
    "Screen.drawCircle got a radius that does not fit",
    "String.new got a negative length",
    "String.charAt got an index outside the string",
    "String.setCharAt got an index outside the string",
    "String.appendChar got a full string",
    "String.eraseLastChar got an empty string",
    "String.setInt got a string that is too short for the number",
    "Output.moveCursor got a position outside the screen",
];

/// Describes the failure of a program that has no script.
pub(super) fn failure(failure: &VmFailure) -> DescribedResult {
    let problem = match &failure.reason {
        VmEnding::Fault(fault) => fault_problem(fault),
        VmEnding::StepLimit(location, steps) => {
            location.error(machine::step_limit_message(*steps)).hint(
                "if it needs more, raise `--max-steps`; if it waits for a key, use \
                 `hackbuild play`",
            )
        }
        VmEnding::SysError(location, code) => location.error(sys_error(*code)),
    };
    DescribedResult {
        notes: failure.cause.iter().flat_map(notes).collect(),
        ..DescribedResult::failure(vec![problem])
    }
}

fn sys_error(code: i64) -> String {
    let index = usize::try_from(code - 1).ok();
    match index.and_then(|index| OS_ERRORS.get(index)) {
        None | Some(&"") => format!("the program stopped with Sys.error({code})"),
        Some(meaning) => {
            format!("the program stopped with Sys.error({code}), which means that {meaning}")
        }
    }
}

pub(super) fn fault_problem(fault: &VmFault) -> Problem {
    let VmFault { value, site, .. } = fault;
    let command = &site.command;
    let (message, hint) = match fault.kind {
        FaultKind::NoMoreCommands => (
            "the program has run past its last command".to_owned(),
            "end the program with a loop, or give the script fewer steps",
        ),
        FaultKind::StackOverflow if *value < 256 => (
            format!("`{command}` would move SP to {value}, below the stack"),
            "the stack is RAM[256] to RAM[2047]; the program pops more than it has pushed",
        ),
        FaultKind::StackOverflow => (
            format!("stack overflow: `{command}` would move SP to {value}"),
            "the stack is RAM[256] to RAM[2047]; look for a recursion that does not end",
        ),
        FaultKind::OutsideSegment => (
            format!("`{command}` refers to RAM[{value}], which is outside its segment"),
            segment_hint(command, *value < 256),
        ),
        FaultKind::ThisOutsideHeap => (
            format!("`{command}` would set THIS to {value}, which is outside the heap"),
            "an object lies in the heap, which is RAM[2048] to RAM[16383]",
        ),
        FaultKind::ThatOutsideMemory => (
            format!("`{command}` would set THAT to {value}, outside the heap and the screen"),
            "THAT must be 0, or from 2048 to 24576; was the array created?",
        ),
        FaultKind::MissingReturn => (
            format!("the program has run into `{command}` without a call"),
            "the function before this line lacks a `return`",
        ),
        FaultKind::NoClassFile => (
            format!("`{command}` is of a class that has no file"),
            "a function's name is the name of its file, a dot, and a name of its own",
        ),
        FaultKind::NowhereToReturn => (
            "`return` has nowhere to return to".to_owned(),
            "nothing has called this function; Sys.init must end in a loop",
        ),
        FaultKind::BadFrame => (
            format!("`return` finds a frame at {value}, which is outside memory"),
            "LCL or ARG has been overwritten",
        ),
        FaultKind::BadReturnAddress => (
            format!("`return` finds the return address {value}, which is outside the program"),
            "the function's frame has been overwritten, for example by one `pop` too many",
        ),
        FaultKind::PopToConstant => (
            format!("`{command}` has no cell to store to"),
            "to discard a value, use `pop temp 0`",
        ),
    };
    fault.location.error(message).hint(hint)
}

fn segment_hint(command: &str, is_below_stack: bool) -> &'static str {
    match command.split(' ').nth(1) {
        Some("local" | "argument") if is_below_stack => {
            "LCL or ARG is not set; the first function starts without a frame, unless a script \
             makes one"
        }
        Some("local") => "a function has as many locals as its `function` command says",
        Some("argument") => "a function has as many arguments as its `call` passed",
        Some("this") => "an object lies in the heap, from RAM[2048] to RAM[16383]; was it created?",
        Some("that") => "`that` reaches from THAT, which is normally at least 2048, to RAM[24576]",
        Some("temp") => "`temp` has the indices 0 to 7",
        _ => "a function uses the statics of the file that the function is named after",
    }
}

pub(super) fn library_warning(difference: &LibraryDifference) -> Problem {
    let (location, cause, hint) = match difference {
        LibraryDifference::Output(call) => (
            call,
            "the program prints",
            "the library's Output takes 575,000 steps to start and calls your own classes, and the \
             built-in class there does not; remove the printing to get the same verdict",
        ),
        LibraryDifference::Fault(command) => (
            command,
            "this command is the library's",
            "the built-in classes there need no `init`, and take no memory from your own classes",
        ),
    };
    let message = format!("{cause}, so this script may pass in the course's desktop emulator");
    location.error(message).warning().hint(hint)
}

fn place(site: &VmSite) -> String {
    format!("{}:{}", site.file, site.line)
}

/// Returns the last writes, the call stack and the pointers.
pub(super) fn notes(cause: &VmCause) -> Vec<String> {
    let mut notes = Vec::new();
    match (&cause.wrong_cell, cause.writes.is_empty()) {
        (Some(cell), true) => notes.push(format!("no command wrote {cell}")),
        (Some(cell), false) => notes.push(format!("the last writes to {cell}:")),
        (None, true) => {}
        (None, false) => notes.push("the last writes:".into()),
    }
    for write in &cause.writes {
        notes.push(format!(
            "  step {}: {} = {}, by `{}` at {}",
            write.step,
            write.cell,
            write.value,
            write.site.command,
            place(&write.site)
        ));
    }
    if cause.call_stack.iter().any(|site| site.function.is_some()) {
        let moment = match cause.culprit {
            Some(_) => " at the last of those writes",
            None => "",
        };
        notes.push(format!("the call stack{moment}, innermost first:"));
        for site in &cause.call_stack {
            let function = site.function.as_deref().unwrap_or("no function");
            notes.push(format!("  {function}, at {}", place(site)));
        }
        if cause.omitted_calls > 0 {
            notes.push(format!("  and {} more calls", cause.omitted_calls));
        }
    }
    let pointers = POINTERS.iter().zip(&cause.pointers);
    let pointers: Vec<_> = pointers
        .map(|(name, value)| format!("{name} = {value}"))
        .collect();
    notes.push(format!("pointers:  {}", pointers.join("  ")));
    notes
}

/// Adds the cause to the description of a script that failed on the VM.
pub(super) fn explain_script(described: &mut DescribedResult, cause: &VmCause) {
    described.notes.extend(notes(cause));
    let first = &mut described.problems[0];
    if let Some(code) = cause.error_code {
        first.diagnostic.hint = Some(sys_error(code));
    } else if let Some(steps) = cause.missing_steps {
        first.diagnostic.hint = Some(format!(
            "about {steps} more steps would have made the row right: a correct but slow program \
             runs out of steps"
        ));
    } else if let Some(culprit) = &cause.culprit {
        let hint = format!(
            "this wrote it last; the row is the `output` at {}:{}",
            first.file, first.diagnostic.line
        );
        let moved = culprit.error(first.diagnostic.message.clone()).hint(hint);
        described.check = Some(std::mem::replace(first, moved));
    }
    if cause.wrong_cell.is_some() {
        let records = cause.writes.iter().map(|write| WriteRecord {
            step: write.step,
            value: write.value,
            file: write.site.file.clone(),
            line: write.site.line,
            label: write.site.function.clone(),
            comment: None,
        });
        described.writes = Some(records.collect());
    }
}
