//! `hackbuild toolchain`.

use hackbuild_engine::sys::Sandbox;
use hackbuild_toolchain as toolchain;
use hackbuild_toolchain::{Environment, Status, Toolchain};
use serde_json::json;

use super::context::Context;
use crate::report::{Reporter, Stream, Style};

/// Install Sail and z3, or show the tools in use
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hackbuild toolchain show")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(PartialEq, clap::Subcommand)]
enum Action {
    /// Install what is missing now, rather than on first use
    #[command(after_help = "Example:\n  HACKBUILD_SAIL_SOURCE=debian hackbuild toolchain install")]
    Install,
    /// Show each tool, its place and its identity, and how to install what is missing
    #[command(after_help = "Example:\n  hackbuild toolchain show")]
    Show,
}

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let environment = Environment::from_env()?;
        let progress = Reporter::new(vec![context.sink(Stream::Stderr, Style::Tests)]);
        if self.action == Action::Install {
            Toolchain::resolve(&environment, crate::embedded::SAIL, &progress)?;
        }
        let tools = toolchain::show(&environment, &progress);
        for tool in &tools {
            context.print("tool", tool, &lines(tool))?;
        }
        let sandbox = Sandbox::describe();
        context.print(
            "sandbox",
            json!({"message": sandbox}),
            &[format!("sandbox for frontends: {sandbox}")],
        )?;
        Ok(if tools.iter().any(|tool| tool.problem.is_some()) {
            3
        } else {
            0
        })
    }
}

fn lines(tool: &Status) -> Vec<String> {
    let Status {
        name,
        path,
        library,
        version,
        identity,
        problem,
    } = tool;
    let mut lines = vec![
        format!("{name} {}", version.as_deref().unwrap_or_default())
            .trim_end()
            .into(),
    ];
    if let Some(path) = path {
        lines.push(format!("  path      {}", path.display()));
    }
    if let Some(library) = library {
        lines.push(format!("  library   {}", library.display()));
    }
    if let Some(identity) = identity {
        lines.push(format!("  identity  {identity}"));
    }
    if let Some(problem) = problem {
        lines.extend(problem.lines().map(|line| format!("  {line}")));
    }
    lines
}
