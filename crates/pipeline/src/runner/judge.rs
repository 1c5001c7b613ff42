//! From a process's status and result record to a verdict that explains itself.

use crate::assemble::Assembled;
use hackbuild_engine::graph::Fault;
use hackbuild_formats::manifest::{Assertion, LimitOrigin, Reading, Target};
use hackbuild_formats::record::{Check, Record, State, Stop};
use hackbuild_formats::{asm, ending};
use hackbuild_project::verdict::{Judgement, Problem, Verdict};

/// How many source lines are shown of the way to a failure, and of a loop.
const PATH_LINES: usize = 10;
const LOOP_LINES: usize = 30;

pub(crate) const END_LOOP: &str = "the loop `(END)`, `@END`, `0;JMP`";

/// Where a run's step limit can be changed.
pub(crate) enum StepLimit {
    /// `--max-steps` was given, and overrides every file. It is also the only way for an image.
    Option,
    /// By a directive in the program, which is spelt like this.
    Directive(&'static str),
    /// In the `.cases` file with this path, which overrides the program's directive.
    CasesFile(String),
    /// The program is being graded, so its directives are ignored and there is no `--max-steps`.
    Suite,
}

impl StepLimit {
    /// For a program that has its checks in its own file.
    pub(crate) fn of(program: &Assembled) -> Self {
        if program.loaded.manifest.limit_origin == LimitOrigin::Cli || program.source.is_image() {
            Self::Option
        } else if program.is_standard() {
            Self::Directive("//! .max_steps")
        } else {
            Self::Directive(".max_steps")
        }
    }

    fn how_to_raise(&self) -> String {
        match self {
            Self::Option => "if it needs more, raise the limit with `--max-steps`".into(),
            Self::Directive(name) => {
                format!("if it needs more, raise the limit with `{name} N` or `--max-steps`")
            }
            Self::CasesFile(path) => {
                format!(
                    "if it needs more, raise the limit with `.max_steps N` in {path}, or with `--max-steps`"
                )
            }
            Self::Suite => {
                "the teacher's tests set the limit, so the program must end in fewer steps".into()
            }
        }
    }

    pub(crate) fn advice_for_program(&self, program: &Assembled) -> String {
        let manifest = &program.loaded.manifest;
        if !manifest.halts.is_empty() {
            return self.how_to_raise();
        }
        let limit = if let Self::Directive(name) = self {
            name
        } else {
            "--max-steps"
        };
        let snapshot = if manifest.assertions.is_empty() {
            format!("an assertion and `{limit} N` to have it checked after N steps")
        } else {
            format!("`{limit} N` to have its assertions checked after N steps")
        };
        format!("it has no end; give it {}, or {snapshot}", program.ending())
    }

