//! The messages of the Debug Adapter Protocol, with only the fields that hackbuild uses.
//!
//! The names follow the specification: <https://microsoft.github.io/debug-adapter-protocol/>.

use std::path::PathBuf;

use anyhow::{Context, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::debug::stepper::{Granularity, StepKind, StopReason};

/// A request whose arguments have not been parsed yet. Parsing them is a second step, so that a
/// request with an unknown command or invalid arguments still gets a response.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Request {
    pub seq: i64,
    pub command: String,
    arguments: Option<Value>,
}

impl Request {
    pub fn parse(&self) -> anyhow::Result<Command> {
        Ok(match self.command.as_str() {
            "initialize" => Command::Initialize(self.arguments()?),
            "launch" => Command::Launch(self.arguments()?),
            "threads" => Command::Threads,
            "setExceptionBreakpoints" => Command::SetExceptionBreakpoints,
            "setBreakpoints" => Command::SetBreakpoints(self.arguments()?),
            "setDataBreakpoints" => Command::SetDataBreakpoints(self.arguments()?),
            "dataBreakpointInfo" => Command::DataBreakpointInfo(self.arguments()?),
            "stackTrace" => Command::StackTrace,
            "source" => Command::Source(self.arguments()?),
            "scopes" => Command::Scopes(self.arguments()?),
            "variables" => Command::Variables(self.arguments()?),
            "evaluate" => Command::Evaluate(self.arguments()?),
            "setVariable" => Command::SetVariable(self.arguments()?),
            "configurationDone" => Command::ConfigurationDone,
            "continue" => Command::Continue,
            "reverseContinue" => Command::ReverseContinue,
            "next" => Command::Step(StepKind::Over, self.arguments()?),
            "stepIn" => Command::Step(StepKind::In, self.arguments()?),
            "stepOut" => Command::Step(StepKind::Out, self.arguments()?),
            "stepBack" => Command::StepBack(self.arguments()?),
            "pause" => Command::Pause,
            unknown => bail!("there is no request `{unknown}`"),
        })
    }

    /// A client may leave out the arguments when all of them are optional.
    fn arguments<T: DeserializeOwned>(&self) -> anyhow::Result<T> {
        let empty = Value::Object(serde_json::Map::new());
        T::deserialize(self.arguments.as_ref().unwrap_or(&empty))
            .with_context(|| format!("invalid arguments for `{}`", self.command))
    }
}

