//! The model changed: `test --quick`, which rebuilds the runners, against ninja's rebuild of every test.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::hackbuild::TOOL_STAGES;
use crate::lab::{Lab, MODEL_CORE};
use crate::peers::{Compiler, Floor, Ninja};
use crate::programs::PROFILES;
use crate::report::{Row, Target, counted};

pub fn measure(lab: &Lab, _: &Floor) -> Result<Vec<Row>> {
    let (count, tests) = (lab.sizes.many, lab.sizes.many * PROFILES.len());
    // Each side first builds what does not depend on the model. The edit would make anything else stale.
    let (project, ninja) = (lab.project("model", count)?, Ninja::new(lab, "shared", count, Compiler::Direct)?);
    project.test(&["--quick"], tests)?;
    ninja.build(&["without-model"])?;
    let (mut own, mut by_ninja) = (Vec::new(), Vec::new());
    for sample in 0..lab.sizes.slow {
        edit(lab, &project.root)?;
        let tested = project.test(&["--quick"], tests)?;
        own.push(tested.ran(&["sail", "cc"], PROFILES.len())?.ran(&["runner"], tests)?.seconds);
        if sample == 0 {
            lab.say(&format!("hackbuild took {:.2} s; ninja is rebuilding {tests} tests", own[0]));
            edit(lab, &ninja.root)?;
            by_ninja.push(ninja.time(&[], &TOOL_STAGES, tests)?);
        }
    }
    let title = format!("model changed, `test --quick`, {}", counted(count, "program"));
    Ok(vec![Row::seconds(title, own).against("ninja", by_ninja, Target::AsFast(30.0))])
}

/// Prints a new message before an illegal word throws. No test gets there, but the C and every executable change.
fn edit(lab: &Lab, root: &Path) -> Result<()> {
    const THROW: &str = "throw HackIllegalInstruction(encoded)";
    let (_, original) = lab.model.iter().find(|(path, _)| path == MODEL_CORE).context("the model has no core")?;
    ensure!(original.contains(THROW), "{MODEL_CORE} has no `{THROW}` to edit");
    let edited = original.replace(THROW, &format!("{{ print_endline(\"{}\"); {THROW} }}", lab.new_revision()?));
    Ok(fs_err::write(root.join(MODEL_CORE), edited)?)
}
