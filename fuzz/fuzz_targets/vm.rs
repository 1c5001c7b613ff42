//! Checks that any VM code gives well-formed errors, or a program whose jumps stay inside it.

#![no_main]

use hackbuild_formats::vm::{self, File, LinkError};
use hackbuild_fuzz::{check, text};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let text = text::decode(input);
    let file = File {
        class: "Sys",
        text: &text,
    };
    let diagnostics = match vm::link(&[file], &[], false) {
        Ok(linked) => {
            let commands = &linked.program.commands;
            assert!(
                commands
                    .iter()
                    .all(|each| usize::from(each.target) <= commands.len())
            );
            assert_eq!(linked.program.image(false).len(), commands.len() + 1);
            linked.warnings
        }
        Err(LinkError::Invalid(errors)) => errors,
        Err(LinkError::NoSysInit) => Vec::new(),
    };
    check(&Vec::from_iter(
        diagnostics.into_iter().map(|(_, each)| each),
    ));
});
