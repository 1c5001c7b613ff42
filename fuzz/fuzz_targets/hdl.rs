//! Checks that any HDL gives well-formed errors, or a design that can be compared with a specification.

#![no_main]

use std::collections::BTreeMap;

use hackbuild_chips::{Rules, link};
use hackbuild_fuzz::{check, text};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let text = text::decode(input);
    let files = BTreeMap::from([("PC", text.as_ref())]);
    let diagnostics = match link("PC", &files, Rules::Simulator) {
        Ok(linked) => {
            let finding = hackbuild_chips::check(&linked.design, &|| true);
            assert_ne!(finding, Ok(None));
            linked.warnings
        }
        Err(errors) => errors,
    };
    check(&Vec::from_iter(
        diagnostics.into_iter().map(|(_, each)| each),
    ));
});
