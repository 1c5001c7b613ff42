//! The events of a round. When they are serialized, they are the lines of `--format json`.

use hackbuild_engine::graph::{Key, Status};
use hackbuild_formats::diagnostic::{Fix, Severity};
use hackbuild_formats::record::State;
use hackbuild_pipeline::Step;
use hackbuild_project::Problem;
use hackbuild_project::verdict::{Engine, Verdict};
use serde::{Serialize, Serializer};

use super::{DescribedResult, Details, Gaps, Summary, VmCommand, WriteRecord};

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum Event<'a> {
    /// A round has begun.
    Plan {
        expected: usize,
        model: &'a str,
    },
    /// In `watch`, a save has made the last verdicts of these tests out of date.
    Stale {
        tests: &'a [String],
    },
    /// A test was not in the cache, and its work has begun.
    Started {
        test: &'a str,
    },
    /// A node of a test's graph has finished.
    Node {
        test: &'a str,
        #[serde(flatten)]
        annotation: Option<&'a Annotation<'a>>,
        stage: &'a str,
        status: Status,
        key: Key,
        ms: f64,
    },
    Verdict(Decided<'a>),
    Published {
        test: &'a str,
        path: &'a str,
    },
    /// The `assemble` command has written an image. This event is left out of JSON.
    Wrote {
        path: &'a str,
    },
    /// What the executable printed. Only the `run` command sends this.
    Output {
        test: &'a str,
        text: &'a str,
    },
    /// One step of a run, for `--trace-steps`.
    Step {
        test: &'a str,
        #[serde(flatten)]
        step: &'a Step,
    },
    Coverage(&'a Gaps<'a>),
    Branches(&'a super::Unreached<'a>),
    Note {
        message: &'a str,
    },
    Warning {
        message: &'a str,
    },
    /// Something kept hackbuild from doing its job.
    Error {
        message: &'a str,
    },
    Summary(&'a Summary),
}

/// The verdict on one test.
#[derive(Clone, Copy, Serialize)]
pub struct Decided<'a> {
    pub test: &'a str,
    #[serde(flatten, serialize_with = "serialize_result")]
    pub described: &'a DescribedResult,
    pub engine: Engine,
    pub cached: bool,
    /// In `watch`, whether this is a verdict of the runner that the full build has yet to confirm.
    /// Such a verdict is not counted.
    pub provisional: bool,
    /// In `watch`, whether this is a verdict of the runner that is counted because the tools of the
    /// full build are not available.
    pub unconfirmed: bool,
    /// How long the test's nodes took, in milliseconds.
    pub ms: f64,
    #[serde(flatten)]
    pub annotation: Option<&'a Annotation<'a>>,
}

impl Decided<'_> {
    /// Returns the text that follows the test's name if the full build has not confirmed the
    /// verdict.
    pub fn runner_remark(&self) -> Option<&'static str> {
        if self.unconfirmed {
            Some(" (runner, unconfirmed)")
        } else if self.provisional {
            Some(" (runner)")
        } else {
            None
        }
    }
}

/// What a command adds to an event when it runs the same tests for several groups. Such a command
/// has a sink of its own, which annotates the events and passes them on.
#[derive(Default)]
pub struct Annotation<'a> {
    /// The name of the group. In JUnit, each group is a suite.
    pub group: &'a str,
    /// The properties of the group's suite. A later event overrides the values of an earlier one.
    pub group_properties: Vec<(&'static str, String)>,
    /// Further fields of the event's JSON line, in order.
    pub fields: Vec<(&'static str, serde_json::Value)>,
    /// Whether a person must look at this test before its verdict can be relied on.
    pub needs_review: bool,
}

impl Serialize for Annotation<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.fields.iter().map(|(name, value)| (name, value)))
    }
}

/// The fields that a result contributes to a `verdict` line.
#[derive(Serialize)]
struct JsonResult<'a> {
    verdict: Verdict,
    message: &'a str,
    problems: Vec<JsonProblem<'a>>,
    notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    state: &'a Option<State>,
    #[serde(skip_serializing_if = "Option::is_none")]
    steps: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    writes: &'a Option<Vec<WriteRecord>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vm_command: &'a Option<VmCommand>,
}

#[derive(Serialize)]
struct JsonProblem<'a> {
    file: &'a str,
    severity: Severity,
    line: u32,
    column: u32,
    width: u32,
    message: &'a str,
    hint: &'a Option<String>,
    source_line: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: &'a Option<Fix>,
}

impl<'a> JsonProblem<'a> {
    fn new(problem: &'a Problem) -> Self {
        let diagnostic = &problem.diagnostic;
        Self {
            file: &problem.file,
            severity: diagnostic.severity,
            line: diagnostic.line,
            column: diagnostic.column,
            width: diagnostic.width,
            message: &diagnostic.message,
            hint: &diagnostic.hint,
            source_line: &diagnostic.source_line,
            fix: &diagnostic.fix,
        }
    }
}

fn serialize_result<S: Serializer>(
    described: &&DescribedResult,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let result = JsonResult {
        verdict: described.verdict,
        message: &described.message,
        problems: described.problems.iter().map(JsonProblem::new).collect(),
        notes: Details::default().notes(described),
        state: &described.state,
        steps: described.steps,
        writes: &described.writes,
        vm_command: &described.vm_command,
    };
    result.serialize(serializer)
}
