//! Loads a script or a `.cases` file, together with the programs that it runs and the files that it
//! compares with.

mod resolver;

use std::collections::BTreeMap;
use std::path::Path;
use std::slice;
use std::sync::Arc;

use hackbuild_formats::asm;
use hackbuild_formats::script::{self, Command, Parsed, Script};
use serde::{Serialize, Serializer};

use self::resolver::{FileError, Resolver};
use super::frontend::{Folder, Translation, served_twice, serving};
use super::lookup::has_extension;
use super::source::Source;
use crate::chip_files::ChipFiles;
use crate::load_error::{LoadError, SkipReason};
use crate::problem::Problem;
use crate::vm_program::VmProgram;

/// A script whose programs have the type `P`, which depends on the emulator that the script is for.
pub struct ScriptFiles<P = LoadedProgram> {
    pub source: Source,
    /// The parsed script with its files, or the reason why the script cannot run.
    pub runnable: Result<Runnable<P>, LoadError>,
}

#[derive(Clone, Serialize)]
#[serde(bound = "P: Serialize")]
pub struct Runnable<P = LoadedProgram> {
    /// The parsed script, which always has a `load`. It is not serialized, because a cache key
    /// covers the script's source instead.
    #[serde(skip)]
    pub script: Arc<Script>,
    /// The programs, by the argument of `load`.
    #[serde(serialize_with = "as_pairs")]
    pub programs: BTreeMap<Option<String>, P>,
    /// The comparison files, by the argument of `compare-to`.
    pub comparisons: BTreeMap<String, Source>,
}

/// JSON has no way to write a map whose keys are optional.
fn as_pairs<S: Serializer, P: Serialize>(
    programs: &BTreeMap<Option<String>, P>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(programs)
}

/// A `.cases` file, with the program that a script of its name would load.
pub struct CaseFiles {
    pub source: Source,
    /// The program and the file's step limit, or the reason why no case of the file can run.
    pub runnable: Result<(LoadedProgram, Option<u64>), LoadError>,
}

#[derive(Clone)]
pub enum ProgramText {
    File(Source),
    Generated(Translation),
}

#[derive(Clone, Serialize)]
pub struct LoadedProgram {
    /// This is not serialized, because a stage that runs the program has the assembled program as
    /// an input.
    #[serde(skip)]
    pub text: ProgramText,
    /// The `.hack` file that the script named, if the `.asm` file beside it is run instead.
    pub superseded: Option<Source>,
    /// The `.asm` file beside the `.hack` file that is run, if that `.asm` file has no
    /// instructions.
    pub empty_source: Option<Source>,
    /// The line of the first `load` of this program.
    pub line: u32,
}

/// Reads the program that a `load` on a line of the script names.
type LoadProgram<'a, P> = &'a dyn Fn(&Source, u32, Option<&str>) -> Result<P, LoadError>;

impl<P> ScriptFiles<P> {
    /// Parses the script and reads its files. Nothing outside the allowed folders is read, because
    /// a script may come from a stranger.
    fn read_with(source: Source, beside: Folder, load: LoadProgram<P>) -> Self {
        let runnable = match script::parse(&source.blob.text()) {
            Ok(Parsed::Runnable(script)) => Resolver(beside).resolve(&source, script, load),
            Ok(Parsed::Skipped(reason)) => {
                Err(LoadError::Skipped(SkipReason::UnsupportedScript(reason)))
            }
            Err(diagnostics) => Err(LoadError::Invalid(Problem::all_in(
                &source.path,
                diagnostics,
            ))),
        };
        Self { source, runnable }
    }
}

impl ScriptFiles<VmProgram> {
    pub(super) fn read(source: Source, beside: Folder) -> Self {
        Self::read_with(source, beside, &|script, line, name| {
            VmProgram::of_script(beside, script, line, name)
        })
    }
}

impl ScriptFiles<ChipFiles> {
    pub(super) fn read(source: Source, beside: Folder) -> Self {
        let resolver = Resolver(beside);
        let mut files = Self::read_with(source, beside, &|script, line, name| {
            resolver.chip(script, line, name)
        });
        files.runnable = files
            .runnable
            .and_then(|runnable| resolver.complete_for_chip(&files.source, runnable));
        files
    }
}

