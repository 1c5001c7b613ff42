//! Tests of the exact text of an image, of strict loading, and of importing users' `.hack` files.

use super::*;
use crate::asm::{Options, assemble, import};
use crate::limits::{ASSERTIONS, LINE_BYTES, MANIFEST_NESTING, MANIFEST_NODES, SOURCE_BYTES};
use crate::manifest::{Comments, LimitOrigin, SourceKind, Target};
use crate::profile::Profile;
use crate::tests::{assert_placed, brief, damaged, options};

const SOURCE: &str =
    "D = -1  // all ones\nHALT // rest\n.assert signed( D ) < 0\n.assert RAM[7] == -1\n";

const FULL: &str = r#"//% (artifact
//%   (schema "verylogic.annotated-image")
//%   (version 1)
//%   (isa hack)
//%   (profile hack16)
//%   (source asm "programs/p.asm")
//%   (comments full)
//%   (runtime (max-steps 100000 default))
//%   (assertions
//%     (assert (< (signed D) 0) (source-line 3) (display-target "signed( D )"))
//%     (assert (= "RAM[7]" 65535) (source-line 4))
//%   )
//%   (completion lowered-self-loop word 1)
//%   (isa-metadata
//%     (object
//%       (a-immediate-bits 15)
//%       (address-bits 15)
//%       (pc-bits 15)
//%       (ram-words 32768)
//%       (rom-words 32768)
//%       (sail-project "hack16.sail_project")
//%       (word-bits 16)
//%     )
//%   )
//% )
// Annotated image: programs/p.asm
// ISA/profile: hack/hack16
// Source: asm programs/p.asm
// Runtime: max_steps=100000 (default)
// Assertions: 2
// Assertion line 3: signed( D ) < 0
// Assertion line 4: RAM[7] == 65535
1110111010010000 // ROM[0000] L1: D = -1  // all ones
0000000000000001 // ROM[0001] L2: HALT // rest [1/2] => @__HACKPLUS_HALT_0
1110101010000111 // ROM[0002] L2: HALT // rest [2/2] => 0;JMP
"#;

const BARE: &str = "1110111010010000\n0000000000000001\n1110101010000111\n";

fn image(source: &str, comments: Comments) -> String {
    assemble(source, &options(Profile::COURSE, comments))
        .unwrap()
        .image
}

fn refusal(text: &str) -> String {
    brief(&load(text).unwrap_err())
}

#[test]
fn each_comment_level_has_its_form() {
    assert_eq!(image(SOURCE, Comments::Full), FULL);
    let summary = "// Assertions: 2\n\
                   1110111010010000 // ROM[0000] L1 D = -1 // all ones\n\
                   0000000000000001 // ROM[0001] L2 [1/2] HALT => @__HACKPLUS_HALT_0 // rest\n\
                   1110101010000111 // ROM[0002] L2 [2/2] HALT => 0;JMP // rest\n";
    assert!(image(SOURCE, Comments::Summary).ends_with(summary));
    let none = image(SOURCE, Comments::None);
    let (manifest, words) = none.split_once('\n').unwrap();
    assert!(
        manifest.starts_with("//% (artifact (schema ") && manifest.ends_with(" (word-bits 16))))")
    );
    assert_eq!(words, BARE);
}

#[test]
fn a_list_breaks_past_100_characters() {
    let described = |length| {
        image(
            &format!(".description {}", "é".repeat(length)),
            Comments::Summary,
        )
    };
    assert!(described(82).contains("//%   (description \"é"));
    assert!(described(83).contains(&format!(
        "//%   (description\n//%     \"{}\"\n//%   )\n",
        "é".repeat(83)
    )));
}

#[test]
fn the_reload_yields_words_comments_and_the_manifest() {
    let loaded = load(FULL).unwrap();
    assert_eq!(plain(&loaded), BARE);
    assert_eq!(
        loaded.comments[0].as_deref(),
        Some("ROM[0000] L1: D = -1  // all ones")
    );
    let last = &loaded.manifest.assertions[1];
    assert_eq!(
        (last.target, last.value, last.line),
        (Target::Ram(7), 65535, 4)
    );
    assert_eq!(
        load(&format!("\n{}", FULL.replace('\n', " \t\r\n\r\n"))).unwrap(),
        loaded
    );
    let edited = load(&FULL.replace("all ones", "\u{1b}")).unwrap();
    assert_eq!(
        edited.comments[0].as_deref(),
        Some("ROM[0000] L1: D = -1  // \\u{1b}")
    );
}

