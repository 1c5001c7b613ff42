//! Checks that any script gives well-formed errors, a reason to skip the script, or statements
//! whose positions are right.

#![no_main]

use hackbuild_formats::lines;
use hackbuild_formats::script::{self, Parsed, Place};
use hackbuild_fuzz::{check, text};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let file = text::decode(input);
    match script::parse(&file) {
        Ok(Parsed::Runnable(parsed)) => {
            let lines: Vec<_> = lines(&file).collect();
            for Place {
                line,
                column,
                width,
            } in parsed.walk().map(|statement| statement.place)
            {
                let command: Vec<_> = lines[line as usize - 1]
                    .chars()
                    .skip(column as usize - 1)
                    .collect();
                assert!(command[0].is_ascii_lowercase() && width as usize <= command.len());
            }
        }
        Ok(Parsed::Skipped(reason)) => assert!(!reason.is_empty()),
        Err(errors) => check(&errors),
    }
});
