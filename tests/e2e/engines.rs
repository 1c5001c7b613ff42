//! The runner and the chain: they agree with each other and with an independent machine, and they explain failures.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::Value;

use crate::support::{Machine, Project};

struct Case {
    source: String,
    verdict: &'static str,
    state: Value,
    failed_lines: Vec<usize>,
    /// How it ends, to check that every way is covered.
    kind: String,
}

fn random_word(rng: &mut Rng, bits: u32, length: u32) -> u32 {
    let mask = u32::MAX >> (32 - bits);
    match rng.u32(..100) {
        0..30 => rng.u32(..length + 2),
        30..36 => rng.u32(..) & mask >> 1,
        36..38 => (rng.u32(..) | 1 << (bits - 1)) & mask,
        _ => {
            mask & !0x1fff
                | rng.u32(..0x400) << 3
                | if rng.u32(..4) == 0 { rng.u32(..8) } else { 0 }
        }
    }
}

/// The directive, and whether it holds.
fn random_assertion(rng: &mut Rng, machine: &Machine, bits: u32) -> (String, bool) {
    let address = rng.usize(..24);
    let targets = [
        ("A".into(), machine.a),
        ("D".into(), machine.d),
        ("PC".into(), machine.pc as u32),
        (format!("RAM[{address}]"), machine.ram[address]),
    ];
    let (name, word): (String, u32) = rng.choice(targets).unwrap();
    let op = rng
        .choice(["==", "==", "!=", "<", "<=", ">", ">="])
        .unwrap();
    let (target, found, range) = match op {
        "==" | "!=" => (name.clone(), i64::from(word), 0..1 << bits),
        _ if name != "PC" && rng.bool() => (
            format!("signed({name})"),
            machine.signed(word),
            -(1 << (bits - 1))..1 << (bits - 1),
        ),
        _ => (format!("unsigned({name})"), i64::from(word), 0..1 << bits),
    };
    let value = (found + rng.choice([0, 0, 0, -1, 1, -40000]).unwrap()).clamp(
        range.start,
        if name == "PC" { 32767 } else { range.end - 1 },
    );
    let holds = [
        ("==", found == value),
        ("!=", found != value),
        ("<", found < value),
        ("<=", found <= value),
        (">", found > value),
        (">=", found >= value),
    ];
    (
        format!(".assert {target} {op} {value}"),
        holds.contains(&(op, true)),
    )
}

fn random_case(rng: &mut Rng, bits: u32) -> Case {
    let (length, with_halts) = (rng.u32(4..24), rng.bool());
    let (mut lines, mut rom, mut halts) = (Vec::new(), Vec::new(), Vec::new());
    for position in 0..length {
        if with_halts && (position == length - 1 || rng.u32(..12) == 0) {
            halts.push(rom.len());
            rom.extend([rom.len() as u32, u32::MAX >> (32 - bits) & !0x1fff | 0x0a87]);
            lines.push("HALT".to_owned());
        } else {
            rom.push(random_word(rng, bits, length));
            lines.push(format!(".word {}", rom[rom.len() - 1]));
        }
    }
    let limit = rng
        .choice([None, Some(3), Some(20), Some(500), Some(1_000_001)])
        .unwrap();
    lines.extend(limit.map(|limit| format!(".max_steps {limit}")));
    let mut machine = Machine::new(bits, &rom);
    let stop = machine.run(&halts, limit.unwrap_or(100_000));

    let (assertions, mut failed_lines) = (rng.usize(..4), Vec::new());
    for _ in 0..assertions {
        let (line, holds) = random_assertion(rng, &machine, bits);
        lines.push(line);
        failed_lines.extend((!holds).then_some(lines.len()));
    }
    let checked = stop == "halt"
        || (stop == "limit" && halts.is_empty() && assertions > 0 && limit.is_some());
    failed_lines.retain(|_| checked);
    let verdict = if checked && failed_lines.is_empty() {
        "pass"
    } else {
        "fail"
    };
    let kind = format!(
        "{stop} {verdict} checked={checked} halts={}",
        stop == "limit" && with_halts
    );
    Case {
        source: lines.join("\n"),
        verdict,
        state: machine.state(stop),
        failed_lines,
        kind,
    }
}