#[test]
fn each_departure_from_the_format_is_refused() {
    let cases = [
        (
            "(isa hack)",
            "(iza hack)",
            "4:8+3 unknown field `iza` (did you mean `isa`?)",
        ),
        ("(isa hack)", "", "1:5+1 missing field `isa`"),
        (
            "(isa hack)",
            "(version 1)",
            "4:8+7 repeated field `version`",
        ),
        (
            "(version 1)",
            "(runtime)",
            "4:8+3 field `isa` must come before `runtime`",
        ),
        (
            "(version 1)",
            "(version 2)",
            "3:16+1 unsupported version (expected `1`)",
        ),
        (
            "(profile hack16)",
            "(profile hack8)",
            "5:16+5 unknown profile `hack8` (expected one of: hack16, hack32)",
        ),
        (
            "(profile hack16)",
            "(profile hack32)",
            "16:29+2 the ISA metadata contradicts hack32 (expected `31`)",
        ),
        (
            "(comments full)",
            "(comments)",
            "7:7+1 `comments` takes 1 value",
        ),
        (
            "(isa hack)",
            "(isa  hack)",
            "4:12+6 the manifest is not in its canonical layout",
        ),
        (
            "(isa hack)",
            "(isa\n//% hack)",
            "4:11+1 the manifest is not in its canonical layout",
        ),
        (
            "(comments full)",
            "(comments none)",
            "1:14+1 the manifest is not in its canonical layout",
        ),
        (
            "100000 default",
            "0x10 default",
            "8:27+14 the manifest is not in its canonical layout",
        ),
        ("100000 default", "0 default", "8:27+1 `0` is out of range"),
        (
            "100000 default",
            "1 user",
            "8:29+4 unknown origin of the step limit `user`",
        ),
        ("\"programs/p.asm\"", "p", "6:19+1 expected a string"),
        ("p.asm\"", "\\q\"", "6:29+1 unknown escape in a string"),
        (
            "p.asm\"",
            "\u{7}\"",
            "6:29+1 a control character in a string",
        ),
        ("p.asm\"", "p", "6:19+1 this string is never closed"),
        (
            "65535)",
            "-1)",
            "11:29+2 `-1` is out of range: the value must be in 0..65535",
        ),
        (
            "(signed D)",
            "D",
            "10:20+1 `<` needs to know whether D is signed",
        ),
        (
            "(source-line 4)",
            "",
            "11:9+1 expected `(assert (OP TARGET N) (source-line L))`",
        ),
        (
            "\"signed( D )\"",
            "\"signed( A )\"",
            "10:50+1 `display-target` must be another spelling of `signed(D)`",
        ),
        (
            "word 1",
            "word 0",
            "13:42+1 completion address 0 is not an `@0`, `0;JMP` loop",
        ),
        (
            "word 1",
            "word 9",
            "13:42+1 completion address 9 is not an `@9`, `0;JMP` loop",
        ),
        (
            "1110101010000111",
            "1110101010000110",
            "13:42+1 completion address 1 is not",
        ),
        (
            "word 1",
            "word 1 1",
            "13:44+1 completion addresses must ascend",
        ),
        ("//% )\n", "", "1:5+1 this `(` is never closed"),
        ("//% )\n", "//% ))\n", "25:6+1 text after the manifest"),
        (
            "//% )\n",
            "//% )\n//% (artifact)\n",
            "26:5+1 a second manifest",
        ),
        (
            "// Assertions: 2",
            "//% (artifact)",
            "30:1+14 a second manifest",
        ),
        (
            "1110111010010000",
            "111",
            "33:1+3 this word has 3 bits, but a hack16 word has 16",
        ),
        (
            "1110111010010000",
            "@2",
            "33:1+2 `@2` is not a word in binary",
        ),
    ];
    for (good, bad, expected) in cases {
        let found = refusal(&FULL.replacen(good, bad, 1));
        assert!(found.starts_with(expected), "{bad:?}: {found}");
    }
    assert_eq!(refusal(BARE), "1:1+1 the image has no manifest");
    let none = image("@1", Comments::None);
    assert_eq!(
        refusal(&format!("{none}// hi")),
        "3:1+5 a comment, though the manifest says `(comments none)`"
    );
    assert!(refusal(&format!("{} // hi", none.trim_end())).starts_with("2:18+5 a comment, though"));
}

#[test]
fn limits() {
    let nested = |depth| refusal(&format!("//% {}{}", "(".repeat(depth), ")".repeat(depth)));
    assert_eq!(nested(MANIFEST_NESTING), "1:5+1 expected `(artifact ...)`");
    assert_eq!(
        nested(MANIFEST_NESTING + 1),
        "1:69+1 the manifest nests deeper than 64"
    );
    let wide = |nodes: usize| refusal(&format!("//% ({})", "a ".repeat(nodes - 1)));
    assert_eq!(wide(MANIFEST_NODES), "1:5+1 expected `(artifact ...)`");
    assert!(wide(MANIFEST_NODES + 1).ends_with("the manifest has more than 100000 nodes"));
    let claims = format!("(assertions{}", " ()".repeat(ASSERTIONS - 1));
    assert_eq!(
        refusal(&FULL.replacen("(assertions", &claims, 1)),
        "11:9+1 more than 5000 assertions"
    );
    let long = FULL.to_owned() + &"0000000000000000\n".repeat(32770);
    assert_eq!(
        refusal(&long),
        "32801:1+16 the image has more than 32768 words"
    );
    assert_eq!(
        refusal(&(FULL.to_owned() + &"/".repeat(LINE_BYTES + 1))),
        "36:1+1 the line is longer than 65536 bytes"
    );
    assert_eq!(
        refusal(&"0".repeat(SOURCE_BYTES + 1)),
        "1:1+1 the file is larger than 16 MiB"
    );
}

