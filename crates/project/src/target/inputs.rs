//! Loads the files of a target. Everything that a test needs is read here, and planning reads
//! nothing.

use std::path::Path;
use std::slice;
use std::sync::{Arc, OnceLock};

use hackbuild_engine::files::relative;
use hackbuild_formats::script::{Emulator, emulator_of};

use super::{Kind, Obstacle, Scope, Target};
use crate::frontend::{Folder, Translation, served_twice, serving};
use crate::left_over::NestedConfig;
use crate::source::read_sail;
use crate::{
    CONFIG_FILE, CaseFiles, ChipFiles, LoadError, LoadedProgram, ParseTreeFiles, ProgramText,
    Reader, SailFiles, ScriptFiles, Source, SpecTest, VmProgram,
};

/// The loaded files of a target, with one variant for each kind of test.
pub enum Inputs {
    Program(Source),
    Script(ScriptFiles),
    VmScript(ScriptFiles<VmProgram>),
    ChipScript(ScriptFiles<ChipFiles>),
    /// A chip by itself, which is compared with its specification.
    Chip(Result<ChipFiles, LoadError>),
    Cases(CaseFiles),
    /// An assembly file, and the program that the user's assembler will make from that file.
    Assembler(Source, Result<LoadedProgram, LoadError>),
    Played(Result<LoadedProgram, LoadError>),
    /// A VM program without a script, which runs on the VM's model.
    VmProgram(Result<VmProgram, LoadError>),
    /// A VM program without a script, which runs as the user's translator makes it.
    Translated(LoadedProgram),
    ParseTree(ParseTreeFiles),
    Spec(SpecTest),
    Conformance(SailFiles),
}

impl Inputs {
    /// Returns the file that contains the test, unless the test is written in Sail, is built in,
    /// or only runs a program.
    pub fn own_source(&self) -> Option<&Source> {
        match self {
            Self::Program(source) | Self::Assembler(source, _) => Some(source),
            Self::Script(ScriptFiles { source, .. }) | Self::Cases(CaseFiles { source, .. }) => {
                Some(source)
            }
            Self::VmScript(files) => Some(&files.source),
            Self::ChipScript(files) => Some(&files.source),
            Self::Chip(files) => files.as_ref().ok()?.own_source(),
            Self::ParseTree(files) => Some(&files.expected),
            Self::Played(_)
            | Self::VmProgram(_)
            | Self::Translated(_)
            | Self::Spec(_)
            | Self::Conformance(_) => None,
        }
    }

    /// Returns the user's files that the test is about. For a chip, the files of its parts are left
    /// out.
    pub fn tested_files(&self) -> Vec<&Source> {
        match self {
            Self::VmScript(ScriptFiles {
                runnable: Ok(runnable),
                ..
            }) => runnable
                .programs
                .values()
                .flat_map(|program| &program.vm_files)
                .collect(),
            Self::ChipScript(ScriptFiles {
                runnable: Ok(runnable),
                ..
            }) => runnable
                .programs
                .values()
                .filter_map(ChipFiles::own_source)
                .collect(),
            Self::Script(ScriptFiles {
                runnable: Ok(runnable),
                ..
            }) => {
                let programs = runnable.programs.values();
                let files = programs.flat_map(|program| match &program.text {
                    ProgramText::File(source) => slice::from_ref(source),
                    ProgramText::Generated(translation) => &translation.sources,
                });
                files.collect()
            }
            _ => self.loaded().collect(),
        }
    }

    /// Returns the program files that a script or a `.cases` file runs.
    pub fn loaded(&self) -> impl Iterator<Item = &Source> {
        let programs: Vec<_> = match self {
            Self::Script(ScriptFiles {
                runnable: Ok(runnable),
                ..
            }) => runnable.programs.values().collect(),
            Self::Cases(CaseFiles {
                runnable: Ok((program, _)),
                ..
            }) => vec![program],
            _ => Vec::new(),
        };
        programs.into_iter().filter_map(LoadedProgram::file)
    }
}

impl Target {
    /// Returns a copy of the target whose inputs are not loaded.
    pub fn afresh(&self) -> Self {
        Self {
            inputs: OnceLock::new(),
            ..self.clone()
        }
    }

    /// Returns a copy of the target whose inputs are loaded now, through `reader`.
    pub fn read_with(&self, reader: &Reader) -> Self {
        Self {
            inputs: self.read(reader).map(Arc::new).into(),
            ..self.afresh()
        }
    }

    /// Returns whether the inputs are loaded. Discovery does not load them.
    pub fn is_read(&self) -> bool {
        self.inputs.get().is_some()
    }

    /// Returns the target's files. They are loaded only once, so that every profile and both
    /// engines see the same bytes.
    pub fn inputs(&self) -> Result<&Inputs, &str> {
        self.shared_inputs().map(Arc::as_ref)
    }

    pub(crate) fn shared_inputs(&self) -> Result<&Arc<Inputs>, &str> {
        let inputs = self
            .inputs
            .get_or_init(|| self.read(&self.scope.reader).map(Arc::new));
        inputs.as_ref().map_err(String::as_str)
    }

