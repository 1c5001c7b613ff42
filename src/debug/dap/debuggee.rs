//! The test that is being debugged, with its sources and its frames as the protocol shows them.

use std::io;
use std::path::{Path, PathBuf};

use hackbuild_engine::digest::Digest;
use hackbuild_pipeline::LiveProgram;
use hackbuild_project::Origin;

use super::protocol::{
    Breakpoint, LineNumbering, ResponseBody, SetBreakpointsArguments, SetDataBreakpointsArguments,
    Source, StackFrame,
};
use crate::debug::stepper::Stepper;

pub struct Debuggee<'a> {
    pub stepper: Stepper<'a>,
    /// How the client knows each of the program's files.
    files: Vec<ClientFile>,
}

enum ClientFile {
    OnDisk {
        path: PathBuf,
        /// Whether the user has been told that the file differs from the program that runs.
        is_outdated: bool,
    },
    /// The output of a frontend is not on the disk, so the client asks for it by this number.
    Reference(i64),
}

/// A client keeps a breakpoint under its source's number, also from one session to the next. The
/// number is therefore a hash of the source. The protocol allows positive numbers of 31 bits.
fn reference_of(source: &hackbuild_project::Source) -> i64 {
    let digits = Digest::of_value(source).to_string();
    let number = i64::from_str_radix(&digits[..8], 16).expect("a digest is written in hexadecimal");
    (number >> 1).max(1)
}

/// Resolves symbolic links. The path of a file that has been deleted is returned unchanged.
fn real_path(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

impl<'a> Debuggee<'a> {
    pub fn new(stepper: Stepper<'a>, project_root: &Path) -> Self {
        let file = |source: &hackbuild_project::Source| match source.origin {
            Origin::Project => ClientFile::OnDisk {
                path: project_root.join(&source.path),
                is_outdated: false,
            },
            Origin::Supplied | Origin::Generated | Origin::BuiltIn => {
                ClientFile::Reference(reference_of(source))
            }
        };
        Self {
            files: stepper.machine.listing().files().iter().map(file).collect(),
            stepper,
        }
    }

    /// Returns the files that have been saved with other content since the launch. Each file is
    /// returned only once.
    pub fn take_outdated_files(&mut self) -> Vec<String> {
        let mut outdated = Vec::new();
        for (file, source) in self
            .files
            .iter_mut()
            .zip(self.stepper.machine.listing().files())
        {
            if let ClientFile::OnDisk {
                path,
                is_outdated: is_outdated @ false,
            } = file
                && hackbuild_project::Source::on_disk(path)
                    .is_some_and(|saved| saved.blob != source.blob)
            {
                *is_outdated = true;
                outdated.push(source.path.clone());
            }
        }
        outdated
    }

    /// Replaces the line breakpoints of one file. Breakpoints in a file that is not part of the
    /// program are refused.
    pub fn set_breakpoints(
        &mut self,
        arguments: SetBreakpointsArguments,
        numbering: LineNumbering,
    ) -> ResponseBody {
        let wanted = arguments.breakpoints.unwrap_or_default();
        let results = match self.file_of(&arguments.source) {
            Some(file) => {
                let wanted = wanted
                    .iter()
                    .map(|each| (numbering.to_internal(each.line), each.condition.as_deref()));
                self.stepper.set_breakpoints(file, wanted)
            }
            None => vec![Err("this is not the program that runs".to_owned()); wanted.len()],
        };
        let breakpoint = |result: Result<u32, String>| Breakpoint {
            verified: result.is_ok(),
            line: result.as_ref().ok().map(|&line| numbering.to_client(line)),
            message: result.err(),
        };
        ResponseBody::Breakpoints {
            breakpoints: results.into_iter().map(breakpoint).collect(),
        }
    }

    /// Returns the position of the client's `source` among the program's files.
    fn file_of(&self, source: &Source) -> Option<usize> {
        self.files
            .iter()
            .position(|file| match (file, &source.path) {
                (ClientFile::OnDisk { path: own, .. }, Some(path)) => {
                    real_path(own) == real_path(Path::new(path))
                }
                (ClientFile::OnDisk { .. }, None) => false,
                (ClientFile::Reference(own), _) => source.source_reference == Some(*own),
            })
    }

    /// Replaces the breakpoints that watch RAM cells.
    pub fn set_data_breakpoints(&mut self, arguments: SetDataBreakpointsArguments) -> ResponseBody {
        let wanted = arguments.breakpoints.unwrap_or_default().into_iter();
        let results = self
            .stepper
            .set_data_breakpoints(wanted.map(|each| each.data_id?.parse().ok()));
        let breakpoint = |verified| Breakpoint {
            verified,
            line: None,
            message: None,
        };
        ResponseBody::Breakpoints {
            breakpoints: results.into_iter().map(breakpoint).collect(),
        }
    }

    /// The Hack CPU has no call stack, so there is a single frame, whose name gives the nearest label
    /// and comments. The VM has a frame for each call. The first frame also gives the current step.
    pub fn stack_trace(&mut self, numbering: LineNumbering) -> io::Result<ResponseBody> {
        let calls = self.stepper.machine.call_stack()?;
        let position = self.stepper.machine.position;
        let mut frames = Vec::new();
        let mut add = |name: String, (file, line): (usize, u32)| {
            frames.push(StackFrame {
                id: frames.len() as u32 + 1,
                name,
                source: self.client_source(file),
                line: numbering.to_client(line),
                column: 1,
            });
        };
        match self.stepper.machine.program() {
            LiveProgram::Hack(program) => {
                let site = program.site(position.pc);
                let label = site.label.as_deref().unwrap_or("start");
                let name = format!("{label} at step {} {}", position.step, site.comments());
                add(name.trim_end().to_owned(), (0, site.line));
            }
            LiveProgram::Vm(linked) => {
                for (depth, call) in calls.iter().enumerate() {
                    let site = linked.site(call.address);
                    let mut name = site.function.unwrap_or_else(|| "start".into());
                    if depth == 0 {
                        name += &format!(" at step {}", position.step);
                    }
                    let file = linked.files.iter().position(|file| file.path == site.file);
                    add(name, (file.unwrap_or(0), site.line));
                }
            }
        }
        Ok(ResponseBody::StackTrace {
            total_frames: frames.len(),
            stack_frames: frames,
        })
    }

    fn client_source(&self, file: usize) -> Source {
        let shown = &self.stepper.machine.listing().files()[file].path;
        let (path, source_reference) = match &self.files[file] {
            ClientFile::OnDisk { path, .. } => (Some(path.to_string_lossy().into_owned()), None),
            ClientFile::Reference(reference) => (None, Some(*reference)),
        };
        Source {
            name: shown.rsplit('/').next().map(str::to_owned),
            path,
            source_reference,
        }
    }

    /// Returns the text of a file, for a client that cannot read that file from the disk.
    pub fn source(&self, reference: Option<i64>) -> Option<ResponseBody> {
        let mut files = self.stepper.machine.listing().files().iter();
        let file =
            files.find(|file| reference.is_none_or(|wanted| wanted == reference_of(file)))?;
        let content = file.blob.text().into_owned();
        Some(ResponseBody::Source { content })
    }
}
