//! `hackbuild dap`: the Debug Adapter Protocol, on standard input and output.

mod debuggee;
mod variables;
mod wire;

use std::path::Path;

use anyhow::{Context, anyhow, bail};
use serde_json::{Value, json};

use self::debuggee::{Debuggee, Direction, Stop};
use self::wire::Wire;
use crate::build::Session;
use crate::plan::{Assertions, Options, plan};
use crate::report::Details;
use hackbuild_project::verdict::Engine;
use hackbuild_project::{Purpose, Selection, Snapshot};

const THREAD: u32 = 1;

struct Adapter<'a> {
    session: &'a Session,
    here: &'a Path,
    wire: Wire,
    debuggee: Option<Debuggee<'a>>,
    stops_on_entry: bool,
    /// These go out after the response to the present request.
    events: Vec<(&'static str, Value)>,
}

/// Until the client disconnects or goes away.
pub fn serve(session: &Session, here: &Path) -> anyhow::Result<()> {
    let mut adapter = Adapter {
        session,
        here,
        wire: Wire::open(),
        debuggee: None,
        stops_on_entry: false,
        events: Vec::new(),
    };
    loop {
        let is_running = adapter
            .debuggee
            .as_ref()
            .is_some_and(|debuggee| debuggee.running.is_some());
        match adapter.wire.next(!is_running) {
            wire::Next::Closed => return Ok(()),
            wire::Next::Nothing => adapter.run_a_while(),
            wire::Next::Request(request) => {
                let command = request["command"].as_str().unwrap_or_default();
                let result = adapter.answer(command, &request["arguments"]);
                adapter.wire.respond(&request, result)?;
                if command == "disconnect" {
                    return Ok(());
                }
            }
        }
        for (event, body) in adapter.events.drain(..) {
            adapter
                .wire
                .send(json!({"type": "event", "event": event, "body": body}))?;
        }
    }
}

