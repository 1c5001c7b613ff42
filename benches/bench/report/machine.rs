//! Describes the hardware and the tools.

use anyhow::Result;

use crate::lab::Lab;
use crate::process::{bare, run};

pub fn describe(lab: &Lab) -> Result<String> {
    let cpu =
        field("/proc/cpuinfo", "model name", ':').unwrap_or_else(|| std::env::consts::ARCH.into());
    let cores = std::thread::available_parallelism()?;
    let memory = field("/proc/meminfo", "MemTotal", ':')
        .and_then(|total| total.split(' ').next()?.parse::<f64>().ok());
    let memory = memory
        .map(|kibibytes| format!(", {:.1} GiB", kibibytes / f64::from(1 << 20)))
        .unwrap_or_default();
    let system =
        field("/etc/os-release", "PRETTY_NAME", '=').unwrap_or_else(|| std::env::consts::OS.into());
    let kernel = run(bare("uname", &lab.root).arg("-sr"))?.stdout;
    let disk = run(bare("df", &lab.root).args(["--output=fstype", "."]))?.stdout;
    let (kernel, disk) = (kernel.trim(), disk.lines().next_back().unwrap_or_default());
    let build = if cfg!(debug_assertions) {
        " **This is a debug build.**"
    } else {
        ""
    };
    let mut tools = format!(
        "{}, {}",
        lab.sides.own.version()?,
        lab.tools.versions.join(", ")
    );
    if let Some(baseline) = &lab.sides.baseline {
        tools += &format!("; the baseline is {}", baseline.version()?);
    }
    Ok(format!(
        "- Machine: {cpu}, {cores} cores{memory}; {system}, {kernel}, {disk}.\n- Tools: {tools}.{build}"
    ))
}

fn field(file: &str, name: &str, separator: char) -> Option<String> {
    let text = std::fs::read_to_string(file).ok()?;
    let (_, value) = text
        .lines()
        .filter_map(|line| line.split_once(separator))
        .find(|(key, _)| key.trim() == name)?;
    Some(value.trim().trim_matches('"').into())
}
