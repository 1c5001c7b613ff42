//! The result of a test after it has been put into words.

use hackbuild_formats::record::State;
use hackbuild_project::verdict::Verdict;
use hackbuild_project::{NotBegun, Problem};
use serde::Serialize;

/// What every kind of report shows about one test. [`super::describe`] makes it from a result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DescribedResult {
    pub verdict: Verdict,
    /// One line that says what happened. It is empty for most passes.
    pub message: String,
    /// The errors, and then the warnings.
    pub problems: Vec<Problem>,
    /// Further lines, such as a table, the source lines last executed, or what a tool printed.
    pub notes: Vec<String>,
    /// The state in which the machine ended, if a program ran by itself.
    pub state: Option<State>,
    /// How many instructions ran. For a case, this is the count of its first failing run, or of its
    /// longest run if all of them passed.
    pub steps: Option<u64>,
    /// If a cell is wrong, the last writes to that cell, oldest first.
    pub writes: Option<Vec<WriteRecord>>,
    /// The problem at the failed row or case, if the first problem points into the program instead.
    pub check: Option<Problem>,
    pub repeat: Option<Repeat>,
    /// The first VM command that the translator got wrong, if that is known.
    pub vm_command: Option<VmCommand>,
    /// The path of the generated assembly, and the line at which that command's code starts.
    pub assembly_place: Option<(String, u32)>,
    /// This is set if the test has an error only because work on its program has not begun.
    pub not_begun: Option<NotBegun>,
    /// Whether the error is in the model, and is therefore shared by every test on that model.
    pub is_in_model: bool,
    /// Whether the verdict is on the user's assembler, for which the test's file is only an input.
    pub is_about_assembler: bool,
    pub reason: Option<ErrorCause>,
    /// The size of the program that ran.
    pub words: Option<usize>,
    /// How many rows of a script's output were right.
    pub right_rows: Option<usize>,
    /// What went wrong, if the message has words that depend on how the program is written. See
    /// [`Self::symptom`].
    pub symptom: Option<String>,
}

/// A step that wrote a wrong cell, as JSON reports have it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct WriteRecord {
    pub step: u64,
    pub value: i32,
    pub file: String,
    pub line: u32,
    /// The last label before that line.
    pub label: Option<String>,
    /// The nearest comment above that line.
    pub comment: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct VmCommand {
    pub file: String,
    pub line: u32,
    pub text: String,
}

/// The arguments with which `hackbuild run` repeats one input of a case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repeat {
    /// The case, as a path from the project root followed by `#` and its number.
    pub target: String,
    pub options: Vec<String>,
    /// The argument of each `--set`.
    pub sets: Vec<String>,
}

/// The causes of a bad verdict that a reader may need to tell apart from an ordinary mistake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorCause {
    /// The program that a frontend starts is not installed on this machine.
    NotInstalled,
    /// A frontend said that it cannot find a file.
    MissingFile,
    /// The source uses an extension where only standard assembly is allowed.
    NotStandard,
    /// A VM script failed with the library, and may pass with the desktop emulator's built-in OS.
    LibraryDiffers,
    /// A chip is too large to be simulated, which does not show that the chip is wrong.
    TooManyGates,
}

impl DescribedResult {
    /// The first line of `text` becomes the message, and the other lines become notes.
    pub fn new(verdict: Verdict, text: &str) -> Self {
        let mut lines = text.lines().map(str::to_owned);
        Self {
            verdict,
            message: lines.next().unwrap_or_default(),
            problems: Vec::new(),
            notes: lines.collect(),
            state: None,
            steps: None,
            writes: None,
            check: None,
            repeat: None,
            vm_command: None,
            assembly_place: None,
            not_begun: None,
            is_in_model: false,
            is_about_assembler: false,
            reason: None,
            words: None,
            right_rows: None,
            symptom: None,
        }
    }

    /// Describes a source that does not build. The message is the first problem, with its place.
    pub fn error(problems: Vec<Problem>) -> Self {
        Self {
            message: problems.first().map(Problem::summary).unwrap_or_default(),
            problems,
            ..Self::new(Verdict::Error, "")
        }
    }

    /// Describes a run that went wrong. The message is that of the first problem.
    pub fn failure(problems: Vec<Problem>) -> Self {
        let message = match problems.first() {
            Some(first) => first.diagnostic.message.clone(),
            None => String::new(),
        };
        Self {
            message,
            problems,
            ..Self::new(Verdict::Fail, "")
        }
    }

    /// Returns the one line that people are shown.
    ///
    /// This differs from `message` only for a program that failed an assertion or met its step
    /// limit. There, `message` has the words that the program's executable prints, which are part
    /// of hackbuild's interface, and the first problem has plainer words.
    pub fn in_brief(&self) -> &str {
        match self.problems.first() {
            Some(first) if self.verdict == Verdict::Fail && first.is_error() => {
                &first.diagnostic.message
            }
            _ => &self.message,
        }
    }

    /// Returns what went wrong, without the program's own names and line numbers. Two programs
    /// that fail a test in the same way have the same symptom.
    pub fn symptom(&self) -> &str {
        match (&self.symptom, self.problems.first()) {
            (Some(symptom), _) => symptom,
            (None, Some(first)) if first.is_error() => &first.diagnostic.message,
            (None, _) => &self.message,
        }
    }

    /// Returns the reason under which a report may fold this test together with others. Returns
    /// `None` if the test deserves a line of its own.
    pub fn fold(&self) -> Option<&str> {
        match self.not_begun {
            Some(NotBegun::Missing) => Some("not begun: the program or chip is not there"),
            Some(NotBegun::Empty) => Some("not begun: the program or chip is empty"),
            None if self.verdict == Verdict::Skip => Some(&self.message),
            None => None,
        }
    }
}
