//! Recognises the scripts of the course's other tools, which share the `.tst` extension.

use super::lexer::Lexer;

const CHIP: &str = "it tests a chip, in the hardware simulator";
const VM: &str = "it is for the VM emulator";

/// Why this is no CPU script. The file that it loads decides, so that a stray `tick` in a CPU script is an error and
/// not a skipped test. The web edition's scripts may load nothing; then their commands decide.
pub fn other_tool(text: &str) -> Option<&'static str> {
    let mut by_commands = None;
    let (mut command, mut position) = ("", 0);
    for token in Lexer::new(text) {
        if !token.is_argument() {
            position = 0;
            continue;
        }
        let word = token.content();
        match (position, command, word) {
            (0, _, "vmstep") => by_commands = by_commands.or(Some(VM)),
            (0, _, "eval" | "tick" | "tock" | "ROM32K") => by_commands = by_commands.or(Some(CHIP)),
            (1, "load", _) => match word.rsplit_once('.').map(|(_, end)| end.to_ascii_lowercase()).as_deref() {
                Some("asm" | "hack") => return None,
                Some("hdl") => return Some(CHIP),
                Some("vm" | "jack") => return Some(VM),
                _ => {}
            },
            _ => {}
        }
        if position == 0 {
            command = word;
        }
        position += 1;
    }
    by_commands
}
