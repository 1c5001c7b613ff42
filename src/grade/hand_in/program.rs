//! Finds a student's program among the files of a hand-in.

use hackbuild_formats::asm;
use hackbuild_project::{NotBegun, Source};

use super::choice::{Candidate, CourseFolder, MOST_CANDIDATES, ambiguous, choose, identity};
use super::files::File;
use super::{Findings, OpenHandIn};
use crate::grade::decision::{ProgramKind, Remedy};
use crate::grade::download::Attempt;
use crate::grade::download::stored::container_kind;
use crate::grade::refusal::{Reason, Refusal};

impl OpenHandIn<'_> {
    /// Chooses the student's file `stem.asm`. `test` is the path in the suite of the test that
    /// loads the program.
    pub fn program(
        &self,
        stem: &str,
        test: &str,
        findings: &mut Findings,
    ) -> Result<Source, Refusal> {
        if let Some(path) = self.student.decision.file_for(stem, ProgramKind::Assembly) {
            return self.decided_program(path);
        }
        let propose = |file: &File| Remedy::File {
            name: format!("{stem}.asm"),
            path: file.path.clone(),
        };
        match self.find_program(stem, test, findings) {
            Ok(source) => {
                findings.remedy = self.file_of(&source).map(propose);
                Ok(source)
            }
            Err(mut refusal) => {
                if matches!(refusal.reason, Reason::Ambiguous | Reason::Misnamed) {
                    let name = format!("{stem}.asm");
                    let mut files = self.contents.files.iter();
                    let named = files.find(|file| file.name().eq_ignore_ascii_case(&name));
                    let others = self.possible_programs(stem);
                    let likeliest = match refusal.reason {
                        Reason::Ambiguous => named.or(others.first().copied()),
                        _ => others.first().copied(),
                    };
                    refusal.remedy = likeliest.map(propose);
                }
                Err(refusal)
            }
        }
    }

    /// Reads the file that the teacher has chosen.
    pub(super) fn decided_program(&self, path: &str) -> Result<Source, Refusal> {
        let files = self.contents.files.iter().filter(|file| file.path == path);
        match files.max_by_key(|file| file.attempt) {
            Some(file) => Ok(self.candidate(file)?.value),
            None => Err(Refusal::new(
                Reason::Misnamed,
                &format!("[student] names {path}, which is not in the hand-in"),
            )),
        }
    }

    fn find_program(
        &self,
        stem: &str,
        test: &str,
        findings: &mut Findings,
    ) -> Result<Source, Refusal> {
        let name = format!("{stem}.asm");
        let is_real = |each: &Candidate<Source>| asm::has_instructions(&each.value.blob.text());
        let is_a_renamed_copy = |own: &str| name_before_renaming(own) == Some(&stem.to_lowercase());
        let named = self.candidates(&name, |own| own == name.to_lowercase())?;
        let (mut candidates, templates): (Vec<_>, Vec<_>) = named.into_iter().partition(is_real);
        let is_renamed = candidates.is_empty();
        if is_renamed {
            candidates = self.candidates(&name, is_a_renamed_copy)?;
            candidates.retain(is_real);
        }
        if candidates.is_empty() {
            let others = self.possible_programs(stem);
            return Err(match templates.first() {
                Some(template) => self.missing(
                    &format!("{} has no instructions", template.shown),
                    NotBegun::Empty,
                    &others,
                ),
                None => self.missing(
                    &format!("there is no {name} in the hand-in"),
                    NotBegun::Missing,
                    &others,
                ),
            });
        }

        let attempts: Vec<(Attempt, _)> = candidates
            .iter()
            .map(|each| (each.attempt, each.identity))
            .collect();
        let (source, remark) = choose(&name, candidates, &CourseFolder::of(stem, test))?;
        let chosen = identity(&source.blob);
        let latest = attempts
            .iter()
            .map(|(attempt, _)| *attempt)
            .max()
            .unwrap_or_default();
        self.check_unread_parts(latest, findings)?;
        if is_renamed {
            findings
                .remarks
                .push(format!("{} was taken for {name}", source.path));
        }
        findings.remarks.extend(remark);
        // A later attempt replaces an earlier one, but a folder's name only suggests which file is
        // meant.
        findings.is_in_doubt |= attempts
            .iter()
            .any(|(attempt, other)| *attempt == latest && *other != chosen);

        let folder = self.file_of(&source).map_or("", File::folder);
        let mut versions = self.other_versions(stem, folder);
        versions.retain(|file| {
            let is_a_candidate = is_renamed && is_a_renamed_copy(&file.name().to_lowercase());
            !is_a_candidate
                && !self
                    .source(file)
                    .is_ok_and(|other| identity(&other.blob) == chosen)
        });
        if !versions.is_empty() {
            let versions = self.described_list(&versions);
            findings.remarks.push(format!(
                "{} was taken for its name, and not {versions}",
                source.path
            ));
            findings.is_in_doubt = true;
        }
        Ok(source)
    }

    /// Reads the files whose names, in lower case, are accepted by `is_wanted`.
    pub(super) fn candidates(
        &self,
        name: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<Candidate<Source>>, Refusal> {
        let files: Vec<_> = self
            .contents
            .files
            .iter()
            .filter(|file| is_wanted(&file.name().to_lowercase()))
            .collect();
        if files.len() > MOST_CANDIDATES {
            return Err(ambiguous(
                name,
                files.iter().map(|file| self.shown(&file.path)).collect(),
            ));
        }
        files.into_iter().map(|file| self.candidate(file)).collect()
    }

    fn candidate(&self, file: &File) -> Result<Candidate<Source>, Refusal> {
        let source = self.source(file)?;
        if let Some(kind) = container_kind(source.blob.bytes()) {
            return Err(Refusal::unreadable(&format!(
                "{} is {kind}, and not the text of a program",
                source.path
            )));
        }
        Ok(Candidate {
            shown: self.described(file),
            folder: file.folder().into(),
            attempt: file.attempt,
            identity: identity(&source.blob),
            value: source,
        })
    }
}

/// Returns `mult` for `mult.asm.txt`, which an editor makes, and for `mult (1).asm`, which a
/// browser makes. `name` is in lower case.
pub fn name_before_renaming(name: &str) -> Option<&str> {
    if let Some(stem) = name
        .strip_suffix(".asm.txt")
        .or(name.strip_suffix(".asm.asm"))
    {
        return Some(stem);
    }
    let (stem, number) = name.strip_suffix(").asm")?.rsplit_once('(')?;
    number.parse::<u32>().is_ok().then_some(stem.trim_end())
}
