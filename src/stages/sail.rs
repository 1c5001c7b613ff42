//! The `sail` stage: from the model and a Sail file with a `main()` to C.

use super::workshop::patient;
use super::{Stopped, Walk, Workshop, sail_messages};
use crate::digest::Blob;
use crate::exec::{Action, Program, STDERR};
use crate::graph::{Computed, Fault, Origin, Outcome};
use crate::hack::manifest::Comments;
use crate::hack::profile::Profile;
use crate::hack::{asm, driver, image};
use crate::project::{Model, SailFiles};
use crate::text::last_lines;

/// The folders of the scratch folder that hold the model and the user's conformance tests. The C names files by
/// these paths, so they are the same in every checkout.
pub(super) const MODEL: &str = "model/";
pub(super) const TESTS: &str = "project/";

const PROJECT: &str = "main.sail_project";
pub(super) const SOURCE_NAME: &str = "hackbuild_out.c";
pub(super) const HEADER_NAME: &str = "hackbuild_out.h";
const MEMO: &str = "sail_smt_cache";

/// The `sail_smt_cache` that Sail 0.20.3 leaves after compiling the bundled hack16 with a driver. Each answer is filed
/// under a hash of its question, so a Sail that asks other questions just asks z3. Without it, a first build waits two
/// seconds on one core.
pub(super) const KNOWN_ANSWERS: &[u8] = include_bytes!("../../sail/harness/z3-answers");

/// Has one of everything that a driver can contain, so that compiling it answers most of what z3 will be asked.
const TYPICAL: &str =
    "HALT\nHALT\n.assert A == 1\n.assert PC != 1\n.assert unsigned(PC) < 1\n.assert signed(R1) >= -1\n";

/// What is compiled beside the model.
pub(super) struct Unit<'a> {
    pub profile: Profile,
    pub files: &'a SailFiles,
    pub main: &'a str,
    /// Where `files` go in the scratch folder.
    pub folder: &'a str,
    /// Whether many tests wait for it.
    pub shared: bool,
}

pub(super) struct C {
    pub source: Blob,
    pub header: Blob,
}

pub(super) fn compile(walk: &Walk, shop: &Workshop, unit: &Unit) -> Result<C, Stopped> {
    walk.shared(shop.model_files(unit.profile))?;
    let action = to_c(action(shop, "sail", shop.model, unit.profile, Some(unit))?);
    let action = if unit.shared { patient(action) } else { action };
    let run = || {
        let typical = shop.memo(unit.profile)?;
        match typical.status {
            0 => shop.execute(&with_memo(&action, memo_of(&typical)?)),
            // An error in the model is the same for every test, and need not be found again for each.
            _ if sail_messages::blames_model(&typical) => {
                Ok(Computed { outcome: typical, pure: false, origin: Origin::Here })
            }
            _ => shop.execute(&with_memo(&action, shop.base_memo()?)),
        }
    };
    let outcome = shop.perform_with(walk, &action, &run)?;
    sail_messages::check(&outcome, shop.model, &action)?;
    Ok(C { source: outcome.output(SOURCE_NAME)?.clone(), header: outcome.output(HEADER_NAME)?.clone() })
}

/// Type-checks the model, with `unit` if there is one. Unlike a build, this keeps Sail's warnings.
pub(super) fn check_action(shop: &Workshop, profile: Profile, unit: Option<&Unit>) -> Result<Action, Fault> {
    let mut action = action(shop, "check", shop.model, profile, unit)?;
    action.arguments.push("--just-check".into());
    Ok(action)
}

/// Compiles a typical driver, for the sake of the file in which Sail remembers z3's answers.
pub(super) fn memo_action(shop: &Workshop, model: &Model, profile: Profile) -> Result<Action, Fault> {
    let options = asm::Options { profile, comments: Comments::None, max_steps: None, path: "typical.asm" };
    let typical =
        asm::assemble(TYPICAL, &options).and_then(|typical| image::load(&typical.image)).expect("a fixed program");
    let files = driver_files(Blob::new(driver::generate(&typical, Comments::None)));
    let action = to_c(action(shop, "memo", model, profile, Some(&driver_unit(profile, &files)))?);
    Ok(Action { outputs: vec![MEMO], ..action })
}

