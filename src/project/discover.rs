//! From the TARGET arguments, or from none, to files.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::source::{check_inside, has_extension};
use super::target::{CONFORMANCE, Origin, PROGRAMS};
use super::{Kind, Project, Target, Test, Usage};
use crate::hack::profile::Profile;
use crate::text::nearest;

impl Project {
    /// The tests that `arguments` name under `profiles`, each once.
    pub fn tests(&self, arguments: &[PathBuf], profiles: &[Profile]) -> Result<Vec<Test>, Usage> {
        let mut targets = Vec::<Target>::new();
        for argument in arguments {
            targets.extend(self.named(argument, profiles)?);
        }
        if arguments.is_empty() {
            targets = self.conformance_tests(profiles)?;
            targets.extend(if self.root.join(PROGRAMS).is_dir() {
                self.listed()?
            } else {
                self.search(&self.here, profiles)?
            });
        }
        let mut seen = HashSet::new();
        targets.retain(|target| seen.insert(target.path.as_os_str().to_owned()));
        Ok(targets.into_iter().flat_map(|target| Arc::new(target).tests(profiles)).collect())
    }

    /// `programs/*.asm` and `programs/*.tst`.
    pub fn listed(&self) -> Result<Vec<Target>, Usage> {
        let mut targets = self.walk(&self.root.join(PROGRAMS), 1, &self.root)?;
        targets.retain(|target| matches!(target.kind, Kind::Program | Kind::Assembly | Kind::Script));
        Ok(targets)
    }

    pub fn conformance_tests(&self, profiles: &[Profile]) -> Result<Vec<Target>, Usage> {
        let mut targets = Vec::new();
        for profile in profiles {
            targets.extend(self.walk(&self.root.join(CONFORMANCE).join(profile.name()), 1, &self.root)?);
        }
        targets.retain(|target| matches!(target.kind, Kind::Conformance(_)));
        // With the profiles side by side, what each needs first is built at the same time.
        targets.sort_by(|a, b| a.stem().cmp(b.stem()));
        Ok(targets)
    }

    /// The file of the program that `argument` names, if it is a name.
    pub fn program_named(&self, argument: &Path) -> Option<PathBuf> {
        let name = argument.to_str().filter(|name| !name.contains(std::path::is_separator))?;
        Some(self.root.join(PROGRAMS).join(format!("{name}.asm"))).filter(|path| path.is_file())
    }

    /// The folders in which a new file could be a new test.
    pub fn searched_folders(&self, arguments: &[PathBuf]) -> Vec<PathBuf> {
        let mut folders = vec![self.root.join(PROGRAMS)];
        folders.extend(Profile::ALL.map(|profile| self.root.join(CONFORMANCE).join(profile.name())));
        let whole = (arguments.is_empty() && !folders[0].is_dir()).then(|| self.here.clone());
        for path in
            arguments.iter().map(|argument| self.path_of(argument).unwrap_or(self.here.join(argument))).chain(whole)
        {
            let below = walkdir::WalkDir::new(&path).into_iter().filter_entry(is_visible).flatten();
            folders.extend(below.filter(|entry| entry.file_type().is_dir()).map(walkdir::DirEntry::into_path));
            folders.extend([path.parent().unwrap_or(&path).to_owned(), path]);
        }
        folders
    }

    /// The path that an argument stands for, if it is not a program's name.
    fn path_of(&self, argument: &Path) -> Option<PathBuf> {
        let path = self.here.join(argument);
        let plain = path.starts_with(&self.root) && !path.components().any(|name| name == Component::ParentDir);
        match (path.parent(), path.file_name()) {
            _ if path.is_dir() => path.canonicalize().ok(),
            _ if !path.exists() => None,
            (Some(folder), Some(name)) if !plain => Some(folder.canonicalize().ok()?.join(name)),
            _ => Some(path.components().collect()),
        }
    }

    fn named(&self, argument: &Path, profiles: &[Profile]) -> Result<Vec<Target>, Usage> {
        let shown = argument.to_string_lossy();
        let file = |path: PathBuf, found: bool| {
            let folder = path.parent().filter(|_| !found).unwrap_or(&self.root).into();
            let origin = Origin { root: self.root.as_path().into(), folder, found };
            Target::new(self, path, &origin).map(|target| vec![target])
        };
        let targets = match (self.program_named(argument), self.path_of(argument)) {
            (Some(program), _) => file(program, true),
            (_, Some(path)) if path.is_dir() => Some(self.search(&path, profiles)?),
            (_, Some(path)) => file(path, false),
            (None, None) => return Err(self.unknown(&shown)),
        };
        targets.ok_or_else(|| Usage(format!("`{shown}` is not an .asm, .hack, .tst or .sail file")))
    }

    fn unknown(&self, argument: &str) -> Usage {
        let listed = self.listed().unwrap_or_default();
        let names = listed.iter().filter(|target| target.kind == Kind::Program).map(|target| target.stem().to_owned());
        let folder = Path::new(argument).parent().unwrap_or(Path::new(""));
        let siblings = crate::files::entries(&self.here.join(folder)).unwrap_or_default();
        let siblings = siblings.iter().map(|file| folder.join(file.file_name()).to_string_lossy().into_owned());
        let known: Vec<_> = names.chain(siblings).collect();
        let with_extension = |name: &&str| Path::new(name).with_extension("") == Path::new(argument);
        let known = || known.iter().map(String::as_str);
        let hint = match nearest(argument, known()).or_else(|| known().find(with_extension)) {
            Some(name) => format!("did you mean `{name}`?"),
            None => "`hackbuild list` shows the programs".into(),
        };
        Usage(format!("there is no program or file `{argument}`; {hint}"))
    }

    /// Everything testable in `folder`, at any depth.
    fn search(&self, folder: &Path, profiles: &[Profile]) -> Result<Vec<Target>, Usage> {
        let mut targets = self.walk(folder, usize::MAX, folder)?;
        targets.retain(|target| match target.kind {
            Kind::Conformance(profile) => profile.is_some_and(|profile| profiles.contains(&profile)),
            _ => target.is_a_test(),
        });
        Ok(targets)
    }

    fn walk(&self, folder: &Path, depth: usize, allowed: &Path) -> Result<Vec<Target>, Usage> {
        if !folder.is_dir() {
            return Ok(Vec::new());
        }
        check_inside(folder, &[&self.root, allowed])
            .map_err(|error| Usage(format!("{}: {error}", self.shown(folder))))?;
        let origin = Origin { root: self.root.as_path().into(), folder: allowed.into(), found: true };
        let mut targets = Vec::new();
        for entry in walkdir::WalkDir::new(folder).max_depth(depth).into_iter().filter_entry(is_visible) {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) if error.io_error().is_some_and(|error| error.kind() == ErrorKind::NotFound) => continue,
                // A folder that cannot be searched would make the expected total a lie.
                Err(error) => return Err(Usage(format!("cannot search for tests: {error}"))),
            };
            if !entry.file_type().is_dir() && !has_extension(entry.path(), "hack") {
                targets.extend(Target::new(self, entry.into_path(), &origin));
            }
        }
        targets.sort_unstable_by(|a, b| a.shown.cmp(&b.shown));
        Ok(targets)
    }
}

/// Hidden names are passed over: they are `.build`, `.git` and editors' lock files. So are caches, hackbuild's among them.
fn is_visible(entry: &walkdir::DirEntry) -> bool {
    let is_cache = || entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists();
    entry.depth() == 0 || !(entry.file_name().as_encoded_bytes().starts_with(b".") || is_cache())
}
