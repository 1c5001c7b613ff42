//! Finds a student's chip, and the parts in that chip's own folder.

use hackbuild_chips::{Rules, hdl};
use hackbuild_project::{ChipFiles, NotBegun, Source};

use super::choice::{CourseFolder, MOST_CANDIDATES, choose};
use super::files::File;
use super::{Findings, OpenHandIn};
use crate::detect::folder_of;
use crate::grade::decision::{ProgramKind, Remedy};
use crate::grade::refusal::Refusal;

impl OpenHandIn<'_> {
    pub(super) fn complete_chip(
        &self,
        chip: &mut ChipFiles,
        test: &str,
        findings: &mut Findings,
    ) -> Result<(), Refusal> {
        let own = match self
            .student
            .decision
            .file_for(&chip.name, ProgramKind::Chip)
        {
            Some(path) => self.decided_program(path)?,
            None => self.chip_file(&chip.name, test, findings)?,
        };
        let folder = folder_of(&own.path).to_owned();
        chip.rules = Rules::EarlierPartsOnly;
        chip.add_sources(own, |name| {
            let wanted = format!("{folder}{name}");
            let files = self
                .contents
                .files
                .iter()
                .filter(|file| self.shown(&file.path).eq_ignore_ascii_case(&wanted));
            let latest = files.max_by_key(|file| (file.attempt, file.name() == name));
            latest.map(|file| self.source(file)).transpose()
        })?;
        self.supplied
            .lock()
            .files
            .extend(chip.sources.values().map(|source| source.path.clone()));
        Ok(())
    }

    fn chip_file(
        &self,
        chip: &str,
        test: &str,
        findings: &mut Findings,
    ) -> Result<Source, Refusal> {
        let name = format!("{chip}.hdl");
        let propose = |file: &File| Remedy::File {
            name: name.clone(),
            path: file.path.clone(),
        };
        let parsed = |source: &Source| hdl::parse(&source.blob.text()).ok().map(|(chip, _)| chip);
        let mut candidates = self.candidates(&name, |own| own == name.to_lowercase())?;
        // A hand-in may include the course's software, which has a file for each built-in chip.
        candidates.retain(|each| !each.folder.ends_with("builtInChips/"));
        let skeletons: Vec<_> = candidates
            .extract_if(.., |each| {
                parsed(&each.value).is_some_and(|chip| chip.is_skeleton())
            })
            .collect();

        // These files have the chip under another name, such as `And (1).hdl` or `And.hdl.txt`.
        let has_the_chip = |file: &&File| {
            let own = file.name().to_lowercase();
            let is_the_chip = |source: Source| {
                parsed(&source).is_some_and(|found| found.name == chip && !found.parts.is_empty())
            };
            own != name.to_lowercase()
                && own.contains(&chip.to_lowercase())
                && self.source(file).is_ok_and(is_the_chip)
        };
        let mut others: Vec<_> = self
            .contents
            .files
            .iter()
            .filter(has_the_chip)
            .take(MOST_CANDIDATES)
            .collect();
        let Some(latest) = candidates.iter().map(|each| each.attempt).max() else {
            if others.is_empty() {
                let has_no_parts =
                    |text: &str| hdl::parse(text).is_ok_and(|(chip, _)| chip.parts.is_empty());
                others = self.possible_sources("CHIP", chip, "hdl", has_no_parts);
            }
            let refusal = match skeletons.first() {
                Some(file) => self.missing(
                    &format!("{} has no parts", file.shown),
                    NotBegun::Empty,
                    &others,
                ),
                None => self.missing(
                    &format!("there is no {name} in the hand-in"),
                    NotBegun::Missing,
                    &others,
                ),
            };
            return Err(Refusal {
                remedy: others.first().map(|file| propose(file)),
                ..refusal
            });
        };
        self.check_unread_parts(latest, findings)?;
        let (source, remark) = choose(&name, candidates, &CourseFolder::of(chip, test))?;
        findings.is_in_doubt |= remark.is_some() || !others.is_empty();
        findings.remarks.extend(remark);
        if let Some(other) = others.first() {
            findings.remarks.push(format!(
                "{} was taken for its name, and not {}",
                source.path,
                self.described(other)
            ));
        }
        findings.remedy = self.file_of(&source).map(propose);
        Ok(source)
    }
}
