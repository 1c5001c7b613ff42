//! The tables of the suite's `hackbuild.toml` that only `grade` reads.

use std::collections::BTreeMap;

use hackbuild_project::frontend::FrontendConfig;
use hackbuild_project::{Config, Usage};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use super::decision::Decision;
use super::lateness::Deadline;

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
    /// The tests whose details students are not shown. Each entry is a test's name, a file's path
    /// or a pattern.
    pub hidden: Vec<Spanned<String>>,
    #[serde(deserialize_with = "deadline")]
    pub due: Option<Deadline>,
    /// The share of the points that a late hand-in loses.
    #[serde(deserialize_with = "share")]
    pub late_penalty: f64,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            standard: true,
            rows: false,
            detect: false,
            spec: false,
            dependencies: Vec::new(),
            hidden: Vec::new(),
            due: None,
            late_penalty: 0.0,
        }
    }
}

fn deadline<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Deadline>, D::Error> {
    let date = match toml::Value::deserialize(deserializer)? {
        toml::Value::Datetime(date) => Some(date),
        toml::Value::String(text) => text.parse().ok(),
        _ => None,
    };
    match date.as_ref().and_then(Deadline::parse) {
        Some(deadline) => Ok(Some(deadline)),
        None => Err(D::Error::custom(
            "`due` is a date with a time, such as 2027-01-31T23:59:00-05:00",
        )),
    }
}

fn share<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let share = f64::deserialize(deserializer)?;
    if !(0.0..=1.0).contains(&share) {
        return Err(D::Error::custom(
            "`late-penalty` is a share from 0 to 1, such as 0.1 for 10%",
        ));
    }
    Ok(share)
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
