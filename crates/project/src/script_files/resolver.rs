//! Finds and reads the files that a script names.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hackbuild_engine::digest::Blob;
use hackbuild_engine::files::relative;
use hackbuild_formats::asm;
use hackbuild_formats::limits::SCRIPT_FILES;
use hackbuild_formats::script::{self, ChipCommand, Command, Place, Script, Statement};
use hackbuild_formats::text::near_file;

use super::{LoadProgram, LoadedProgram, ProgramText, Runnable};
use crate::chip_files::ChipFiles;
use crate::file_system::Entry;
use crate::frontend::{Folder, Translation};
use crate::left_over;
use crate::load_error::{LoadError, SkipReason};
use crate::lookup::has_extension;
use crate::reader::as_listed;
use crate::source::Source;

/// The reason why a file that a script names cannot be read.
pub(super) enum FileError {
    Missing { name: String, near: Option<String> },
    Other(String),
}

impl From<String> for FileError {
    fn from(message: String) -> Self {
        Self::Other(message)
    }
}

impl FileError {
    /// Attributes the error to the `command` on a `line` of `script`.
    pub(super) fn at(self, script: &Source, line: u32, command: &Command) -> LoadError {
        let (name, near) = match self {
            Self::Missing { name, near } => (name, near),
            Self::Other(message) => return script.problem(line, message).into(),
        };
        let beside = if has_extension(Path::new(&script.path), "cases") {
            "the cases"
        } else {
            "the script"
        };
        let problem = script.problem(line, format!("there is no file `{name}` beside {beside}"));
        match near {
            Some(near) => problem
                .hint(format!("there is `{near}`; if that is it, rename it"))
                .into(),
            None if matches!(command, Command::Load(_)) => {
                LoadError::MissingProgram(problem.into())
            }
            None => problem.into(),
        }
    }
}

/// Refuses a script that compares with its own output file. The course's tools write that file as
/// they go, so such a script always passes there.
fn check_output_files(source: &Source, script: &Script) -> Result<(), LoadError> {
    let plain = |name: &str| {
        PathBuf::from_iter(
            Path::new("/")
                .join(name.replace('\\', "/").to_lowercase())
                .components(),
        )
    };
    let written = script
        .walk()
        .filter_map(|statement| match &statement.command {
            Command::OutputFile(name) => Some(plain(name)),
            _ => None,
        });
    let written: HashSet<_> = written.collect();
    for Statement { place, command } in script.walk() {
        if let Command::CompareTo(name) = command
            && written.contains(&plain(name))
        {
            let problem = source.problem(
                place.line,
                format!("the script compares `{name}` with itself"),
            );
            return Err(problem
                .hint("that is its `output-file`; name the .cmp file here")
                .into());
        }
    }
    Ok(())
}

/// Finds the files that a script names.
pub(super) struct Resolver<'a>(pub Folder<'a>);

