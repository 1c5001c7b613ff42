//! Turns the TARGET arguments of a command, or their absence, into the files to test.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use hackbuild_formats::profile::Profile;
use hackbuild_formats::text::{near_file, nearest};

use super::conformance::home_of;
use super::file_system::Entry;
use super::finder::Finder;
use super::lookup::{EntryFilter, has_extension};
use super::names::tests_of;
use super::passed_over::{Omission, listed};
use super::reader::as_listed;
use super::root::Project;
use super::snapshot::Purpose;
use super::spec_tests::SPEC;
use super::target::{Kind, PROGRAMS, Scope, Target, Test};
use super::usage::Usage;
use super::walk::Located;

pub(super) struct Discovered {
    /// The targets, without duplicates. None of them has been loaded yet.
    pub targets: Vec<Target>,
    /// Notes for the user about the files that the search left out.
    pub notes: Vec<String>,
}

impl Project {
    /// Returns the tests that `arguments` name under `profiles`, without duplicates.
    pub fn tests(&self, arguments: &[PathBuf], profiles: &[Profile]) -> Result<Vec<Test>, Usage> {
        Ok(tests_of(
            self,
            self.discover(arguments, profiles, Purpose::Testing)?
                .targets,
            profiles,
            true,
        ))
    }

    pub(super) fn discover(
        &self,
        arguments: &[PathBuf],
        profiles: &[Profile],
        purpose: Purpose,
    ) -> Result<Discovered, Usage> {
        let is_for_testing = purpose == Purpose::Testing;
        let mut finder = Finder::new(self, profiles);
        finder.is_for_testing = is_for_testing;
        let mut found = Vec::new();
        for argument in arguments {
            let is_played = purpose == Purpose::Playing;
            if !is_for_testing && let Some(target) = self.vm_program(argument, is_played) {
                found.push(target);
            } else if is_played {
                found.push(self.played(argument)?);
            } else {
                found.extend(self.named(argument, &mut finder)?);
            }
        }
        if arguments.is_empty() {
            found = finder.conformance_tests()?;
            match finder.programs()? {
                Some(programs) => found.extend(programs),
                None => found.extend(finder.folder(Located::at(self.here.clone()))?),
            }
        }
        if is_for_testing {
            found.extend(self.spec_targets(&found));
        }

        let mut positions = HashMap::with_capacity(found.len());
        let mut targets = Vec::<Target>::with_capacity(found.len());
        for mut target in found {
            if !is_for_testing
                && !matches!(target.kind, Kind::Cases | Kind::Conformance(_))
                && !target.cases().is_empty()
            {
                target.chosen.get_or_insert([None].into());
            }
            let position = *positions
                .entry(target.path.as_os_str().to_owned())
                .or_insert(targets.len());
            match targets.get_mut(position) {
                Some(known) => known.merge(&target),
                None => targets.push(target),
            }
        }
        Ok(Discovered {
            notes: finder.notes(&targets),
            targets,
        })
    }

    /// Returns the targets in `programs/`.
    pub fn listed(&self) -> Result<Vec<Target>, Usage> {
        Ok(Finder::new(self, &self.config.profiles.all)
            .programs()?
            .unwrap_or_default())
    }

    /// Returns one test for each conformance file and profile, whatever properties the file has.
    pub fn conformance_files(&self, profiles: &[Profile]) -> Result<Vec<Test>, Usage> {
        let mut targets = Finder::new(self, profiles).conformance_tests()?;
        targets
            .iter_mut()
            .for_each(|target| target.chosen = Some([None].into()));
        Ok(tests_of(self, targets, profiles, true))
    }

    /// If `argument` is the name of a program in `programs/`, returns the path of that program.
    pub fn program_named(&self, argument: &Path) -> Option<PathBuf> {
        let name = argument
            .to_str()
            .filter(|name| !name.contains(std::path::is_separator))?;
        let way = Path::new(PROGRAMS).join(format!("{name}.asm"));
        self.reader
            .locate(&self.root, &way)
            .is(Entry::File)
            .then(|| self.root.join(way))
    }

