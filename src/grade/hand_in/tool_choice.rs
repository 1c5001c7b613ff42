//! Decides which table describes a student's tool. The teacher's decision about the student comes
//! first. With `detect`, the hand-in's own tables come next, and then what detection has found. The
//! suite's tables come last.

use std::sync::Arc;

use hackbuild_project::course;
use hackbuild_project::frontend::{FrontendConfig, serving};
use hackbuild_project::{Frontend, Translation};

use super::choice::CourseFolder;
use super::files::File;
use super::{Findings, OpenHandIn, tool};
use crate::detect::jobs::TRANSLATOR;
use crate::detect::{escaped, folder_of, folders_above};
use crate::grade::decision::Remedy;
use crate::grade::download::Attempt;
use crate::grade::refusal::{Reason, Refusal};

impl OpenHandIn<'_> {
    /// Returns the translation `wanted` with the student's own tools, and records any doubt about
    /// them.
    pub(super) fn translation(
        &self,
        wanted: &Translation,
        test: &str,
        findings: &mut Findings,
    ) -> Result<Translation, Refusal> {
        let mut earlier = Vec::new();
        for step in &wanted.earlier {
            earlier.push(self.translation(step, test, findings)?);
        }
        let frontend = match self.decided_tool(wanted)? {
            Some(frontend) => frontend,
            None => {
                let home = CourseFolder::of(wanted.name(), test);
                let frontend = self.find_tool(wanted, &home, findings)?;
                self.check_unread_parts(self.attempt_of(&frontend), findings)?;
                frontend
            }
        };
        Ok(Translation {
            frontend: frontend.into(),
            earlier,
            ..wanted.clone()
        })
    }

    /// Returns the tool that the teacher has written a table for, if there is one for this job.
    pub(super) fn decided_tool(&self, wanted: &Translation) -> Result<Option<Frontend>, Refusal> {
        let tables = self.student.decision.frontend.iter();
        let tables: Vec<_> = tables
            .map(|(name, config)| Arc::new(Frontend::placeholder(name, config)))
            .collect();
        match serving(
            &tables,
            wanted.frontend.config.job(),
            &wanted.source_paths(),
        )[..]
        {
            [] => Ok(None),
            [table] => self
                .described_tool(&table.name, &table.config, wanted)
                .map(Some),
            _ => Err(Refusal::new(
                Reason::Ambiguous,
                "several frontends in [student] serve this test; give them different patterns in `for`",
            )),
        }
    }

    /// Loads the tool of a table that is about this hand-in alone, with the class's dependencies. A
    /// table that matches none of the hand-in's files is no evidence about the student's work.
    pub(super) fn described_tool(
        &self,
        name: &str,
        config: &FrontendConfig,
        wanted: &Translation,
    ) -> Result<Frontend, Refusal> {
        let mut config = config.clone();
        for path in &self.context.dependencies {
            if !config.dependencies.contains(path) {
                config.dependencies.push(path.clone());
            }
        }
        let frontend = tool::load(self, name, &config, wanted.name())?.value;
        if frontend.inputs.iter().flatten().next().is_none() {
            let message =
                format!("no file of the hand-in matches the `inputs` of [frontend.{name}]");
            return Err(Refusal::new(Reason::NotRunnable, &message));
        }
        Ok(frontend)
    }

    fn find_tool(
        &self,
        wanted: &Translation,
        home: &CourseFolder,
        findings: &mut Findings,
    ) -> Result<Frontend, Refusal> {
        let job = wanted.frontend.config.job();
        let listed = serving(&self.context.frontends, job, &wanted.source_paths());
        if !self.context.detects_tools {
            return self.listed_tool(&listed, wanted, home, findings);
        }
        if let Some(frontend) = self.tool_of_own_table(wanted, home, findings)? {
            return Ok(frontend);
        }
        match self.detected_tool(wanted, home, findings) {
            // The suite may have a table for a language that detection does not know. Such a table
            // also shows how the tool should have worked, so that a failure can earn 0.
            Err(refusal) if refusal.reason != Reason::Ambiguous && !listed.is_empty() => self
                .listed_tool(&listed, wanted, home, findings)
                .map_err(|_| refusal),
            result => result,
        }
    }

    /// Finds the tool that fits one of the suite's `tables`.
    fn listed_tool(
        &self,
        tables: &[&Arc<Frontend>],
        wanted: &Translation,
        home: &CourseFolder,
        findings: &mut Findings,
    ) -> Result<Frontend, Refusal> {
        let frontend = tool::find(self, tables.iter().copied(), wanted, home, findings)?;
        self.note_doubts_about(&frontend, findings);
        let folder = frontend.supplied_from().unwrap_or_default();
        let config = moved_to(&frontend.config, &folder[self.shown("").len()..]);
        findings.remedy = Some(self.propose(&frontend.name, &config, wanted));
        Ok(frontend)
    }

    /// Proposes `config` as the student's table for the translation `wanted`. A translator's table
    /// serves only that test's project, because the student may have another translator for the
    /// other project.
    pub(super) fn propose(
        &self,
        name: &str,
        config: &FrontendConfig,
        wanted: &Translation,
    ) -> Remedy {
        let mut config = config.clone();
        config
            .dependencies
            .retain(|path| !self.context.dependencies.contains(path));
        config.serves.clear();
        if let Some(path) = wanted.source_paths().first()
            && config.from == TRANSLATOR.from
        {
            let folder = folder_of(path);
            let project = course::project_of_test(wanted.name(), folder);
            let is_of_project =
                |above: &&str| project.is_some() && course::project_of_path(above) == project;
            config.serves = vec![
                match folders_above(folder).take_while(is_of_project).last() {
                    Some(top) => escaped(top) + "**",
                    None => escaped(folder) + "*",
                },
            ];
        }
        Remedy::Frontend(name.into(), config.into())
    }

    /// Returns the latest attempt that any file of a student's tool comes from.
    fn attempt_of(&self, tool: &Frontend) -> Attempt {
        let folder = tool.supplied_from().unwrap_or_default();
        let is_input = |file: &&File| {
            let path = self.shown(&file.path);
            path.strip_prefix(folder).is_some_and(|path| {
                tool.inputs
                    .as_ref()
                    .is_ok_and(|inputs| inputs.contains_key(path))
            })
        };
        let later = self
            .contents
            .files
            .iter()
            .filter(|file| file.attempt != Attempt::default());
        later
            .filter(is_input)
            .map(|file| file.attempt)
            .max()
            .unwrap_or_default()
    }
}

/// Returns the table of a tool that lies in `folder`, with paths from the top of the hand-in.
pub fn moved_to(config: &FrontendConfig, folder: &str) -> FrontendConfig {
    let workdir = format!("{folder}{}", config.working_folder());
    let inputs = config.inputs.iter();
    FrontendConfig {
        inputs: inputs.map(|pattern| escaped(folder) + pattern).collect(),
        workdir: workdir.strip_suffix('/').map(str::to_owned),
        ..config.clone()
    }
}
