//! Reads one case, and resolves its symbols against the program that it tests.

use std::sync::Arc;

use hackbuild_engine::graph::{SourceName, Stage};
use hackbuild_formats::asm;
use hackbuild_formats::cases::{self, Runs};
use hackbuild_formats::profile::Profile;
use hackbuild_project::{Problem, Source};
use serde::Serialize;

use super::failure::CaseInvocation;
use crate::assemble::{Assembled, Denied};
use crate::environment::{Context, Environment, Handle, StageInfo, UNCACHED_STAGE};
use crate::result::{LimitSetting, Stopped, TestError};
use crate::runner::judge;

#[derive(Serialize)]
pub(super) struct ReadCase {
    /// The file that has the case. It is either the program or a `.cases` file.
    pub file: Source,
    /// The position of the case in that file, starting at 0.
    pub index: usize,
    pub name: String,
    /// The arguments of `--set`.
    pub sets: Vec<String>,
    /// The argument of `--max-steps`.
    pub max_steps: Option<u64>,
    pub denied: Denied,
}

/// A case in which every symbol has been replaced by its address or its value.
pub struct ResolvedCase {
    pub(super) runs: Runs,
    pub(super) program: Arc<Assembled>,
    pub(super) file: Source,
    pub(super) line: u32,
    pub(super) warnings: Vec<Problem>,
    pub(super) invocation: CaseInvocation,
    pub(crate) limit_setting: LimitSetting,
}

impl Stage<Environment> for ReadCase {
    type Inputs = Handle<Assembled>;
    type Output = ResolvedCase;

    fn info(&self) -> StageInfo {
        UNCACHED_STAGE
    }

    fn sources(&self) -> Vec<SourceName> {
        vec![SourceName::same(&self.file.path)]
    }

    fn run(&self, program: Arc<Assembled>, _: &Context) -> Result<ResolvedCase, Stopped> {
        let file = &self.file;
        let text = file.blob.text();
        let profile = program.loaded.manifest.profile;

        // Discovery found the case's name and position in an earlier reading of the file.
        let has_same_name = asm::outline(&text).cases.get(self.index) == Some(&self.name);
        let found = program
            .with_symbols(|symbols| asm::read_case(&text, self.index, profile, Some(symbols)));
        let (line, parsed) = match found {
            Some(found) if has_same_name => found,
            _ => return Err(TestError::ChangedWhileRead(file.path.clone()).into()),
        };
        program.check_begun(file, line)?;
        let mut case =
            parsed.map_err(|error| TestError::Source(Problem::all_in(&file.path, vec![error])))?;
        case.inputs.extend(program.inputs_of(&self.sets)?);

        let input_cells = cases::cells(&case.inputs);
        let warnings = program.warnings_given(input_cells.iter().map(|cell| cell.variable));
        self.denied.check(&warnings)?;

        let runs = Runs::new(case, profile)
            .map_err(|message| TestError::Source(vec![file.problem(line, message)]))?;
        Ok(ResolvedCase {
            runs,
            file: file.clone(),
            line,
            warnings,
            invocation: self.invocation(profile),
            limit_setting: self.limit_setting(&program),
            program,
        })
    }
}

impl ReadCase {
    fn invocation(&self, profile: Profile) -> CaseInvocation {
        let profile = if profile == Profile::COURSE {
            None
        } else {
            Some(profile.to_string())
        };
        CaseInvocation {
            number: self.index + 1,
            profile,
            max_steps: self.max_steps,
        }
    }

    fn limit_setting(&self, program: &Assembled) -> LimitSetting {
        if program.ignores_directives {
            LimitSetting::Fixed
        } else if self.max_steps.is_none() && self.file.path != program.source.path {
            LimitSetting::CasesFile(self.file.path.clone())
        } else {
            judge::limit_setting(program)
        }
    }
}
