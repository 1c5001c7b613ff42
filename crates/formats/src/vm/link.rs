//! Links `.vm` files into one program, and adds the classes that the program needs from a library.
//!
//! The course's desktop emulator has a built-in OS, whose functions cost one step each. A library
//! of `.vm` files can replace that OS, with one exception: `Output.init` takes more than half of
//! the steps that project 12's scripts allow, and calls the student's own `Math` and `Memory`. So
//! if the program's own files print nothing, the library's call of `Output.init` is left out. The
//! library's `Sys.error` cannot print then, and simply stops.

use std::collections::{BTreeSet, HashMap};

use super::program::{Placed, Program};
use super::{Class, Command, FIRST_STATIC, SYS_ERROR, SYS_INIT, Segment, class_of, parse};
use crate::diagnostic::{Diagnostic, Severity, quoted, similar};
use crate::limits::{DIAGNOSTICS, VM_COMMANDS};
use crate::lines::lines;

const MAIN: &str = "Main.main";

/// A call of any function of these classes needs `Output.init` to have run.
const PRINTING_CLASSES: [&str; 2] = ["Output", "Keyboard"];

#[derive(Clone, Copy)]
pub struct File<'a> {
    /// The file's name without its extension.
    pub class: &'a str,
    pub text: &'a str,
}

/// A linked program. A file is identified by its index in a list that has the program's own files
/// first, and then the files of the library.
pub struct Linked {
    pub program: Program,
    pub warnings: Vec<(usize, Diagnostic)>,
}

pub enum LinkError {
    /// The errors, each with its file.
    Invalid(Vec<(usize, Diagnostic)>),
    /// The program has to start at `Sys.init`, and no file defines that function.
    NoSysInit,
}

/// Links the program whose files are `own`. A program starts at `Sys.init` if it has that function.
/// It must have that function if it has `Main.main`, or if `needs_sys_init` is set.
pub fn link(own: &[File], library: &[File], needs_sys_init: bool) -> Result<Linked, LinkError> {
    let files = [own, library].concat();
    let (classes, needs_sys_init) = gather(&files, own.len(), needs_sys_init)?;
    let mut linker = Linker::new(&files, !library.is_empty());
    for (file, class) in classes {
        if file < own.len() {
            let warnings = class.warnings.iter().cloned();
            linker.warnings.extend(warnings.map(|each| (file, each)));
        }
        linker.add(file, class)?;
    }
    linker.resolve();
    let start = linker.functions.get(SYS_INIT).copied();
    if !linker.errors.is_empty() {
        return Err(LinkError::Invalid(linker.errors));
    } else if start.is_none() && needs_sys_init {
        return Err(LinkError::NoSysInit);
    }
    let mut program = Program {
        commands: linker.commands,
        start: start.unwrap_or(0),
        statics: linker.statics,
    };
    if !prints(&program, own.len()) {
        leave_out_printing(&mut program, own.len());
    }
    Ok(Linked {
        program,
        warnings: linker.warnings,
    })
}

/// Returns the errors and warnings that can be found in one file without the rest of its program. A
/// call of a function of another class is assumed to be right.
pub fn check_alone(file: File) -> Vec<Diagnostic> {
    let mut class = match parse(file.text) {
        Ok(class) => class,
        Err(errors) => return errors,
    };
    class.statements.retain(|statement| {
        !matches!(&statement.command, Command::Call(name, _) if class_of(name) != file.class)
    });
    let mut found = std::mem::take(&mut class.warnings);
    let files = [file];
    let mut linker = Linker::new(&files, false);
    match linker.add(0, class) {
        Err(LinkError::Invalid(errors)) => linker.errors.extend(errors),
        _ => linker.resolve(),
    }
    let by_linker = linker.errors.into_iter().chain(linker.warnings);
    found.extend(by_linker.map(|(_, diagnostic)| diagnostic));
    found
}

/// Returns the positions in `library` of the classes that the program needs. The list is empty if
/// the program does not parse.
pub fn needed_classes(own: &[File], library: &[File]) -> Vec<usize> {
    let (classes, _) = gather(&[own, library].concat(), own.len(), false).unwrap_or_default();
    let positions = classes.iter().map(|(file, _)| file.checked_sub(own.len()));
    positions.flatten().collect()
}

