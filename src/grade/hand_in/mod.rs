//! One student's hand-in, which supplies the programs for the teacher's tests.

mod chip;
mod choice;
mod detected;
mod files;
mod misnamed;
mod own_tables;
mod program;
mod section;
mod tool;
mod tool_choice;
mod tool_doubts;
mod vm_program;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use hackbuild_formats::text::near_file;
use hackbuild_project::frontend::Frontends;
use hackbuild_project::{
    CaseFiles, Inputs, LoadError, LoadedProgram, NotBegun, Origin, ParseTreeFiles, ProgramText,
    Reader, ScriptFiles, Source, SpecTest, Translation, listed,
};
use parking_lot::Mutex;

use self::choice::MOST_CANDIDATES;
use self::files::{File, HandInFiles};
use super::decision::Remedy;
use super::download::Attempt;
use super::refusal::{Reason, Refusal};
use super::student::{Standing, Student};
use crate::detect::Detected;

pub struct HandIn {
    pub student: Student,
    context: Arc<ClassContext>,
    supplied: Mutex<Supplied>,
    /// What detection found, by the name of the job.
    detected: OnceLock<HashMap<&'static str, Detected>>,
}

/// What every hand-in needs to know about the suite and the class.
pub struct ClassContext {
    pub reader: Reader,
    /// Nothing is taken from this folder, which may lie inside a hand-in.
    pub suite_root: PathBuf,
    /// The names of the programs that the suite loads, in lower case and without an extension.
    pub programs: HashSet<String>,
    /// The frontends that the suite lists. They have no files, because each student supplies those.
    pub frontends: Frontends,
    /// The suite's own Jack compilers, which compile a student's class of the OS.
    pub compilers: Frontends,
    /// Whether each student's tools are found by trying them.
    pub detects_tools: bool,
    /// The dependencies of a tool that the suite has no table for.
    pub dependencies: Vec<String>,
    /// Each name and id on the roster, in lower case and without punctuation.
    pub roster_names: HashSet<String>,
}

/// What was learned while the programs or the tools for one file of the suite were chosen.
#[derive(Clone, Default)]
pub struct Findings {
    /// The choices that were made, for the teacher to check.
    pub remarks: Vec<String>,
    /// Whether the student may have meant a file that was not graded. The remarks say which file.
    pub is_in_doubt: bool,
    /// Whether the student's tool runs by a table that the teacher has not seen.
    pub has_unchecked_table: bool,
    /// The reason why no program was supplied, if none was.
    pub refusal: Option<Reason>,
    /// What the teacher could decide, if the test turns out to need review.
    pub remedy: Option<Remedy>,
}

/// What the hand-in has supplied so far. The marks need this after the files have been freed.
#[derive(Default)]
struct Supplied {
    /// The student's files, by the paths that reports give them.
    files: HashSet<String>,
    /// The folders in which reports place the output of the student's tools.
    output_folders: HashSet<String>,
    /// The findings for each file of the suite, by the path of that file.
    findings: HashMap<String, Findings>,
}

/// A hand-in whose files have been listed. It holds the hand-in's archives open.
pub struct OpenHandIn<'a> {
    student: &'a Student,
    contents: HandInFiles,
    context: &'a ClassContext,
    supplied: &'a Mutex<Supplied>,
    detected: Option<&'a HashMap<&'static str, Detected>>,
    /// The students' names, if this hand-in seems to hold the work of several students, as the
    /// folder of a course section does.
    section_members: Option<Vec<String>>,
}

impl HandIn {
    pub fn new(student: Student, context: &Arc<ClassContext>) -> Self {
        Self {
            student,
            context: context.clone(),
            supplied: Mutex::default(),
            detected: OnceLock::new(),
        }
    }

    /// Lists the files of the hand-in, at any depth and inside any archive.
    pub fn open(&self) -> OpenHandIn<'_> {
        let decision = &self.student.decision;
        let mut contents = HandInFiles::of(&self.student.parts, &self.context);
        if let Some(folder) = decision.folder_prefix() {
            contents.keep_only(&folder);
        }
        let mut section_members = None;
        if !decision.locates_work() {
            let roster_names = &self.context.roster_names;
            section_members = section::members(&self.student, &contents.files, roster_names);
        }
        OpenHandIn {
            student: &self.student,
            section_members,
            detected: self.detected.get(),
            contents,
            context: &self.context,
            supplied: &self.supplied,
        }
    }

    /// Returns whether the `file` that a verdict on `test` names came from this hand-in, or was
    /// made by the student's tool.
    pub fn owns(&self, file: &str, test: &str) -> bool {
        let supplied = self.supplied.lock();
        let is_output = file
            .rsplit_once('/')
            .is_some_and(|(folder, _)| supplied.output_folders.contains(folder));
        file != test && (supplied.files.contains(file) || is_output)
    }

    /// Returns the findings for the suite's file `test`, with the doubts about the whole hand-in.
    pub fn findings(&self, test: &str) -> Findings {
        let mut findings = self
            .supplied
            .lock()
            .findings
            .get(test)
            .cloned()
            .unwrap_or_default();
        findings.is_in_doubt |= !self.student.doubts.is_empty();
        findings.remarks.extend(self.student.doubts.iter().cloned());
        findings
    }
}

