//! A course script with the programs that it loads and the files that it compares to.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use super::Source;
use super::source::{check_inside, has_extension};
use crate::files::relative;
use crate::hack::limits::SCRIPT_FILES;
use crate::hack::script::{self, Command, Parsed, Place, Script, Statement};
use crate::verdict::{Judgement, Problem, Verdict};

pub struct ScriptFiles {
    pub source: Source,
    /// The verdict, if it is known without running anything.
    pub runnable: Result<Runnable, Box<Judgement>>,
    /// Every file that was read.
    pub paths: Vec<PathBuf>,
}

pub struct Runnable {
    /// It always has a `load`.
    pub script: Script,
    /// By the argument of `load`.
    pub programs: BTreeMap<Option<String>, Program>,
    /// By the argument of `compare-to`.
    pub comparisons: BTreeMap<String, Source>,
}

pub struct Program {
    pub source: Source,
    /// The `.hack` file that the script named, where the `.asm` beside it is taken instead.
    pub superseded: Option<Source>,
    /// The line of the first `load` of it.
    pub line: u32,
}

impl ScriptFiles {
    /// Reads nothing outside the `allowed` folders: scripts come from strangers.
    pub(super) fn read(source: Source, path: &Path, root: &Path, allowed: &[&Path]) -> Self {
        let mut reader = Reader { folder: path.parent().unwrap_or(root), root, allowed, paths: Vec::new() };
        let runnable = match script::parse(&source.blob.text()) {
            Ok(Parsed::Runnable(script)) => reader.resolve(&source, script).map_err(Judgement::error),
            Ok(Parsed::Skipped(reason)) => Err(Judgement::new(Verdict::Skip, &reason)),
            Err(diagnostics) => Err(Judgement::error(Problem::all_in(&source.path, diagnostics))),
        };
        Self { source, runnable: runnable.map_err(Box::new), paths: reader.paths }
    }

    pub fn sources(&self) -> Vec<&Source> {
        let programs = self.runnable.iter().flat_map(|runnable| runnable.programs.values());
        let programs = programs.flat_map(|program| program.superseded.iter().chain([&program.source]));
        let comparisons = self.runnable.iter().flat_map(|runnable| runnable.comparisons.values());
        [&self.source].into_iter().chain(programs).chain(comparisons).collect()
    }
}

struct Reader<'a> {
    folder: &'a Path,
    root: &'a Path,
    allowed: &'a [&'a Path],
    paths: Vec<PathBuf>,
}

impl Reader<'_> {
    fn resolve(&mut self, source: &Source, mut script: Script) -> Result<Runnable, Vec<Problem>> {
        if !script.walk().any(|statement| matches!(statement.command, Command::Load(_))) {
            let place = script.statements.first().map_or(Place { line: 1, column: 1, width: 1 }, |first| first.place);
            script.statements.insert(0, Statement { place, command: Command::Load(None) });
        }
        let (mut programs, mut comparisons) = (BTreeMap::new(), BTreeMap::new());
        for Statement { place: Place { line, .. }, command } in script.walk() {
            let found = match command {
                Command::Load(name) if !programs.contains_key(name) => {
                    let file = name.clone().unwrap_or_else(|| format!("{}.asm", source.stem()));
                    self.program(&file, *line).map(|program| drop(programs.insert(name.clone(), program)))
                }
                Command::CompareTo(name) if !comparisons.contains_key(name) => {
                    self.required(name).map(|file| drop(comparisons.insert(name.clone(), file)))
                }
                _ => Ok(()),
            };
            let too_many = programs.len() + comparisons.len() > SCRIPT_FILES;
            let found = if too_many { Err(format!("the script names more than {SCRIPT_FILES} files")) } else { found };
            found.map_err(|message| vec![source.problem(*line, message)])?;
        }
        Ok(Runnable { script, programs, comparisons })
    }

    fn program(&mut self, name: &str, line: u32) -> Result<Program, String> {
        let path = Path::new(name);
        if has_extension(path, "hack")
            && let Some(source) = self.optional(&path.with_extension("asm").to_string_lossy())?
        {
            return Ok(Program { source, superseded: self.optional(name)?, line });
        }
        Ok(Program { source: self.required(name)?, superseded: None, line })
    }

    fn required(&mut self, name: &str) -> Result<Source, String> {
        self.optional(name)?.ok_or_else(|| format!("there is no file `{name}` beside the script"))
    }

    fn optional(&mut self, name: &str) -> Result<Option<Source>, String> {
        let refuse = |error: io::Error| format!("cannot read `{name}`: {error}");
        let wanted = self.folder.join(name.replace('\\', "/"));
        // Asked first, so that a script cannot even learn whether a file outside exists.
        let nearest = wanted.ancestors().find(|path| path.exists()).unwrap_or(&wanted);
        check_inside(nearest, self.allowed).map_err(refuse)?;
        let Some(path) = in_any_case(&wanted).map_err(refuse)? else { return Ok(None) };
        let source = Source::read(&path, relative(self.root, &path), Some(self.allowed))?;
        self.paths.push(path);
        Ok(Some(source))
    }
}

/// The file at `path`, else the one beside it whose name differs only in letter case.
fn in_any_case(path: &Path) -> io::Result<Option<PathBuf>> {
    let (Some(Ok(folder)), Some(name)) = (path.parent().map(Path::canonicalize), path.file_name()) else {
        return Ok(None);
    };
    if folder.join(name).exists() {
        return Ok(Some(folder.join(name)));
    }
    let folded = |name: &std::ffi::OsStr| name.to_string_lossy().to_lowercase();
    let mut matches: Vec<_> = crate::files::entries(&folder)?.iter().map(fs_err::DirEntry::path).collect();
    matches.retain(|other| other.file_name().map(folded) == Some(folded(name)));
    match matches.len() {
        0 | 1 => Ok(matches.pop()),
        count => Err(io::Error::other(format!("{count} files differ from that name only in letter case"))),
    }
}