#[test]
fn the_profile_comes_from_the_manifest_or_the_width() {
    assert_eq!(
        profile_of(
            &assemble("", &options(Profile::WIDEST, Comments::None))
                .unwrap()
                .image
        ),
        Some(Profile::WIDEST)
    );
    assert_eq!(profile_of(BARE), Some(Profile::COURSE));
    assert_eq!(
        profile_of(&format!("// c\n\n {:032} // d", 1)),
        Some(Profile::WIDEST)
    );
    assert_eq!([profile_of(""), profile_of("0101")], [None, None]);
}

#[test]
fn a_bare_file_gets_a_manifest() {
    let text = "// mine\r\n\r\n 0000000000000101 // five\r\n\t1110110000010000  ";
    for level in Comments::ALL {
        let assembly = import(text, &options(Profile::COURSE, level)).unwrap();
        let loaded = load(&assembly.image).unwrap();
        assert_eq!(
            (loaded.words, loaded.manifest.source_kind),
            (vec![5, 0xEC10], SourceKind::Hack)
        );
        assert_eq!(
            loaded.comments,
            [(level != Comments::None).then(|| "five".to_owned()), None]
        );
        assert_eq!(
            [0, 1].map(|address| assembly.map.line_of(address)),
            [Some(3), Some(4)]
        );
    }
    let errors = import(
        &format!("{BARE}12\n1\n//% ()"),
        &options(Profile::COURSE, Comments::None),
    )
    .unwrap_err();
    assert_eq!(
        brief(&errors),
        "4:1+2 `12` is not a word in binary\n5:1+1 this word has 1 bits, but a hack16 word has 16\n\
         6:1+6 a manifest must open the file"
    );
}

#[test]
fn an_import_keeps_a_manifest_but_for_the_limit() {
    let other = Options {
        path: "else.hack",
        ..options(Profile::COURSE, Comments::None)
    };
    let assembly = import(&FULL.replace('\n', " \r\n\n"), &other).unwrap();
    assert_eq!(
        (&*assembly.image, assembly.map.line_of(0)),
        (FULL, Some(65))
    );
    let limited = load(
        &import(
            FULL,
            &Options {
                max_steps: Some(9),
                ..other
            },
        )
        .unwrap()
        .image,
    )
    .unwrap();
    assert_eq!(
        limited.manifest,
        Manifest {
            max_steps: 9,
            limit_origin: LimitOrigin::Cli,
            ..load(FULL).unwrap().manifest
        }
    );
    for text in [FULL, BARE] {
        let errors = import(text, &options(Profile::WIDEST, Comments::None)).unwrap_err();
        assert_eq!(
            brief(&errors),
            "1:1+1 this image is for hack16, not hack32 (use `--profile hack16`)"
        );
    }
}

#[test]
fn damaged_images_are_refused_or_survive_rewriting() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..1500 {
        let text = damaged(FULL, &mut rng);
        match load(&text) {
            Ok(image) => assert_eq!(
                load(&write(&image.manifest, &image.words, &image.comments)),
                Ok(image)
            ),
            Err(errors) => assert_placed(&text, &errors),
        }
    }
}

#[test]
fn every_octet_is_read_in_every_place_and_no_other_digit_is() {
    let words: Vec<u32> = (0..4)
        .flat_map(|place| (0..256).map(move |octet| octet << (8 * place)))
        .collect();
    let text: String = words.iter().map(|word| format!("{word:032b}\n")).collect();
    assert_eq!(read(&text, Some(Profile::WIDEST)).unwrap().words, words);
    for (place, digit) in
        (0..16).flat_map(|place| ['2', '3', '8', '!', 'p', 'q'].map(|digit| (place, digit)))
    {
        let text = format!("{}{digit}{}", "1".repeat(place), "0".repeat(15 - place));
        let errors = read(&text, Some(Profile::COURSE)).err().unwrap();
        assert!(
            errors[0].message.ends_with("is not a word in binary"),
            "{text}"
        );
    }
}

#[test]
fn an_import_that_ignores_directives_takes_only_the_words() {
    let ignoring = Options {
        ignores_directives: true,
        ..Options::plain(Profile::COURSE)
    };
    let with_limit = image(&format!("{SOURCE}.max_steps 4"), Comments::Full);
    assert_eq!(
        import(&with_limit, &ignoring).unwrap().image,
        import(BARE, &ignoring).unwrap().image
    );
}
