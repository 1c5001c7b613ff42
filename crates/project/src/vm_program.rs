//! Loads a program for the VM: its `.vm` and `.jack` files, and the library that supplies the OS.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hackbuild_engine::files::relative;
use hackbuild_formats::{jack, lines, vm};
use serde::Serialize;

use crate::file_system::Entry;
use crate::frontend::{Folder, Frontend, Translation, served_twice, serving};
use crate::left_over;
use crate::load_error::LoadError;
use crate::lookup::{EntryFilter, has_extension};
use crate::problem::Problem;
use crate::source::Source;

/// The classes that a student writes in project 12. Each is tested in a folder such as `MathTest`.
const OS_CLASSES: [&str; 8] = [
    "Array", "Keyboard", "Math", "Memory", "Output", "Screen", "String", "Sys",
];

/// How many folders above its test the course puts the class under test, at most.
const CLASS_LEVELS: usize = 2;

/// Where the course's software has the OS.
const USUAL_LIBRARY: &str = "tools/OS";

#[derive(Clone, Serialize)]
pub struct VmProgram {
    /// The path of the program's folder and the program's name, as in [`Translation::wanted`].
    pub wanted: String,
    /// `vm_files` and `jack_files` include the class under test, unless that class is to be
    /// supplied.
    pub vm_files: Vec<Source>,
    pub jack_files: Vec<Source>,
    /// The frontend that compiles the Jack files. It is not serialized, because a node's id covers
    /// the frontend through the node's inputs.
    #[serde(skip)]
    pub compiler: Option<Arc<Frontend>>,
    pub library: Vec<Source>,
    /// The class that the test is about, which must therefore be the user's own.
    pub class_under_test: Option<String>,
    /// Whether the program has to start at `Sys.init`, as a folder does that a script loads.
    pub needs_sys_init: bool,
    pub warnings: Vec<Problem>,
    /// The script and its line that loads the program, if a script does.
    pub loaded_at: Option<(Source, u32)>,
}

impl VmProgram {
    /// Returns the program that `script` loads at `line`. `name` is the argument of `load`.
    pub(crate) fn of_script(
        beside: Folder,
        script: &Source,
        line: u32,
        name: Option<&str>,
    ) -> Result<Self, LoadError> {
        let refuse = |message: String| LoadError::from(script.problem(line, message));
        let way = PathBuf::from(name.unwrap_or(".").replace('\\', "/"));
        let is_file = has_extension(&way, "vm");
        let folder_way = way.parent().filter(|_| is_file).unwrap_or(&way);
        let located = beside.reader.locate(beside.folder, folder_way);
        if located.check_inside(beside.allowed).is_err() || !located.is(Entry::Folder) {
            return Err(refuse(format!(
                "a VM script loads a .vm file or a folder of the project, and `{}` is neither",
                way.display()
            )));
        }
        let folder = Folder {
            folder: &located.path,
            ..beside
        };
        let mut program = Self::in_folder(folder).map_err(refuse)?;
        program.loaded_at = Some((script.clone(), line));
        if is_file {
            let class = way.file_stem().unwrap_or_default().to_string_lossy();
            program.keep_only(&class);
            if program.is_empty() {
                program.class_under_test = Some(class.into());
            }
        } else {
            program.needs_sys_init = true;
            program.class_under_test = os_class_of(script.stem()).or_else(|| folder.os_class());
            program.add_class_under_test(folder).map_err(refuse)?;
        }
        program.choose_compiler(folder).map_err(refuse)?;
        if !beside.programs_are_supplied {
            program.check()?;
        }
        Ok(program)
    }

    /// Returns the program that is run or played. A `class` that has no functions is a program by
    /// itself, and any other class stands for its whole folder.
    pub(crate) fn of_target(folder: Folder, class: Option<&str>) -> Result<Self, LoadError> {
        let mut program = Self::in_folder(folder).map_err(LoadError::Unreadable)?;
        let named = program
            .vm_files
            .iter()
            .find(|file| Some(file.stem()) == class);
        if let Some(file) = named.filter(|file| !file.blob.text().contains("function")) {
            let class = file.stem().to_owned();
            program.keep_only(&class);
        } else {
            program.class_under_test = folder.os_class();
            program
                .add_class_under_test(folder)
                .map_err(LoadError::Unreadable)?;
            // Project 10 has an `ArrayTest` too, which does not test a class of the OS.
            if program.class_file().is_none() {
                program.class_under_test = None;
            }
        }
        program
            .choose_compiler(folder)
            .map_err(LoadError::Unreadable)?;
        program.check()?;
        Ok(program)
    }

