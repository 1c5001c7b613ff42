//! Finds out how a tool wants to be called, by running it on tiny programs in each usual way.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use hackbuild_engine::digest::Blob;
use hackbuild_formats::asm;
use hackbuild_formats::profile::Profile;
use hackbuild_pipeline::result::{FailedRun, FrontendErrorKind, RunSymptom, TestError};
use hackbuild_pipeline::{TestResult, Trial, call_of_sys_init};
use hackbuild_project::frontend::{FrontendConfig, STDOUT};
use hackbuild_project::verdict::Verdict;
use hackbuild_project::{Origin, Source, Translation};

use super::jobs::{Job, Sample};
use super::{Detector, Interrupted};

/// The usual ways of naming the program. The course's own way comes first.
const FORMS: [&str; 13] = [
    "{source}",
    "./{source}",
    "{source/}",
    "./{source/}",
    "{folder}",
    "{folder}/",
    "./{folder}",
    "./{folder}/",
    "{parent}/{source}",
    "{parent}/{folder}",
    "{parent}/{folder}/",
    "{sources}",
    "{name}",
];
/// These forms are enough to tell whether an unusual list of arguments is understood at all.
const FIRST_FORMS: [&str; 2] = ["./{source}", "./{folder}"];

/// Stands for one of [`FORMS`] in a list of arguments.
const PROGRAM: &str = "<program>";

/// Shell commands for a tool that asks for the path, and for a tool that reads standard input.
const ANSWER_PROMPT: &str = "printf '%s\\n' \"$0\" | \"$@\"";
const PIPE_SOURCE: &str = "\"$@\" <\"$0\"";

/// The most options that are taken from a tool's source and tried.
const MOST_OPTIONS: usize = 6;

/// The time after which no further arguments are tried, unless the tool has understood some.
const PATIENCE: Duration = Duration::from_secs(30);

/// What a tool prints if it fails before it has looked at its arguments.
const START_UP_ERRORS: [&str; 8] = [
    "Cannot find module",
    "Could not find or load main class",
    "ERR_MODULE_NOT_FOUND",
    "ImportError",
    "IndentationError",
    "No module named",
    "NoClassDefFoundError",
    "SyntaxError",
];

/// How far a run showed that the tool understood its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    None,
    /// The tool wrote the expected file, but the file lacks the sample's evidence.
    WroteFile,
    Translated,
}

/// A table, and what came of it on each sample.
#[derive(Clone)]
pub struct Tried {
    pub config: FrontendConfig,
    pub evidence: Vec<Evidence>,
    /// The result of the first sample on which the tool failed.
    pub failure: Option<Box<TestResult>>,
    /// See [`super::Tool::has_unknown_switch`].
    pub has_unknown_switch: bool,
    /// The name of the file that holds an analyzer's parse tree, if that is not the usual name.
    misnamed_tree: Option<String>,
    /// What the tool made of each sample.
    results: Vec<String>,
}

impl Tried {
    pub fn best_evidence(&self) -> Evidence {
        self.evidence
            .iter()
            .copied()
            .max()
            .unwrap_or(Evidence::None)
    }

    fn count(&self, least: Evidence) -> usize {
        self.evidence.iter().filter(|&&each| each >= least).count()
    }

    /// Returns a value that is greater for a better table. Translated samples count first, and
    /// then the samples for which any file was written.
    pub fn score(&self) -> (usize, usize) {
        (
            self.count(Evidence::Translated),
            self.count(Evidence::WroteFile),
        )
    }

    fn is_complete(&self) -> bool {
        self.count(Evidence::Translated) == self.evidence.len()
    }

    /// Returns whether the tool failed in a way that no other arguments would change.
    pub fn cannot_start(&self) -> bool {
        let Some(result) = self.failure.as_deref() else {
            return false;
        };
        match frontend_error(result) {
            Some(FrontendErrorKind::Failed(run)) => {
                let says = |error| run.output.lines.iter().any(|line| line.contains(error));
                run.symptom == RunSymptom::BuildFailed || START_UP_ERRORS.into_iter().any(says)
            }
            Some(
                FrontendErrorKind::CannotStart { .. } | FrontendErrorKind::UnreadableInputs(_),
            ) => true,
            _ => false,
        }
    }

