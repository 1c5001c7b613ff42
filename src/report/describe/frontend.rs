//! Describes what a frontend made, or why it failed.

use hackbuild_formats::limits::SOURCE_BYTES;
use hackbuild_pipeline::result::{
    Facts, FailedRun, FrontendError, FrontendErrorKind, MissingThing, Provenance, RunSymptom,
    StartError,
};
use hackbuild_project::verdict::Verdict;
use hackbuild_project::{CONFIG_FILE, Problem};

use super::DescribedResult;
use super::tool_output::with_output;
use crate::report::ErrorCause;

/// The greatest number of files that one note lists.
const MAX_LISTED_FILES: usize = 8;

/// The greatest number of files that are named when a frontend wrote the wrong files.
const MAX_WRONG_FILES: usize = 5;

/// Returns the notes that tell which frontends made a program, and what they printed on the way.
pub(super) fn provenance(provenance: &Provenance) -> Vec<String> {
    let mut notes = Vec::new();
    for step in &provenance.steps {
        let results = first_paths(&step.results, MAX_LISTED_FILES);
        let sources = first_paths(&step.sources, MAX_LISTED_FILES);
        let mut text = format!("[frontend.{}] made {results} from {sources}", step.frontend);
        if !step.output.lines.is_empty() {
            text += &with_output(", and said:", &step.output);
        }
        notes.extend(text.lines().map(str::to_owned));
        notes.extend(unlisted_note(&step.frontend, &step.unlisted_files));
    }
    notes
}

pub(super) fn error(error: &FrontendError) -> DescribedResult {
    let name = &error.frontend;
    match &error.kind {
        FrontendErrorKind::UnreadableInputs(cause) => DescribedResult::new(
            Verdict::Error,
            &format!("the `inputs` of [frontend.{name}] in {CONFIG_FILE}: {cause}"),
        ),
        FrontendErrorKind::NameClash { own_file, source } => DescribedResult::new(
            Verdict::Error,
            &format!("[frontend.{name}] has a file `{own_file}`, where `{source}` must go"),
        ),
        FrontendErrorKind::CannotStart { program, reason } => cannot_start(name, program, reason),
        FrontendErrorKind::Failed(run) => failed_run(name, run),
        FrontendErrorKind::ResultTooLarge(result) => {
            let limit = SOURCE_BYTES >> 20;
            DescribedResult::new(
                Verdict::Error,
                &format!("[frontend.{name}] made a {result} larger than the limit of {limit} MiB"),
            )
        }
    }
}

fn cannot_start(name: &str, program: &str, reason: &StartError) -> DescribedResult {
    let cause = match reason {
        StartError::LookupFailed(cause) => cause,
        StartError::NotInstalled | StartError::NoSuchFile => {
            "it is not on PATH, among the `inputs`, or made by `build`"
        }
        StartError::LeftOverBinary => {
            "it is a compiled file that may be older than its source, so `build` has to make it"
        }
        StartError::CarriageReturnInShebang => {
            "its `#!` line ends in a carriage return; save it with Unix line ends"
        }
    };
    let message = format!("[frontend.{name}] cannot start `{program}`: {cause}");
    let mut described = DescribedResult::new(Verdict::Error, &message);
    if let StartError::LookupFailed(_) | StartError::NotInstalled = reason {
        described.reason = Some(ErrorCause::NotInstalled);
    }
    described
}

fn failed_run(name: &str, run: &FailedRun) -> DescribedResult {
    let headline = symptom_in_words(name, &run.symptom);
    let mut described = DescribedResult::new(Verdict::Error, &with_output(&headline, &run.output));
    if let Some(error) = &run.error {
        // The tool's own error becomes the message, and the headline introduces the tool's output.
        let mut notes = described.notes;
        notes.insert(0, format!("{headline}:"));
        described = DescribedResult::error(vec![error.clone()]);
        described.notes = notes;
    }

    described.reason = run.missing.as_ref().map(|thing| match thing {
        MissingThing::Program(_) | MissingThing::Package => ErrorCause::NotInstalled,
        _ => ErrorCause::MissingFile,
    });
    let notes = &mut described.notes;
    if !run.is_supplied {
        notes.extend(run.missing.as_ref().map(|thing| missing_note(name, thing)));
    }
    notes.extend(unlisted_note(name, &run.unlisted_files));
    notes.extend(compiled_note(name, &run.compiled_files));
    if let RunSymptom::Exited { wrote_result, .. } = run.symptom
        && wrote_result
        && run.error.is_none()
    {
        notes.push("it did write a result; if that is whole, it must exit with status 0".into());
    }
    described
}

