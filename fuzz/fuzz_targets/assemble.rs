//! Any source gets sound errors, or an image that loads and agrees with the source's outline.

#![no_main]

use hackbuild_fuzz::hack::{asm, image};
use hackbuild_fuzz::{check, options, text};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let source = text::decode(input);
    let outline = asm::outline(&source);
    match asm::assemble(&source, &options(input)) {
        Ok(assembly) => {
            check(&assembly.warnings);
            let loaded = image::load(&assembly.image).expect("the assembler's image loads");
            assert_eq!(outline.description, loaded.manifest.description);
            assert_eq!(outline.has_assertions, !loaded.manifest.assertions.is_empty());
            assert_eq!((0..=u16::MAX).map_while(|address| assembly.map.line_of(address)).count(), loaded.words.len());
        }
        Err(errors) => check(&errors),
    }
});