impl Resolver<'_> {
    pub(super) fn resolve<P>(
        &self,
        source: &Source,
        mut script: Script,
        load: LoadProgram<P>,
    ) -> Result<Runnable<P>, LoadError> {
        check_output_files(source, &script)?;
        if !script
            .walk()
            .any(|statement| matches!(statement.command, Command::Load(_)))
        {
            let place = script.statements.first().map_or(
                Place {
                    line: 1,
                    column: 1,
                    width: 1,
                },
                |first| first.place,
            );
            script.statements.insert(
                0,
                Statement {
                    place,
                    command: Command::Load(None),
                },
            );
        }
        let mut programs = BTreeMap::new();
        let mut comparisons = BTreeMap::new();
        for Statement {
            place: Place { line, .. },
            command,
        } in script.walk()
        {
            match command {
                Command::Load(name) if !programs.contains_key(name) => {
                    programs.insert(name.clone(), load(source, *line, name.as_deref())?);
                }
                Command::CompareTo(name) if !comparisons.contains_key(name) => {
                    let file = self
                        .required(name)
                        .map_err(|error| error.at(source, *line, command))?;
                    comparisons.insert(name.clone(), file);
                }
                _ => {}
            }
            if programs.len() + comparisons.len() > SCRIPT_FILES {
                let message = format!("the script names more than {SCRIPT_FILES} files");
                return Err(source.problem(*line, message).into());
            }
        }
        Ok(Runnable {
            script: script.into(),
            programs,
            comparisons,
        })
    }

    /// Loads the chip that a `load` names. The desktop simulator takes its built-in chip if the file is
    /// missing, which tests nothing.
    pub(super) fn chip(
        &self,
        script: &Source,
        line: u32,
        name: Option<&str>,
    ) -> Result<ChipFiles, LoadError> {
        let file = name.map_or_else(
            || format!("{}.hdl", script::implied_chip(script.stem())),
            |name| name.replace('\\', "/"),
        );
        let path = Path::new(&file);
        let mut files = ChipFiles::named(&path.file_stem().unwrap_or_default().to_string_lossy())?;
        if !self.0.programs_are_supplied {
            let read_part =
                |name: &str| self.optional(&path.with_file_name(name).to_string_lossy());
            self.required(&file)
                .and_then(|own| Ok(files.add_sources(own, read_part)?))
                .map_err(|error| error.at(script, line, &Command::Load(None)))?;
            files.check()?;
        }
        Ok(files)
    }

    /// Reads the programs for ROM, and adds what a script of the web edition leaves out.
    pub(super) fn complete_for_chip(
        &self,
        source: &Source,
        mut runnable: Runnable<ChipFiles>,
    ) -> Result<Runnable<ChipFiles>, LoadError> {
        let mut chips = runnable.programs.values_mut();
        let (Some(chip), None) = (chips.next(), chips.next()) else {
            return Err(source
                .problem(1, "a script can test only one chip".into())
                .into());
        };
        let script = Arc::make_mut(&mut runnable.script);
        for Statement { place, command } in script.walk() {
            if let Command::Chip(ChipCommand::LoadRom(name)) = command
                && !chip.roms.contains_key(name)
            {
                let file = self
                    .required(name)
                    .map_err(|error| error.at(source, place.line, command))?;
                chip.roms.insert(name.clone(), file);
            }
        }
        let widths = chip.pin_widths();
        script.widen_plain_items(&|pin| widths.get(pin).copied());
        if runnable.comparisons.is_empty() {
            let name = format!("{}.cmp", source.stem());
            let implied = self.optional(&name).map_err(LoadError::Unreadable)?;
            let Some(file) = implied.filter(|_| !script.is_for_desktop()) else {
                return Err(LoadError::Skipped(SkipReason::UnsupportedScript(
                    script::COMPARES_NOTHING.into(),
                )));
            };
            script
                .statements
                .insert(0, Statement::unplaced(Command::CompareTo(name.clone())));
            runnable.comparisons.insert(name, file);
        }
        Ok(runnable)
    }

    /// Loads the program that `name` stands for. A frontend's result takes precedence over any file,
    /// and an `.asm` file with instructions takes precedence over the `.hack` file beside it.
    pub(super) fn program(&self, name: &str, line: u32) -> Result<LoadedProgram, FileError> {
        let loaded = |text| LoadedProgram::new(text, line);
        let path = Path::new(name);
        if let Some(translation) = self.translation(name)? {
            return Ok(loaded(ProgramText::Generated(translation)));
        } else if self.0.programs_are_supplied {
            return Ok(loaded(ProgramText::File(Source::new(
                crate::Origin::Supplied,
                name.replace('\\', "/"),
                Blob::new(""),
            ))));
        }
        let source = match has_extension(path, "hack") {
            true => self.optional(&path.with_extension("asm").to_string_lossy())?,
            false => None,
        };
        let Some(source) = source else {
            return Ok(loaded(ProgramText::File(self.required(name)?)));
        };
        Ok(match self.optional(name)? {
            Some(image) if !asm::has_instructions(&source.blob.text()) => LoadedProgram {
                empty_source: Some(source),
                ..loaded(ProgramText::File(image))
            },
            superseded => LoadedProgram {
                superseded,
                ..loaded(ProgramText::File(source))
            },
        })
    }

    /// Returns the translation that makes the program `name`, if its folder has sources for a
    /// frontend. Fails if a frontend should make the program and cannot.
    pub(super) fn translation(&self, name: &str) -> Result<Option<Translation>, String> {
        let way = PathBuf::from(name.replace('\\', "/"));
        let Some((way, stem)) = way.parent().zip(way.file_stem()) else {
            return Ok(None);
        };
        let folder = self.0.reader.locate(self.0.folder, way);
        if folder.check_inside(self.0.allowed).is_err() || !folder.is(Entry::Folder) {
            return Ok(None);
        }
        let folder = Folder {
            folder: &folder.path,
            ..self.0
        };
        let program = stem.to_string_lossy();
        left_over::check_nested_frontends(folder, None)?;
        let translation = folder.assembly(&program)?;
        if translation.is_none() {
            left_over::check_missing_sources(folder, &program)?;
        }
        Ok(translation)
    }

    pub(super) fn required(&self, name: &str) -> Result<Source, FileError> {
        self.optional(name)?.ok_or_else(|| FileError::Missing {
            name: name.into(),
            near: self.near_name(name),
        })
    }

    /// Returns the file beside the script that was probably meant to be called `name`.
    fn near_name(&self, name: &str) -> Option<String> {
        let Folder { reader, folder, .. } = self.0;
        let entries = reader
            .list_if_small(folder)
            .filter(|_| !name.contains(['/', '\\']))?;
        let names: Vec<_> = entries
            .iter()
            .filter_map(|(name, _)| name.to_str())
            .collect();
        // A script that loads `X.hack` also accepts `X.asm`.
        let source = name.strip_suffix(".hack").map(|stem| format!("{stem}.asm"));
        source
            .iter()
            .map(String::as_str)
            .chain([name])
            .find_map(|name| near_file(name, &names))
            .map(str::to_owned)
    }

    pub(super) fn optional(&self, name: &str) -> Result<Option<Source>, String> {
        let refuse = |error: io::Error| format!("cannot read `{name}`: {error}");
        let Some(path) = self
            .in_any_case(Path::new(&name.replace('\\', "/")))
            .map_err(refuse)?
        else {
            return Ok(None);
        };
        Source::read(
            self.0.reader,
            &path,
            relative(self.0.root, &path),
            Some(self.0.allowed),
        )
        .map(Some)
    }

    /// Returns the real path of the file that `way` leads to. If there is no such file, returns the
    /// file whose name differs only in letter case.
    fn in_any_case(&self, way: &Path) -> io::Result<Option<PathBuf>> {
        let exact = self.0.reader.locate(self.0.folder, way);
        // This check comes first, so that a script cannot even learn whether a file outside exists.
        exact.check_inside(self.0.allowed)?;
        let (Some(folder), Some(name)) = (way.parent(), way.file_name()) else {
            return Ok(None);
        };
        let folder = self.0.reader.locate(self.0.folder, folder);
        if !exact.is_absent() {
            return exact.entry.map(|_| Some(as_listed(folder.path.join(name))));
        }
        if !folder.is(Entry::Folder) {
            return Ok(None);
        }
        folder.check_inside(self.0.allowed)?;
        match &self.0.reader.spellings(&folder.path.join(name))?[..] {
            [] => Ok(None),
            [name] => Ok(Some(folder.path.join(name))),
            names => Err(io::Error::other(format!(
                "{} files differ from that name only in letter case",
                names.len()
            ))),
        }
    }
}