/// Parses the program's own files, and then each class of the library that is called and is not
/// among those files. Also returns whether the program needs `Sys.init`.
fn gather(
    files: &[File],
    own_count: usize,
    mut needs_sys_init: bool,
) -> Result<(Vec<(usize, Class)>, bool), LinkError> {
    let mut wanted: Vec<usize> = (0..own_count).collect();
    let mut classes = Vec::new();
    let mut errors = Vec::new();
    let mut position = 0;
    while let Some(&file) = wanted.get(position) {
        position += 1;
        match parse(files[file].text) {
            Ok(class) => classes.push((file, class)),
            Err(found) => errors.extend(found.into_iter().map(|error| (file, error))),
        }
        if position < wanted.len() {
            continue;
        }
        let mut defined = BTreeSet::new();
        let mut called = BTreeSet::new();
        for statement in classes.iter().flat_map(|(_, class)| &class.statements) {
            match &statement.command {
                Command::Function(name, _) => defined.insert(name.as_str()),
                Command::Call(name, _) => called.insert(name.as_str()),
                _ => false,
            };
        }
        needs_sys_init |= defined.contains(MAIN);
        if needs_sys_init {
            called.insert(SYS_INIT);
        }
        for function in called.difference(&defined) {
            // The program's own files come first, so the library never adds functions to a class
            // that the program has.
            let found = files
                .iter()
                .position(|file| file.class == class_of(function));
            wanted.extend(found.filter(|file| !wanted.contains(file)));
        }
    }
    if errors.is_empty() {
        Ok((classes, needs_sys_init))
    } else {
        Err(LinkError::Invalid(errors))
    }
}

struct Linker<'a> {
    files: &'a [File<'a>],
    has_library: bool,
    commands: Vec<Placed>,
    functions: HashMap<String, u16>,
    /// The address after each label, by the label's function and name.
    labels: HashMap<(Option<u16>, String), u16>,
    statics: Vec<(String, std::ops::Range<u32>)>,
    errors: Vec<(usize, Diagnostic)>,
    warnings: Vec<(usize, Diagnostic)>,
}

