//! Tries the recipes of its language on one candidate, until the candidate builds and runs.

use std::collections::BTreeSet;

use hackbuild_pipeline::TestResult;
use hackbuild_pipeline::result::{FrontendErrorKind, MissingThing, StartError};
use hackbuild_project::frontend::{FrontendConfig, is_executable};

use super::convention::{Conventions, Evidence, Tried, failed_run, frontend_error};
use super::jobs::Sample;
use super::languages::Recipe;
use super::recipe::Candidate;
use super::survey::{is_ignored, names_job, quoted};
use super::{Detector, Interrupted};

/// The most programs that are tried of those that one build makes.
const MOST_PRODUCTS: usize = 4;

/// A table that did not work.
pub struct Failure {
    pub config: FrontendConfig,
    /// What a test would have said. It is `None` if the build succeeded and made no program.
    pub result: Option<Box<TestResult>>,
    /// Whether the tool ran and understood no arguments. Otherwise it did not build or did not
    /// start, which other inputs or another recipe may change.
    has_run: bool,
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

    /// Returns a few words that say how the tool was built or started.
    pub fn summary(&self) -> String {
        let FrontendConfig { build, run, .. } = &self.config;
        let command = if build.is_empty() { run } else { build };
        let words: Vec<_> = command
            .iter()
            .map(|word| word.lines().next().unwrap_or_default())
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
            config.run.push("{source}".into());
        }
        config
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
    /// Returns the table that works, or else the first failure of each recipe.
    pub fn run(&self) -> Result<Result<Tried, Vec<Failure>>, Interrupted> {
        let mut failures = Vec::new();
        for recipe in self.candidate.main.language.recipes {
            for (index, config) in self.candidate.tables(recipe).into_iter().enumerate() {
                let is_found_by_looking = config.run.iter().any(|word| is_product(word));
                let failure = match self.try_with_dependencies(recipe, config)? {
                    Outcome::Works(tried) => return Ok(Ok(*tried)),
                    Outcome::Failed(failure) => *failure,
                };
                let is_refusal = failure.has_run && failure.missing() != Some(&MissingThing::File);
                let ends_recipe = failure.lacks_program() || failure.result.is_none() || is_refusal;
                if index == 0 || is_refusal {
                    failures.push(failure);
                }
                // Another recipe would give the same program, unless this build made a different
                // program altogether.
                if is_refusal && !is_found_by_looking {
                    return Ok(Err(failures));
                }
                if ends_recipe {
                    break;
                }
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

    /// Returns the commands that may start the tool. If the recipe does not know what the build
    /// makes, the tool is built, and there is a command for each program that the build wrote.
    fn run_commands(
        &self,
        config: &FrontendConfig,
    ) -> Result<Vec<Vec<String>>, Option<Box<TestResult>>> {
        let Some(position) = config.run.iter().position(|word| is_product(word)) else {
            return Ok(vec![config.run.clone()]);
        };
        let job = self.candidate.job;
        let trial = self.detector.plan_trial(job, &self.samples[0], config);
        let build = trial.build.expect("a recipe with a product has a build");
        let built = self.detector.trials.evaluate(&build)?;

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
