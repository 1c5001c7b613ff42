//! Checks that the suite has its own part of a VM program, so that only a student's part can fail.

use std::sync::Arc;

use hackbuild_project::frontend::{Frontends, serving};
use hackbuild_project::{Frontend, LoadError, Project, Reader, VmProgram};

use super::Exercise;

/// Reads the suite's Jack compilers from the suite's own files.
pub fn own_compilers(reader: &Reader, project: &Project) -> Frontends {
    let tables = project.config.frontend.iter();
    tables
        .filter(|(_, config)| config.job() == ["jack", "vm"])
        .map(|(name, config)| Frontend::read(reader, &project.root, name.get_ref(), config))
        .map(Arc::new)
        .collect()
}

/// Records what a student has to supply for `program`.
pub fn add(
    exercise: &mut Exercise,
    program: &VmProgram,
    compilers: &Frontends,
) -> Result<(), LoadError> {
    let (script, line) = program
        .loaded_at
        .as_ref()
        .expect("a script loads the program");
    let refuse = |message: &str| Err(script.problem(*line, message.into()).into());
    if program.class_under_test.is_none() && program.translation().is_none() {
        return Ok(());
    }
    let mut files = program.vm_files.iter().chain(&program.jack_files);
    if program.needs_sys_init
        && program.library.is_empty()
        && files.all(|file| file.stem() != "Sys")
    {
        return refuse("the program has no OS; name its folder with `library` under [vm]");
    }
    let Some(class) = &program.class_under_test else {
        exercise.translations.extend(program.translation());
        return Ok(());
    };
    exercise.programs.push(class.to_lowercase());
    let paths = [format!("{}.jack", program.wanted)];
    match serving(compilers, ["jack", "vm"], &paths)[..] {
        [] if !program.jack_files.is_empty() => {
            refuse("no frontend compiles Jack; run `hackbuild init --frontend` in the suite")
        }
        [] => Ok(()),
        [compiler] => match &compiler.inputs {
            Ok(_) => Ok(()),
            Err(why) => refuse(&format!(
                "the `inputs` of [frontend.{}]: {why}",
                compiler.name
            )),
        },
        _ => {
            refuse("several frontends compile this program; give them different patterns in `for`")
        }
    }
}