    /// Returns the targets that one TARGET argument stands for.
    fn named(&self, argument: &Path, finder: &mut Finder) -> Result<Vec<Target>, Usage> {
        let shown = argument.to_string_lossy();
        let resolved = self.reader.locate(&self.here, argument);
        if let Some(program) = self.program_named(argument) {
            if resolved.is(Entry::Folder) {
                finder.passed_over.namesakes.push(shown.into_owned());
            }
            let scope = Scope::found_in(self, &self.root);
            return Ok(Target::new(self, self.file_at(&program), &scope)
                .into_iter()
                .collect());
        }
        match &resolved.entry {
            Ok(Entry::Folder) => {
                let written = self.file_at(&self.here.join(argument)).path;
                let keeps_name = finder.is_usual(&written) && resolved.path.starts_with(&self.root);
                let path = if keeps_name && !argument.ends_with("..") {
                    written
                } else {
                    resolved.path.clone()
                };
                let targets = finder.folder(Located {
                    path: path.clone(),
                    real: resolved.path,
                })?;
                if targets.is_empty() {
                    finder.passed_over.empty_folders.push(path);
                }
                return Ok(targets);
            }
            Ok(_) => {}
            Err(_) if resolved.is_absent() => {
                return match self.named_spec_tests(&shown, finder)? {
                    targets if targets.is_empty() => self.named_case(&shown, finder),
                    targets => Ok(targets),
                };
            }
            Err(error) => return Err(Usage(format!("cannot look for `{shown}`: {error}"))),
        }
        let file = self.file_at(&self.here.join(argument));
        if let Some(home) = home_of(&file.path) {
            let targets = finder
                .conformance_folder(home)?
                .targets_of(self, &file.path);
            if !targets.is_empty() {
                return Ok(targets);
            }
        }
        let scope = Scope::named_in(self, file.real.parent().unwrap_or(&self.root));
        if let Some(program) = self.vm_program(argument, false) {
            let tests = finder.tests_beside(&file, &scope);
            return Ok(if tests.is_empty() {
                vec![program]
            } else {
                tests
            });
        }
        let refusal = || {
            Usage(format!(
                "`{shown}` is not an .asm, .hack, .hdl, .vm, .jack, .tst, .cases or .sail file"
            ))
        };
        let mut target = Target::new(self, file, &scope).ok_or_else(refusal)?;
        if target.kind == Kind::Chip && finder.is_for_testing {
            let folder = target.real.parent().unwrap_or(&self.root);
            let mut targets = finder.scripts_for(&target, &Scope::found_in(self, folder));
            if targets.is_empty() || target.is_a_test() {
                targets.push(target);
            }
            return Ok(targets);
        }
        target.read_properties(&self.reader);
        let is_standard = target.kind == Kind::Assembly
            && target
                .summary
                .as_ref()
                .is_some_and(|found| found.is_standard);
        if !finder.is_for_testing || !is_standard {
            return Ok(vec![target]);
        }
        let mut targets = finder.scripts_for(
            &target,
            &Scope::found_in(self, target.real.parent().unwrap_or(&self.root)),
        );
        if !target.is_plain() {
            finder.pass_over(
                Omission::OwnChecks,
                targets.into_iter().map(|script| script.path),
            );
            return Ok(vec![target]);
        }
        target.offer_to_assembler();
        if targets.is_empty() || target.kind == Kind::AssemblerInput {
            targets.insert(0, target);
        }
        Ok(targets)
    }

    /// Returns the VM program that `argument` names, if it is a `.vm` or `.jack` file, or a folder
    /// that has such a file.
    fn vm_program(&self, argument: &Path, is_played: bool) -> Option<Target> {
        let is_code = |path: &Path| has_extension(path, "vm") || has_extension(path, "jack");
        let resolved = self.reader.locate(&self.here, argument);
        let file = if self.program_named(argument).is_some() {
            return None;
        } else if resolved.is(Entry::Folder) {
            let entries = self.reader.list(&resolved.path, EntryFilter::Tests).ok()?;
            entries.iter().find(|(name, _)| is_code(name.as_ref()))?;
            // A dot in the folder's name must not be taken for the start of an extension.
            let name = resolved
                .path
                .file_name()?
                .to_string_lossy()
                .replace('.', "_");
            Located {
                real: resolved.path.join(name),
                path: resolved.path,
            }
        } else if resolved.is(Entry::File) && is_code(argument) {
            self.file_at(&self.here.join(argument))
        } else {
            return None;
        };
        let scope = Scope::named_in(self, file.real.parent()?);
        let mut target = Target::of_kind(self, file, Kind::Vm { is_played }, &scope);
        if target.shown.is_empty() {
            target.shown = "./".into();
        }
        Some(target)
    }

    /// Resolves an argument of the form `FRONTEND/spec` or `FRONTEND/spec/NAME`.
    fn named_spec_tests(&self, argument: &str, finder: &mut Finder) -> Result<Vec<Target>, Usage> {
        let argument = Path::new(argument);
        let argument = argument.strip_prefix(&self.root).unwrap_or(argument);
        if argument.iter().nth(1) != Some(SPEC.as_ref()) {
            return Ok(Vec::new());
        }
        let all = Finder::new(self, finder.profiles).folder(Located::at(self.root.clone()))?;
        let mut targets = self.spec_targets(&all);
        targets.retain(|target| Path::new(&target.shown).starts_with(argument));
        Ok(targets)
    }