/// The built-in runner and a compiled one get every program. The chain is slower, so it gets the first of each kind, or with
/// `HACKBUILD_TEST_LONG` set, every one.
#[test]
#[ignore = "slow"]
fn random_programs_get_one_result_from_both_runners_the_chain_and_a_second_machine() {
    for (bits, seed) in [(16, 16), (32, 32)] {
        let (project, profile, mut rng) =
            (Project::new(), format!("hack{bits}"), Rng::with_seed(seed));
        let cases: Vec<_> = (0..300)
            .map(|n| (format!("p{n}.asm"), random_case(&mut rng, bits)))
            .collect();
        cases
            .iter()
            .for_each(|(name, case)| _ = project.write(name, &case.source));
        let mut kinds = BTreeSet::new();
        let long = std::env::var_os("HACKBUILD_TEST_LONG").is_some();
        let chained: Vec<_> = cases
            .iter()
            .filter(|(_, case)| kinds.insert(&case.kind) || long)
            .collect();
        assert_eq!(kinds.len(), 8, "{kinds:?}");

        let test = |cases: &[&(String, Case)], options: &[&str]| {
            let names = cases.iter().map(|(name, _)| name.as_str());
            project.json(
                &["test", "--profile", &profile]
                    .into_iter()
                    .chain(options.iter().copied())
                    .chain(names)
                    .collect::<Vec<_>>(),
            )
        };
        let quick = test(&cases.iter().collect::<Vec<_>>(), &["--quick"]);
        for (name, case) in &cases {
            let found = quick.verdict(&format!("{profile}/{name}"));
            assert_eq!(
                (&found["verdict"], &found["state"]),
                (&case.verdict.into(), &case.state),
                "{}",
                case.source
            );
            let problems = found["problems"].as_array().unwrap().iter();
            let failed = problems.filter(|problem| {
                problem["message"]
                    .as_str()
                    .unwrap()
                    .starts_with("assertion")
            });
            assert!(
                failed
                    .map(|problem| problem["line"].as_u64().unwrap() as usize)
                    .eq(case.failed_lines.iter().copied()),
                "{}",
                case.source
            );
        }
        let chain = test(&chained, &[]);
        for (name, case) in chained {
            let [runner, driver] =
                [&quick, &chain].map(|report| report.verdict(&format!("{profile}/{name}")));
            assert_eq!(
                (&runner["engine"], &driver["engine"]),
                (&"runner".into(), &"driver".into())
            );
            for field in ["verdict", "message", "state", "problems", "notes"] {
                assert_eq!(runner[field], driver[field], "{}", case.source);
            }
        }

        // What it prints is the one thing that the built-in runner has from a runtime of its own.
        let printed = |options: &[&str]| {
            project
                .run(&[&["run", "p0.asm", "--profile", &profile], options].concat())
                .stdout
        };
        let built_in = printed(&["--quick"]);
        assert!(
            built_in.contains("PC = 0b") && built_in == printed(&[]),
            "{built_in}"
        );

        project.add_edited_model();
        let compiled = test(&cases.iter().collect::<Vec<_>>(), &["--quick"]);
        assert!(compiled.ran().contains(&format!("({profile} runner) cc")));
        for (name, case) in &cases {
            let [one, other] =
                [&quick, &compiled].map(|report| report.verdict(&format!("{profile}/{name}")));
            for field in ["verdict", "message", "state", "problems", "notes"] {
                assert_eq!(one[field], other[field], "{}", case.source);
            }
        }
    }
}