    fn read(&self, reader: &Reader) -> Result<Inputs, String> {
        if let Some(obstacle) = &self.obstacle {
            return Err(self.explain(obstacle));
        }
        let allowed = self.scope.allowed();
        let source = || {
            Source::read(
                reader,
                &self.real,
                self.shown.clone(),
                self.scope.found.then_some(&allowed),
            )
        };
        Ok(match self.kind {
            Kind::Program | Kind::Assembly | Kind::Image => Inputs::Program(source()?),
            Kind::AssemblerInput => {
                let folder = self.real.parent().unwrap_or(&self.scope.root);
                let nested = NestedConfig::around(reader, &self.scope.root, folder);
                if let Some(nested) = nested
                    .filter(|nested| nested.has_assembler() && !self.scope.programs_are_supplied)
                {
                    let advice = nested.advice(&self.scope.root);
                    return Err(format!(
                        "the assembler for {} does not run, because {advice}",
                        self.shown
                    ));
                }
                let source = source()?;
                let theirs = LoadedProgram::of_assembler(&source, self.beside(reader, &allowed));
                Inputs::Assembler(source, theirs)
            }
            Kind::Script => {
                let source = source()?;
                let beside = self.beside(reader, &allowed);
                let emulator = emulator_of(&source.blob.text());
                match emulator {
                    Emulator::Cpu => {
                        Inputs::Script(ScriptFiles::<LoadedProgram>::read(source, beside))
                    }
                    Emulator::Vm => {
                        Inputs::VmScript(ScriptFiles::<VmProgram>::read(source, beside))
                    }
                    Emulator::Chip => {
                        Inputs::ChipScript(ScriptFiles::<ChipFiles>::read(source, beside))
                    }
                }
            }
            Kind::Chip => {
                Inputs::Chip(ChipFiles::of_file(source()?, self.beside(reader, &allowed)))
            }
            Kind::Vm { is_played } => {
                self.read_vm_program(self.beside(reader, &allowed), is_played)?
            }
            Kind::ParseTree => Inputs::ParseTree(ParseTreeFiles::read(
                source()?,
                self.beside(reader, &allowed),
            )?),
            Kind::Spec => {
                let test = self
                    .spec_test
                    .as_deref()
                    .expect("discovery gives such a target its test");
                Inputs::Spec(test.clone())
            }
            Kind::Cases => Inputs::Cases(CaseFiles::read(source()?, self.beside(reader, &allowed))),
            Kind::Played => Inputs::Played(LoadedProgram::played(
                &self.real,
                self.beside(reader, &allowed),
            )),
            Kind::Conformance(_) => Inputs::Conformance(self.read_conformance(reader)?),
        })
    }

    /// The user's translator is used if it serves the program, unless the user has asked for the VM.
    fn read_vm_program(&self, beside: Folder, is_played: bool) -> Result<Inputs, String> {
        let vm_file = relative(beside.root, &self.real.with_extension("vm"));
        let translators = serving(beside.frontends, ["vm", "asm"], slice::from_ref(&vm_file));
        let stem = self.real.file_stem().unwrap_or_default().to_string_lossy();
        let class = Some(&*stem).filter(|_| self.real.extension().is_some());
        let program = VmProgram::of_target(beside, class);
        let (own, translator) = match (&program, &translators[..]) {
            _ if self.scope.forces_vm => return Ok(Inputs::VmProgram(program)),
            (Ok(own), [translator]) => (own, translator),
            (_, [one, other, ..]) => return Err(served_twice(one, other, &vm_file)),
            _ => return Ok(Inputs::VmProgram(program)),
        };
        let translation = Translation {
            earlier: own.translation().into_iter().collect(),
            library: own.library.clone(),
            ..Translation::new(
                translator,
                relative(beside.root, &beside.folder.join(&*stem)),
                own.finished_files().cloned().collect(),
            )
        };
        let program = LoadedProgram::new(ProgramText::Generated(translation), 1);
        Ok(if is_played {
            Inputs::Played(Ok(program))
        } else {
            Inputs::Translated(program)
        })
    }

    pub(super) fn beside<'a>(&'a self, reader: &'a Reader, allowed: &'a [&'a Path]) -> Folder<'a> {
        let Scope {
            ref root,
            ref frontends,
            ref library,
            programs_are_supplied,
            ..
        } = *self.scope;
        Folder {
            reader,
            frontends,
            root,
            allowed,
            folder: self.real.parent().unwrap_or(root),
            library: library.as_deref(),
            programs_are_supplied,
        }
    }

    fn explain(&self, obstacle: &Obstacle) -> String {
        let shown = &self.shown;
        match obstacle {
            Obstacle::Unsearchable(why) => format!("cannot search {shown} for tests: {why}"),
            Obstacle::UnknownProfile(name) => {
                format!(
                    "{shown} is a test of the profile {name}, and {CONFIG_FILE} has no [profile.{name}]"
                )
            }
            Obstacle::OtherModel(advice) => format!("{shown} belongs with another model: {advice}"),
        }
    }

    pub(crate) fn read_conformance(&self, reader: &Reader) -> Result<SailFiles, String> {
        if self
            .path
            .strip_prefix(&self.scope.root)
            .is_ok_and(|way| way.to_str().is_none())
        {
            return Err(format!(
                "the path of {} is not UTF-8, so Sail cannot be given it",
                self.shown
            ));
        }
        let files = read_sail(
            reader,
            &self.scope.root,
            self.project_file.as_ref().unwrap_or(&self.shown),
        )?;
        if !files.sources.contains_key(&self.shown) {
            return Err(format!(
                "{} does not list {}, which is the test",
                files.first, self.shown
            ));
        }
        Ok(files)
    }
}
