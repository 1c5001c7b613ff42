//! `hackbuild dap`: a server for the Debug Adapter Protocol, on standard input and output.
//!
//! A `launch` request first runs the test to get its verdict. The adapter then starts the same run
//! again under the user's control, and stops it at the step where the test fails.

mod debuggee;
mod launch;
mod protocol;
#[cfg(test)]
mod tests;
mod transport;
mod variables;

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};

use self::debuggee::Debuggee;
use self::launch::{Launched, Next, launch};
use self::protocol::{
    Command, Event, LineNumbering, Message, OutputCategory, Request, Response, ResponseBody, Thread,
};
use self::transport::MessageWriter;
use super::loading::Background;
use super::machine::Machine;
use super::stepper::{Direction, SLICE_STEPS, Stepper, StopReason};
use crate::session::Session;

/// How often the program's files are compared with the disk.
const SAVE_CHECK_INTERVAL: Duration = Duration::from_millis(500);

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

#[derive(Default)]
struct Adapter<'a> {
    line_numbering: LineNumbering,
    /// This is `None` until a launch has succeeded.
    debuggee: Option<Debuggee<'a>>,
    stops_on_entry: bool,
    /// Events that are sent after the response to the current request.
    pending_events: Vec<Event>,
}

/// An input of the event loop.
enum Input {
    Request(Request),
    Closed,
    LaunchEnded,
}

/// Serves one client, until it disconnects or closes its end of the pipe.
pub fn serve(session: &Session, here: &Path) -> anyhow::Result<()> {
    let (sender, inputs) = mpsc::channel();
    let request_sender = sender.clone();
    transport::read_requests_from_stdin(move |request| {
        let _ = request_sender.send(request.map_or(Input::Closed, Input::Request));
    });
    let mut writer = MessageWriter::new(io::stdout());
    let mut adapter = Adapter::default();
    std::thread::scope(|scope| {
        let mut launching = None;
        // A request that comes during a launch waits for the launch, unless it ends the session.
        let mut requests = VecDeque::new();
        let mut next_save_check = Instant::now();
        loop {
            let has_work = launching.is_none() && (adapter.is_running() || !requests.is_empty());
            let timeout = if has_work {
                Duration::ZERO
            } else {
                SAVE_CHECK_INTERVAL
            };
            let mut response = None;
            match inputs.recv_timeout(timeout) {
                Ok(Input::Closed) => return Ok(()),
                Ok(Input::Request(request)) if request.command == "disconnect" => {
                    let response = Response::new(request, Ok(ResponseBody::Empty {}));
                    return Ok(writer.write(Message::Response(response))?);
                }
                Ok(Input::Request(request)) => requests.push_back(request),
                Ok(Input::LaunchEnded) => {
                    let (request, work) = launching.take().expect("a launch was started");
                    response = Some(Response::new(
                        request,
                        adapter.finish_launch(Background::join(work)),
                    ));
                }
                Err(_) if launching.is_some() => {}
                Err(_) => match requests
                    .pop_front()
                    .map(|request| (request.parse(), request))
                {
                    None => adapter.run_slice(),
                    Some((Ok(Command::Launch(arguments)), request)) => {
                        adapter.stops_on_entry = arguments.stop_on_entry == Some(true);
                        let sender = sender.clone();
                        let on_end = move || drop(sender.send(Input::LaunchEnded));
                        let work = |cancel: &_| launch(session, here, arguments, cancel);
                        launching = Some((request, Background::start(scope, work, on_end)));
                    }
                    Some((command, request)) => {
                        let result = command.and_then(|command| adapter.handle(command));
                        response = Some(Response::new(request, result));
                    }
                },
            }
            if next_save_check <= Instant::now() {
                adapter.warn_of_saves();
                next_save_check = Instant::now() + SAVE_CHECK_INTERVAL;
            }
            let events = adapter.pending_events.drain(..).map(Message::Event);
            for message in response.map(Message::Response).into_iter().chain(events) {
                writer.write(message)?;
            }
        }
    })
}

impl<'a> Adapter<'a> {
    fn is_running(&self) -> bool {
        self.debuggee
            .as_ref()
            .is_some_and(|debuggee| debuggee.stepper.is_running())
    }