impl<'a> Linker<'a> {
    fn new(files: &'a [File<'a>], has_library: bool) -> Self {
        Self {
            files,
            has_library,
            commands: Vec::new(),
            functions: HashMap::new(),
            labels: HashMap::new(),
            statics: Vec::new(),
            errors: Vec::new(),
            warnings: Vec::new(),
        }
    }

    fn add(&mut self, file: usize, class: Class) -> Result<(), LinkError> {
        let mut function = None;
        let mut static_count = 0;
        for statement in class.statements {
            let line = statement.line;
            if self.commands.len() == VM_COMMANDS {
                let message = format!("the program has more than {VM_COMMANDS} commands");
                let error = self.error(file, line, message);
                return Err(LinkError::Invalid(vec![(file, error)]));
            }
            let address = self.commands.len() as u16;
            match &statement.command {
                Command::Function(name, _) => {
                    function = Some(address);
                    if let Some(first) = self.functions.insert(name.clone(), address) {
                        let first = &self.commands[usize::from(first)];
                        let message = format!(
                            "{} is already defined, at line {} of {}.vm",
                            quoted(name),
                            first.line,
                            self.files[first.file].class
                        );
                        self.report(file, line, message, None);
                    }
                }
                Command::Label(name) => {
                    let earlier = self.labels.insert((function, name.clone()), address + 1);
                    if earlier.is_some() && self.warnings.len() < DIAGNOSTICS {
                        let message = format!(
                            "the label {} is defined again, and every jump comes here",
                            quoted(name)
                        );
                        let mut warning = self.error(file, line, message);
                        warning.severity = Severity::Warning;
                        self.warnings.push((file, warning));
                    }
                }
                Command::Push(Segment::Static, index) | Command::Pop(Segment::Static, index) => {
                    static_count = static_count.max(u32::from(*index) + 1);
                }
                _ => {}
            }
            self.commands.push(Placed {
                file,
                line,
                command: statement.command,
                function,
                target: 0,
            });
        }
        let first = self
            .statics
            .last()
            .map_or(FIRST_STATIC.into(), |(_, cells)| cells.end);
        let class = self.files[file].class.to_owned();
        self.statics.push((class, first..first + static_count));
        Ok(())
    }

    /// Gives each jump and each call its target.
    fn resolve(&mut self) {
        for address in 0..self.commands.len() {
            let placed = &self.commands[address];
            let target = match &placed.command {
                Command::Goto(name) | Command::IfGoto(name) => {
                    self.labels.get(&(placed.function, name.clone()))
                }
                Command::Call(name, _) => self.functions.get(name),
                _ => continue,
            };
            match target {
                Some(&target) => self.commands[address].target = target,
                None if self.errors.len() < DIAGNOSTICS => {
                    let (message, hint) = self.explain_unresolved(placed);
                    self.report(placed.file, placed.line, message, hint);
                }
                None => {}
            }
        }
    }

    fn explain_unresolved(&self, placed: &Placed) -> (String, Option<String>) {
        let suggest = |name, known: BTreeSet<&str>| {
            similar(name, known).map(|near| format!("did you mean {}?", quoted(near)))
        };
        match &placed.command {
            Command::Call(name, _) => {
                let class = class_of(name);
                let has_file = self.statics.iter().any(|(known, _)| known == class);
                let near = suggest(name, self.functions.keys().map(String::as_str).collect());
                let hint = if has_file {
                    near
                } else if self.has_library {
                    near.or(Some(
                        "neither the program nor the library has that class".into(),
                    ))
                } else {
                    Some(NO_LIBRARY_HINT.into())
                };
                (format!("there is no function {}", quoted(name)), hint)
            }
            Command::Goto(name) | Command::IfGoto(name) => {
                let labels = self.labels.keys();
                let in_scope = labels.filter(|(function, _)| *function == placed.function);
                let scope = match placed.function {
                    Some(_) => " in this function",
                    None => " outside the functions",
                };
                (
                    format!("there is no label {}{scope}", quoted(name)),
                    suggest(name, in_scope.map(|(_, label)| label.as_str()).collect()),
                )
            }
            _ => unreachable!("no other command has a target"),
        }
    }

    fn report(&mut self, file: usize, line: u32, message: String, hint: Option<String>) {
        if self.errors.len() < DIAGNOSTICS {
            let mut error = self.error(file, line, message);
            error.hint = hint;
            self.errors.push((file, error));
        }
    }

    fn error(&self, file: usize, line: u32, message: String) -> Diagnostic {
        let text = lines(self.files[file].text).nth(line as usize - 1);
        Diagnostic::on_line(line, text.unwrap_or_default(), message)
    }
}

/// The hint for a call of a missing class, when there is no library.
pub const NO_LIBRARY_HINT: &str = "if the program needs the OS, name its folder with `--library`, or \
                                   with `library` under [vm] in hackbuild.toml";

/// Returns whether any of the program's own files may print.
fn prints(program: &Program, own_count: usize) -> bool {
    let mut own = program.commands.iter().filter(|each| each.file < own_count);
    own.any(|placed| match &placed.command {
        Command::Call(name, _) | Command::Function(name, _) => {
            PRINTING_CLASSES.contains(&class_of(name))
        }
        _ => false,
    })
}

/// Replaces the library's call of `Output.init` with a constant, and makes the library's
/// `Sys.error` loop at its first command. No address changes.
fn leave_out_printing(program: &mut Program, own_count: usize) {
    let mut follows_sys_error = false;
    for (address, placed) in (0..).zip(&mut program.commands) {
        if placed.file < own_count {
            continue;
        }
        let stops = follows_sys_error;
        follows_sys_error =
            matches!(&placed.command, Command::Function(name, _) if name == SYS_ERROR);
        if stops {
            placed.command = Command::Goto("ERROR".into());
            placed.target = address;
        } else if placed.command == Command::Call("Output.init".into(), 0) {
            placed.command = Command::Push(Segment::Constant, 0);
        }
    }
}
