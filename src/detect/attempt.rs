//! Tries the recipes of its language on one candidate, until the candidate builds and runs.

use std::collections::BTreeSet;

use hackbuild_pipeline::TestResult;
use hackbuild_pipeline::result::{FrontendErrorKind, MissingThing, RunSymptom, StartError};
use hackbuild_project::frontend::{FrontendConfig, is_executable};

use super::convention::{Conventions, Evidence, Tried, failed_run, frontend_error};
use super::jobs::Sample;
use super::languages::Recipe;
use super::recipe::Candidate;
use super::survey::{is_ignored, names_job, quoted};
use super::{Detector, Interrupted};
use crate::report::describe;

/// If one build makes several programs, at most this many are tried.
const MOST_PRODUCTS: usize = 4;

/// The most folders that are created for the output of a Makefile.
const MOST_FOLDERS: usize = 3;

/// The words with which GCC and its linker begin to say that they cannot write a file.
const CANNOT_WRITE: [&str; 3] = [
    "can't create ",
    "cannot open output file ",
    "opening dependency file ",
];

/// What a build prints, besides that a file is missing, if the tool has source in another folder.
const SIGNS_OF_MORE_SOURCE: [&str; 8] = [
    "cannot find symbol",
    "could not be found",
    "failed to load",
    "ImportError",
    "SyntaxError: Cannot use import",
    "undefined reference",
    "Undefined symbols",
    "workspace",
];

/// A table that did not work.
pub struct Failure {
    pub config: FrontendConfig,
    /// What a test would have said. It is `None` if the build succeeded and made no program.
    pub result: Option<Box<TestResult>>,
    /// Whether the tool ran and understood no arguments. Otherwise it did not build or did not
    /// start, which other inputs or another recipe may change.
    pub has_run: bool,
}

impl Failure {
    /// Returns whether the table needs a program that this machine does not have.
    pub fn lacks_program(&self) -> bool {
        let is_not_installed = matches!(
            self.result.as_deref().and_then(frontend_error),
            Some(FrontendErrorKind::CannotStart {
                reason: StartError::NotInstalled,
                ..
            })
        );
        is_not_installed || matches!(self.missing(), Some(MissingThing::Program(_)))
    }

    /// Returns whether the build would have to download a package.
    pub fn lacks_package(&self) -> bool {
        matches!(self.missing(), Some(MissingThing::Package))
    }

    /// Returns whether the tool ended normally and reported no error, but did not write the
    /// expected file.
    pub(super) fn ended_without_error(&self) -> bool {
        let Some(run) = self.result.as_deref().and_then(failed_run) else {
            return false;
        };
        matches!(run.symptom, RunSymptom::MissingResult { .. })
            && run.error.is_none()
            && self.error_line().is_none()
    }

    /// Returns one line that says what went wrong, in the tool's own words where it has any.
    pub fn cause(&self) -> String {
        let Some(result) = &self.result else {
            return "the build made no program".into();
        };
        let message = describe(result).message;
        if failed_run(result).is_none_or(|run| run.error.is_some()) {
            return message;
        }
        match self.error_line().or(self.output().last()) {
            Some(line) => format!("{message}: {}", line.trim()),
            None => message,
        }
    }

    /// Returns a few words that say how the tool was built or started.
    pub fn summary(&self) -> String {
        let FrontendConfig { build, run, .. } = &self.config;
        let command = if build.is_empty() { run } else { build };
        let words: Vec<_> = command
            .iter()
            .map(|word| if word.contains('\n') { "SCRIPT" } else { word })
            .collect();
        let mut text = format!("`{}`", words[..words.len().min(8)].join(" "));
        if let Some(folder) = &self.config.workdir {
            text += &format!(" in {folder}");
        }
        if self.has_run {
            text += ", with each usual list of arguments";
        }
        text
    }

    /// Returns the table as a starting point for the user, with a word in place of any product
    /// that was never built.
    pub fn table_to_correct(&self) -> FrontendConfig {
        let mut config = self.config.clone();
        if let Some(word) = config.run.iter_mut().find(|word| is_product(word)) {
            *word = "./PROGRAM".into();
        }
        if !config.uses("{source}") && !config.uses("{folder}") {
            config.run.push("{source}".into());
        }
        config
    }