    fn debuggee(&mut self) -> anyhow::Result<&mut Debuggee<'a>> {
        self.debuggee.as_mut().context("nothing has been launched")
    }

    fn stepper(&mut self) -> anyhow::Result<&mut Stepper<'a>> {
        Ok(&mut self.debuggee()?.stepper)
    }

    fn machine(&mut self) -> anyhow::Result<&mut Machine<'a>> {
        Ok(&mut self.stepper()?.machine)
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
                return Ok(variables::scopes(self.machine()?, arguments.frame_id));
            }
            Command::Variables(arguments) => {
                let machine = self.machine()?;
                return variables::list(machine, arguments.variables_reference);
            }
            Command::Evaluate(arguments) => {
                let machine = self.machine()?;
                return variables::evaluate(machine, &arguments.expression);
            }
            Command::SetVariable(arguments) => {
                let machine = self.machine()?;
                return variables::set(machine, &arguments.name, &arguments.value);
            }
            Command::DataBreakpointInfo(arguments) => {
                let machine = self.machine()?;
                return Ok(variables::data_breakpoint_info(machine, &arguments.name));
            }

            // These requests are only acknowledged. Events tell the client what came of them.
            Command::SetExceptionBreakpoints => {}
            Command::Launch(_) => unreachable!("the event loop starts a launch"),
            Command::ConfigurationDone => self.begin()?,
            Command::Continue => self.continue_forwards()?,
            Command::ReverseContinue => self.stepper()?.resume(Direction::Backward),
            Command::Step(kind, arguments) => {
                if let Some(reason) = self
                    .stepper()?
                    .step_forward(kind, arguments.granularity())?
                {
                    self.stop(reason);
                }
            }
            Command::StepBack(arguments) => {
                let reason = self.stepper()?.step_back(arguments.granularity())?;
                self.stop(reason);
            }
            Command::Pause => {
                self.debuggee()?;
                self.stop(StopReason::Pause);
            }
        }
        Ok(ResponseBody::Empty {})
    }

    /// Takes the result of a launch, and returns the response to its request.
    fn finish_launch(
        &mut self,
        launched: anyhow::Result<Launched<'a>>,
    ) -> anyhow::Result<ResponseBody> {
        let Launched { report, next } = launched?;
        self.pending_events.push(Event::Output {
            category: OutputCategory::Console,
            output: report,
        });
        match next {
            Next::Debug(debuggee) => {
                self.debuggee = Some(*debuggee);
                self.pending_events.push(Event::Initialized {});
            }
            Next::Exit(exit_code) => self.exit(exit_code),
            Next::Refuse(why) => bail!(why),
        }
        Ok(ResponseBody::Empty {})
    }

    fn exit(&mut self, exit_code: u8) {
        self.pending_events.push(Event::Exited { exit_code });
        self.pending_events.push(Event::Terminated {});
    }

    fn warn_of_saves(&mut self) {
        for file in self
            .debuggee
            .iter_mut()
            .flat_map(Debuggee::take_outdated_files)
        {
            self.pending_events.push(Event::Output {
                category: OutputCategory::Important,
                output: format!(
                    "{file} has changed, but this session still runs the old program, so its lines \
                     may not match. Restart the session to debug the new program.\n"
                ),
            });
        }
    }

    /// Starts the run, once the client has set its breakpoints.
    fn begin(&mut self) -> anyhow::Result<()> {
        let stops_on_entry = self.stops_on_entry;
        let stepper = self.stepper()?;
        if stops_on_entry {
            self.stop(StopReason::Entry);
        } else if stepper.is_at_unconditional_breakpoint() {
            // The runner ignores a breakpoint on the instruction at which a run starts.
            self.stop(StopReason::Breakpoint);
        } else {
            stepper.resume(Direction::Forward);
        }
        Ok(())
    }

    /// Resumes the run, or ends the session if the program has already ended.
    fn continue_forwards(&mut self) -> anyhow::Result<()> {
        let stepper = self.stepper()?;
        if stepper.machine.position.has_ended() {
            let exit_code = stepper.described.verdict.is_bad().into();
            self.exit(exit_code);
        } else {
            stepper.resume(Direction::Forward);
        }
        Ok(())
    }

    fn run_slice(&mut self) {
        let Some(stepper) = self.stepper().ok().filter(|stepper| stepper.is_running()) else {
            return;
        };
        match stepper.run_slice(SLICE_STEPS) {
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

    /// Pauses the program, and tells the client why.
    fn stop(&mut self, reason: StopReason) {
        let Ok(stepper) = self.stepper() else {
            return;
        };
        stepper.pause();
        let text = match reason {
            StopReason::Failure => stepper.failure(),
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
