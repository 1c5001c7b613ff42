//! Generates the Sail source of a runner. That source is the files of `sail/harness/`, preceded by
//! the constants and enums with which the runner's input is encoded.

use std::collections::HashSet;
use std::fmt::Debug;

use super::{CommandCode, JobCode, RequestCode, VariableCode, instrumentation, live, program};
use crate::bundled::BundledSail;
use crate::manifest::Op;
use crate::profile::{KEYBOARD, MEMORY_WORDS, Profile, SCREEN};
use crate::script::SPLIT_MARK;

/// The name under which the runner's Sail source includes the runner's C code.
pub const RUNNER_HEADER: &str = "hackbuild_runner.h";

/// The harness files that only the Hack CPU's runner has, in order.
const CPU_PARTS: [&str; 7] = [
    "cpu/image",
    "run",
    "cpu/steps",
    "cpu/idle",
    "cpu/program",
    "cpu/cases",
    "cpu/main",
];

/// The harness files that both runners have, in order.
const SHARED_PARTS: [&str; 7] = [
    "input",
    "record",
    "machine",
    "variables",
    "look",
    "script",
    "live",
];

/// Returns the Sail source of the Hack CPU's runner for `profile`.
pub fn runner(profile: Profile, sail: BundledSail) -> String {
    harness(profile, &[SHARED_PARTS, CPU_PARTS].concat(), sail)
}

/// Returns the Sail source of the VM's runner.
pub fn vm_runner(sail: BundledSail) -> String {
    let files = [&["vm_registers"][..], &SHARED_PARTS, &["vm"]].concat();
    harness(Profile::COURSE, &files, sail)
}

fn harness(profile: Profile, files: &[&str], sail: BundledSail) -> String {
    let memory = [
        ("screen", SCREEN.into()),
        ("keyboard", KEYBOARD.into()),
        ("memory_words", MEMORY_WORDS as i64),
    ];
    let constants = memory
        .into_iter()
        .chain([("split_mark", SPLIT_MARK)])
        .chain(instrumentation::CONSTANTS)
        .chain(program::ENDINGS)
        .chain(program::CASES_CELLS)
        .chain(live::CONSTANTS);
    let constant =
        |(name, value): (&str, i64)| format!("let runner_{name} : bits(64) = 0x{value:016X}\n");
    let mut parts = vec![
        format!("type runner_word_bits : Int = {}", profile.word_bits()),
        constants.map(constant).collect(),
        sail_enum("runner_job", JobCode::ALL, |code| code as u64),
        sail_enum("runner_command", CommandCode::ALL, |code| code as u64),
        sail_enum("runner_variable", VariableCode::ALL, |code| code as u64),
        sail_enum("runner_request", RequestCode::ALL, |code| code as u64),
        sail_enum("runner_op", &Op::ALL, |op| op as u64),
    ];
    for file in files {
        parts.push(sail.text(&format!("harness/{file}.sail")).into());
    }
    with_reserved_names(&parts.join("\n"))
}

/// Adds a prefix to each name that `sail` declares after `let`, `var` or `type`, or before a colon.
/// Sail refuses a local variable that has the name of a function or a register, so without the
/// prefix a model could not use names such as `wait` or `count`.
///
/// Every command calls this for each profile before it can look up a verdict, so it scans bytes
/// and looks up only the words that could be such a name.
fn with_reserved_names(sail: &str) -> String {
    let code = sail
        .lines()
        .map(without_comment)
        .collect::<Vec<_>>()
        .join("\n");
    let locals = declared_names(&code);

    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let mut renamed = String::with_capacity(2 * code.len());
    let mut is_in_string = false;
    let mut rest = code.as_str();
    for run in code
        .as_bytes()
        .chunk_by(|one, next| is_in_name(one) == is_in_name(next))
    {
        let (piece, after) = rest.split_at(run.len());
        if !run[0].is_ascii_lowercase() {
            is_in_string ^= run.iter().filter(|byte| **byte == b'"').count() % 2 == 1;
        } else if !is_in_string && locals.contains(piece) {
            renamed += "runner_local_";
        }
        renamed += piece;
        rest = after;
    }
    renamed
}

fn without_comment(line: &str) -> &str {
    match line.as_bytes().windows(2).position(|pair| pair == b"//") {
        Some(start) => &line[..start],
        None => line,
    }
}

/// Returns the lower-case names that `code` declares, apart from those that already have a prefix.
fn declared_names(code: &str) -> HashSet<&str> {
    let mut names = HashSet::from(["thrown"]);
    let mut previous = "";
    for word in code.split([' ', '\n', '(']) {
        if let ["let" | "var" | "type", name] | [name, ":"] = [previous, word] {
            names.insert(name);
        }
        previous = word;
    }
    names.retain(|name| name.starts_with(char::is_lowercase));
    names.retain(|name| !name.starts_with("runner_") && !name.starts_with("driver_"));
    names
}

/// Generates the Sail enum `name`, with a member `name_Variant` for each variant. Also generates
/// the function `name_of`, which converts a number to a member.
fn sail_enum<T: Copy + Debug>(name: &str, variants: &[T], number: fn(T) -> u64) -> String {
    let member = |variant: &T| format!("{name}_{variant:?}");
    let members = variants.iter().map(member).collect::<Vec<_>>().join(", ");
    let (last, others) = variants.split_last().expect("an enum has a variant");
    let arm = |variant: &T| format!("0x{:02X} => {}, ", number(*variant), member(variant));
    let arms = others.iter().map(arm).collect::<String>() + "_ => " + &member(last);
    // Sail's own conversions are turned off. They use unbounded integers, and checking them takes
    // three z3 queries for each member.
    format!(
        "$[no_enum_number_conversions]\n\
         enum {name} = {{ {members} }}\n\
         function {name}_of(x : bits(64)) -> {name} = match x[7 .. 0] {{ {arms} }}"
    )
}
