//! The stages and the facts that concern VM programs. A VM program is compiled by a frontend if it
//! is written in Jack, then linked by [`Link`], and then run on the VM's built-in runner.

pub mod facts;
pub mod run;
pub mod wrong_command;

use std::sync::Arc;

use hackbuild_engine::graph::{SourceName, Stage};
use hackbuild_formats::diagnostic::Diagnostic;
use hackbuild_formats::record::{State, Stop};
use hackbuild_formats::script::Variable;
use hackbuild_formats::vm::{self, Command, LinkError, NO_LIBRARY_HINT, POINTERS, SYS_INIT};
use hackbuild_project::{Problem, Source, VmProgram};
use serde::Serialize;

use self::facts::{LibraryDifference, VmSite};
use crate::environment::{Context, Environment, Handle, StageInfo, UNCACHED_STAGE};
use crate::frontend::{self, Generated};
use crate::kinds::TestContext;
use crate::result::{Cell, Location, Provenance, Stopped, TestError, TestResult};

/// A VM program that has been linked.
///
/// It is serialized for the keys of the computations that read it. The skipped fields either follow
/// from the files, or are added to a result after the computation.
#[derive(Serialize)]
pub struct LinkedVm {
    /// The program's own files, followed by the files of the library.
    pub files: Vec<Source>,
    own_count: usize,
    needs_sys_init: bool,
    #[serde(skip)]
    pub program: vm::Program,
    #[serde(skip)]
    pub warnings: Vec<Problem>,
    #[serde(skip)]
    pub provenance: Provenance,
}

/// Plans the compilation and the linking of a program.
pub fn plan(test: &TestContext, program: &VmProgram) -> Handle<LinkedVm> {
    let compiled = program.translation().map(|run| frontend::plan(test, &run));
    Handle::new(&test.owner, Link(program.clone()), compiled)
}

#[derive(Serialize)]
struct Link(VmProgram);

impl Stage<Environment> for Link {
    type Inputs = Option<Handle<Generated>>;
    type Output = LinkedVm;

    fn info(&self) -> StageInfo {
        UNCACHED_STAGE
    }

    fn sources(&self) -> Vec<SourceName> {
        let files = self.0.finished_files().chain(&self.0.library);
        files.map(|file| SourceName::same(&file.path)).collect()
    }

    fn run(&self, compiled: Option<Arc<Generated>>, _: &Context) -> Result<LinkedVm, Stopped> {
        let program = &self.0;
        let mut own: Vec<_> = program.finished_files().cloned().collect();
        let mut provenance = Provenance::default();
        let mut warnings = program.warnings.clone();
        if let Some(compiled) = compiled {
            // Some compilers also copy the OS or write other files, which are not the program's.
            let is_class = |file: &&Source| {
                let mut classes = program.jack_files.iter();
                classes.any(|class| class.stem().eq_ignore_ascii_case(file.stem()))
            };
            own.extend(compiled.files.iter().filter(is_class).cloned());
            provenance = compiled.provenance.clone();
            warnings.extend_from_slice(&compiled.warnings);
        }
        // Many students copy the OS into each program's folder. Such copies count as the library.
        let mut needs_sys_init = program.needs_sys_init;
        if !own.iter().all(|file| program.copied_class(file).is_some()) {
            for copy in own.extract_if(.., |file| program.copied_class(file).is_some()) {
                needs_sys_init |= copy.stem() == vm::class_of(SYS_INIT);
            }
        }
        match LinkedVm::new(own, &program.library, needs_sys_init) {
            Ok(mut linked) => {
                linked.warnings.extend(warnings);
                linked.provenance = provenance;
                Ok(linked)
            }
            Err(mut errors) => {
                if errors.is_empty() {
                    errors.push(self.no_sys_init());
                }
                let mut result = TestResult::from(TestError::Source(errors));
                result.facts_mut().provenance = provenance;
                Err(result.into())
            }
        }
    }
}

impl Link {
    fn no_sys_init(&self) -> Problem {
        let program = &self.0;
        let message = format!("the program has no {SYS_INIT} to start with");
        let mut files = program.jack_files.iter().chain(&program.vm_files);
        let problem = match &program.loaded_at {
            Some((script, line)) => script.problem(*line, message),
            None => files
                .next()
                .expect("a program has a file")
                .problem(1, message),
        };
        if program.library.is_empty() {
            problem.hint(NO_LIBRARY_HINT)
        } else {
            problem
        }
    }
}

/// Calls `read` with the classes and the texts of `sources`.
pub(crate) fn with_texts<T>(sources: &[Source], read: impl FnOnce(&[vm::File]) -> T) -> T {
    let texts: Vec<_> = sources.iter().map(|source| source.blob.text()).collect();
    let files = sources.iter().zip(&texts).map(|(source, text)| vm::File {
        class: source.stem(),
        text,
    });
    read(&files.collect::<Vec<_>>())
}

