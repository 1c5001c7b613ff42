//! Tests of sources that are at or beyond the limits on size.

use super::{build, errors, errors_in, words};
use crate::asm::assemble;
use crate::limits::{ASSERTIONS, DIAGNOSTICS, LINE_BYTES, SOURCE_BYTES, STATEMENTS};
use crate::manifest::Comments;
use crate::profile::Profile;
use crate::tests::options;

#[test]
fn rom_limits() {
    let full = "0\n".repeat(32767);
    assert_eq!(words(&format!("{full}0\n(END)")).len(), 32768);
    assert_eq!(
        errors(&format!("{full}HALT\n@x")),
        "32768:1+4 the program has 32770 words, and ROM holds 32768"
    );
    assert_eq!(
        errors(&format!("{full}@END\n(END)")),
        "32768:2+3 `END` would be 32768, but a hack16 A-instruction holds 0..32767"
    );
    let variables: String = (16..=32768).map(|number| format!("@v{number}\n")).collect();
    assert_eq!(
        errors_in(Profile::WIDEST, &variables),
        "32753:2+6 `v32768` would be 32768, but an address must be in 0..32767"
    );
}

#[test]
fn size_limits() {
    assert_eq!(
        errors(&" ".repeat(SOURCE_BYTES + 1)),
        "1:1+1 the file is larger than 16 MiB"
    );
    assert_eq!(
        errors(&format!("@1\n{}", "/".repeat(LINE_BYTES + 1))),
        "2:1+1 the line is longer than 65536 bytes"
    );
    assert_eq!(
        errors(&"(L)\n".repeat(STATEMENTS + 9)),
        "200001:1+3 the file has more than 200000 lines of code"
    );
    assert_eq!(
        errors(&".assert A == 1\n".repeat(ASSERTIONS + 9)),
        "5001:1+7 more than 5000 assertions"
    );
    assert_eq!(
        errors(&format!(".assert RAM[{}1] == 1", " ".repeat(59))),
        "1:9+65 the target is longer than 64 bytes"
    );
}

#[test]
fn the_longest_lines_load() {
    let text = "\u{c}.".repeat(LINE_BYTES / 2 - 8);
    let name = "n".repeat(LINE_BYTES / 2);
    for level in [Comments::Summary, Comments::Full] {
        let image = build(
            &format!(
                ".description {text}\nINC {name} // {}",
                "\u{1b}".repeat(999)
            ),
            Profile::COURSE,
            level,
        );
        assert_eq!(image.manifest.description.as_deref(), Some(text.trim()));
        assert!(image.comments[1].as_ref().unwrap().contains(" => M=M+1"));
    }
}

#[test]
fn the_largest_manifest_loads() {
    let source = ".assert signed( RAM[1] ) < 0\n".repeat(ASSERTIONS) + &"HALT\n".repeat(16384);
    let manifest = build(&source, Profile::COURSE, Comments::None).manifest;
    assert_eq!(
        (manifest.assertions.len(), manifest.halts.len()),
        (ASSERTIONS, 16384)
    );
}

#[test]
fn suggestions_stop_when_their_budget_is_spent() {
    let source: String = (0..5000).map(|n| format!("(L{n})\nGOTO X{n}\n")).collect();
    let warnings = assemble(&source, &options(Profile::COURSE, Comments::None))
        .unwrap()
        .warnings;
    assert_eq!(
        (
            warnings.len(),
            warnings.iter().filter(|each| each.hint.is_some()).count()
        ),
        (DIAGNOSTICS + 1, 4)
    );
}
