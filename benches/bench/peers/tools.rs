//! The tools that hackbuild uses, and the flags that it gives them, for the peers to use too.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::hackbuild::Project;
use crate::process::{bare, run};

/// Sail's runtime with the optimisation level of each unit, as in `crates/pipeline/src/cc/`.
pub const RUNTIME: [(&str, &str); 6] = [
    ("sail", "-O1"),
    ("cJSON", "-O0"),
    ("rts", "-O0"),
    ("elf", "-O0"),
    ("sail_config", "-O0"),
    ("sail_failure", "-O0"),
];
/// As in `crates/pipeline/src/sail/`, for a small program.
pub const SAIL_ENVIRONMENT: &str = "OCAMLRUNPARAM=o=500";
pub const C_FLAGS: &str = "-w -pipe -fno-asynchronous-unwind-tables";

pub struct Tools {
    pub sail: String,
    pub sail_library: String,
    /// As in `crates/pipeline/src/sail/`, without the project files.
    pub sail_flags: String,
    pub cc: String,
    pub link_flags: String,
    pub versions: Vec<String>,
}

impl Tools {
    pub fn of(project: &Project, with_peers: bool) -> Result<Self> {
        let shown = run(&mut project.command(&["--format", "json", "toolchain", "show"]))?.stdout;
        let tools: Vec<Value> = shown
            .lines()
            .map(serde_json::from_str)
            .collect::<Result<_, _>>()?;
        let field = |name: &str, field: &str| {
            let value = tools
                .iter()
                .find(|tool| tool["name"] == name)
                .and_then(|tool| tool[field].as_str());
            value
                .map(str::to_owned)
                .with_context(|| format!("`toolchain show` gives no {field} of {name}"))
        };
        let ask = |program: &str, arguments: &[&str]| {
            Ok(run(bare(program, &project.root).args(arguments))?.stdout)
        };
        let version = |program: &str| -> Result<String> {
            let said: Result<String> = ask(program, &["--version"]);
            Ok(said
                .context("the peers need ninja and ccache")?
                .lines()
                .next()
                .unwrap_or_default()
                .to_owned())
        };
        let (sail, cc) = (field("sail", "path")?, field("cc", "path")?);
        let sequential = if ask(&sail, &["--help"])?.contains("-dsequential") {
            " --dsequential"
        } else {
            ""
        };
        let gold = if ask(&cc, &["-fuse-ld=gold", "-Wl,--version"]).is_ok() {
            "-fuse-ld=gold "
        } else {
            ""
        };
        let mut versions = vec![
            format!("Sail {}", field("sail", "version")?),
            format!("z3 {}", field("z3", "version")?),
            field("cc", "version")?,
        ];
        if with_peers {
            versions.extend([format!("ninja {}", version("ninja")?), version("ccache")?]);
        }
        Ok(Self {
            sail_library: field("sail", "library")?,
            sail_flags: format!("--no-color --all-modules{sequential} --no-warn -O -c -o program"),
            link_flags: format!("{gold}-Wl,--gc-sections"),
            versions,
            sail,
            cc,
        })
    }
}
