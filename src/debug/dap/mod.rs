//! `hackbuild dap`: a server for the Debug Adapter Protocol, on standard input and output.
//!
//! A `launch` request first runs the test to get its verdict. The adapter then starts the same run
//! again under the user's control, and stops it at the step where the test fails.

mod debuggee;
mod protocol;
#[cfg(test)]
mod tests;
mod transport;
mod variables;

use std::io;
use std::path::Path;
use std::sync::mpsc::TryRecvError;

use anyhow::{Context, bail};
use hackbuild_pipeline::Launch;
use hackbuild_project::verdict::Engine;
use hackbuild_project::{Kind, Purpose, Selection, Snapshot, Test};

use self::debuggee::{Debuggee, Direction};
use self::protocol::{
    Command, Event, LaunchArguments, LineNumbering, Message, OutputCategory, Response,
    ResponseBody, StepKind, StopReason, Thread,
};
use self::transport::MessageWriter;
use crate::plan::{Assertions, Options, Plan, plan};
use crate::report::{DescribedResult, Details};
use crate::session::Session;

/// The protocol needs a thread to attach its events to, and the Hack CPU is the only thread.
const THREAD_ID: u32 = 1;

const CAPABILITIES: ResponseBody = ResponseBody::Capabilities {
    supports_configuration_done_request: true,
    supports_conditional_breakpoints: true,
    supports_step_back: true,
    supports_data_breakpoints: true,
    supports_evaluate_for_hovers: true,
    supports_set_variable: true,
    supports_stepping_granularity: true,
};

struct Adapter<'a> {
    session: &'a Session,
    /// The working directory, against which a relative `cwd` in a launch request is resolved.
    here: &'a Path,
    line_numbering: LineNumbering,
    /// This is `None` until a launch has succeeded.
    debuggee: Option<Debuggee<'a>>,
    stops_on_entry: bool,
    /// Events that are sent after the response to the current request.
    pending_events: Vec<Event>,
}

/// The test that a launch request debugs, with the outcome of its first run.
struct ChosenTest {
    /// The test's index in the plan.
    position: usize,
    described: DescribedResult,
    /// This is `None` if no program ran, for example because it did not assemble.
    launch: Option<Launch>,
}

/// Serves one client, until it disconnects or closes its end of the pipe.
pub fn serve(session: &Session, here: &Path) -> anyhow::Result<()> {
    let requests = transport::read_requests_from_stdin();
    let mut writer = MessageWriter::new(io::stdout());
    let mut adapter = Adapter {
        session,
        here,
        line_numbering: LineNumbering::FromOne,
        debuggee: None,
        stops_on_entry: false,
        pending_events: Vec::new(),
    };
    loop {
        // While the program runs, the loop only polls for requests between slices of the run.
        let received = if adapter.is_running() {
            requests.try_recv()
        } else {
            requests.recv().map_err(TryRecvError::from)
        };
        match received {
            Err(TryRecvError::Disconnected) => return Ok(()),
            Err(TryRecvError::Empty) => adapter.run_slice(),
            Ok(request) => {
                let command = request.parse();
                let is_disconnect = matches!(command, Ok(Command::Disconnect));
                let result = command.and_then(|command| adapter.handle(command));
                writer.write(Message::Response(Response::new(request, result)))?;
                if is_disconnect {
                    return Ok(());
                }
            }
        }
        for event in adapter.pending_events.drain(..) {
            writer.write(Message::Event(event))?;
        }
    }
}

impl<'a> Adapter<'a> {
    fn is_running(&self) -> bool {
        self.debuggee.as_ref().is_some_and(Debuggee::is_running)
    }

