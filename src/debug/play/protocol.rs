//! The JSON messages that `page.html` exchanges with the server.

use serde::{Deserialize, Serialize};

/// What the page wants done before its next frame. The fields are applied in this order.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct FrameRequest {
    /// Whether to start the program again.
    pub reset: bool,
    /// The code of the key that is now held down, where 0 means no key.
    pub key: Option<u16>,
    /// How many steps to run. A negative number goes back.
    pub steps: i64,
}

/// Everything that the page shows.
#[derive(Serialize)]
pub struct Frame {
    /// The page sends this number back to wait for the next reload.
    pub version: u64,
    /// Why the latest sources could not be loaded, or why the runner failed.
    pub error: Option<String>,
    /// This is `None` if no program has been loaded yet, or if the runner failed.
    #[serde(flatten)]
    pub machine: Option<MachineState>,
}

#[derive(Serialize)]
pub struct MachineState {
    pub file: String,
    pub step: u64,
    pub ended: bool,
    #[serde(flatten)]
    pub registers: Registers,
    pub key: i64,
    /// The number of the line that the next instruction comes from, starting at 1.
    pub line: Option<u32>,
    /// The text of that line.
    pub source: Option<String>,
    /// The screen memory, with 16 pixels in each word.
    pub screen: Vec<u16>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Registers {
    Cpu {
        a: i64,
        d: i64,
        m: i64,
        pc: u16,
    },
    /// SP, LCL, ARG, THIS and THAT, and the function that is running.
    Vm {
        pointers: Vec<i64>,
        function: Option<String>,
    },
}
