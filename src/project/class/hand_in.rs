//! One student's hand-in, and a test of the suite with that student's program in it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::choice::{Home, MOST_CANDIDATES};
use super::contents::{Contents, File};
use super::download::Attempt;
use super::stored::Stored;
use super::tool;
use crate::digest::Blob;
use crate::project::script_files::{CaseFiles, LoadedProgram, ProgramText, Runnable, ScriptFiles};
use crate::project::{Frontend, Inputs, Source, Translation};
use crate::text::near_file;
use crate::verdict::{Judgement, NotBegun, Verdict};

pub struct HandIn {
    pub student: String,
    /// The course platform's number for the student.
    pub(super) number: Option<String>,
    parts: Vec<Part>,
    suite: PathBuf,
    open: Mutex<Weak<Opened>>,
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
    Folder(PathBuf),
    File(Stored),
    Link,
    /// A folder in a zip.
    Nothing,
}

/// A hand-in whose files have been listed.
pub struct Opened {
    pub(super) student: String,
    pub(super) contents: Contents,
}

/// A verdict that is known without running anything.
pub(super) type Refusal = Box<Judgement>;

impl HandIn {
    pub(super) fn new(student: String, number: Option<String>, parts: Vec<Part>, suite: &Path) -> Self {
        Self { student, number, parts, suite: suite.into(), open: Mutex::default() }
    }

    /// While the result is held, the hand-in is not listed again.
    pub fn open(&self) -> Arc<Opened> {
        let mut open = self.open.lock();
        let list =
            || Arc::new(Opened { student: self.student.clone(), contents: Contents::of(&self.parts, &self.suite) });
        let opened = open.upgrade().unwrap_or_else(list);
        *open = Arc::downgrade(&opened);
        opened
    }

    /// The teacher's `inputs`, with this student's programs and tools. `frontends` are all that the suite lists.
    pub fn fill(&self, inputs: &Inputs, frontends: &[Arc<Frontend>]) -> Inputs {
        let opened = self.open();
        let loaded = |wanted: &LoadedProgram, test: &Source| {
            // What could not be read may be the later work.
            let mut remarks: Vec<_> = opened.contents.gaps.iter().take(MOST_CANDIDATES).cloned().collect();
            let text = match &wanted.text {
                ProgramText::File(name) => ProgramText::File(opened.program(name.stem(), &test.path, &mut remarks)?),
                ProgramText::Generated(translation) => {
                    ProgramText::Generated(opened.translation(translation, frontends, &test.path, &mut remarks)?)
                }
            };
            Ok::<_, Refusal>(LoadedProgram { remarks, ..LoadedProgram::new(text, wanted.line) })
        };
        match inputs {
            Inputs::Script(ScriptFiles { source, runnable }) => {
                let runnable = runnable.as_ref().map_err(Clone::clone).and_then(|runnable| {
                    let programs =
                        runnable.programs.iter().map(|(name, wanted)| Ok((name.clone(), loaded(wanted, source)?)));
                    let programs = programs.collect::<Result<BTreeMap<_, _>, Refusal>>()?;
                    Ok(Runnable {
                        script: runnable.script.clone(),
                        programs,
                        comparisons: runnable.comparisons.clone(),
                    })
                });
                Inputs::Script(ScriptFiles { source: source.clone(), runnable })
            }
            Inputs::Cases(CaseFiles { source, runnable }) => {
                let runnable = runnable.as_ref().map_err(Clone::clone);
                let runnable = runnable.and_then(|(wanted, max_steps)| Ok((loaded(wanted, source)?, *max_steps)));
                Inputs::Cases(CaseFiles { source: source.clone(), runnable })
            }
            Inputs::Assembler(source, wanted) => {
                let own = wanted.as_ref().map_err(Clone::clone).and_then(|wanted| loaded(wanted, source));
                Inputs::Assembler(source.clone(), own)
            }
            Inputs::Program(_) | Inputs::Played(_) | Inputs::Conformance(_) => unreachable!("a suite has no such test"),
        }
    }
}

impl Opened {
    pub(super) fn shown(&self, path: &str) -> String {
        format!("{}/{path}", self.student)
    }

    /// The same, told apart from a file of that path in another part of the download.
    pub(super) fn described(&self, file: &File) -> String {
        let origin = self.contents.origins.get(file.part).map(|origin| format!(" (from {origin})"));
        self.shown(&file.path) + &origin.unwrap_or_default()
    }

    fn translation(
        &self,
        wanted: &Translation,
        frontends: &[Arc<Frontend>],
        test: &str,
        remarks: &mut Vec<String>,
    ) -> Result<Translation, Refusal> {
        let earlier = wanted.earlier.iter().map(|earlier| self.translation(earlier, frontends, test, remarks));
        let earlier = earlier.collect::<Result<_, _>>()?;
        let choices = frontends.iter().filter(|frontend| frontend.config.from == wanted.frontend.config.from);
        let frontend = tool::find(self, choices, wanted, &Home::of(wanted.name(), test), remarks)?;
        Ok(Translation { frontend: frontend.into(), earlier, ..wanted.clone() })
    }

    pub(super) fn source(&self, file: &File) -> Result<Source, Refusal> {
        let path = self.shown(&file.path);
        match file.stored.read() {
            Ok(bytes) => Ok(Source { path, blob: Blob::new(bytes) }),
            Err(error) => Err(Judgement::new(Verdict::Error, &format!("cannot read {path}: {error}")).into()),
        }
    }

    pub(super) fn lacks(&self, name: &str) -> Refusal {
        let names: Vec<_> = self.contents.files.iter().map(File::name).collect();
        let near = near_file(name, &names).map(|near| format!("; there is `{near}`")).unwrap_or_default();
        self.missing(&format!("there is no {name} in the hand-in{near}"), NotBegun::Missing)
    }

    pub(super) fn missing(&self, message: &str, why: NotBegun) -> Refusal {
        let Contents { files, gaps, .. } = &self.contents;
        let message = match (gaps.first(), files.is_empty()) {
            (Some(gap), _) => format!("{message}; {gap}"),
            (None, true) => "nothing was handed in".into(),
            (None, false) => message.into(),
        };
        let notes = gaps.iter().skip(1).take(MOST_CANDIDATES).cloned().collect();
        Judgement { message, notes, not_begun: Some(why), ..Judgement::new(Verdict::Error, "") }.into()
    }
}