    /// Looks at what an analyzer wrote. Many give their files unusual names, so as not to overwrite
    /// the expected files.
    fn examine_xml(&mut self, files: &[Source], sample: &Sample) -> Evidence {
        let tokens = format!("{}T", sample.name);
        self.config.tokens = files.iter().any(|file| file.stem() == tokens);
        let is_tree = |file: &&Source| {
            evidence_in(&file.blob.text(), sample, &self.config) == Evidence::Translated
        };
        match files.iter().find(is_tree).map(Source::stem) {
            Some(stem) if stem == sample.name => return Evidence::Translated,
            Some(stem) => {
                self.misnamed_tree = Some(format!("{stem}.xml").replace(sample.name, "{name}"))
            }
            None => {}
        }
        Evidence::WroteFile
    }

    /// Returns whether the tool printed `text` when it failed.
    fn mentions(&self, text: &str) -> bool {
        let run = self.failure.as_deref().and_then(failed_run);
        run.is_some_and(|run| run.output.lines.iter().any(|line| line.contains(text)))
    }

    fn lacks_file(&self) -> bool {
        let run = self.failure.as_deref().and_then(failed_run);
        run.is_some_and(|run| run.missing.is_some())
    }

    /// Returns whether the tool never ended, as a tool does that keeps asking for input.
    fn hangs(&self) -> bool {
        self.failure.as_deref().is_some_and(|result| {
            result.verdict() == Verdict::Timeout
                || crate::report::describe(result)
                    .message
                    .contains("MiB of output")
        })
    }
}

pub fn frontend_error(result: &TestResult) -> Option<&FrontendErrorKind> {
    match result {
        TestResult::Error(_, error) => match &**error {
            TestError::Frontend(error) => Some(&error.kind),
            _ => None,
        },
        _ => None,
    }
}

pub fn failed_run(result: &TestResult) -> Option<&FailedRun> {
    match frontend_error(result)? {
        FrontendErrorKind::Failed(run) => Some(run),
        _ => None,
    }
}

/// The search for the calling convention of one program.
pub struct Conventions<'a> {
    pub detector: &'a Detector<'a>,
    pub job: &'static Job,
    pub samples: &'static [Sample],
    /// The table, whose `run` starts the tool and has no arguments yet.
    pub base: &'a FrontendConfig,
    /// The pieces of the tool's source that stand in quotes.
    pub literals: &'a BTreeSet<&'a str>,
}

