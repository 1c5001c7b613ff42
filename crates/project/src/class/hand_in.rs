//! One student's hand-in, and a test of the suite with that student's program in it.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::archive::Entry;
use super::choice::{Home, MOST_CANDIDATES};
use super::contents::{Contents, File};
use super::download::Attempt;
use super::student::{Standing, Student};
use super::{section, tool};
use crate::passed_over::listed;
use crate::script_files::{CaseFiles, LoadedProgram, ProgramText, Runnable, ScriptFiles};
use crate::verdict::{Judgement, NotBegun, Reason, Verdict};
use crate::{Frontend, Inputs, LoadError, Source, Translation};
use hackbuild_engine::digest::Blob;
use hackbuild_formats::text::near_file;

pub struct HandIn {
    pub student: Student,
    suite: Arc<SuiteOutline>,
    open: Mutex<Weak<Opened>>,
    taken: Mutex<Taken>,
}

/// What a hand-in needs to know about the suite.
pub(super) struct SuiteOutline {
    /// Nothing is taken from this folder, which may lie inside a hand-in.
    pub root: PathBuf,
    /// The names of the programs that the suite loads, in lower case and without an extension.
    pub programs: HashSet<String>,
    /// Each name and id on the roster, in lower case and without punctuation.
    pub roster_names: HashSet<String>,
}

/// One of the things in a download that make up a hand-in.
pub(super) struct Part {
    /// The name at the top of the download that it comes under.
    pub origin: String,
    /// Its path in the hand-in.
    pub name: String,
    pub attempt: Attempt,
    pub place: Place,
}

pub(super) enum Place {
    /// A folder on the disk.
    Folder(PathBuf),
    Entry(Entry),
}

/// A hand-in whose files have been listed.
pub struct Opened {
    pub(super) student: String,
    pub(super) contents: Contents,
    pub(super) suite: Arc<SuiteOutline>,
}

/// What was learned while a program or a tool was chosen for a test.
#[derive(Default)]
pub(super) struct Findings {
    /// The choices that were made, for the teacher to check.
    pub remarks: Vec<String>,
    /// Whether the student may have meant a file that was not graded. The remarks say which.
    pub is_in_doubt: bool,
}

/// What the tests that have been planned so far took from the hand-in.
#[derive(Default)]
struct Taken {
    /// The student's files, by the paths that reports give them.
    files: HashSet<String>,
    /// The folders in which reports place the output of the student's tools.
    output_folders: HashSet<String>,
    /// The paths in the suite of the tests for which [`Findings::is_in_doubt`] was set.
    tests_in_doubt: HashSet<String>,
    reasons: BTreeMap<String, Option<Reason>>,
}

/// A verdict that is known without running anything.
pub(super) type Refusal = Box<Judgement>;

pub(super) fn refusal(reason: Reason, message: &str) -> Refusal {
    Judgement {
        message: message.into(),
        reason: Some(reason),
        ..Judgement::new(Verdict::Error, "")
    }
    .into()
}

/// The verdict when work that was handed in cannot be read. The test then needs review, and gets no mark.
pub(super) fn unreadable(message: &str) -> Refusal {
    refusal(Reason::Unreadable, message)
}

impl HandIn {
    pub(super) fn new(student: Student, suite: &Arc<SuiteOutline>) -> Self {
        Self {
            student,
            suite: suite.clone(),
            open: Mutex::default(),
            taken: Mutex::default(),
        }
    }

    /// While the result is held, the hand-in is not listed again.
    pub fn open(&self) -> Arc<Opened> {
        let mut open = self.open.lock();
        let opened = open.upgrade().unwrap_or_else(|| {
            let contents = Contents::of(&self.student.parts, &self.suite.root);
            Arc::new(Opened {
                student: self.student.name.clone(),
                contents,
                suite: self.suite.clone(),
            })
        });
        *open = Arc::downgrade(&opened);
        opened
    }

    /// Whether the `file` that a verdict on `test` names came from this hand-in, or was made by the student's tool.
    pub fn owns(&self, file: &str, test: &str) -> bool {
        let taken = self.taken.lock();
        let is_output = file
            .rsplit_once('/')
            .is_some_and(|(folder, _)| taken.output_folders.contains(folder));
        file != test && (taken.files.contains(file) || is_output)
    }

    /// Returns why no program was supplied for `test`.
    pub fn refusal_reason(&self, test: &str) -> Option<Reason> {
        *self.taken.lock().reasons.get(test)?
    }

    /// Whether the student may have meant other files than those on which `test` ran.
    pub fn is_in_doubt(&self, test: &str) -> bool {
        !self.student.doubts.is_empty() || self.taken.lock().tests_in_doubt.contains(test)
    }