#[test]
fn both_engines_explain_each_way_of_failing() {
    let project = Project::new();
    let cases = [
        (
            "SET R0, 1\n(SPIN)\nINC R1\n\nJNE R0, SPIN // until R0 is 0\nHALT",
            "p.asm:3:1: error: maximum step limit reached: the program had not ended after 100000 steps",
            "  it was in this loop:\n       3 | INC R1\n       5 | JNE R0, SPIN // until R0 is 0\n  A ",
        ),
        (
            "(L)\nGOTO L\n.assert A == 0",
            "maximum step limit reached without lowered HALT or an explicit bounded snapshot",
            "2 | GOTO L",
        ),
        (
            "GOTO ON\nHALT\n(ON)\n@99\n0;JMP",
            "p.asm:5:1: error: program counter left the loaded ROM image",
            "the last lines executed:\n       1 | GOTO ON\n       4 | @99\n       5 | 0;JMP\n",
        ),
        (
            "NOP\n.word 0x8123\nHALT",
            "p.asm:2:1: error: illegal instruction 0x8123 at ROM address 1",
            "executed:\n       1 | NOP\n  A ",
        ),
        (
            "// nothing",
            "program counter left the loaded ROM image",
            "after 0 steps",
        ),
    ];
    for (source, message, explanation) in cases {
        project.write("p.asm", source);
        for engine in [&["run", "p.asm"][..], &["run", "p.asm", "--quick"]] {
            project
                .run(engine)
                .expect_status(1)
                .expect_text(message)
                .expect_text(explanation);
        }
    }
    assert!(project.published().is_empty());
}

#[test]
fn arriving_at_halt_on_the_last_step_counts_and_the_command_line_sets_the_limit() {
    let project = Project::new();
    project.write("p.asm", ".max_steps 1\nSET R0, 9\nHALT\n.assert R0 == 9");
    for (limit, status) in [("3", 1), ("4", 0)] {
        project
            .run(&["run", "p.asm", "--max-steps", limit])
            .expect_status(status);
        project
            .run(&["run", "p.asm", "--max-steps", limit, "--quick"])
            .expect_status(status);
    }
}

#[test]
fn a_full_rom_has_no_outside() {
    let project = Project::new();
    project.write(
        "p.asm",
        format!(
            ".max_steps 32770\n{}.assert PC == 2\n.assert D == -32766",
            "D=D+1\n".repeat(32768)
        ),
    );
    project.run(&["run", "p.asm", "--quick"]).expect_status(0);
}

#[test]
fn the_last_steps_and_the_screen_can_be_seen() {
    let project = Project::new();
    project.write(
        "p.asm",
        "SET SCREEN, 5\n@24575\nM=-1 // the last 16 pixels\nHALT",
    );
    let run = project.run(&["run", "p.asm", "--trace-steps", "2", "--screen", "s.png"]);
    let steps = "    step     PC       A       D       M    line\n       5      4   24575       5       0       2 | @24575\n       \
                 6      5   24575       5      -1       3 | M=-1 // the last 16 pixels\nRUN COMPLETE\n";
    assert!(
        run.expect_status(0).stdout.starts_with(steps),
        "{}",
        run.stdout
    );
    assert_eq!(
        project
            .json(&["run", "p.asm", "--quick", "--trace-steps", "99"])
            .of("step")
            .len(),
        6
    );

    let file = std::io::Cursor::new(std::fs::read(project.path("s.png")).unwrap());
    let (mut reader, mut pixels) = (
        png::Decoder::new(file).read_info().unwrap(),
        vec![0; 512 * 256 / 8],
    );
    let frame = reader.next_frame(&mut pixels).unwrap();
    let black: Vec<_> = (0..512 * 256)
        .filter(|pixel| pixels[pixel / 8] << (pixel % 8) & 0x80 == 0)
        .collect();
    assert_eq!((frame.width, frame.height), (512, 256));
    assert!(
        black
            .into_iter()
            .eq([0, 2].into_iter().chain(512 * 256 - 16..512 * 256))
    );
}

/// The driver keeps more than 64 HALTs in a table, with 64 addresses in each row.
#[test]
fn among_many_halts_the_chain_stops_at_those_and_nowhere_else() {
    let project = Project::new();
    // HALTs at 2, 4 … 124, then `D=D+1` at 126, and HALTs at 127, 129 … 145.
    let rest = format!(
        "0;JMP\n{}D=D+1\n{}",
        "HALT\n".repeat(62),
        "HALT\n".repeat(10)
    );
    for (name, target, stop, limit) in [
        ("a", 64, 64, 9),
        ("b", 126, 127, 9),
        ("c", 145, 145, 1_000_000),
    ] {
        project.write(
            format!("{name}.asm"),
            format!("@{target}\n{rest}.max_steps {limit}\n.assert PC == {stop}\n"),
        );
    }
    let report = project.json(&["test", "a.asm", "b.asm", "c.asm", "--profile", "hack16"]);
    assert_eq!(report.expect_status(0).count("pass"), 3);
}
