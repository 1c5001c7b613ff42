//! The tables of the suite's `hackbuild.toml` that only `grade` reads.

use std::collections::BTreeMap;

use hackbuild_project::frontend::FrontendConfig;
use hackbuild_project::{Config, Usage};
use serde::Deserialize;
use toml::Spanned;

use super::decision::Decision;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct GradeSettings {
    pub grade: Rules,
    /// Each key is a test's name, a file's path or a pattern.
    pub points: BTreeMap<Spanned<String>, f64>,
    /// Each key is a student's name or id.
    pub student: BTreeMap<Spanned<String>, Decision>,
}

/// The `[grade]` table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
pub struct Rules {
    /// Whether Hack+ and bare directives are refused.
    pub standard: bool,
    /// Whether each right row of a script earns its share of the points.
    pub rows: bool,
    /// Whether each student's tools are found as `init --frontend` finds them.
    pub detect: bool,
    /// Whether chips, and the tools that `detect` finds, get the specification tests.
    pub spec: bool,
    /// The paths that the tools which `detect` finds may read.
    pub dependencies: Vec<Spanned<String>>,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            standard: true,
            rows: false,
            detect: false,
            spec: false,
            dependencies: Vec::new(),
        }
    }
}

impl GradeSettings {
    pub fn read(config: &Config) -> Result<Self, Usage> {
        let settings: Self = config.parse_as()?;
        for path in &settings.grade.dependencies {
            FrontendConfig::check_dependency(path.get_ref())
                .map_err(|why| config.refuse(path.span().start, &format!("[grade]: {why}")))?;
        }
        for (name, decision) in &settings.student {
            decision.check().map_err(|why| {
                config.refuse(
                    name.span().start,
                    &format!("[student.{:?}]: {why}", name.get_ref()),
                )
            })?;
        }
        Ok(settings)
    }
}