    fn in_folder(folder: Folder) -> Result<Self, String> {
        left_over::check_nested_frontends(folder, Some("jack"))?;
        let name = folder.folder.file_name().unwrap_or("Program".as_ref());
        Ok(Self {
            wanted: relative(folder.root, &folder.folder.join(name)),
            vm_files: folder.sources("vm", &Default::default())?,
            jack_files: folder.sources("jack", &Default::default())?,
            compiler: None,
            library: folder.library()?,
            class_under_test: None,
            needs_sys_init: false,
            warnings: Vec::new(),
            loaded_at: None,
        })
    }

    fn keep_only(&mut self, class: &str) {
        let files = || self.vm_files.iter().chain(&self.jack_files);
        let near = files().find(|file| file.stem().eq_ignore_ascii_case(class));
        let found = files().find(|file| file.stem() == class).or(near);
        let class = found.map_or(class, Source::stem).to_owned();
        self.vm_files.retain(|file| file.stem() == class);
        self.jack_files.retain(|file| file.stem() == class);
    }

    fn is_empty(&self) -> bool {
        self.vm_files.is_empty() && self.jack_files.is_empty()
    }

    /// Looks for the class under test in the folders above the program. If programs are supplied
    /// from outside, the project's own version of the class is removed instead.
    fn add_class_under_test(&mut self, folder: Folder) -> Result<(), String> {
        let Some(class) = self.class_under_test.clone() else {
            return Ok(());
        };
        for (extension, files) in [("jack", &mut self.jack_files), ("vm", &mut self.vm_files)] {
            if folder.programs_are_supplied {
                files.retain(|file| file.stem() != class);
                continue;
            }
            let above = folder.file_above(&format!("{class}.{extension}"))?;
            match (files.iter().find(|file| file.stem() == class), above) {
                (None, Some(above)) => files.push(above),
                (Some(own), Some(above))
                    if extension == "jack"
                        && !have_same_lines(own, &above)
                        && !jack::is_skeleton(&above.blob.text()) =>
                {
                    let message =
                        format!("this file is tested, and {} differs from it", above.path);
                    let hint = "delete this copy if that file is your present work";
                    self.warnings
                        .push(own.problem(1, message).warning().hint(hint));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn choose_compiler(&mut self, folder: Folder) -> Result<(), String> {
        let paths: Vec<_> = self
            .jack_files
            .iter()
            .map(|file| file.path.clone())
            .collect();
        if paths.is_empty() {
            return Ok(());
        }
        self.compiler = match serving(folder.frontends, ["jack", "vm"], &paths)[..] {
            [one, other, ..] if !folder.programs_are_supplied => {
                return Err(served_twice(one, other, &paths[0]));
            }
            [first, ..] => Some(first.clone()),
            [] => None,
        };
        Ok(())
    }

    /// Returns the run of the compiler, if the program needs one.
    pub fn translation(&self) -> Option<Translation> {
        let compiler = self
            .compiler
            .as_ref()
            .filter(|_| !self.jack_files.is_empty())?;
        Some(Translation::new(
            compiler,
            self.wanted.clone(),
            self.jack_files.clone(),
        ))
    }

    /// Returns the `.vm` files that run as they are. A file that the compiler makes again is left
    /// over from a run by hand.
    pub fn finished_files(&self) -> impl Iterator<Item = &Source> {
        let is_compiled = |file: &Source| {
            self.compiler.is_some()
                && self
                    .jack_files
                    .iter()
                    .any(|jack| jack.stem() == file.stem())
        };
        self.vm_files.iter().filter(move |file| !is_compiled(file))
    }

    /// Returns the library's file of the same class, if that file has the same commands as `file`.
    pub fn copied_class(&self, file: &Source) -> Option<&Source> {
        let commands = |file: &Source| {
            let statements = vm::parse(&file.blob.text()).ok()?.statements;
            Some(Vec::from_iter(
                statements.into_iter().map(|each| each.command),
            ))
        };
        let mut namesakes = self
            .library
            .iter()
            .filter(|each| each.stem() == file.stem());
        namesakes.find(|each| commands(each).is_some_and(|own| Some(own) == commands(file)))
    }

    /// Returns the file that the class under test comes from.
    fn class_file(&self) -> Option<&Source> {
        let class = self.class_under_test.as_deref()?;
        let mut files = self.finished_files().chain(&self.jack_files);
        files.find(|file| file.stem() == class)
    }

    /// Refuses a program that lacks a class, or whose pass would say nothing about the user's work.
    pub fn check(&self) -> Result<(), LoadError> {
        if let Some(class) = &self.class_under_test {
            let Some(file) = self.class_file() else {
                return Err(self.missing(format!("there is no {class}.vm or {class}.jack to test")));
            };
            if has_extension(Path::new(&file.path), "jack") && jack::is_skeleton(&file.blob.text())
            {
                let problem = file.problem(1, format!("{} has no finished subroutine", file.path));
                return Err(LoadError::EmptyProgram(problem.into()));
            }
            if let Some(copied) = self.copied_class(file) {
                let message = format!("this is a copy of {}, and not your own class", copied.path);
                let hint = "the course's desktop emulator would run the copy, which tests nothing";
                return Err(file.problem(1, message).hint(hint).into());
            }
        }
        if self.is_empty() {
            return Err(self.missing("there is no .vm or .jack file to load".into()));
        }
        let lacks_vm_file =
            |jack: &&Source| self.vm_files.iter().all(|file| file.stem() != jack.stem());
        match self.jack_files.iter().find(lacks_vm_file) {
            Some(jack) if self.compiler.is_none() => {
                let message = "no frontend compiles this class, and it has no .vm file".into();
                let hint = "`hackbuild init --frontend` finds your Jack compiler, or the course's; if \
                            a compiler's table has a `for` list, add this folder to that list";
                Err(jack.problem(1, message).hint(hint).into())
            }
            _ => Ok(()),
        }
    }

    fn missing(&self, message: String) -> LoadError {
        match &self.loaded_at {
            Some((script, line)) => {
                LoadError::MissingProgram(script.problem(*line, message).into())
            }
            None => LoadError::Unreadable(message),
        }
    }
}

fn have_same_lines(one: &Source, other: &Source) -> bool {
    lines(&one.blob.text()).eq(lines(&other.blob.text()))
}

/// Returns the class of the OS that a script or a folder such as `MathTest` is named after.
fn os_class_of(name: &str) -> Option<String> {
    let class = name.strip_suffix("Test").or(name.strip_suffix("Diag"))?;
    OS_CLASSES.contains(&class).then(|| class.into())
}

impl Folder<'_> {
    fn os_class(&self) -> Option<String> {
        os_class_of(self.folder.file_name()?.to_str()?)
    }

    /// Reads the nearest file called `name` in the folders just above this folder. Those folders may
    /// be outside the project, since a student often works in the test's own folder. A link must
    /// lead into the project, or stay in the folder in which it was found.
    fn file_above(&self, name: &str) -> Result<Option<Source>, String> {
        for above in self.folder.ancestors().skip(1).take(CLASS_LEVELS) {
            if self.reader.locate(above, name).is(Entry::File) {
                let path = above.join(name);
                let shown = relative(self.root, &path);
                return Source::read(self.reader, &path, shown, Some(&[self.root, above]))
                    .map(Some);
            }
        }
        Ok(None)
    }

    /// Reads the library that the user has named, or else the course's OS if the project has it.
    pub(crate) fn library(&self) -> Result<Vec<Source>, String> {
        let Some(path) = self
            .library
            .map(Path::to_owned)
            .or_else(|| self.usual_library())
        else {
            return Ok(Vec::new());
        };
        let located = self.reader.locate(self.root, &path);
        let library = Folder {
            folder: &located.path,
            allowed: &[&located.path],
            ..*self
        };
        let files = library.sources("vm", &Default::default())?;
        if files.is_empty() && self.library.is_some() {
            return Err(format!(
                "the library {} has no .vm file",
                relative(self.root, &path)
            ));
        }
        Ok(files)
    }

    /// Looks for the course's OS in each folder from here up to the root, and then in a folder
    /// at the top of the project that is named after the course.
    fn usual_library(&self) -> Option<PathBuf> {
        let is_library = |home: &PathBuf| {
            let located = self.reader.locate(home, USUAL_LIBRARY);
            located.is(Entry::Folder) && located.path.starts_with(self.root)
        };
        let above = self.folder.ancestors();
        let mut above = above
            .take_while(|folder| folder.starts_with(self.root))
            .map(Path::to_owned);
        let at_the_top = || {
            let entries = self.reader.list(self.root, EntryFilter::Tests).ok()?;
            let mut folders = entries
                .into_iter()
                .filter(|(_, entry)| *entry == Entry::Folder);
            let (name, _) = folders.find(|(name, _)| {
                name.to_string_lossy()
                    .to_lowercase()
                    .contains("nand2tetris")
            })?;
            Some(self.root.join(name)).filter(is_library)
        };
        Some(
            above
                .find(is_library)
                .or_else(at_the_top)?
                .join(USUAL_LIBRARY),
        )
    }
}