#[derive(Debug)]
pub enum Command {
    Initialize(InitializeArguments),
    Launch(LaunchArguments),
    Threads,
    SetExceptionBreakpoints,
    SetBreakpoints(SetBreakpointsArguments),
    SetDataBreakpoints(SetDataBreakpointsArguments),
    DataBreakpointInfo(DataBreakpointInfoArguments),
    StackTrace,
    Source(SourceArguments),
    Scopes(ScopesArguments),
    Variables(VariablesArguments),
    Evaluate(EvaluateArguments),
    SetVariable(SetVariableArguments),
    ConfigurationDone,
    Continue,
    ReverseContinue,
    Step(StepKind, StepArguments),
    StepBack(StepArguments),
    Pause,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceArguments {
    pub source_reference: Option<i64>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ScopesArguments {
    pub frame_id: Option<u16>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InitializeArguments {
    lines_start_at1: Option<bool>,
}

impl InitializeArguments {
    pub fn line_numbering(&self) -> LineNumbering {
        match self.lines_start_at1 {
            Some(false) => LineNumbering::FromZero,
            Some(true) | None => LineNumbering::FromOne,
        }
    }
}

/// How the client numbers lines. hackbuild itself always numbers them from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum LineNumbering {
    FromZero,
    #[default]
    FromOne,
}

impl LineNumbering {
    pub fn to_client(self, line: u32) -> u32 {
        match self {
            Self::FromZero => line.saturating_sub(1),
            Self::FromOne => line,
        }
    }

    pub fn to_internal(self, client_line: u32) -> u32 {
        match self {
            Self::FromZero => client_line.saturating_add(1),
            Self::FromOne => client_line,
        }
    }
}

/// The protocol leaves these arguments to each adapter.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LaunchArguments {
    /// What to debug, written as on the command line.
    pub target: Option<String>,
    /// The name that most other adapters use for `target`.
    pub program: Option<String>,
    pub cwd: Option<PathBuf>,
    pub profile: Option<String>,
    /// Initial values, written as for `--set`.
    pub set: Option<Vec<String>>,
    pub stop_on_entry: Option<bool>,
    /// Whether the test is only to be run.
    pub no_debug: Option<bool>,
    /// The same as `--vm`.
    pub vm: Option<bool>,
    /// The same as `--library`.
    pub library: Option<PathBuf>,
}

#[derive(Debug, Deserialize)]
pub struct SetBreakpointsArguments {
    pub source: Source,
    pub breakpoints: Option<Vec<SourceBreakpoint>>,
}

#[derive(Debug, Deserialize)]
pub struct SourceBreakpoint {
    pub line: u32,
    pub condition: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct SetDataBreakpointsArguments {
    pub breakpoints: Option<Vec<DataBreakpoint>>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DataBreakpoint {
    /// A RAM address in decimal, as an earlier `dataBreakpointInfo` response gave it.
    pub data_id: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct DataBreakpointInfoArguments {
    pub name: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct VariablesArguments {
    pub variables_reference: u64,
}

#[derive(Debug, Deserialize)]
pub struct EvaluateArguments {
    pub expression: String,
}

#[derive(Debug, Deserialize)]
pub struct SetVariableArguments {
    pub name: String,
    pub value: String,
}

#[derive(Debug, Deserialize)]
pub struct StepArguments {
    granularity: Option<String>,
}

impl StepArguments {
    /// The protocol's `statement` is a line too, since a line holds one statement.
    pub fn granularity(&self) -> Granularity {
        match self.granularity.as_deref() {
            Some("instruction") => Granularity::Instruction,
            _ => Granularity::Line,
        }
    }
}

/// A message from the adapter to the client, before it is given its sequence number.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Message {
    Response(Response),
    Event(Event),
}

#[derive(Serialize)]
pub struct Response {
    request_seq: i64,
    command: String,
    success: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<ResponseBody>,
    /// Why the request failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
}

impl Response {
    pub fn new(request: Request, result: anyhow::Result<ResponseBody>) -> Self {
        let (body, message) = match result {
            Ok(body) => (Some(body), None),
            Err(error) => (None, Some(format!("{error:#}"))),
        };
        Self {
            request_seq: request.seq,
            command: request.command,
            success: body.is_some(),
            body,
            message,
        }
    }
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum ResponseBody {
    /// The braces make this an empty object rather than `null`.
    Empty {},
    Capabilities {
        supports_configuration_done_request: bool,
        supports_conditional_breakpoints: bool,
        supports_step_back: bool,
        supports_data_breakpoints: bool,
        supports_evaluate_for_hovers: bool,
        supports_set_variable: bool,
        supports_stepping_granularity: bool,
    },
    Threads {
        threads: Vec<Thread>,
    },
    Breakpoints {
        breakpoints: Vec<Breakpoint>,
    },
    DataBreakpointInfo {
        /// This is `null` if the variable cannot be watched.
        data_id: Option<String>,
        description: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        access_types: Option<Vec<AccessType>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        can_persist: Option<bool>,
    },
    StackTrace {
        stack_frames: Vec<StackFrame>,
        total_frames: usize,
    },
    Source {
        content: String,
    },
    Scopes {
        scopes: Vec<Scope>,
    },
    Variables {
        variables: Vec<Variable>,
    },
    Evaluate {
        result: String,
        variables_reference: u64,
    },
    SetVariable {
        value: String,
    },
}

#[derive(Serialize)]
pub struct Thread {
    pub id: u32,
    pub name: &'static str,
}

/// Tells the client whether a breakpoint that it asked for was set.
#[derive(Serialize)]
pub struct Breakpoint {
    pub verified: bool,
    /// The line on which the breakpoint was actually placed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// Why the breakpoint was not set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum AccessType {
    Write,
}

#[derive(Serialize)]
pub struct StackFrame {
    pub id: u32,
    pub name: String,
    pub source: Source,
    pub line: u32,
    pub column: u32,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Identifies text that is not on the disk. The client gets the text with a `source` request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_reference: Option<i64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Scope {
    pub name: &'static str,
    pub variables_reference: u64,
    pub expensive: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Variable {
    pub name: String,
    pub value: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evaluate_name: Option<String>,
    /// The number with which the client asks for the variable's children, or 0 if it has none.
    pub variables_reference: u64,
}

#[derive(Serialize)]
#[serde(tag = "event", content = "body")]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Event {
    Initialized {},
    Output {
        category: OutputCategory,
        output: String,
    },
    Stopped {
        #[serde(serialize_with = "stop_reason")]
        reason: StopReason,
        thread_id: u32,
        all_threads_stopped: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        description: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        text: Option<String>,
    },
    Exited {
        exit_code: u8,
    },
    Terminated {},
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum OutputCategory {
    Console,
    /// The client draws attention to this output.
    Important,
    Stderr,
}

fn stop_reason<S: serde::Serializer>(
    reason: &StopReason,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(match reason {
        StopReason::Entry => "entry",
        StopReason::Step => "step",
        StopReason::Pause => "pause",
        StopReason::Breakpoint => "breakpoint",
        StopReason::DataBreakpoint => "data breakpoint",
        StopReason::Failure => "exception",
        // The session stays open at the end, so that the user can still step back.
        StopReason::End => "end",
    })
}
