//! Any script gets sound errors, a reason to skip it, or output lists whose lines compare equal to themselves.

#![no_main]

use hackbuild_fuzz::hack::script::{self, Command, Comparison, Parsed};
use hackbuild_fuzz::{check, text};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let file = text::decode(input);
    match script::parse(&file) {
        Ok(Parsed::Runnable(parsed)) => {
            // The input doubles as an arbitrary `.cmp` file.
            let mut arbitrary = Comparison::new(&file);
            for statement in parsed.walk() {
                let Command::OutputList(items) = &statement.command else { continue };
                let (header, row) = (script::header(items), script::row(items, &vec![-1234; items.len()]));
                assert_eq!(header.len(), row.len());
                assert_eq!(Comparison::new(&row).check(&row), Ok(()));
                if let Err(mismatch) = arbitrary.check(&header) {
                    assert!(!mismatch.differing.is_empty());
                }
            }
        }
        Ok(Parsed::Skipped(reason)) => assert!(!reason.is_empty()),
        Err(errors) => check(&errors),
    }
});
