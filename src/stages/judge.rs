//! From a process's status and result record to a verdict that explains itself.

use super::assemble::Assembled;
use super::purity::record;
use crate::graph::{Fault, Outcome};
use crate::hack::ending;
use crate::hack::record::{Record, State, Stop};
use crate::verdict::{Judgement, Problem, Verdict};

/// How many source lines are shown of the way to a failure, and of a loop.
const PATH_LINES: usize = 10;
const LOOP_LINES: usize = 30;

pub(super) fn program(outcome: &Outcome, program: &Assembled) -> Result<Judgement, Fault> {
    let (record, manifest) = (record(outcome)?, &program.loaded.manifest);
    let mut judgement = match (record.state.stop, ending::at_limit(manifest)) {
        (Stop::Halt, _) | (Stop::Limit, None) if record.checks.len() == manifest.assertions.len() => {
            assertions(&record, program)
        }
        (Stop::Limit, Some(message)) => step_limit(&record, program, message),
        (Stop::Outside, _) => {
            let problem = program.problem_at(record.path().last().copied(), ending::LEFT_THE_IMAGE.into());
            let (pc, words) = (record.state.pc, program.loaded.words.len());
            let hint = if usize::from(pc) == words {
                "it ran past its last instruction; end the program with `HALT`".into()
            } else {
                format!("this jumps to {pc}, and the image has {words} words")
            };
            with_path(problem.hint(hint), &record, program)
        }
        (Stop::Illegal, _) => with_path(illegal(&record, program), &record, program),
        _ => return Err(Fault::Crash("the program wrote a result record that is not its own".into())),
    };
    if judgement.verdict == Verdict::Fail {
        judgement.notes.extend(registers(&record.state, program));
    }
    Ok(Judgement { state: Some(record.state), ..judgement })
}

pub(super) fn illegal(record: &Record, program: &Assembled) -> Problem {
    let (word, pc) = (program.hex(record.word), record.state.pc);
    program.problem_at(Some(pc), format!("illegal instruction {word} at ROM address {pc}"))
}

fn assertions(record: &Record, program: &Assembled) -> Judgement {
    let (manifest, source) = (&program.loaded.manifest, &program.source);
    let failed: Vec<_> = manifest.assertions.iter().zip(&record.checks).filter(|(_, check)| !check.holds).collect();
    if failed.is_empty() {
        return Judgement::new(Verdict::Pass, "");
    }
    let text = source.blob.text();
    let lines: Vec<_> = crate::hack::lines(&text).collect();
    let problems = failed.into_iter().map(|(assertion, check)| {
        // In an image, the line that an assertion gives is one of a source that may be gone.
        let line = if source.is_image() { 1 } else { assertion.line };
        let source_line = lines.get(line as usize - 1).filter(|_| !source.is_image()).unwrap_or(&"");
        Problem::on_line(&source.path, line, source_line, assertion.failure(manifest.profile)).hint(format!(
            "found {}",
            found(assertion.found(manifest.profile, check.found), manifest.profile.signed(check.found))
        ))
    });
    Judgement::failure(problems.collect())
}

/// Adds the decimal value to one that is shown in hex or binary.
fn found(shown: String, value: i32) -> String {
    if shown.starts_with("0x") || shown.starts_with("0b") { format!("{shown} ({value})") } else { shown }
}

fn step_limit(record: &Record, program: &Assembled, message: &str) -> Judgement {
    let steps = record.state.steps;
    let hint = if program.loaded.manifest.halts.is_empty() {
        format!(
            "it ran {steps} steps; end the program with `HALT`, or give `.max_steps` and an `.assert` for a snapshot"
        )
    } else {
        format!("it ran {steps} steps; if it needs more, raise the limit with `.max_steps` or `--max-steps`")
    };
    let Some(addresses) = record.last_loop() else {
        return with_path(program.problem_at(Some(record.state.pc), message.into()).hint(hint), record, program);
    };
    let problem = program.problem_at(addresses.iter().copied().min(), message.into()).hint(hint);
    let mut lines: Vec<_> = addresses.into_iter().filter_map(|address| program.map.line_of(address)).collect();
    lines.sort_unstable();
    lines.dedup();
    let mut notes = program.listing("it was in this loop:", &lines[..lines.len().min(LOOP_LINES)]);
    notes.extend((lines.len() > LOOP_LINES).then(|| format!("  and {} more lines", lines.len() - LOOP_LINES)));
    Judgement { notes, ..Judgement::failure(vec![problem]) }
}

fn with_path(problem: Problem, record: &Record, program: &Assembled) -> Judgement {
    let mut lines: Vec<_> = record.path().into_iter().filter_map(|address| program.map.line_of(address)).collect();
    lines.dedup();
    let notes = program.listing("the last lines executed:", &lines[lines.len().saturating_sub(PATH_LINES)..]);
    Judgement { notes, ..Judgement::failure(vec![problem]) }
}

pub(super) fn registers(state: &State, program: &Assembled) -> [String; 3] {
    let State { steps, a, d, pc, ram, .. } = *state;
    let four = |first: usize| {
        (first..first + 4).map(|n| format!("R{n} = {}", program.hex(ram[n]))).collect::<Vec<_>>().join("  ")
    };
    let (a, d) = (program.hex(a), program.hex(d));
    [format!("A  = {a}  D  = {d}  PC = {pc}, after {steps} steps"), four(0), four(4)]
}

impl Assembled {
    /// An error at the source line of `address`, or at the first line if it has none.
    pub(super) fn problem_at(&self, address: Option<u16>, message: String) -> Problem {
        self.source.problem(address.and_then(|address| self.map.line_of(address)).unwrap_or(1), message)
    }

    pub(super) fn hex(&self, word: u32) -> String {
        self.loaded.manifest.profile.hex(word)
    }

    fn listing(&self, heading: &str, numbers: &[u32]) -> Vec<String> {
        let text = self.source.blob.text();
        let lines: Vec<_> = crate::hack::lines(&text).collect();
        let listed = numbers.iter().map(|&number| format!("{number:>6} | {}", lines[number as usize - 1].trim()));
        numbers.first().map(|_| heading.to_owned()).into_iter().chain(listed).collect()
    }
}