pub(super) fn memo_of(outcome: &Outcome) -> Result<Blob, Fault> {
    if outcome.status != 0 {
        return Err(Fault::Broken(format!(
            "Sail cannot compile the built-in model{}",
            last_lines(&outcome.output(STDERR)?.text())
        )));
    }
    outcome.output(MEMO).cloned()
}

/// Each run gets a copy, since Sail rewrites the file.
pub(super) fn with_memo(action: &Action, memo: Blob) -> Action {
    Action { hints: [(MEMO.into(), memo)].into(), ..action.clone() }
}

pub(super) fn driver_files(driver: Blob) -> SailFiles {
    SailFiles { sources: [("driver.sail".into(), driver)].into(), ..SailFiles::default() }
}

pub(super) fn driver_unit(profile: Profile, files: &SailFiles) -> Unit<'_> {
    Unit { profile, files, main: "driver.sail", folder: "", shared: false }
}

/// The name of an input in a scratch folder, as the user knows the file.
pub fn shown_input(name: &str, model: &Model) -> String {
    match name.strip_prefix(MODEL) {
        Some(name) => model.shown(name),
        None => name.strip_prefix(TESTS).unwrap_or(name).to_owned(),
    }
}

fn action(
    shop: &Workshop,
    stage: &'static str,
    model: &Model,
    profile: Profile,
    unit: Option<&Unit>,
) -> Result<Action, Fault> {
    let mut action =
        shop.action(stage, Program::Sail, |outcome| outcome.status == 0 || sail_messages::is_input_error(outcome));
    let mut stage_files = |folder: &str, files: &SailFiles| {
        action.inputs.extend(files.sources.iter().map(|(name, blob)| (format!("{folder}{name}"), blob.clone())));
    };
    stage_files(MODEL, model.files(profile).map_err(|why| Fault::Broken(why.into()))?);
    let model_project = format!("{MODEL}{}", model.project_file(profile));
    let own_project = unit.map(|unit| format!("{}{}", unit.folder, unit.files.first)).unwrap_or_default();
    let mut arguments = vec!["--no-color", "--all-modules", "--project", &model_project];
    if let Some(unit) = unit {
        stage_files(unit.folder, unit.files);
        if unit.files.first.ends_with(".sail_project") {
            arguments.extend(["--project", &own_project]);
        } else {
            let project = driver::project(profile, &format!("{}{}", unit.folder, unit.main));
            action.inputs.insert(PROJECT.into(), Blob::new(project));
            arguments.extend(["--project", PROJECT]);
        }
    }
    // Without this, a Sail that overlaps its z3 calls numbers its labels differently from run to run.
    arguments.extend(shop.tools.sail.sequential.then_some("--dsequential"));
    action.arguments = arguments.into_iter().map(str::to_owned).collect();
    let bytes = action.inputs.values().map(|blob| blob.bytes().len()).sum();
    action.environment.push(("OCAMLRUNPARAM", garbage_allowance(bytes)));
    Ok(action)
}

/// How much garbage Sail may keep, in percent of its live data, when it reads this many bytes. More saves time, which
/// is what a small input costs; less saves memory, which is what a large one costs. The output is the same.
fn garbage_allowance(bytes: usize) -> &'static str {
    match bytes >> 10 {
        0..64 => "o=500",
        64..512 => "o=120",
        _ => "o=60",
    }
}

fn to_c(mut action: Action) -> Action {
    action.arguments.extend(["--no-warn", "-O", "-c", "-o", SOURCE_NAME.trim_end_matches(".c")].map(str::to_owned));
    Action { outputs: vec![SOURCE_NAME, HEADER_NAME], ..action }
}