    fn output(&self) -> &[String] {
        let run = self.result.as_deref().and_then(failed_run);
        run.map_or(&[], |run| &run.output.lines)
    }

    fn error_line(&self) -> Option<&String> {
        let mut lines = self.output().iter();
        lines.find(|line| line.to_lowercase().contains("error"))
    }

    /// Returns whether the tool may work if it is given the files of a larger folder.
    fn may_lack_files(&self) -> bool {
        let says = |sign| self.output().iter().any(|line| line.contains(sign));
        matches!(
            self.missing(),
            Some(MissingThing::File | MissingThing::WrongArgument(_))
        ) || (!self.has_run && SIGNS_OF_MORE_SOURCE.into_iter().any(says))
    }

    /// Returns the folder into which the build could not write, because the folder does not exist.
    fn absent_output_folder(&self) -> Option<String> {
        self.output().iter().find_map(|line| {
            let line = line.strip_suffix(": No such file or directory")?;
            let (_, path) = CANNOT_WRITE
                .iter()
                .find_map(|words| line.split_once(words))?;
            Some(path.rsplit_once('/')?.0.to_owned())
        })
    }

    fn missing(&self) -> Option<&MissingThing> {
        failed_run(self.result.as_deref()?)?.missing.as_ref()
    }
}

enum Outcome {
    Works(Box<Tried>),
    Failed(Box<Failure>),
}

pub struct Attempt<'a> {
    pub detector: &'a Detector<'a>,
    pub candidate: Candidate<'a>,
    pub samples: &'static [Sample],
}