impl ChipFiles {
    /// Loads the chip whose file is `source`.
    pub(super) fn of_file(source: Source, beside: Folder) -> Result<Self, LoadError> {
        let mut files = Self::named(source.stem())?;
        if !beside.programs_are_supplied {
            files
                .add_sources(source, |name| Resolver(beside).optional(name))
                .map_err(LoadError::Unreadable)?;
            files.check()?;
        }
        Ok(files)
    }
}

impl ScriptFiles {
    pub(super) fn read(source: Source, beside: Folder) -> Self {
        Self::read_with(source, beside, &|script, line, name| {
            let file = name.map_or_else(|| format!("{}.asm", script.stem()), str::to_owned);
            let program = Resolver(beside).program(&file, line);
            program.map_err(|error| error.at(script, line, &Command::Load(None)))
        })
    }

    /// Returns all the files of the test, apart from those that frontends read or make.
    pub fn sources(&self) -> Vec<&Source> {
        let programs = self
            .runnable
            .iter()
            .flat_map(|runnable| runnable.programs.values());
        let programs = programs.flat_map(|program| {
            program
                .superseded
                .iter()
                .chain(&program.empty_source)
                .chain(program.file())
        });
        let comparisons = self
            .runnable
            .iter()
            .flat_map(|runnable| runnable.comparisons.values());
        [&self.source]
            .into_iter()
            .chain(programs)
            .chain(comparisons)
            .collect()
    }
}

impl CaseFiles {
    pub(super) fn read(source: Source, beside: Folder) -> Self {
        let runnable = match asm::read_cases_file(&source.blob.text()) {
            Ok(max_steps) => match Resolver(beside).program(&format!("{}.asm", source.stem()), 1) {
                Ok(program) => Ok((program, max_steps)),
                Err(error) => Err(error.at(&source, 1, &Command::Load(None))),
            },
            Err(errors) => Err(LoadError::Invalid(Problem::all_in(&source.path, errors))),
        };
        Self { source, runnable }
    }
}

impl LoadedProgram {
    pub fn new(text: ProgramText, line: u32) -> Self {
        Self {
            text,
            superseded: None,
            empty_source: None,
            line,
        }
    }

    /// Returns the program that the user's assembler will make from `source`.
    pub(super) fn of_assembler(source: &Source, beside: Folder) -> Result<Self, LoadError> {
        if !asm::has_instructions(&source.blob.text()) {
            return Err(LoadError::Skipped(SkipReason::NothingToAssemble));
        }
        let assembler = match serving(
            beside.frontends,
            ["asm", "hack"],
            slice::from_ref(&source.path),
        )[..]
        {
            [one, other, ..] if !beside.programs_are_supplied => {
                return Err(LoadError::Unreadable(served_twice(
                    one,
                    other,
                    &source.path,
                )));
            }
            [first, ..] => first,
            [] => unreachable!("discovery found an assembler for this file"),
        };
        Ok(Self::new(
            ProgramText::Generated(Translation::of_file(assembler, source)),
            1,
        ))
    }

    /// Returns the program that a script would run if it loaded the file at `path`.
    pub(super) fn played(path: &Path, beside: Folder) -> Result<Self, LoadError> {
        let resolver = Resolver(beside);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        // If the user names an image, that image is played even if its source is beside it.
        let program = match has_extension(path, "hack") {
            true => resolver
                .required(&name)
                .map(|image| Self::new(ProgramText::File(image), 1)),
            false => resolver.program(&name, 1),
        };
        program.map_err(|error| match error {
            FileError::Missing { name, .. } => {
                LoadError::Unreadable(format!("there is no file `{name}`"))
            }
            FileError::Other(message) => LoadError::Unreadable(message),
        })
    }

    pub fn file(&self) -> Option<&Source> {
        if let ProgramText::File(source) = &self.text {
            Some(source)
        } else {
            None
        }
    }
}
