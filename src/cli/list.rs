//! `hackbuild list`.

use serde_json::json;

use super::context::Context;
use crate::hack::asm;
use crate::hack::profile::Profile;
use crate::project::{Inputs, Kind, Project};

/// List the programs, each with its description; needs no Sail
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hackbuild list")]
pub struct Args {}

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let mut tests = Project::find(&context.here)?.tests(&[], &[Profile::Hack16])?;
        tests.retain(|test| !matches!(test.target.kind, Kind::Conformance(_)));
        let names: Vec<_> = tests.iter().map(|test| test.id.split_once('/').map_or("", |(_, name)| name)).collect();
        let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
        let mut status = 0;
        for (test, name) in tests.iter().zip(names) {
            let description = match test.target.inputs() {
                Ok(Inputs::Program(source)) => match asm::outline(&source.blob.text()).description {
                    None if test.target.kind == Kind::Program => Err(format!("{} has no `.description`", source.path)),
                    description => Ok(description),
                },
                Ok(_) => Ok(None),
                Err(why) => Err(why.to_owned()),
            };
            status |= u8::from(description.is_err());
            let shown = description.clone().map_or_else(|why| format!("error: {why}"), Option::unwrap_or_default);
            let fields = json!({"name": name, "path": test.target.shown, "description": description.as_ref().ok(), "error": description.as_ref().err()});
            context.print("program", fields, &[format!("{name:width$}  {shown}").trim_end().into()])?;
        }
        Ok(status)
    }
}