    /// Returns the program that `play` runs for `argument`. A frontend may have to make the program.
    fn played(&self, argument: &Path) -> Result<Target, Usage> {
        let path = self
            .program_named(argument)
            .unwrap_or_else(|| self.here.join(argument));
        let resolved = self.reader.locate(&self.here, &path);
        let named = if resolved.is(Entry::Folder) {
            resolved
                .path
                .join(resolved.path.file_name().unwrap_or_default())
        } else {
            path
        };
        let is_program = has_extension(&named, "hack") || has_extension(&named, "asm");
        let file = self.file_at(&if is_program {
            named
        } else {
            named.with_extension("asm")
        });
        let scope = Scope::named_in(self, file.real.parent().unwrap_or(&self.root));
        let mut target = Target::of_kind(self, file, Kind::Played, &scope);
        target.summary = self.reader.summary(&target.real, None).ok();
        if resolved.is_absent() && !target.is_left_over(&self.reader) {
            return Err(self.unknown(&argument.to_string_lossy()));
        }
        Ok(target)
    }

    /// Resolves an argument of the form `FILE#NAME` or `FILE#N`. The path and the name may both
    /// contain a `#` themselves, so each `#` is tried in turn.
    fn named_case(&self, argument: &str, finder: &mut Finder) -> Result<Vec<Target>, Usage> {
        let is_file = |file: &Path| {
            self.program_named(file).is_some()
                || self.reader.locate(&self.here, file).is(Entry::File)
        };
        let mut splits = argument
            .match_indices('#')
            .map(|(at, _)| (Path::new(&argument[..at]), &argument[at + 1..]));
        let (file, name) = splits
            .find(|(file, _)| is_file(file))
            .ok_or_else(|| self.unknown(argument))?;
        let is_for_testing = std::mem::replace(&mut finder.is_for_testing, false);
        let mut targets = self.named(file, finder)?;
        finder.is_for_testing = is_for_testing;
        for target in &mut targets {
            let cases = target.cases();
            let by_place = || {
                name.parse::<usize>()
                    .ok()?
                    .checked_sub(1)
                    .filter(|&index| index < cases.len())
            };
            let index = cases
                .iter()
                .position(|known| known == name)
                .or_else(by_place)
                .ok_or_else(|| {
                    let known = if cases.is_empty() {
                        "none".into()
                    } else {
                        listed(cases.to_vec())
                    };
                    Usage(format!(
                        "{} has no case `{name}`; it has {known}",
                        file.display()
                    ))
                })?;
            target.chosen = Some([Some(index)].into());
        }
        Ok(targets)
    }

    /// Locates the file at the absolute `path`. Reports keep the path as the user wrote it if that
    /// path goes straight down from the root, and otherwise show the real path.
    fn file_at(&self, path: &Path) -> Located {
        let folder = self.real_folder(path.parent().unwrap_or(path));
        let real = as_listed(folder.join(path.file_name().unwrap_or_default()));
        if path.starts_with(&self.root)
            && !path.components().any(|name| name == Component::ParentDir)
        {
            Located {
                path: path
                    .components()
                    .fold(PathBuf::new(), |above, name| as_listed(above.join(name))),
                real,
            }
        } else {
            Located::at(real)
        }
    }

    /// Returns the error for an argument that names nothing, with a similar name if there is one.
    fn unknown(&self, argument: &str) -> Usage {
        let listed = self.listed().unwrap_or_default();
        let names = listed
            .iter()
            .filter(|target| target.kind == Kind::Program)
            .map(|target| target.stem().to_owned());
        let folder = Path::new(argument).parent().unwrap_or(Path::new(""));
        let resolved = self.reader.locate(&self.here, folder);
        let siblings = resolved
            .entry
            .and_then(|_| self.reader.list(&resolved.path, EntryFilter::All));
        let siblings = siblings
            .into_iter()
            .flatten()
            .map(|(name, _)| folder.join(name).to_string_lossy().into_owned());
        let known: Vec<_> = names.chain(siblings).collect();
        let with_extension =
            |name: &&str| Path::new(name).with_extension("") == Path::new(argument);
        let known = || known.iter().map(String::as_str);
        let near = || near_file(argument, &known().collect::<Vec<_>>());
        let hint = match near()
            .or_else(|| nearest(argument, known()))
            .or_else(|| known().find(with_extension))
        {
            Some(name) => format!("did you mean `{name}`?"),
            None => "`hackbuild list` shows the programs".into(),
        };
        Usage(format!("there is no program or file `{argument}`; {hint}"))
    }
}