impl Attempt<'_> {
    /// Returns the table that works, or else a failure for each recipe that was tried.
    pub fn run(&self) -> Result<Result<Tried, Vec<Failure>>, Interrupted> {
        let mut failures = Vec::new();
        for recipe in self.candidate.main.language.recipes {
            let mut furthest: Option<Failure> = None;
            for config in self.candidate.tables(recipe) {
                let failure = match self.try_with_dependencies(recipe, config)? {
                    Outcome::Works(tried) => return Ok(Ok(*tried)),
                    Outcome::Failed(failure) => *failure,
                };
                let may_lack_files = failure.may_lack_files();
                // The failure with a larger set of inputs is kept only if the tool has now run, or
                // if the larger set has supplied a missing file.
                let has_got_further = furthest.as_ref().is_none_or(|earlier| {
                    failure.has_run
                        || (earlier.missing() == Some(&MissingThing::File)
                            && failure.missing().is_none())
                });
                if has_got_further {
                    furthest = Some(failure);
                }
                if !may_lack_files {
                    break;
                }
            }
            let Some(failure) = furthest else { continue };
            // Another recipe would give the same program, unless this build has made some other
            // program altogether.
            let is_final = failure.has_run
                && !failure.may_lack_files()
                && !recipe.run.iter().any(|word| is_product(word));
            failures.push(failure);
            if is_final {
                break;
            }
        }
        Ok(Err(failures))
    }

    /// Tries a table. A tool gets no dependency that it does not need, because dependencies are
    /// scanned by every command, and keep results from being shared between machines.
    fn try_with_dependencies(
        &self,
        recipe: &Recipe,
        mut config: FrontendConfig,
    ) -> Result<Outcome, Interrupted> {
        let workspace = self.detector.workspace;
        config.dependencies = workspace.dependencies(&[]);
        let mut outcome = self.try_table(&config)?;
        // A Makefile often relies on an empty folder for its output, which is not an input.
        let target = config.build.get(1).cloned();
        let mut folders = Vec::new();
        while let Outcome::Failed(failure) = &outcome
            && recipe.build.first() == Some(&"make")
            && folders.len() < MOST_FOLDERS
            && let Some(folder) = failure.absent_output_folder()
        {
            folders.push(folder);
            let start = match &target {
                Some(target) => ["sh", "-c", "mkdir -p -- \"$@\" && make \"$0\"", target],
                None => ["sh", "-c", "mkdir -p -- \"$@\" && make", "sh"],
            };
            config.build = [&start.map(str::to_owned), &folders[..]].concat();
            outcome = self.try_table(&config)?;
        }
        let mut usual = Vec::new();
        for more in recipe.dependencies {
            let Outcome::Failed(failure) = &outcome else {
                break;
            };
            if failure.has_run
                || !matches!(
                    failure.missing(),
                    Some(MissingThing::Package | MissingThing::File)
                )
            {
                break;
            }
            usual.extend_from_slice(more);
            let dependencies = workspace.dependencies(&usual);
            if dependencies != config.dependencies {
                config.dependencies = dependencies;
                outcome = self.try_table(&config)?;
            }
        }
        Ok(outcome)
    }

    fn try_table(&self, config: &FrontendConfig) -> Result<Outcome, Interrupted> {
        let failure = |config: &FrontendConfig, result, has_run| {
            Outcome::Failed(Box::new(Failure {
                config: config.clone(),
                result,
                has_run,
            }))
        };
        let commands = match self.run_commands(config) {
            Ok(commands) => commands,
            Err(result) => {
                let result = result.ok_or(Interrupted)?;
                return Ok(failure(config, Some(result), false));
            }
        };
        let Candidate {
            job, main, survey, ..
        } = self.candidate;
        let workdir = config.working_folder();
        let code = survey
            .below(&workdir, main)
            .filter(|file| !file.is_test(&workdir));
        let literals: BTreeSet<_> = code.flat_map(|file| quoted(&file.text)).collect();

        let mut best: Option<Tried> = None;
        for run in commands {
            let conventions = Conventions {
                detector: self.detector,
                job,
                samples: self.samples,
                base: &FrontendConfig {
                    run,
                    ..config.clone()
                },
                literals: &literals,
            };
            let tried = conventions.search()?;
            if tried.best_evidence() == Evidence::Translated {
                return Ok(Outcome::Works(tried.into()));
            }
            if best
                .as_ref()
                .is_none_or(|best| tried.score() > best.score())
            {
                best = Some(tried);
            }
        }
        Ok(match best {
            None => failure(config, None, false),
            Some(best) if best.best_evidence() > Evidence::None => Outcome::Works(best.into()),
            Some(best) => failure(&best.config, best.failure.clone(), !best.cannot_start()),
        })
    }

    /// Builds the tool, and returns the commands that may start it. If the recipe does not know what
    /// the build makes, there is a command for each program that the build wrote.
    fn run_commands(
        &self,
        config: &FrontendConfig,
    ) -> Result<Vec<Vec<String>>, Option<Box<TestResult>>> {
        let job = self.candidate.job;
        let trial = self.detector.plan_trial(job, &self.samples[0], config);
        let built = trial
            .build
            .map(|build| self.detector.trials.evaluate(&build));
        let product = config.run.iter().position(|word| is_product(word));
        let Some((built, position)) = built.transpose()?.zip(product) else {
            return Ok(vec![config.run.clone()]);
        };

        let workdir = config.working_folder();
        let mut products = Vec::new();
        for (path, blob) in built.files() {
            let is_wanted = match config.run[position].as_str() {
                "<jar>" => path.ends_with(".jar"),
                _ => is_executable(path, blob.bytes()),
            };
            if let Some(path) = path.strip_prefix(&workdir)
                && is_wanted
                && (!is_ignored(path) || path.starts_with("target/"))
            {
                products.push(path);
            }
        }
        products.sort_by_key(|path| {
            let name = path.rsplit('/').next().unwrap_or_default();
            let is_own = name == self.candidate.main.stem();
            let relevance = match names_job(name, job) {
                Some(true) => 0,
                None => 1,
                Some(false) => 2,
            };
            (name.to_lowercase().contains("test"), !is_own, relevance)
        });
        let command = |product| {
            let mut run = config.run.clone();
            run[position] = format!("./{product}");
            run
        };
        Ok(products
            .into_iter()
            .take(MOST_PRODUCTS)
            .map(command)
            .collect())
    }
}

fn is_product(word: &str) -> bool {
    matches!(word, "<executable>" | "<jar>")
}