    fn debuggee(&mut self) -> anyhow::Result<&mut Debuggee<'a>> {
        self.debuggee.as_mut().context("nothing has been launched")
    }

    fn handle(&mut self, command: Command) -> anyhow::Result<ResponseBody> {
        let numbering = self.line_numbering;
        match command {
            // These requests have a result.
            Command::Initialize(arguments) => {
                self.line_numbering = arguments.line_numbering();
                return Ok(CAPABILITIES);
            }
            Command::Threads => {
                let threads = vec![Thread {
                    id: THREAD_ID,
                    name: "Hack CPU",
                }];
                return Ok(ResponseBody::Threads { threads });
            }
            Command::SetBreakpoints(arguments) => {
                return Ok(self.debuggee()?.set_breakpoints(arguments, numbering));
            }
            Command::SetDataBreakpoints(arguments) => {
                return Ok(self.debuggee()?.set_data_breakpoints(arguments));
            }
            Command::StackTrace => return Ok(self.debuggee()?.stack_trace(numbering)?),
            Command::Source(arguments) => {
                let source = self.debuggee()?.source(arguments.source_reference);
                return source.context("there is no such source");
            }
            Command::Scopes(arguments) => {
                return Ok(variables::scopes(
                    &self.debuggee()?.machine,
                    arguments.frame_id,
                ));
            }
            Command::Variables(arguments) => {
                let machine = &mut self.debuggee()?.machine;
                return variables::list(machine, arguments.variables_reference);
            }
            Command::Evaluate(arguments) => {
                let machine = &mut self.debuggee()?.machine;
                return variables::evaluate(machine, &arguments.expression);
            }
            Command::SetVariable(arguments) => {
                let machine = &mut self.debuggee()?.machine;
                return variables::set(machine, &arguments.name, &arguments.value);
            }
            Command::DataBreakpointInfo(arguments) => {
                let machine = &mut self.debuggee()?.machine;
                return Ok(variables::data_breakpoint_info(machine, &arguments.name));
            }

            // These requests are only acknowledged. Events tell the client what came of them.
            Command::Disconnect | Command::SetExceptionBreakpoints => {}
            Command::Launch(arguments) => self.launch(arguments)?,
            Command::ConfigurationDone => self.begin()?,
            Command::Continue => self.continue_forwards()?,
            Command::ReverseContinue => self.debuggee()?.resume(Direction::Backward),
            Command::Step(kind, arguments) => {
                let debuggee = self.debuggee()?;
                if kind == StepKind::In || !debuggee.run_to_return(kind == StepKind::Out)? {
                    let reason = debuggee.step(Direction::Forward, arguments.granularity())?;
                    self.stop(reason);
                }
            }
            Command::StepBack(arguments) => {
                let debuggee = self.debuggee()?;
                let reason = debuggee.step(Direction::Backward, arguments.granularity())?;
                self.stop(reason);
            }
            Command::Pause => {
                self.debuggee()?;
                self.stop(StopReason::Pause);
            }
        }
        Ok(ResponseBody::Empty {})
    }

    fn launch(&mut self, arguments: LaunchArguments) -> anyhow::Result<()> {
        let target = arguments.target.or(arguments.program);
        let target = target.context("`target` is missing")?;
        let folder = self.here.join(arguments.cwd.unwrap_or_else(|| ".".into()));
        let folder = dunce::canonicalize(&folder)
            .with_context(|| format!("cannot work in {}", folder.display()))?;
        let options = Options {
            sets: arguments.set.unwrap_or_default(),
            ..Options::new(Engine::Runner, Assertions::Optional)
        };
        let profiles = arguments.profile.into_iter().collect();
        let mut selection = Selection::new(vec![target.as_str().into()], profiles);
        selection.skips_spec = true;
        selection.forces_vm = arguments.vm == Some(true);
        selection.library = arguments.library;
        let take = |purpose| {
            let selection = Selection {
                purpose,
                ..selection.clone()
            };
            Snapshot::take(&folder, &selection, crate::embedded::SAIL)
        };
        // A plain program normally stands for the scripts that test it. If the user gives inputs,
        // the program is run by itself instead, and so is a VM program that no test runs.
        let runs_program = |test: &Test| test.target.kind != Kind::ParseTree;
        let snapshot = match take(Purpose::Testing) {
            Ok(snapshot) if options.sets.is_empty() && snapshot.tests.iter().any(runs_program) => {
                snapshot
            }
            _ => take(Purpose::Running)?,
        };
        let plan = plan(&snapshot, &options);

        let Some(test) = self.choose_test(&plan)? else {
            bail!("{target} has no test");
        };
        let verdict = test.described.verdict.name();
        let test_id = &plan.test_list[test.position].name;
        let report = Details::default().plain(&test.described);
        self.pending_events.push(Event::Output {
            category: OutputCategory::Console,
            output: format!("{verdict} {test_id}\n{report}"),
        });
        let Some(launch) = test.launch else {
            bail!("{}", test.described.message);
        };
        let debuggee = Debuggee::start(self.session, launch, test.described, &plan)?;
        self.debuggee = Some(debuggee);
        self.stops_on_entry = arguments.stop_on_entry == Some(true);
        self.pending_events.push(Event::Initialized {});
        Ok(())
    }

    /// Returns the first test of `plan` that fails. If none fails, this returns the first test that
    /// ran a program, or else the last test.
    fn choose_test(&self, plan: &Plan) -> anyhow::Result<Option<ChosenTest>> {
        let mut chosen: Option<ChosenTest> = None;
        for position in 0..plan.test_list.len() {
            let (described, launch) = self.session.launch(plan, position)?;
            let test = ChosenTest {
                position,
                described,
                launch,
            };
            if test.described.verdict.is_bad() {
                return Ok(Some(test));
            }
            if chosen.as_ref().is_none_or(|chosen| chosen.launch.is_none()) {
                chosen = Some(test);
            }
        }
        Ok(chosen)
    }

    /// Starts the run, once the client has set its breakpoints.
    fn begin(&mut self) -> anyhow::Result<()> {
        let stops_on_entry = self.stops_on_entry;
        let debuggee = self.debuggee()?;
        if stops_on_entry {
            self.stop(StopReason::Entry);
        } else if debuggee.is_at_unconditional_breakpoint() {
            // The runner ignores a breakpoint on the instruction at which a run starts.
            self.stop(StopReason::Breakpoint);
        } else {
            debuggee.resume(Direction::Forward);
        }
        Ok(())
    }

    /// Resumes the run, or ends the session if the program has already ended.
    fn continue_forwards(&mut self) -> anyhow::Result<()> {
        let debuggee = self.debuggee()?;
        if debuggee.machine.position.has_ended {
            let exit_code = u8::from(debuggee.described.verdict.is_bad());
            self.pending_events.push(Event::Exited { exit_code });
            self.pending_events.push(Event::Terminated {});
        } else {
            debuggee.resume(Direction::Forward);
        }
        Ok(())
    }

    fn run_slice(&mut self) {
        let Some(debuggee) = &mut self.debuggee else {
            return;
        };
        match debuggee.run_slice() {
            Ok(Some(reason)) => self.stop(reason),
            Ok(None) => {}
            Err(error) => {
                self.debuggee = None;
                self.pending_events.push(Event::Output {
                    category: OutputCategory::Stderr,
                    output: format!("{error}\n"),
                });
                self.pending_events.push(Event::Terminated {});
            }
        }
    }

    /// Pauses the debuggee, and tells the client why.
    fn stop(&mut self, reason: StopReason) {
        let Some(debuggee) = &mut self.debuggee else {
            return;
        };
        debuggee.pause();
        let text = match reason {
            StopReason::Failure => Some(debuggee.described.in_brief().to_owned()),
            StopReason::End => Some("The program has ended".to_owned()),
            _ => None,
        };
        self.pending_events.push(Event::Stopped {
            reason,
            thread_id: THREAD_ID,
            all_threads_stopped: true,
            description: text.clone(),
            text,
        });
    }
}