impl LinkedVm {
    /// Links a program. If the program only lacks `Sys.init`, the list of errors is empty.
    pub(crate) fn new(
        mut own: Vec<Source>,
        library: &[Source],
        needs_sys_init: bool,
    ) -> Result<Self, Vec<Problem>> {
        own.sort_by(|one, other| one.stem().cmp(other.stem()));
        let own_count = own.len();
        let files = [&own, library].concat();
        let problems = |found: Vec<(usize, Diagnostic)>| {
            let problem = |(file, diagnostic): (usize, _)| Problem {
                file: files[file].path.clone(),
                diagnostic,
            };
            found.into_iter().map(problem).collect::<Vec<_>>()
        };
        let linked = with_texts(&files, |texts| {
            let (own, library) = texts.split_at(own_count);
            vm::link(own, library, needs_sys_init)
        });
        match linked {
            Ok(linked) => {
                let mut warnings = problems(linked.warnings);
                warnings.extend(own.iter().filter_map(Source::encoding_warning));
                Ok(Self {
                    files,
                    own_count,
                    needs_sys_init,
                    program: linked.program,
                    warnings,
                    provenance: Provenance::default(),
                })
            }
            Err(LinkError::Invalid(errors)) => Err(problems(errors)),
            Err(LinkError::NoSysInit) => Err(Vec::new()),
        }
    }

    /// Returns the file and the line of the command at `address`. An address past the end of the
    /// program stands for the last command.
    pub fn place_of(&self, address: u16) -> (&Source, u32) {
        match self.program.at(address).or(self.program.commands.last()) {
            Some(placed) => (&self.files[placed.file], placed.line),
            None => (&self.files[0], 1),
        }
    }

    pub(crate) fn location_of(&self, address: u16) -> Location {
        let (file, line) = self.place_of(address);
        Location::of_line(file, line)
    }

    pub fn site(&self, address: u16) -> VmSite {
        let (file, line) = self.place_of(address);
        let placed = self.program.at(address);
        VmSite {
            file: file.path.clone(),
            line,
            command: placed
                .map(|each| each.command.to_string())
                .unwrap_or_default(),
            function: self.program.function_at(address).map(str::to_owned),
        }
    }

    /// Returns whether the command at `address` is from the program's own files.
    pub fn is_own(&self, address: u16) -> bool {
        let placed = self.program.at(address);
        placed.is_none_or(|placed| placed.file < self.own_count)
    }

    /// Returns a reason why a failed run may pass with the desktop emulator's built-in OS.
    pub(crate) fn library_difference(&self, end: &State) -> Option<LibraryDifference> {
        if end.stop == Stop::Illegal && !self.is_own(end.pc) {
            return Some(LibraryDifference::Fault(self.location_of(end.pc)));
        }
        let calls_output = |&(address, placed): &(u16, &vm::Placed)| {
            matches!(&placed.command, Command::Call(name, _) if vm::class_of(name) == "Output")
                && self.is_own(address)
                && !self.is_own(placed.target)
        };
        let (address, _) = (0..).zip(&self.program.commands).find(calls_output)?;
        Some(LibraryDifference::Output(self.location_of(address)))
    }

    /// Returns a cell with its name, if it is a pointer, a temp or a static. The names of other
    /// cells depend on the state of the program.
    pub fn cell(&self, address: u16) -> Cell {
        let name = if let Some(pointer) = POINTERS.get(usize::from(address)) {
            Some(pointer.to_string())
        } else if address < vm::TEMP + vm::TEMP_CELLS {
            Some(format!("temp {}", address - vm::TEMP))
        } else {
            let found = self.program.static_at(address);
            found.map(|(class, index)| format!("static {index} of {class}"))
        };
        Cell { address, name }
    }

    /// Returns the text of a script's `currentFunction` or `line`. `place` is the runner's value for
    /// both variables. Its low 16 bits are the address of the next command, and the 16 bits above
    /// them are the address of the last command that ran.
    pub(crate) fn text_of(&self, variable: Variable, place: i64) -> Option<String> {
        if !matches!(variable, Variable::CurrentFunction | Variable::Line) {
            return None;
        }
        let last = (place >> 16) as u16;
        let Some(placed) = self.program.at(last) else {
            return Some(String::new());
        };
        let running = if placed.command == Command::Return {
            place as u16
        } else {
            last
        };
        let function = self.program.function_at(running).unwrap_or_default();
        if variable == Variable::CurrentFunction {
            return Some(function.into());
        }
        let earlier = self.program.commands[..usize::from(last)].iter().rev();
        let index = earlier
            .take_while(|each| (each.file, each.function) == (placed.file, placed.function))
            .filter(|each| !matches!(each.command, Command::Label(_)))
            .count();
        Some(format!("{function}.{index}"))
    }
}
