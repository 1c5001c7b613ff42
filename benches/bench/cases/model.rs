//! The model changed: `test --quick`, which rebuilds the runners, against ninja's rebuild of every test.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::hackbuild::TOOL_STAGES;
use crate::lab::{Lab, MODEL_CORE};
use crate::peers::{Compiler, Floor, Ninja};
use crate::programs::PROFILES;
use crate::report::{Measured, Target, counted};
use crate::samples::Samples;

pub fn measure(lab: &Lab, _: Option<&Floor>) -> Result<Vec<Measured>> {
    let (count, tests) = (lab.sizes.many, lab.sizes.many * PROFILES.len());
    // Each side first builds what does not depend on the model. The edit would make anything else stale.
    let projects = lab
        .sides
        .each(|side| Ok((side.project("model", count)?, side)))?;
    projects.each(|(project, _)| project.test(&["--quick"], tests))?;
    let ninja = lab.peer(|| Ninja::new(lab, "shared", count, Compiler::Direct))?;
    if let Some(ninja) = &ninja {
        ninja.build(&["without-model"])?;
    }
    let (mut own, mut by_ninja) = (Samples::default(), Vec::new());
    for sample in 0..lab.sizes.slow {
        own.take(&projects, |(project, side)| {
            edit(lab, &side.model, &project.root)?;
            let tested = project.test(&["--quick"], tests)?;
            Ok(tested
                .ran(&["sail", "cc"], PROFILES.len())?
                .ran(&["runner"], tests)?
                .seconds)
        })?;
        if let Some(ninja) = ninja.as_ref().filter(|_| sample == 0) {
            lab.say(&format!("ninja is rebuilding {tests} tests"));
            edit(lab, lab.model(), &ninja.root)?;
            by_ninja.push(ninja.time(&[], &TOOL_STAGES, tests)?);
        }
    }
    let title = format!(
        "model changed, `test --quick`, {}",
        counted(count, "program")
    );
    Ok(vec![Measured::seconds(title, own).against(
        "ninja",
        by_ninja,
        Target::AsFast(30.0),
    )])
}

fn edit(lab: &Lab, model: &[(String, String)], root: &Path) -> Result<()> {
    Ok(fs_err::write(root.join(MODEL_CORE), edited(lab, model)?)?)
}

/// Returns the model's core with a new assertion before the exception for an illegal word. No program
/// reaches that assertion, but every executable changes.
pub fn edited(lab: &Lab, model: &[(String, String)]) -> Result<String> {
    const THROW: &str = "throw HackIllegalInstruction(encoded)";
    let (_, original) = model
        .iter()
        .find(|(path, _)| path == MODEL_CORE)
        .context("the model has no core")?;
    ensure!(
        original.contains(THROW),
        "{MODEL_CORE} has no `{THROW}` to edit"
    );
    Ok(original.replace(
        THROW,
        &format!(
            "{{ assert(encoded != zero_word, \"{}\"); {THROW} }}",
            lab.new_revision()?
        ),
    ))
}
