//! Replays any script with any comparison file and any trace. The input holds those three parts,
//! separated by `~`.

#![no_main]

use hackbuild_formats::script::{self, Command, Parsed, ReplayError, Script};
use hackbuild_fuzz::{replayed, text};

/// Returns the trace that the runner would write if the script's loops ran the statements that
/// `choices` pick.
fn well_formed(script: &Script, choices: &[u8]) -> Vec<i64> {
    let commands: Vec<_> = script.walk().map(|statement| &statement.command).collect();
    let mut trace = Vec::new();
    let mut columns = 0;
    for &choice in choices {
        let number = usize::from(choice) % commands.len();
        let mut values = Vec::new();
        match commands[number] {
            Command::Load(_) | Command::CompareTo(_) | Command::OutputFile(_) => {}
            Command::OutputList(items) => columns = items.len(),
            Command::Output => {
                values = vec![i64::from(choice.cast_signed()) / 16 * 1111; columns + 2]
            }
            _ => continue,
        }
        trace.push(number as i64);
        trace.extend(values);
    }
    trace.extend([0, 0]);
    trace
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [file, rows, choices] = input.splitn(3, |&byte| byte == b'~').collect::<Vec<_>>()[..]
    else {
        return;
    };
    let Ok(Parsed::Runnable(script)) = script::parse(&text::decode(file)) else {
        return;
    };
    let rows = text::decode(rows);

    let arbitrary: Vec<_> = choices
        .iter()
        .map(|byte| i64::from(byte.cast_signed()))
        .collect();
    _ = replayed(&script, &rows, &arbitrary);

    let trace = well_formed(&script, choices);
    let findings = match replayed(&script, &rows, &trace) {
        Ok(findings) => findings,
        Err(error) => return assert_ne!(error, ReplayError::InvalidTrace),
    };
    assert!(
        findings.wrong_rows <= findings.rows
            && findings.compared <= findings.output.lines().count()
    );
    assert!(findings.wrong_rows == 0 || findings.first_difference.is_some());
});
