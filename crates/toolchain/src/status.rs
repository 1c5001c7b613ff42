//! Collects what `toolchain show` reports. Each tool is described as it is now, and nothing is
//! installed.

use std::path::PathBuf;

use hackbuild_engine::digest::Digest;
use serde::Serialize;

use super::compiler::{self, Compiler, NoGmp};
use super::environment::Environment;
use super::inventory::Inventory;
use super::progress::Progress;
use super::sail::{self, NoZ3, Sail};
use super::{advice, install, tool};

const INSTALL: &str = "run `hackbuild toolchain install`";

#[derive(Clone, Debug, Default, Serialize)]
pub struct Status {
    pub name: String,
    pub path: Option<PathBuf>,
    /// Sail's `lib` folder.
    pub library: Option<PathBuf>,
    pub version: Option<String>,
    pub identity: Option<Digest>,
    /// What is missing, and the command that fixes the problem.
    pub problem: Option<String>,
}

/// Returns the status of sail, z3, cc and gmp, in that order.
pub fn show(environment: &Environment, progress: &dyn Progress) -> Vec<Status> {
    let mut all = ["sail", "z3", "cc", "gmp"].map(|name| Status {
        name: name.to_owned(),
        ..Status::default()
    });
    let [sail, z3, cc, gmp] = &mut all;
    let found = show_sail(environment, progress, sail);
    show_z3(environment, found.as_ref(), progress, z3);
    show_compiler(environment, found.as_ref(), progress, cc, gmp);
    all.into()
}

fn show_sail(
    environment: &Environment,
    progress: &dyn Progress,
    status: &mut Status,
) -> Option<Sail> {
    let Some(choice) = sail::Choice::new(environment) else {
        let remedy = if cfg!(target_os = "linux") || environment.pin.is_some() {
            INSTALL
        } else {
            install::INSTALL_MANUALLY
        };
        status.problem = Some(format!("not installed; {remedy}"));
        return None;
    };
    status.path = Some(choice.launcher());
    match choice.identify(progress) {
        Ok((sail, _)) => {
            status.library = Some(sail.library.clone());
            status.version = Some(sail.tool.version.clone());
            status.identity = Some(sail.tool.identity);
            return Some(sail);
        }
        Err(error) if error.is::<NoZ3>() => status.problem = Some(format!("needs z3; {INSTALL}")),
        Err(error) => status.problem = Some(format!("{error:#}")),
    }
    None
}

fn show_z3(
    environment: &Environment,
    sail: Option<&Sail>,
    progress: &dyn Progress,
    status: &mut Status,
) {
    let installed = || Some(environment.home.z3().bin("z3")).filter(|path| path.exists());
    let files = if let Some(sail) = sail {
        status.version = Some(sail.z3_version.clone());
        sail.tool
            .files
            .iter()
            .filter(|file| file.role.starts_with("z3"))
            .cloned()
            .collect()
    } else if let Some(z3) = environment.path.find("z3").or_else(installed) {
        let mut inventory = Inventory::default();
        match sail::add_z3(&z3, &mut inventory, progress) {
            Ok(version) => status.version = Some(version),
            Err(error) => status.problem = Some(format!("{error:#}")),
        }
        inventory.finish().0
    } else {
        status.problem = Some(format!(
            "not on PATH; {INSTALL}, or {}",
            advice::install(advice::Z3)
        ));
        return;
    };
    let role = |role| files.iter().find(|file| file.role == role);
    status.path = role("z3-command")
        .or_else(|| role("z3"))
        .map(|file| file.path.clone());
    if status.problem.is_none() {
        status.identity = Some(tool::identity(&files, &[]));
    }
}

fn show_compiler(
    environment: &Environment,
    sail: Option<&Sail>,
    progress: &dyn Progress,
    cc: &mut Status,
    gmp: &mut Status,
) {
    let probed = compiler::Choice::new(environment).and_then(|choice| {
        cc.path = Some(choice.program.clone());
        let probed = match sail {
            Some(sail) => choice.identify(&environment.home, sail, progress),
            None => choice.probe(None, progress),
        };
        probed.inspect_err(|_| cc.version = choice.version(progress).ok())
    });
    match probed {
        Ok((compiler, _)) => {
            cc.version = Some(compiler.tool.version.clone());
            // The compiler's identity covers the headers that Sail's runtime includes, so there is
            // no identity without Sail.
            cc.identity = sail.map(|_| compiler.tool.identity);
            show_gmp(&compiler, gmp);
        }
        Err(error) if error.is::<NoGmp>() => gmp.problem = Some(NoGmp.to_string()),
        Err(error) => {
            cc.problem = Some(format!("{error:#}"));
            gmp.problem = Some(format!(
                "cannot be checked without a C compiler; {}",
                advice::install(advice::CC)
            ));
        }
    }
}

fn show_gmp(compiler: &Compiler, status: &mut Status) {
    let is_gmp = |role: &str| role.starts_with("include/gmp") || role.starts_with("link/libgmp");
    let files: Vec<_> = compiler
        .tool
        .files
        .iter()
        .filter(|file| is_gmp(&file.role))
        .collect();
    let headers = files
        .iter()
        .filter(|file| file.role.starts_with("include/"));
    let text: String = headers
        .filter_map(|file| fs_err::read_to_string(&file.path).ok())
        .collect();
    let number = |suffix| {
        let name = format!("#define __GNU_MP_VERSION{suffix} ");
        text.lines()
            .find_map(|line| line.strip_prefix(&name))
            .map(str::trim)
    };
    let numbers: Option<Vec<_>> = ["", "_MINOR", "_PATCHLEVEL"]
        .into_iter()
        .map(number)
        .collect();
    status.version = numbers.map(|numbers| numbers.join("."));
    status.path = compiler
        .tool
        .file("include/gmp.h")
        .map(|file| file.path.clone());
    status.identity = Some(tool::identity(files, &[]));
}
