//! Completes the suite's VM program with what a student has to supply. That is the class under test,
//! as in project 12, or else the Jack compiler.

use hackbuild_formats::jack;
use hackbuild_project::frontend::serving;
use hackbuild_project::{NotBegun, Source, VmProgram};

use super::choice::{Candidate, CourseFolder, MOST_CANDIDATES, choose};
use super::files::File;
use super::{Findings, OpenHandIn};
use crate::detect::folder_of;
use crate::grade::decision::{ProgramKind, Remedy};
use crate::grade::refusal::{Reason, Refusal};

impl OpenHandIn<'_> {
    pub(super) fn complete_vm_program(
        &self,
        program: &mut VmProgram,
        test: &str,
        findings: &mut Findings,
    ) -> Result<(), Refusal> {
        let Some(class) = program.class_under_test.clone() else {
            if let Some(wanted) = program.translation() {
                program.compiler = Some(self.supply_tools(&wanted, test, findings)?.frontend);
            }
            return Ok(());
        };
        let paths = [format!("{}.jack", program.wanted)];
        let compilers = serving(&self.context.compilers, ["jack", "vm"], &paths);
        program.compiler = compilers.first().map(|&compiler| compiler.clone());

        let mut source = self.class(&class, program, test, findings)?;
        let is_jack = !source.path.to_lowercase().ends_with(".vm");
        if is_jack && program.compiler.is_none() {
            let message = format!(
                "the suite has no frontend that could compile {}",
                source.path
            );
            return Err(Refusal::new(Reason::NotRunnable, &message));
        }
        // A file has to be named after its class, whatever the student has called it.
        let extension = if is_jack { "jack" } else { "vm" };
        source.path = format!("{}{class}.{extension}", folder_of(&source.path));
        self.supplied.lock().files.insert(source.path.clone());
        if is_jack {
            program.jack_files.push(source);
        } else {
            program.vm_files.push(source);
        }
        Ok(())
    }

    /// Chooses the student's file for `class`. Its source in Jack comes before its VM code, which
    /// may be left over from an older version. The course's skeleton is not the student's work, and
    /// neither is a copy of the library's class.
    fn class(
        &self,
        class: &str,
        program: &VmProgram,
        test: &str,
        findings: &mut Findings,
    ) -> Result<Source, Refusal> {
        if let Some(path) = self.student.decision.file_for(class, ProgramKind::Class) {
            return self.decided_program(path);
        }
        let mut unfinished = None;
        for extension in ["jack", "vm"] {
            let name = format!("{class}.{extension}");
            let mut candidates = self.candidates(&name, |own| own == name.to_lowercase())?;
            let is_no_work = |each: &mut Candidate<Source>| match extension {
                "jack" => jack::is_skeleton(&each.value.blob.text()),
                _ => program.copied_class(&each.value).is_some(),
            };
            let left_out: Vec<_> = candidates.extract_if(.., is_no_work).collect();
            unfinished = unfinished.or(left_out.into_iter().next());
            let Some(latest) = candidates.iter().map(|each| each.attempt).max() else {
                continue;
            };
            self.check_unread_parts(latest, findings)?;
            let (source, remark) = choose(&name, candidates, &CourseFolder::of(class, test))?;
            findings.is_in_doubt |= remark.is_some();
            findings.remarks.extend(remark);
            findings.remedy = self.file_of(&source).map(|file| propose(class, file));
            if extension == "vm" && program.library.iter().any(|file| file.stem() == class) {
                // This may be the library's own code with some slight change.
                let message = format!("there is {}, and no finished {class}.jack", source.path);
                return Err(Refusal {
                    remedy: findings.remedy.take(),
                    ..Refusal::new(Reason::Misnamed, &message)
                });
            }
            return Ok(source);
        }
        let resembles = |file: &&File| {
            let name = file.name().to_lowercase();
            let is_course_file = [".class", ".cmp", ".hdl", ".out", ".tst", ".vm"]
                .iter()
                .any(|end| name.ends_with(end));
            name.contains(&class.to_lowercase())
                && name != format!("{class}.jack").to_lowercase()
                && !is_course_file
        };
        let mut others: Vec<_> = self
            .contents
            .files
            .iter()
            .filter(resembles)
            .take(MOST_CANDIDATES)
            .collect();
        if others.is_empty() {
            others = self.possible_sources("class", class, "jack", jack::is_skeleton);
        }
        let mut refusal = match unfinished {
            Some(file) => {
                let message = format!("{} is still the course's own file", file.shown);
                self.missing(&message, NotBegun::Empty, &others)
            }
            None => {
                let message = format!("there is no {class}.jack or {class}.vm in the hand-in");
                self.missing(&message, NotBegun::Missing, &others)
            }
        };
        refusal.remedy = others.first().map(|file| propose(class, file));
        Err(refusal)
    }
}

fn propose(class: &str, file: &File) -> Remedy {
    let extension = if file.name().ends_with(".vm") {
        "vm"
    } else {
        "jack"
    };
    Remedy::File {
        name: format!("{class}.{extension}"),
        path: file.path.clone(),
    }
}