impl Adapter<'_> {
    fn answer(&mut self, command: &str, arguments: &Value) -> anyhow::Result<Value> {
        match command {
            "initialize" => {
                self.wire.first_line = u32::from(arguments["linesStartAt1"] != false);
                return Ok(json!({
                    "supportsConfigurationDoneRequest": true, "supportsConditionalBreakpoints": true, "supportsStepBack": true,
                    "supportsDataBreakpoints": true, "supportsEvaluateForHovers": true, "supportsSetVariable": true,
                    "supportsSteppingGranularity": true,
                }));
            }
            "launch" => return self.launch(arguments).map(|()| json!({})),
            "threads" => return Ok(json!({"threads": [{"id": THREAD, "name": "Hack CPU"}]})),
            "disconnect" | "setExceptionBreakpoints" => return Ok(json!({})),
            _ => {}
        }
        let debuggee = self
            .debuggee
            .as_mut()
            .context("nothing has been launched")?;
        let by_line = arguments["granularity"] != "instruction";
        let stop = match command {
            "setBreakpoints" => {
                return Ok(debuggee.set_breakpoints(arguments, self.wire.first_line));
            }
            "setDataBreakpoints" => return Ok(debuggee.set_data_breakpoints(arguments)),
            "stackTrace" => return Ok(debuggee.stack_trace(self.wire.first_line)),
            "source" => {
                return Ok(json!({"content": debuggee.machine.program().source.blob.text()}));
            }
            "scopes" | "variables" | "evaluate" | "setVariable" | "dataBreakpointInfo" => {
                return variables::answer(&mut debuggee.machine, command, arguments);
            }
            "configurationDone" if self.stops_on_entry => Some(Stop::Entry),
            "configurationDone" => debuggee.begin(),
            "continue" if debuggee.machine.at.has_ended => {
                self.events.push((
                    "exited",
                    json!({"exitCode": u8::from(debuggee.judgement.verdict.is_bad())}),
                ));
                self.events.push(("terminated", json!({})));
                None
            }
            "continue" => debuggee.set_going(Direction::Forward),
            "reverseContinue" => debuggee.set_going(Direction::Back),
            "next" | "stepIn" | "stepOut" => Some(debuggee.step(Direction::Forward, by_line)?),
            "stepBack" => Some(debuggee.step(Direction::Back, by_line)?),
            "pause" => Some(Stop::Pause),
            _ => bail!("there is no request `{command}`"),
        };
        self.report(stop);
        Ok(json!({}))
    }

    fn launch(&mut self, arguments: &Value) -> anyhow::Result<()> {
        let target = arguments["target"]
            .as_str()
            .or(arguments["program"].as_str())
            .context("`target` is missing")?;
        let here = self.here.join(arguments["cwd"].as_str().unwrap_or("."));
        let here = dunce::canonicalize(&here)
            .with_context(|| format!("cannot work in {}", here.display()))?;
        let profiles = arguments["profile"].as_str().map(str::to_owned);
        let mut selection = Selection::new(vec![target.into()], profiles.into_iter().collect());
        let sets = arguments["set"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|set| Some(set.as_str()?.into()))
            .collect();
        let options = Options {
            sets,
            ..Options::new(Engine::Runner, Assertions::Optional)
        };
        // With inputs of its own, a plain program stands for itself and not for its scripts.
        selection.purpose = if options.sets.is_empty() {
            Purpose::Testing
        } else {
            Purpose::Running
        };
        let plan = plan(
            &Snapshot::take(&here, &selection, crate::embedded::SAIL)?,
            &options,
        );

        // Of several tests, the first that fails.
        let mut chosen = None;
        for position in 0..plan.roster.len() {
            let (judgement, launch) = self.session.launch(&plan, position)?;
            let is_bad = judgement.verdict.is_bad();
            if is_bad
                || chosen
                    .as_ref()
                    .is_none_or(|(_, _, launch): &(_, _, Option<_>)| launch.is_none())
            {
                chosen = Some((position, judgement, launch));
            }
            if is_bad {
                break;
            }
        }
        let (position, judgement, launch) =
            chosen.with_context(|| format!("{target} has no test"))?;
        let report = Details::default().plain(&judgement);
        let output = format!(
            "{} {}\n{report}",
            judgement.verdict.name(),
            plan.roster[position].0
        );
        self.events
            .push(("output", json!({"category": "console", "output": output})));
        let launch = launch.ok_or_else(|| anyhow!("{}", judgement.message))?;
        self.debuggee = Some(Debuggee::start(self.session, launch, judgement, &plan)?);
        self.stops_on_entry = arguments["stopOnEntry"] == true;
        self.events.push(("initialized", json!({})));
        Ok(())
    }

    fn run_a_while(&mut self) {
        match self.debuggee.as_mut().map(Debuggee::run_a_while) {
            Some(Err(error)) => {
                self.debuggee = None;
                self.events.push((
                    "output",
                    json!({"category": "stderr", "output": format!("{error}\n")}),
                ));
                self.events.push(("terminated", json!({})));
            }
            Some(Ok(stop)) => self.report(stop),
            None => {}
        }
    }

    fn report(&mut self, stop: Option<Stop>) {
        let Some((stop, debuggee)) = stop.zip(self.debuggee.as_mut()) else {
            return;
        };
        debuggee.running = None;
        let (reason, text) = match stop {
            Stop::Entry => ("entry", None),
            Stop::Step => ("step", None),
            Stop::Pause => ("pause", None),
            Stop::Line => ("breakpoint", None),
            Stop::Cell => ("data breakpoint", None),
            Stop::Failure => ("exception", Some(debuggee.judgement.in_brief())),
            Stop::End => ("end", Some("The program has ended")),
        };
        let mut body = json!({"reason": reason, "threadId": THREAD, "allThreadsStopped": true});
        if let Some(text) = text {
            body["description"] = text.into();
            body["text"] = text.into();
        }
        self.events.push(("stopped", body));
    }
}