impl Conventions<'_> {
    /// Returns the best table. If nothing works, that is the table with the course's convention.
    pub fn search(&self) -> Result<Tried, Interrupted> {
        let commands = self.commands();
        let mut best = self.try_command(&commands[0], FORMS[0])?;
        if best.cannot_start() && best.best_evidence() == Evidence::None {
            return Ok(best);
        }
        let started = Instant::now();
        let mut hangs = best.hangs();
        for (index, command) in commands.iter().enumerate() {
            let gets_input = command[0] == "sh" && self.base.run[0] != "sh";
            if hangs && !gets_input {
                continue;
            }
            let others = FORMS.into_iter().filter(|form| !FIRST_FORMS.contains(form));
            let forms: Vec<_> = match index {
                0 => FORMS[1..].to_vec(),
                _ => FIRST_FORMS.into_iter().chain(others).collect(),
            };
            for (position, form) in forms.into_iter().enumerate() {
                let is_understood = best.best_evidence() == Evidence::Translated;
                if best.is_complete()
                    || (index > 0 && position >= FIRST_FORMS.len() && !is_understood)
                {
                    break;
                }
                if started.elapsed() > PATIENCE && !is_understood {
                    return Ok(best);
                }
                let tried = self.try_command(command, form)?;
                let has_hung = tried.hangs();
                // If `./` has only helped the tool to its next error, that error is the real one.
                let has_found_file =
                    index == 0 && position == 0 && best.lacks_file() && !tried.lacks_file();
                // The same holds for an option that the tool had asked for.
                let mut options = command.iter().filter(|word| word.starts_with("--"));
                let has_given_option =
                    options.any(|option| best.mentions(option) && !tried.mentions(option));
                let has_got_further =
                    tried.score() == best.score() && (has_found_file || has_given_option);
                if tried.score() > best.score() || has_got_further {
                    best = tried;
                }
                // Each further hang would cost a whole timeout.
                if has_hung {
                    hangs = true;
                    break;
                }
            }
            if best.best_evidence() == Evidence::Translated {
                break;
            }
        }
        self.with_bootstrap_switches(best)
    }

    /// Returns the commands to try, each of which holds [`PROGRAM`].
    fn commands(&self) -> Vec<Vec<String>> {
        let mut lists = vec![
            vec![PROGRAM],
            vec![PROGRAM, "{output}"],
            vec![PROGRAM, "-o", "{output}"],
            vec!["-o", "{output}", PROGRAM],
        ];
        let subcommands = self.job.subcommands.iter().copied();
        for word in subcommands.filter(|word| self.literals.contains(word)) {
            lists.push(vec![word, PROGRAM]);
        }
        let options = self.options(&["in", "file", "path", "dir", "src", "source", "vm", "asm"]);
        let output_options = self.options(&["out", "dest"]);
        for option in &options {
            lists.push(vec![option, PROGRAM]);
            if let Some(output) = output_options.first().filter(|output| *output != option) {
                lists.push(vec![option, PROGRAM, output, "{output}"]);
            }
        }
        let run = || self.base.run.iter().map(String::as_str);
        let mut commands: Vec<Vec<_>> = lists
            .into_iter()
            .map(|list| run().chain(list).collect())
            .collect();
        for script in [ANSWER_PROMPT, PIPE_SOURCE] {
            commands.push(
                ["sh", "-c", script, PROGRAM]
                    .into_iter()
                    .chain(run())
                    .collect(),
            );
        }
        let owned = |words: Vec<&str>| words.into_iter().map(str::to_owned).collect();
        commands.into_iter().map(owned).collect()
    }

    /// Returns the options in the tool's source that may be about one of `topics`, the likeliest
    /// first. Some libraries, such as Go's `flag`, are given an option's name without its dashes.
    fn options(&self, topics: &[&str]) -> Vec<String> {
        let mut found = Vec::new();
        for literal in self.literals {
            let name = literal.trim_start_matches('-');
            let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.len() <= 24
                && name
                    .chars()
                    .all(|c| c.is_ascii_alphabetic() || "-_".contains(c));
            let is_on_topic = topics
                .iter()
                .any(|topic| name.to_lowercase().contains(topic));
            let has_dashes = name.len() < literal.len();
            let is_initial = name.len() == 1 && topics.iter().any(|topic| topic.starts_with(name));
            match (is_name, has_dashes) {
                (true, true) if is_on_topic => found.push((0, literal.to_string())),
                (true, true) if is_initial => found.push((1, literal.to_string())),
                (true, false) if is_on_topic && name == name.to_lowercase() => {
                    found.push((2 + name.len(), format!("--{name}")));
                }
                (true, false) if is_initial => found.push((2, format!("-{name}"))),
                _ => {}
            }
        }
        found.sort();
        found
            .into_iter()
            .take(MOST_OPTIONS)
            .map(|(_, option)| option)
            .collect()
    }

    /// Tries `command` with `form` in place of [`PROGRAM`]. If the tool puts its result in an
    /// unusual place, the table is corrected and tried again.
    fn try_command(&self, command: &[String], form: &str) -> Result<Tried, Interrupted> {
        let mut config = self.base.clone();
        let fill_in = |word: &String| {
            if word == PROGRAM {
                form.into()
            } else {
                word.clone()
            }
        };
        config.run = command.iter().map(fill_in).collect();
        let tried = self.try_table(config)?;
        let Some(output) = self.unusual_output(&tried) else {
            return Ok(tried);
        };
        let mut config = tried.config.clone();
        config.output = Some(output);
        if config.check(self.job.name).is_err() {
            return Ok(tried);
        }
        let corrected = self.try_table(config)?;
        // Almost any tool prints something or writes some file, so only a translation counts.
        Ok(if corrected.score().0 > tried.score().0 {
            corrected
        } else {
            tried
        })
    }

    fn unusual_output(&self, tried: &Tried) -> Option<String> {
        if tried.misnamed_tree.is_some() {
            return tried.misnamed_tree.clone();
        }
        let run = failed_run(tried.failure.as_deref()?)?;
        let RunSymptom::MissingResult { written, .. } = &run.symptom else {
            return None;
        };
        let failed = tried
            .evidence
            .iter()
            .position(|&each| each == Evidence::None)?;
        let is_of_tokens = |path: &&String| self.job.to == "xml" && path.ends_with("T.xml");
        let written: Vec<_> = written.iter().filter(|path| !is_of_tokens(path)).collect();
        match written[..] {
            [] if !run.output.lines.is_empty() => Some(STDOUT.into()),
            [path] => Some(path.replace(self.samples[failed].name, "{name}")),
            _ => None,
        }
    }

    pub fn try_table(&self, config: FrontendConfig) -> Result<Tried, Interrupted> {
        let mut tried = Tried {
            config,
            evidence: Vec::new(),
            failure: None,
            has_unknown_switch: false,
            misnamed_tree: None,
            results: Vec::new(),
        };
        for sample in self.samples {
            let mut evidence = Evidence::None;
            let mut text = String::new();
            if !tried.cannot_start() && !tried.hangs() {
                let trial = self.detector.plan_trial(self.job, sample, &tried.config);
                match self.detector.trials.evaluate(&trial.run) {
                    Ok(generated) => {
                        text = generated
                            .files
                            .iter()
                            .map(|file| file.blob.text())
                            .collect();
                        evidence = evidence_in(&text, sample, &tried.config);
                        if self.job.to == "xml" {
                            evidence = tried.examine_xml(&generated.files, sample);
                        }
                    }
                    Err(result) => {
                        let result = result.ok_or(Interrupted)?;
                        tried.failure.get_or_insert(result);
                    }
                }
            }
            tried.evidence.push(evidence);
            tried.results.push(text);
        }
        Ok(tried)
    }

    /// Looks for the option with which a translator leaves out a bootstrap that it would write for
    /// a single file, or adds the bootstrap that it would leave out for a folder.
    fn with_bootstrap_switches(&self, tried: Tried) -> Result<Tried, Interrupted> {
        let has_unwanted = |tried: &Tried| call_of_sys_init(&tried.results[0]).is_some();
        let lacks_wanted = |tried: &Tried| {
            tried.evidence.get(1) == Some(&Evidence::Translated)
                && !["@256", "@261"]
                    .iter()
                    .any(|stack| tried.results[1].contains(stack))
        };
        let is_right = |tried: &Tried| !has_unwanted(tried) && !lacks_wanted(tried);
        if self.job.from != "vm" || is_right(&tried) {
            return Ok(tried);
        }
        let mut switches = self.options(&["boot", "init", "no", "skip", "sys"]);
        let negated = switches
            .iter()
            .filter(|option| option.contains("boot") || option.contains("init"));
        switches.extend(
            negated
                .flat_map(|option| [option.replacen("--", "--no-", 1), format!("{option}=false")])
                .collect::<Vec<_>>(),
        );
        for switch in switches {
            // Some parsers take options only before the other arguments.
            for goes_first in [false, true] {
                let mut config = tried.config.clone();
                if goes_first && config.run.starts_with(&self.base.run) {
                    config.run.insert(self.base.run.len(), "{bootstrap}".into());
                }
                if has_unwanted(&tried) {
                    config.without_bootstrap = vec![switch.clone()];
                } else {
                    config.with_bootstrap = vec![switch.clone()];
                }
                let switched = self.try_table(config)?;
                if switched.score() >= tried.score() && is_right(&switched) {
                    return Ok(switched);
                }
            }
        }
        let is_setting = |literal: &&str| {
            let lower = literal.to_lowercase();
            !literal.contains(' ')
                && (literal.contains("BOOT")
                    || (lower.starts_with('-')
                        && (lower.contains("boot") || lower.contains("init"))))
        };
        Ok(Tried {
            has_unknown_switch: self.literals.iter().any(is_setting),
            ..tried
        })
    }
}

fn evidence_in(result: &str, sample: &Sample, config: &FrontendConfig) -> Evidence {
    // What a tool prints may be a log that merely quotes the result.
    let is_clean = !config.prints_result()
        || config.to != "asm"
        || asm::assemble(result, &asm::Options::plain(Profile::COURSE)).is_ok();
    if is_clean && sample.evidence.iter().all(|piece| result.contains(piece)) {
        Evidence::Translated
    } else {
        Evidence::WroteFile
    }
}

impl Detector<'_> {
    pub(super) fn plan_trial(&self, job: &Job, sample: &Sample, config: &FrontendConfig) -> Trial {
        let mut sources = Vec::new();
        for (stem, text) in sample.files {
            let path = format!("{}/{stem}.{}", sample.name, job.from);
            let text = text.replace('\n', self.line_ending);
            sources.push(Source::new(Origin::BuiltIn, path, Blob::new(text)));
        }
        let frontend = self.workspace.frontend(job.name, config).into();
        Trial::plan(Translation::new(&frontend, sample.name.into(), sources))
    }
}