    /// The teacher's `inputs`, with this student's programs and tools. `frontends` are all that the suite lists.
    pub fn fill(&self, inputs: &Inputs, frontends: &[Arc<Frontend>]) -> Inputs {
        let opened = self.open();
        let loaded = |wanted: &LoadedProgram, test: &Source| {
            self.load(&opened, wanted, &test.path, frontends)
                .map_err(|refusal| {
                    self.taken
                        .lock()
                        .reasons
                        .insert(test.path.clone(), refusal.reason);
                    LoadError::NotSupplied {
                        message: refusal.message,
                        notes: refusal.notes,
                        not_begun: refusal.not_begun,
                    }
                })
        };
        match inputs {
            Inputs::Script(ScriptFiles { source, runnable }) => {
                let runnable = runnable
                    .as_ref()
                    .map_err(Clone::clone)
                    .and_then(|runnable| {
                        let programs = runnable
                            .programs
                            .iter()
                            .map(|(name, wanted)| Ok((name.clone(), loaded(wanted, source)?)));
                        let programs = programs.collect::<Result<BTreeMap<_, _>, LoadError>>()?;
                        Ok(Runnable {
                            script: runnable.script.clone(),
                            programs,
                            comparisons: runnable.comparisons.clone(),
                        })
                    });
                Inputs::Script(ScriptFiles {
                    source: source.clone(),
                    runnable,
                })
            }
            Inputs::Cases(CaseFiles { source, runnable }) => {
                let runnable = runnable.as_ref().map_err(Clone::clone);
                let runnable = runnable
                    .and_then(|(wanted, max_steps)| Ok((loaded(wanted, source)?, *max_steps)));
                Inputs::Cases(CaseFiles {
                    source: source.clone(),
                    runnable,
                })
            }
            Inputs::Assembler(source, wanted) => {
                let own = wanted
                    .as_ref()
                    .map_err(Clone::clone)
                    .and_then(|wanted| loaded(wanted, source));
                Inputs::Assembler(source.clone(), own)
            }
            Inputs::Program(_) | Inputs::Played(_) | Inputs::Conformance(_) => {
                unreachable!("a suite has no such test")
            }
        }
    }

    fn load(
        &self,
        opened: &Opened,
        wanted: &LoadedProgram,
        test: &str,
        frontends: &[Arc<Frontend>],
    ) -> Result<LoadedProgram, Refusal> {
        if let Standing::Unmatched(why) = &self.student.standing {
            return Err(refusal(Reason::Unmatched, why));
        }
        if let Some(members) = section::members(
            &self.student,
            &opened.contents.files,
            &self.suite.roster_names,
        ) {
            let message = format!(
                "this seems to hold the work of several students: {}; move each to the top of HANDINS",
                listed(members)
            );
            return Err(refusal(Reason::Ambiguous, &message));
        }
        let mut findings = Findings::default();
        let text = match &wanted.text {
            ProgramText::File(name) => {
                let source = opened.program(name.stem(), test, &mut findings)?;
                self.taken.lock().files.insert(source.path.clone());
                ProgramText::File(source)
            }
            ProgramText::Generated(wanted) => {
                let translation = opened.translation(wanted, frontends, test, &mut findings)?;
                self.take_tools(&translation);
                ProgramText::Generated(translation)
            }
        };
        if findings.is_in_doubt {
            self.taken.lock().tests_in_doubt.insert(test.into());
        }
        Ok(LoadedProgram {
            remarks: findings.remarks,
            ..LoadedProgram::new(text, wanted.line)
        })
    }

    fn take_tools(&self, translation: &Translation) {
        translation
            .earlier
            .iter()
            .for_each(|earlier| self.take_tools(earlier));
        let folder = translation
            .frontend
            .handed_in
            .as_deref()
            .unwrap_or_default();
        let mut taken = self.taken.lock();
        taken.output_folders.insert(format!("{folder}(made)"));
        for (path, _) in translation.frontend.inputs.iter().flatten() {
            let path = format!("{folder}{path}");
            // A student may have the name of a folder of the suite. A path that could mean either file is not quoted.
            if !taken.files.contains(&path) && !self.suite.root.join(&path).exists() {
                taken.files.insert(path);
            }
        }
    }
}

impl Opened {
    pub(super) fn shown(&self, path: &str) -> String {
        format!("{}/{path}", self.student)
    }

    /// The same, told apart from a file of that path in another part of the download.
    pub(super) fn described(&self, file: &File) -> String {
        let origin = self
            .contents
            .origins
            .get(file.part)
            .map(|origin| format!(" (from {origin})"));
        self.shown(&file.path) + &origin.unwrap_or_default()
    }

