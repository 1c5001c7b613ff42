//! `hackbuild list`.

use std::sync::Arc;

use hackbuild_formats::asm;
use hackbuild_formats::profile::Profile;
use hackbuild_project::{Inputs, Kind, Problem, Project, Target, Test};
use serde_json::json;

use super::context::Context;

/// List the programs, each with its description; needs no Sail
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hackbuild list")]
pub struct Args {}

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let mut tests = Project::find(&context.here)?.tests(&[], &[Profile::COURSE])?;
        tests.retain(|test| !matches!(test.target.kind, Kind::Conformance(_)));
        tests.dedup_by(|a, b| Arc::ptr_eq(&a.target, &b.target));
        let names: Vec<_> = tests.iter().map(file_name).collect();
        let width = names
            .iter()
            .map(|name| name.chars().count())
            .max()
            .unwrap_or(0);
        let mut status = 0;
        for (test, name) in tests.iter().zip(names) {
            let (description, error) = match description(&test.target) {
                Ok(description) => (description, None),
                Err(why) => (None, Some(why)),
            };
            let fields = json!({"name": name, "path": test.target.shown, "description": description, "error": error});
            let shown = match error {
                Some(why) => {
                    status = 1;
                    format!("error: {why}")
                }
                None => description.unwrap_or_default(),
            };
            context.print(
                "program",
                fields,
                &[format!("{name:width$}  {shown}").trim_end().into()],
            )?;
        }
        Ok(status)
    }
}

/// Returns the name of a test without its profile and its case.
fn file_name(test: &Test) -> &str {
    let name = test.name();
    &name[..name.len()
        - test
            .case
            .map_or(0, |index| "#".len() + test.target.cases()[index].len())]
}

/// Returns the description of a program, or the reason why `hackbuild test` would refuse the
/// program.
fn description(target: &Target) -> Result<Option<String>, String> {
    let Inputs::Program(source) = target.inputs()? else {
        return Ok(None);
    };
    match asm::outline(&source.blob.text()).description {
        Ok(None) if target.kind == Kind::Program => {
            Err(format!("{} has no `.description`", source.path))
        }
        Ok(description) => Ok(description),
        Err(diagnostic) => Err(Problem::all_in(&source.path, vec![diagnostic])[0].summary()),
    }
}
