//! Checks that any `.hack` file either gives well-formed errors, or is imported as an image that
//! loads with the same meaning.

#![no_main]

use hackbuild_formats::{asm, image};
use hackbuild_fuzz::{check, options, text};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let file = text::decode(input);
    let mut options = options(input);
    options.profile = image::profile_of(&file).unwrap_or(options.profile);
    let imported = asm::import(&file, &options)
        .map(|assembly| image::load(&assembly.image).expect("an import loads"));
    if let Err(errors) = &imported {
        check(errors);
    }
    match image::load(&file) {
        Ok(loaded) => {
            let imported = imported.expect("what loads can be imported");
            assert_eq!(
                (imported.manifest, imported.words),
                (loaded.manifest, loaded.words)
            );
        }
        Err(errors) => check(&errors),
    }
});
