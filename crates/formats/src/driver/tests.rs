//! Tests of the text of generated drivers. The tests in `tests/e2e` compile and run drivers.

use super::*;
use crate::{asm, image};

fn loaded(source: &str, profile: Profile, comments: Comments) -> LoadedHack {
    let options = asm::Options {
        comments,
        path: "p.asm",
        ..asm::Options::plain(profile)
    };
    image::load(&asm::assemble(source, &options).unwrap().image).unwrap()
}

fn without_comments(driver: &str) -> Vec<&str> {
    let code = driver
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"));
    code.map(|line| line.split(" // ").next().unwrap())
        .collect()
}

const SOURCE: &str = ".description one\n.max_steps 255\n@5 // five\nHALT\n.assert signed(RAM[9]) < -1\n.assert PC != 1\n";

#[test]
fn it_defines_the_promised_names() {
    let driver = generate(
        &loaded(SOURCE, Profile::COURSE, Comments::Summary),
        Comments::Summary,
    );
    for expected in [
        "let loaded_rom_words : bits(16) = 0x0003\n",
        "let driver_max_steps : bits(64) = get_slice_int(64, 255, 0)\n",
        "let lowered_halt_0 : program_counter = 0b000000000000001\n",
        "function load_program() -> unit = {\n  ROM[0] = 0b0000000000000101; // ROM[0000] L3 @5 // five\n",
        "function execution_should_continue(pc : program_counter, steps : bits(64)) -> bool",
        "driver_check(driver_less(driver_signed(driver_ram(9)), -1), driver_ram(9), \"assertion signed(RAM[9]) < -1 from source",
        "driver_check(PC != 0b000000000000001, 0b0 @ PC, ",
        "function main() -> unit",
    ] {
        assert!(driver.contains(expected), "{expected}");
    }
}

#[test]
fn levels_differ_in_comments_alone() {
    let [none, summary, full] =
        Comments::ALL.map(|level| generate(&loaded(SOURCE, Profile::WIDEST, level), level));
    assert!(
        !none.contains("//")
            && !summary.contains("two's complement")
            && full.contains("two's complement")
    );
    assert_eq!(without_comments(&summary), none.lines().collect::<Vec<_>>());
    assert_eq!(without_comments(&full), none.lines().collect::<Vec<_>>());
}

#[test]
fn the_bare_driver_does_not_depend_on_comments() {
    let bare =
        |source: &str, level| generate(&loaded(source, Profile::COURSE, level), Comments::None);
    assert_eq!(
        bare(SOURCE, Comments::Full),
        bare(
            &SOURCE.replace("five", "*/ \"").replace("one", "$include"),
            Comments::Summary
        )
    );
}

#[test]
fn no_function_is_long_and_every_word_is_stored_once_in_order() {
    let image = loaded(
        &"@1\n".repeat(LISTED_WORDS),
        Profile::COURSE,
        Comments::None,
    );
    let driver = generate(&image, Comments::None);
    assert!(
        driver
            .split("\nfunction ")
            .all(|function| function.lines().count() <= ITEMS_PER_FUNCTION + 8)
    );
    let stored = driver.lines().filter_map(|line| {
        line.strip_prefix("  ROM[")?
            .split_once(']')?
            .0
            .parse::<u32>()
            .ok()
    });
    assert!(stored.eq(0..1024));
    let names = loader_functions(&image);
    assert_eq!(names.len(), 16 + 1 + 1);
    assert!(
        names
            .iter()
            .all(|name| driver.matches(&format!("{name}()")).count() == 2)
    );
}

#[test]
fn many_halts_are_all_named_and_cost_sail_a_line_for_each_64_addresses() {
    let image = loaded(&"HALT\n".repeat(16000), Profile::COURSE, Comments::None);
    let driver = generate(&image, Comments::None);
    let (before, rest) = driver.split_once("$ifdef NAME_EVERY_HALT\n").unwrap();
    let (names, after) = rest.split_once("$endif\n").unwrap();
    assert_eq!(names.matches("let lowered_halt_").count(), 16000);
    assert!(!before.contains("lowered_halt") && !after.contains("lowered_halt"));
    assert_eq!(after.matches("] = 0x5555555555555555;").count(), 500);
    let loaders = loader_functions(&image)
        .into_iter()
        .filter(|name| name.starts_with("load_program"));
    assert_eq!(
        loaders.count(),
        driver.matches("function load_program").count()
    );
}

#[test]
fn a_small_driver_is_short_and_a_large_one_has_a_line_for_each_row() {
    let lines = |source: &str| {
        generate(
            &loaded(source, Profile::COURSE, Comments::Summary),
            Comments::Summary,
        )
        .lines()
        .count()
    };
    assert!(lines("@7\nD=A\nHALT\n.assert D == 7\n") <= 70);
    assert!(lines(&"@1\n".repeat(32768)) <= 70 + 32768 / ROW_WORDS + 20);
}

fn generate(image: &LoadedHack, level: Comments) -> String {
    super::generate(image, level, crate::TEST_SAIL)
}