    /// A case can also end in a loop that the assembler does not know as an end.
    pub(crate) fn advice_for_case(&self, program: &Assembled) -> String {
        if program.loaded.manifest.halts.is_empty() {
            format!(
                "if it has no end, give it {}; {}",
                program.ending(),
                self.how_to_raise()
            )
        } else {
            self.how_to_raise()
        }
    }
}

/// `limit_advice` is the hint for a run that has met its step limit.
pub(crate) fn program(
    record: &Record,
    program: &Assembled,
    limit_advice: &dyn Fn() -> String,
) -> Result<Judgement, Fault> {
    let manifest = &program.loaded.manifest;
    let mut judgement = match (record.state.stop, ending::at_limit(manifest)) {
        (Stop::Halt, _) | (Stop::Limit, None)
            if record.checks.len() == manifest.assertions.len() =>
        {
            assertions(record, program)
        }
        (Stop::Limit, Some(message)) => step_limit(record, program, message, limit_advice()),
        (Stop::Outside, _) => {
            let problem =
                program.problem_at(record.path().last().copied(), ending::LEFT_THE_IMAGE.into());
            let (pc, words) = (record.state.pc, program.loaded.words.len());
            let hint = if usize::from(pc) == words {
                format!(
                    "it ran past its last instruction; end the program with {}",
                    program.ending()
                )
            } else if record.state.steps == 0 {
                format!("it starts at {pc}, and the image has {words} words")
            } else {
                format!("this jumps to {pc}, and the image has {words} words")
            };
            with_path(problem.hint(hint), record, program)
        }
        (Stop::Illegal, _) => with_path(illegal(record, program), record, program),
        _ => {
            return Err(Fault::Crash(
                "the program wrote a result record that is not its own".into(),
            ));
        }
    };
    if judgement.verdict == Verdict::Fail {
        judgement.notes.extend(registers(&record.state, program));
    }
    Ok(Judgement {
        state: Some(record.state.clone()),
        steps: Some(record.state.steps),
        ..judgement
    })
}

pub(crate) fn illegal(record: &Record, program: &Assembled) -> Problem {
    let (word, pc) = (
        program.loaded.manifest.profile.hex(record.word),
        record.state.pc,
    );
    program.problem_at(
        Some(pc),
        format!("illegal instruction {word} at ROM address {pc}"),
    )
}

fn assertions(record: &Record, program: &Assembled) -> Judgement {
    let (manifest, source) = (&program.loaded.manifest, &program.source);
    let failed: Vec<_> = manifest
        .assertions
        .iter()
        .zip(&record.checks)
        .filter(|(_, check)| !check.holds)
        .collect();
    if failed.is_empty() {
        return Judgement::new(Verdict::Pass, "");
    }
    let text = source.blob.text();
    let lines: Vec<_> = hackbuild_formats::lines(&text).collect();
    let message = failed[0].0.failure(manifest.profile);
    let problems = failed.into_iter().map(|(assertion, check)| {
        // In an image, the line that an assertion gives is one of a source that may be gone.
        let line = if source.is_image() { 1 } else { assertion.line };
        let source_line = lines
            .get(line as usize - 1)
            .filter(|_| !source.is_image())
            .unwrap_or(&"");
        let written = asm::assertion_as_written(source_line)
            .map_or_else(|| assertion.claim(manifest.profile), str::to_owned);
        let message = format!(
            "assertion `{written}` failed: {}",
            found(assertion, check, &written, program)
        );
        Problem::on_line(&source.path, line, source_line, message)
    });
    Judgement {
        message,
        ..Judgement::failure(problems.collect())
    }
}

/// The cell of RAM in which a check found its value.
pub(crate) fn checked_cell(assertion: &Assertion, check: &Check) -> Option<u16> {
    let (Target::Ram(first) | Target::Range(first, _)) = assertion.target else {
        return None;
    };
    Some(check.at.unwrap_or(first))
}

/// In decimal, and in hex too if that is how the assertion is `written`.
fn found(assertion: &Assertion, check: &Check, written: &str, program: &Assembled) -> String {
    let profile = program.loaded.manifest.profile;
    let name = match checked_cell(assertion, check) {
        Some(address) if assertion.name.starts_with("RAM") => program.cell_name(address),
        _ => assertion.name.clone(),
    };
    let is_in_bits = ["0x", "0b"]
        .iter()
        .any(|radix| written.to_lowercase().contains(radix));
    let is_unsigned = assertion.reading == Reading::Unsigned
        || (assertion.reading == Reading::Bits
            && profile.signed(assertion.value as u32) < 0
            && !written.contains('-'));
    let value = if is_unsigned {
        i64::from(check.found)
    } else {
        profile.signed(check.found).into()
    };
    let bits = if is_in_bits {
        format!(" ({})", profile.hex(check.found))
    } else {
        String::new()
    };
    format!("{name} is {value}{bits}")
}

/// `message` has words that a student has not met, so the problem has others.
fn step_limit(record: &Record, program: &Assembled, message: &str, hint: String) -> Judgement {
    let steps = record.state.steps;
    let plain =
        format!("maximum step limit reached: the program had not ended after {steps} steps");
    let Some(addresses) = record.last_loop() else {
        let problem = program.problem_at(Some(record.state.pc), plain).hint(hint);
        return Judgement {
            message: message.into(),
            ..with_path(problem, record, program)
        };
    };
    let problem = program
        .problem_at(addresses.iter().copied().min(), plain)
        .hint(hint);
    let mut lines: Vec<_> = addresses
        .into_iter()
        .filter_map(|address| program.map.line_of(address))
        .collect();
    lines.sort_unstable();
    lines.dedup();
    let mut notes = program.listing(
        "it was in this loop:",
        &lines[..lines.len().min(LOOP_LINES)],
    );
    notes.extend(
        (lines.len() > LOOP_LINES)
            .then(|| format!("  and {} more lines", lines.len() - LOOP_LINES)),
    );
    Judgement {
        message: message.into(),
        notes,
        ..Judgement::failure(vec![problem])
    }
}

fn with_path(problem: Problem, record: &Record, program: &Assembled) -> Judgement {
    Judgement {
        notes: last_lines(record, program),
        ..Judgement::failure(vec![problem])
    }
}

pub(crate) fn last_lines(record: &Record, program: &Assembled) -> Vec<String> {
    let mut lines: Vec<_> = record
        .path()
        .into_iter()
        .filter_map(|address| program.map.line_of(address))
        .collect();
    lines.dedup();
    program.listing(
        "the last lines executed:",
        &lines[lines.len().saturating_sub(PATH_LINES)..],
    )
}

pub(crate) fn registers(state: &State, program: &Assembled) -> [String; 2] {
    [
        format!(
            "{}, after {} steps",
            registers_now(state, program),
            state.steps
        ),
        first_cells(state, program),
    ]
}

pub(crate) fn registers_now(state: &State, program: &Assembled) -> String {
    let signed = |word| program.loaded.manifest.profile.signed(word);
    format!(
        "A = {}  D = {}  PC = {}",
        signed(state.a),
        signed(state.d),
        state.pc
    )
}

pub(crate) fn first_cells(state: &State, program: &Assembled) -> String {
    let signed = |word| program.loaded.manifest.profile.signed(word);
    let cell = |(address, word): (u16, u32)| match program.own_name(address) {
        Some(name) => format!("{name} = {}", signed(word)),
        None => format!("R{address} = {}", signed(word)),
    };
    (0..)
        .zip(state.ram)
        .map(cell)
        .collect::<Vec<_>>()
        .join("  ")
}

impl Assembled {
    fn is_standard(&self) -> bool {
        !self.source.is_image() && asm::outline(&self.source.blob.text()).is_standard
    }

    /// What a program like this one ends with.
    fn ending(&self) -> &'static str {
        if self.is_standard() {
            END_LOOP
        } else {
            "`HALT`"
        }
    }
}
