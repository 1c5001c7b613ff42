//! Tests on random programs, both valid and damaged.

use super::build;
use crate::asm::{Options, Outline, analyze, assemble, import, outline};
use crate::image::load;
use crate::manifest::{Comments, Manifest};
use crate::profile::Profile;
use crate::tests::{assert_placed, damaged, options};

fn random_source(rng: &mut fastrand::Rng) -> String {
    let line = |index| match rng.u8(..10) {
        0 => format!("(L{index})"),
        1 => format!("@{}", rng.u16(..32768)),
        2 => format!("  JLT v{}, L{} // \"why\" */", rng.u8(..4), rng.u8(..20)),
        3 => "AM = M - 1 /* a\nb */".to_owned(),
        4 => "HALT".to_owned(),
        5 => format!(".word {}", rng.i16(..)),
        6 => format!(".assert RAM[{:#x}] != {}", rng.u8(..), rng.i16(..)),
        7 => format!(".assert signed(R{}) <= {}", rng.u8(..16), rng.i16(..)),
        8 => format!("SET v{}, {}", rng.u8(..4), rng.u8(..)),
        _ => "D;JGE".to_owned(),
    };
    let body: Vec<_> = (0..20).map(line).collect();
    format!(
        ".description {}\n{}",
        "é\\".repeat(rng.usize(1..50)),
        body.join("\n")
    )
}

#[test]
fn random_programs_round_trip_however_they_are_saved() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..150 {
        let source = random_source(&mut rng);
        let options = options(
            rng.choice(Profile::STANDARD).unwrap(),
            rng.choice(Comments::ALL).unwrap(),
        );
        let assembly = assemble(&source, &options).unwrap();
        let image = load(&assembly.image).unwrap();
        let terse = build(&source, options.profile, Comments::None);
        assert_eq!(image.words, terse.words);
        assert_eq!(
            Manifest {
                comments: Comments::None,
                ..image.manifest
            },
            terse.manifest
        );
        assert_eq!(
            import(&assembly.image, &options).unwrap().image,
            assembly.image
        );

        let saved = format!(
            "\u{feff}{}",
            source.replace('\n', rng.choice(["\r\n", "\r", " \t\n"]).unwrap())
        );
        let utf16: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let bytes = if rng.bool() { saved.as_bytes() } else { &utf16 };
        assert_eq!(
            assemble(&encoding_rs::UTF_8.decode(bytes).0, &options).unwrap(),
            assembly
        );
    }
}

#[test]
fn damaged_programs_load_or_get_well_placed_errors() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..1500 {
        let source = damaged(&random_source(&mut rng), &mut rng);
        match assemble(
            &source,
            &options(Profile::COURSE, rng.choice(Comments::ALL).unwrap()),
        ) {
            Ok(assembly) => {
                let manifest = load(&assembly.image).unwrap().manifest;
                let has_assertions = !manifest.assertions.is_empty();
                let is_standard = analyze(&source, &Options::plain(Profile::COURSE))
                    .unwrap()
                    .tree
                    .is_standard();
                let expected = Outline {
                    description: Ok(manifest.description),
                    has_assertions,
                    is_standard,
                    cases: Vec::new(),
                };
                assert_eq!(outline(&source), expected, "{source:?}");
                assert_placed(&source, &assembly.warnings);
            }
            Err(errors) => {
                assert_placed(&source, &errors);
                assert!(
                    outline(&source)
                        .description
                        .err()
                        .is_none_or(|error| errors.contains(&error)),
                    "{source:?}"
                );
            }
        }
    }
}
