//! What happens during a build. Serialised, these are the lines of `--format json`.

use serde::{Serialize, Serializer};

use super::{Details, Gaps, Summary};
use hackbuild_engine::graph::{Key, Status};
use hackbuild_formats::diagnostic::{Diagnostic, Fix, Severity};
use hackbuild_formats::record::State;
use hackbuild_pipeline::Step;
use hackbuild_project::verdict::{Engine, Judgement, Problem, Verdict, Write};

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum Event<'a> {
    Plan {
        expected: usize,
        model: &'a str,
    },
    /// In `watch`, a save has outdated the last verdicts of these tests.
    Stale {
        tests: &'a [String],
    },
    /// A test has work to do.
    Started {
        test: &'a str,
    },
    Node {
        test: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        student: Option<&'a str>,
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
    /// `assemble` has put an image there. JSON has no such line.
    Wrote {
        path: &'a str,
    },
    /// What the executable printed, under `run`.
    Output {
        test: &'a str,
        text: &'a str,
    },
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

#[derive(Clone, Copy, Serialize)]
pub struct Decided<'a> {
    pub test: &'a str,
    #[serde(flatten, serialize_with = "flat")]
    pub judgement: &'a Judgement,
    pub engine: Engine,
    pub cached: bool,
    /// In `watch`, a verdict of the runner that the chain has yet to confirm. It is not counted.
    pub provisional: bool,
    /// In `watch`, a verdict of the runner that is counted because the chain's tools cannot be had.
    pub unconfirmed: bool,
    pub ms: f64,
    #[serde(flatten)]
    pub mark: Option<&'a Mark<'a>>,
}

/// What `grade` adds to a verdict.
#[derive(Serialize)]
pub struct Mark<'a> {
    pub student: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<&'a str>,
    pub late: bool,
    /// `graded`, `missing` or `review`.
    pub status: &'static str,
    /// `None` if the test needs review.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub points: Option<f64>,
    pub out_of: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub words: Option<usize>,
}

fn flat<S: Serializer>(judgement: &&Judgement, serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Placed<'a> {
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
    #[derive(Serialize)]
    struct Fields<'a> {
        verdict: Verdict,
        message: &'a str,
        problems: Vec<Placed<'a>>,
        notes: Vec<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        state: &'a Option<State>,
        #[serde(skip_serializing_if = "Option::is_none")]
        steps: &'a Option<u64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        writes: &'a Option<Vec<Write>>,
    }
    fn placed(Problem { file, diagnostic }: &Problem) -> Placed<'_> {
        let Diagnostic {
            severity,
            line,
            column,
            width,
            ref message,
            ref hint,
            ref source_line,
            ref fix,
            ..
        } = *diagnostic;
        Placed {
            file,
            severity,
            line,
            column,
            width,
            message,
            hint,
            source_line,
            fix,
        }
    }
    let Judgement {
        verdict,
        message,
        problems,
        state,
        steps,
        writes,
        ..
    } = judgement;
    let notes = Details::default().notes(judgement);
    let problems = problems.iter().map(placed).collect();
    Fields {
        verdict: *verdict,
        message,
        problems,
        notes,
        state,
        steps,
        writes,
    }
    .serialize(serializer)
}