impl OpenHandIn<'_> {
    /// Returns the teacher's `inputs` with this student's programs and tools in them. `test` is the
    /// path of the test in the suite.
    pub fn fill(&self, test: &str, inputs: &Inputs) -> Result<Inputs, LoadError> {
        let mut findings = Findings::default();
        let filled = self
            .check_is_one_student()
            .and_then(|()| self.filled(test, inputs, &mut findings));
        let filled = filled.unwrap_or_else(|refusal| {
            findings.remarks.clear();
            findings.refusal = Some(refusal.reason);
            findings.remedy = refusal.remedy.clone();
            Err(LoadError::from(refusal))
        });
        self.supplied.lock().findings.insert(test.into(), findings);
        filled
    }

    /// The inner error is a fault that loading has found in the student's own work.
    fn filled(
        &self,
        test: &str,
        inputs: &Inputs,
        findings: &mut Findings,
    ) -> Result<Result<Inputs, LoadError>, Refusal> {
        Ok(Ok(match inputs {
            Inputs::Script(ScriptFiles {
                source,
                runnable: Ok(runnable),
            }) => {
                let mut runnable = runnable.clone();
                for program in runnable.programs.values_mut() {
                    *program = self.supply(program, test, findings)?;
                }
                Inputs::Script(ScriptFiles {
                    source: source.clone(),
                    runnable: Ok(runnable),
                })
            }
            Inputs::VmScript(ScriptFiles {
                source,
                runnable: Ok(runnable),
            }) => {
                let mut runnable = runnable.clone();
                for program in runnable.programs.values_mut() {
                    self.complete_vm_program(program, test, findings)?;
                    if let Err(error) = program.check() {
                        return Ok(Err(error));
                    }
                }
                Inputs::VmScript(ScriptFiles {
                    source: source.clone(),
                    runnable: Ok(runnable),
                })
            }
            Inputs::Cases(CaseFiles {
                source,
                runnable: Ok((wanted, max_steps)),
            }) => Inputs::Cases(CaseFiles {
                source: source.clone(),
                runnable: Ok((self.supply(wanted, test, findings)?, *max_steps)),
            }),
            Inputs::Assembler(source, Ok(wanted)) => {
                Inputs::Assembler(source.clone(), Ok(self.supply(wanted, test, findings)?))
            }
            Inputs::ChipScript(ScriptFiles {
                source,
                runnable: Ok(runnable),
            }) => {
                let mut runnable = runnable.clone();
                for chip in runnable.programs.values_mut() {
                    self.complete_chip(chip, test, findings)?;
                }
                Inputs::ChipScript(ScriptFiles {
                    source: source.clone(),
                    runnable: Ok(runnable),
                })
            }
            Inputs::Chip(Ok(chip)) => {
                let mut chip = chip.clone();
                self.complete_chip(&mut chip, test, findings)?;
                Inputs::Chip(Ok(chip))
            }
            Inputs::ParseTree(files) => Inputs::ParseTree(ParseTreeFiles {
                expected: files.expected.clone(),
                translation: self.supply_tools(&files.translation, test, findings)?,
            }),
            Inputs::Spec(spec) => Inputs::Spec(SpecTest {
                rule: spec.rule,
                example: self.supply_tools(&spec.example, test, findings)?,
            }),
            _ => unreachable!("a suite has no such test, and no test that failed to load"),
        }))
    }

    fn check_is_one_student(&self) -> Result<(), Refusal> {
        if let Standing::Unmatched(why) = &self.student.standing {
            return Err(Refusal::new(Reason::Unmatched, why));
        }
        if let Some(members) = &self.section_members {
            let message = format!(
                "this seems to hold the work of several students: {}; move each to the top of HANDINS",
                listed(members.clone())
            );
            return Err(Refusal::new(Reason::Ambiguous, &message));
        }
        Ok(())
    }

    /// Finds the student's version of `wanted`, which is a program that the suite's file `test`
    /// names.
    fn supply(
        &self,
        wanted: &LoadedProgram,
        test: &str,
        findings: &mut Findings,
    ) -> Result<LoadedProgram, Refusal> {
        let text = match &wanted.text {
            ProgramText::File(name) => {
                let source = self.program(name.stem(), test, findings)?;
                self.supplied.lock().files.insert(source.path.clone());
                ProgramText::File(source)
            }
            ProgramText::Generated(wanted) => {
                ProgramText::Generated(self.supply_tools(wanted, test, findings)?)
            }
        };
        Ok(LoadedProgram::new(text, wanted.line))
    }

    /// Returns the translation `wanted` with the student's own tools.
    fn supply_tools(
        &self,
        wanted: &Translation,
        test: &str,
        findings: &mut Findings,
    ) -> Result<Translation, Refusal> {
        let translation = self.translation(wanted, test, findings)?;
        self.record_tools(&translation);
        Ok(translation)
    }

    /// Records the files of the tools in `translation` as the student's own, which reports may
    /// quote.
    fn record_tools(&self, translation: &Translation) {
        for earlier in &translation.earlier {
            self.record_tools(earlier);
        }
        let folder = translation.frontend.supplied_from().unwrap_or_default();
        let ClassContext {
            reader, suite_root, ..
        } = self.context;
        let mut supplied = self.supplied.lock();
        supplied.output_folders.insert(format!("{folder}(made)"));
        for (path, _) in translation.frontend.inputs.iter().flatten() {
            let path = format!("{folder}{path}");
            // A student may have the name of a folder of the suite. A path that could mean either
            // file is not quoted.
            if !supplied.files.contains(&path) && reader.locate(suite_root, &path).entry.is_err() {
                supplied.files.insert(path);
            }
        }
    }

    /// Returns the path that reports give to `path`, which is from the top of the hand-in.
    pub fn shown(&self, path: &str) -> String {
        format!("{}/{path}", self.student.name)
    }

    /// Returns the path of `file` for reports. If the hand-in has several parts, the part's name is
    /// added, because two parts can have a file with the same path.
    pub fn described(&self, file: &File) -> String {
        let origin = self
            .contents
            .origins
            .get(file.part)
            .map(|origin| format!(" (from {origin})"));
        self.shown(&file.path) + &origin.unwrap_or_default()
    }

    /// Lists `files` for a report, each as [`Self::described`] gives it.
    fn described_list(&self, files: &[&File]) -> String {
        listed(files.iter().map(|file| self.described(file)).collect())
    }

    /// Returns a file of the hand-in that has the path of `source`.
    fn file_of(&self, source: &Source) -> Option<&File> {
        let mut files = self.contents.files.iter();
        files.find(|file| self.shown(&file.path) == source.path)
    }

    /// Checks the parts of the hand-in that could not be read, given that the chosen work is from
    /// `attempt`. An unread later attempt refuses the test, and an unread part of the same attempt
    /// raises a doubt.
    pub fn check_unread_parts(
        &self,
        attempt: Attempt,
        findings: &mut Findings,
    ) -> Result<(), Refusal> {
        let unread = &self.contents.unread;
        if let Some(later) = unread.iter().find(|part| part.attempt > attempt) {
            return Err(Refusal::unreadable(&format!(
                "{}; it is a later attempt than the one that can be read",
                later.message
            )));
        }
        findings.is_in_doubt |= unread
            .iter()
            .any(|part| part.attempt == attempt && !part.is_link);
        findings.remarks.extend(
            unread
                .iter()
                .take(MOST_CANDIDATES)
                .map(|part| part.message.clone()),
        );
        Ok(())
    }

    pub fn source(&self, file: &File) -> Result<Source, Refusal> {
        let path = self.shown(&file.path);
        match file.stored.read() {
            Ok(blob) => Ok(Source::new(Origin::Supplied, path, blob)),
            Err(error) => Err(Refusal::unreadable(&format!("cannot read {path}: {error}"))),
        }
    }

    /// Returns the refusal for a hand-in that lacks the file `name`, which a frontend needs.
    pub fn lacks(&self, name: &str) -> Refusal {
        let names: Vec<_> = self.contents.files.iter().map(File::name).collect();
        let near = near_file(name, &names)
            .and_then(|near| self.contents.files.iter().find(|file| file.name() == near));
        let others = near.map_or_else(|| self.possible_tools(), |near| vec![near]);
        self.missing(
            &format!("there is no {name} in the hand-in"),
            NotBegun::Missing,
            &others,
        )
    }

    /// Returns the refusal for work that was not found. The reason is `missing`, which earns 0,
    /// only if the whole hand-in could be read and there are no `others`. Those are the files that
    /// may be the work under another name.
    pub fn missing(&self, message: &str, why: NotBegun, others: &[&File]) -> Refusal {
        let HandInFiles { files, unread, .. } = &self.contents;
        if let Some((first, rest)) = unread.split_first() {
            let mut refused = Refusal::unreadable(&first.message);
            refused.notes = rest
                .iter()
                .take(MOST_CANDIDATES)
                .map(|part| part.message.clone())
                .collect();
            refused.notes.push(message.into());
            return refused;
        }
        if !others.is_empty() {
            let others = listed(others.iter().map(|file| self.shown(&file.path)).collect());
            return Refusal::new(
                Reason::Misnamed,
                &format!("{message}, but the work may be in {others}"),
            );
        }
        let message = if files.is_empty() {
            "nothing was handed in"
        } else {
            message
        };
        Refusal {
            not_begun: Some(why),
            ..Refusal::new(Reason::Missing, message)
        }
    }
}