    fn translation(
        &self,
        wanted: &Translation,
        frontends: &[Arc<Frontend>],
        test: &str,
        findings: &mut Findings,
    ) -> Result<Translation, Refusal> {
        let earlier = wanted
            .earlier
            .iter()
            .map(|earlier| self.translation(earlier, frontends, test, findings));
        let earlier = earlier.collect::<Result<_, _>>()?;
        let choices = frontends
            .iter()
            .filter(|frontend| frontend.config.from == wanted.frontend.config.from);
        let frontend = tool::find(
            self,
            choices,
            wanted,
            &Home::of(wanted.name(), test),
            findings,
        )?;
        self.check_gaps(self.attempt_of(&frontend), findings)?;
        let versions = self.other_versions_of_tool(&frontend);
        if !versions.is_empty() {
            let versions = listed(
                versions
                    .into_iter()
                    .map(|file| self.described(file))
                    .collect(),
            );
            findings.remarks.push(format!(
                "the tool with the expected name was run, and not {versions}"
            ));
            findings.is_in_doubt = true;
        }
        if let Some(remark) = self.empty_main_file(&frontend) {
            findings.remarks.push(remark);
            findings.is_in_doubt = true;
        }
        let mut withheld = self.withheld_from_tool(&frontend);
        withheld.extend(self.folders_withheld_from_tool(&frontend));
        if !withheld.is_empty() {
            findings.remarks.push(format!(
                "the tool names {}, which `inputs` does not list",
                listed(withheld)
            ));
            findings.is_in_doubt = true;
        }
        for (path, blob) in frontend.inputs.iter().flatten() {
            // A tool may well have an archive or a document as data, but TextEdit saves source code as rich text.
            if blob.bytes().starts_with(b"{\\rtf") {
                let folder = frontend.handed_in.as_deref().unwrap_or_default();
                findings.remarks.push(format!(
                    "{folder}{path} is a rich text document, and not plain text"
                ));
                findings.is_in_doubt = true;
            }
        }
        Ok(Translation {
            frontend: frontend.into(),
            earlier,
            ..wanted.clone()
        })
    }

    /// The latest attempt that any file of a student's tool comes from.
    fn attempt_of(&self, tool: &Frontend) -> Attempt {
        let folder = tool.handed_in.as_deref().unwrap_or_default();
        let is_input = |file: &&File| {
            let path = self.shown(&file.path);
            path.strip_prefix(folder).is_some_and(|path| {
                tool.inputs
                    .as_ref()
                    .is_ok_and(|inputs| inputs.contains_key(path))
            })
        };
        let later = self
            .contents
            .files
            .iter()
            .filter(|file| file.attempt != Attempt::default());
        later
            .filter(is_input)
            .map(|file| file.attempt)
            .max()
            .unwrap_or_default()
    }

    /// Considers what could not be read, given that the work that was found is from `attempt`.
    pub(super) fn check_gaps(
        &self,
        attempt: Attempt,
        findings: &mut Findings,
    ) -> Result<(), Refusal> {
        let gaps = &self.contents.gaps;
        if let Some(later) = gaps.iter().find(|gap| gap.attempt > attempt) {
            return Err(unreadable(&format!(
                "{}; it is a later attempt than the one that can be read",
                later.message
            )));
        }
        findings.is_in_doubt |= gaps
            .iter()
            .any(|gap| gap.attempt == attempt && !gap.is_link);
        findings.remarks.extend(
            gaps.iter()
                .take(MOST_CANDIDATES)
                .map(|gap| gap.message.clone()),
        );
        Ok(())
    }

    pub(super) fn source(&self, file: &File) -> Result<Source, Refusal> {
        let path = self.shown(&file.path);
        match file.stored.read() {
            Ok(bytes) => Ok(Source {
                path,
                blob: Blob::new(bytes),
            }),
            Err(error) => Err(unreadable(&format!("cannot read {path}: {error}"))),
        }
    }

    /// The verdict when the hand-in lacks the file `name`, which a frontend needs.
    pub(super) fn lacks(&self, name: &str) -> Refusal {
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

    /// The verdict when the work was not found. It is `missing`, which earns 0, only if the whole hand-in could be read
    /// and there are no `others`, which are the files that may be the work under another name.
    pub(super) fn missing(&self, message: &str, why: NotBegun, others: &[&File]) -> Refusal {
        let Contents { files, gaps, .. } = &self.contents;
        if let Some((first, rest)) = gaps.split_first() {
            let mut judgement = unreadable(&first.message);
            judgement.notes = rest
                .iter()
                .take(MOST_CANDIDATES)
                .map(|gap| gap.message.clone())
                .collect();
            judgement.notes.push(message.into());
            return judgement;
        }
        if !others.is_empty() {
            let others = listed(others.iter().map(|file| self.shown(&file.path)).collect());
            return refusal(
                Reason::Misnamed,
                &format!("{message}, but the work may be in {others}"),
            );
        }
        let message = if files.is_empty() {
            "nothing was handed in"
        } else {
            message
        };
        Judgement {
            not_begun: Some(why),
            ..*refusal(Reason::Missing, message)
        }
        .into()
    }
}
