//! Checks that any source gives either well-formed errors, or an image that loads and agrees with
//! the source's outline. In both cases the spans of the tree must nest, and each span of a symbol
//! must hold that symbol's name.

#![no_main]

use hackbuild_formats::{asm, image};
use hackbuild_fuzz::assembler::{self, Node, Options, Profile};
use hackbuild_fuzz::{check, options, text};

/// `text` starts at `start` in the source.
fn check_nodes(nodes: &[Node], text: &str, start: usize) {
    assert!(nodes.is_sorted_by(|a, b| a.span.end <= b.span.start));
    for node in nodes {
        check_nodes(
            &node.children,
            &text[node.span.start - start..node.span.end - start],
            node.span.start,
        );
    }
}

fn check_library(source: &str, profile: &str, assembles: bool) {
    let mut options = Options::default();
    options.profile = Profile::built_in(profile).unwrap();
    let assembly = assembler::assemble(source, &options);
    assert_eq!(assembly.image.is_some(), assembles);
    check_nodes(&assembly.statements, source, 0);
    for symbol in &assembly.symbols {
        assert!(
            symbol
                .definitions
                .iter()
                .chain(&symbol.references)
                .all(|span| source[span.clone()] == symbol.name)
        );
    }
    assert!(
        assembly
            .diagnostics
            .iter()
            .all(|each| source.get(each.span.clone()).is_some())
    );
    assert!(
        assembly
            .diagnostics
            .iter()
            .flat_map(|each| &each.fix)
            .all(|fix| source.get(fix.span.clone()).is_some())
    );
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let source = text::decode(input);
    let outline = asm::outline(&source);
    let assembled = asm::assemble(&source, &options(input));
    check_library(&source, options(input).profile.name(), assembled.is_ok());
    match assembled {
        Ok(assembly) => {
            check(&assembly.warnings);
            let loaded = image::load(&assembly.image).expect("the assembler's image loads");
            assert_eq!(outline.description, Ok(loaded.manifest.description));
            assert_eq!(
                outline.has_assertions,
                !loaded.manifest.assertions.is_empty()
            );
            assert_eq!(
                (0..=u16::MAX)
                    .map_while(|address| assembly.map.line_of(address))
                    .count(),
                loaded.words.len()
            );
        }
        Err(errors) => check(&errors),
    }
});
