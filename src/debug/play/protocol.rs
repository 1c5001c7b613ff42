//! The JSON messages that the page exchanges with the server.

use serde::{Deserialize, Serialize};

/// What the page wants done before its next frame. If the program is running, it then runs for the
/// time that has passed since the last frame.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct FrameRequest {
    /// The code of the key that is now held down, where 0 means no key.
    pub key: Option<u16>,
    pub action: Option<Action>,
    /// The address from which the page shows the memory. Without an address, the page shows the
    /// cells that have names.
    pub memory: Option<u16>,
    /// The [`Listing::id`] of the program that the page already has.
    pub listing: Option<u32>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    /// Resumes the run, or restarts it if the program has ended.
    Run,
    /// Runs backwards to the previous breakpoint.
    RunBack,
    Pause,
    Reset,
    Step,
    StepOver,
    StepOut,
    StepBack,
    /// Sets the number of steps a second.
    Speed(f64),
    /// Adds or removes a breakpoint.
    Breakpoint {
        file: usize,
        line: u32,
    },
    /// Sets a register or a cell.
    Set {
        name: String,
        value: i64,
    },
}

/// Everything that the page shows.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Frame {
    /// The page sends this number back to wait for the next change.
    pub version: u32,
    /// Whether newer sources are being built.
    pub is_building: bool,
    /// Why the latest sources could not be loaded, or why the runner failed.
    pub error: Option<String>,
    /// Why the request's action was not carried out.
    pub refusal: Option<String>,
    /// This is `None` if no program has been loaded yet, or if the runner failed.
    pub run: Option<Run>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    /// This is left out if the page already has it.
    pub listing: Option<Listing>,
    pub state: State,
    /// What has gone wrong at this step.
    pub failure: Option<String>,
    /// Whether the user has changed this run, so that a test's verdict does not apply to it.
    pub is_edited: bool,
    pub step: u64,
    pub speed: f64,
    /// The position of the next instruction's file in the listing, and its line, starting at 1.
    pub place: Option<(usize, u32)>,
    pub breakpoints: Vec<(usize, u32)>,
    pub registers: Vec<Cell>,
    pub memory: Vec<Cell>,
    /// The cell that the last single step wrote, even if its value stayed the same.
    pub written: Option<u16>,
    pub vm: Option<VmState>,
    /// The screen memory, with 16 pixels in each word.
    pub screen: Vec<u16>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    Running,
    Paused,
    AtBreakpoint,
    Ended,
}

/// The sources and the verdict, which stay the same until the program is loaded again.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    pub id: u32,
    pub title: String,
    /// The verdict, if the target is a test.
    pub verdict: Option<&'static str>,
    /// The program's warnings, and the cause of a test's failure.
    pub report: String,
    pub word_bits: u32,
    pub files: Vec<File>,
}

#[derive(Clone, Serialize)]
pub struct File {
    pub name: String,
    pub lines: Vec<String>,
}

#[derive(Serialize)]
pub struct Cell {
    pub name: String,
    /// A register of the CPU has no address.
    pub address: Option<u16>,
    pub value: i64,
}

#[derive(Serialize)]
pub struct VmState {
    /// The top of the stack comes first.
    pub stack: Vec<Cell>,
    pub segments: Vec<Cell>,
    /// The running function comes first.
    pub calls: Vec<Call>,
}

#[derive(Serialize)]
pub struct Call {
    pub function: String,
    pub place: Option<(usize, u32)>,
}