fn missing_note(name: &str, thing: &MissingThing) -> String {
    let table = format!("[frontend.{name}]");
    match thing {
        MissingThing::Program(program) => format!(
            "it starts `{program}`, which is not on PATH, or is not named by a command, a Makefile \
             or a shell script of {table}"
        ),
        MissingThing::UnlistedArgument(word) => {
            format!("the command names `{word}`; add that file to the `inputs` of {table}")
        }
        MissingThing::WrongArgument(word) => format!(
            "the command names `{word}`, which is not there; correct the command or the `workdir` \
             of {table}"
        ),
        MissingThing::DerivedFromSource(argument) => format!(
            "it was given `{argument}`; if it expects another form, such as `./{{source}}` or \
             `{{folder}}/`, write that in the `run` of {table}"
        ),
        MissingThing::OutsidePath(path) => format!(
            "it cannot see {path}, which is outside its own folder; add that path to the \
             `dependencies` of {table}, or name a file of the project by a relative path"
        ),
        MissingThing::Package => format!(
            "it cannot download packages; it can read those that are already on this machine if \
             their folder is among the `dependencies` of {table}"
        ),
        MissingThing::File => format!(
            "it can read only its sources and the `inputs` of {table}; if it lacks a file, add \
             that in {CONFIG_FILE}"
        ),
    }
}

/// Describes a failure that an unwanted bootstrap explains. The instruction that last wrote the
/// wrong cell is then not at fault, so the usual search for a cause is left out.
pub(super) fn blame_bootstrap(
    provenance: &Provenance,
    failure: DescribedResult,
) -> DescribedResult {
    let mut steps = provenance.steps.iter();
    let Some((step, call)) = steps.find_map(|step| Some((step, step.unwanted_bootstrap.as_ref()?)))
    else {
        return failure;
    };
    let problem = call
        .error("the assembly starts with the bootstrap, but this program has no Sys.init to call")
        .hint(format!(
            "this test sets up the stack itself; write the bootstrap only if there is a Sys.init, \
             or put your translator's option for leaving it out in `without-bootstrap` of \
             [frontend.{}]",
            step.frontend
        ));
    let check = failure.check.or(failure.problems.into_iter().next());
    DescribedResult {
        notes: vec![format!("as a result, {}", failure.message)],
        check,
        ..DescribedResult::failure(vec![problem])
    }
}

/// Returns whether `warning` is at the line where an unwanted bootstrap calls `Sys.init`.
pub(super) fn is_at_unwanted_bootstrap(warning: &Problem, facts: &Facts) -> bool {
    let steps = facts.provenance.steps.iter();
    steps
        .filter_map(|step| step.unwanted_bootstrap.as_ref())
        .any(|call| call.file == warning.file && call.line == warning.diagnostic.line)
}

fn symptom_in_words(name: &str, symptom: &RunSymptom) -> String {
    match symptom {
        RunSymptom::BuildFailed => format!("the build of [frontend.{name}] failed"),
        RunSymptom::Exited { status, .. } => {
            format!("[frontend.{name}] failed with status {status}")
        }
        RunSymptom::PrintedNothing => format!("[frontend.{name}] printed nothing"),
        RunSymptom::EmptyResult { expected } => {
            format!("[frontend.{name}] wrote an empty {expected}")
        }
        RunSymptom::MissingResult { expected, written } if written.is_empty() => format!(
            "[frontend.{name}] wrote no {expected}; if it prints its result, add \
             `output = \"stdout\"`"
        ),
        RunSymptom::MissingResult { expected, written } => {
            let written = first_paths(written, MAX_WRONG_FILES);
            format!("[frontend.{name}] wrote {written}, and no {expected} beside its source")
        }
    }
}

/// Returns a note about the files beside a frontend that its `inputs` omit, if there are any.
pub fn unlisted_note(name: &str, paths: &[String]) -> Option<String> {
    if paths.is_empty() {
        return None;
    }
    Some(format!(
        "[frontend.{name}] runs without these files beside it, which its `inputs` do not list: {}",
        abridged_paths(paths)
    ))
}

fn compiled_note(name: &str, paths: &[String]) -> Option<String> {
    if paths.is_empty() {
        return None;
    }
    Some(format!(
        "[frontend.{name}] runs without these compiled files, which may be older than their source \
         and have to be made by its `build` command: {}",
        abridged_paths(paths)
    ))
}

/// Lists the first few `paths`, and says how many more there are.
fn abridged_paths(paths: &[String]) -> String {
    let mut list = first_paths(paths, MAX_LISTED_FILES);
    if paths.len() > MAX_LISTED_FILES {
        list += &format!(" and {} more", paths.len() - MAX_LISTED_FILES);
    }
    list
}

fn first_paths(paths: &[String], limit: usize) -> String {
    paths[..paths.len().min(limit)].join(", ")
}
