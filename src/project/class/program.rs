//! Finds a student's program among the files of a hand-in.

use super::choice::{Candidate, Home, MOST_CANDIDATES, ambiguous, choose, identity};
use super::contents::File;
use super::hand_in::{Opened, Refusal};
use crate::hack::asm;
use crate::project::Source;
use crate::verdict::NotBegun;

impl Opened {
    /// The file `stem.asm`.
    pub(super) fn program(&self, stem: &str, test: &str, remarks: &mut Vec<String>) -> Result<Source, Refusal> {
        let name = format!("{stem}.asm");
        let read = |is_it: &dyn Fn(&str) -> bool| {
            let files: Vec<_> = self.contents.files.iter().filter(|file| is_it(&file.name().to_lowercase())).collect();
            if files.len() > MOST_CANDIDATES {
                return Err(ambiguous(&name, files.iter().map(|file| self.shown(&file.path)).collect()));
            }
            files.into_iter().map(|file| self.candidate(file)).collect::<Result<Vec<_>, _>>()
        };
        let is_real = |each: &Candidate<Source>| asm::has_instructions(&each.value.blob.text());
        let (mut candidates, templates): (Vec<_>, Vec<_>) =
            read(&|own| own == name.to_lowercase())?.into_iter().partition(is_real);
        let mut renamed = read(&|own| is_renamed_by_a_program(own, &stem.to_lowercase()))?;
        renamed.retain(is_real);
        let is_renamed = candidates.is_empty();
        if is_renamed {
            candidates.append(&mut renamed);
        }
        if candidates.is_empty() {
            return Err(match templates.first() {
                Some(template) => self.missing(&format!("{} has no instructions", template.shown), NotBegun::Empty),
                None => self.lacks(&name),
            });
        }
        let (source, remark) = choose(candidates, &Home::of(stem, test)).map_err(|rivals| ambiguous(&name, rivals))?;
        remarks.extend(is_renamed.then(|| format!("{} was taken for {name}", source.path)));
        remarks.extend(remark);
        let others = renamed.iter().filter(|other| other.identity != identity(&source.blob));
        remarks.extend(others.map(|other| format!("{} was taken for its name, and not {}", source.path, other.shown)));
        Ok(source)
    }

    fn candidate(&self, file: &File) -> Result<Candidate<Source>, Refusal> {
        let source = self.source(file)?;
        Ok(Candidate {
            shown: self.described(file),
            folder: file.folder().into(),
            attempt: file.attempt,
            identity: identity(&source.blob),
            value: source,
        })
    }
}

/// `Mult.asm.txt` from an editor, or `Mult (1).asm` from a browser. Both names are in lower case.
fn is_renamed_by_a_program(name: &str, stem: &str) -> bool {
    let Some(rest) = name.strip_prefix(stem) else { return false };
    let number = rest.strip_suffix(").asm").and_then(|rest| rest.trim_start().strip_prefix('('));
    [".asm.txt", ".asm.asm"].contains(&rest) || number.is_some_and(|number| number.parse::<u32>().is_ok())
}
