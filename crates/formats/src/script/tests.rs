//! Tests of scripts: their syntax, which scripts are skipped, the output format and the comparison.

use super::Command::*;
use super::compare::{Comparison, RowMismatch};
use super::output::{header, row};
use super::*;
use crate::limits::{LINE_BYTES, OUTPUT_ITEMS, SCRIPT_NESTING, SCRIPT_NODES, SOURCE_BYTES};
use crate::tests::{assert_placed, brief, damaged};

fn script(text: &str) -> Script {
    let Ok(Parsed::Runnable(mut script)) = parse(&format!("{text}\ncompare-to x.cmp,")) else {
        panic!("{text}: {:?}", parse(text))
    };
    script.statements.pop();
    script
}

fn commands(text: &str) -> Vec<Command> {
    script(text)
        .statements
        .into_iter()
        .map(|statement| statement.command)
        .collect()
}

fn errors(text: &str) -> String {
    brief(&parse(text).unwrap_err())
}

fn items(list: &str) -> Vec<Item> {
    let [OutputList(items)] = &commands(&format!("output-list {list};"))[..] else {
        panic!("{list}")
    };
    items.clone()
}

#[test]
fn commands_end_in_any_terminator_and_some_are_dropped() {
    let text = "load \"my, prog.asm\"; load,/* ; */output-file ../a/b.out! // }\r\nresetRam// c\n,ticktock;\n\
                echo \"a; // b\", clear-echo, breakpoint PC 3, clear-breakpoints; compare-to é.cmp;";
    let expected = [
        Load(Some("my, prog.asm".into())),
        Load(None),
        OutputFile("../a/b.out".into()),
        ResetRam,
        Tick,
        CompareTo("é.cmp".into()),
    ];
    assert_eq!(commands(text), expected);
}

#[test]
fn variables_and_values() {
    let text = "set A -7, set D %D-5, set PC %B101, set RAM[24576] %XFFFF, set ROM[32767] 32768,";
    let expected = [
        Set(Variable::A, -7),
        Set(Variable::D, -5),
        Set(Variable::Pc, 5),
        Set(Variable::Ram(24576), -1),
        Set(Variable::Rom(32767), i16::MIN),
    ];
    assert_eq!(commands(text), expected);
}

#[test]
fn conditions_need_no_spaces() {
    for (symbol, op) in ["=", "<>", "<", "<=", ">", ">="].into_iter().zip(Op::ALL) {
        let expected = [While(
            Operand::Variable(Variable::Time),
            op,
            Operand::Value(-1),
            Vec::new(),
        )];
        assert_eq!(
            commands(&format!("while time {symbol} %XFFFF {{ }}")),
            expected
        );
        assert_eq!(commands(&format!("while time{symbol}-1{{}}")), expected);
    }
}

#[test]
fn a_walk_meets_every_statement_in_source_order() {
    let script =
        script("repeat 3 {\r\n\twhile D > A { ticktock; }\r/* é\né */ set  A 1,\n}\nset D\n 2;");
    let places: Vec<_> = script
        .walk()
        .map(|each| (each.place.line, each.place.column, each.place.width))
        .collect();
    assert_eq!(
        places,
        [(1, 1, 8), (2, 2, 11), (2, 16, 8), (4, 6, 8), (6, 1, 5)]
    );
    assert!(matches!(&script.statements[0].command, Repeat(3, body) if body.len() == 2));
}

#[test]
fn scripts_that_cannot_apply_are_skipped_with_the_reason() {
    let cases = [
        (
            "load a.asm, compare-to a.cmp, repeat { ticktock; }",
            "interactive",
        ),
        (
            "load a.asm, echo \"vmstep\"; repeat 5 { ticktock; }",
            "compares nothing",
        ),
        ("", "compares nothing"),
    ];
    for (text, expected) in cases {
        assert!(
            matches!(parse(text), Ok(Parsed::Skipped(reason)) if reason.contains(expected)),
            "{text}"
        );
    }
}

#[test]
fn errors_have_a_place() {
    let cases = [
        (
            "Output;",
            "1:1+6 unknown command `Output` (did you mean `output`?)",
        ),
        (
            "load a.asm, tick;",
            "1:13+4 unknown command `tick` (a CPU script runs an instruction with `ticktock`)",
        ),
        (
            "ticktock",
            "1:9+1 this command does not end (add `,` or `;`)",
        ),
        (
            "repeat 1 { ticktock }",
            "1:20+1 this command does not end (add `,` or `;`)",
        ),
        (
            "set A 1\nticktock;",
            "2:1+8 the command before `ticktock` does not end (add `,` or `;` after it)",
        ),
        (
            "output-list A\noutput;",
            "2:1+6 the command before `output` does not end (add `,` or `;` after it)",
        ),
        (
            "repeat 1 { };",
            "1:13+1 `;` ends no command (remove it; nothing follows `{` or `}`)",
        ),
        ("repeat 1 {", "1:10+1 this `{` is never closed"),
        ("}", "1:1+1 this `}` closes nothing"),
        ("{}", "1:1+1 a block needs `repeat` or `while` before it"),
        ("repeat 2;", "1:1+6 expected `repeat COUNT {`"),
        (
            "repeat -1 {}",
            "1:8+2 a repeat count must be in 0..9223372036854775807",
        ),
        ("echo \"a;", "1:6+3 this string is never closed"),
        ("/* a", "1:1+2 this comment is never closed"),
        ("load \"\",", "1:6+2 the file name is empty"),
        ("output;", "1:1+6 `output` comes before any `output-list`"),
        ("set A;", "1:1+3 expected `set VARIABLE VALUE,`"),
        ("set time 0;", "1:5+4 `time` is read-only"),
        ("set PC -1;", "1:8+2 PC must be in 0..32767"),
        (
            "set RAM[24577] 0;",
            "1:9+5 a RAM address must be in 0..24576",
        ),
        ("set A 65536;", "1:7+5 `65536` does not fit 16 bits"),
        (
            "set A %B2;",
            "1:7+3 `%B2` is not a value (values look like 42, -7, %D-7, %XFF or %B101)",
        ),
        (
            "breakpoint pc 1;",
            "1:12+2 unknown variable `pc` (the variables are A, D, PC, RAM[i], ROM[i] and time; a script knows no names of a program)",
        ),
        (
            "while A == 1 {}",
            "1:9+2 unknown comparison `==` (the comparisons are = <> < > <= >=)",
        ),
        ("while A {}", "1:1+5 expected `while X OP Y {`"),
        (
            "while A < 40000 {}",
            "1:11+5 `40000` is out of range: `while` compares signed 16-bit values",
        ),
        (
            "output-list RAM[0] %D1.6.1;",
            "1:20+7 there is a space before this format (a format follows its variable directly, as in `RAM[0]%D1.6.1`)",
        ),
        (
            "output-list RAM[0]D1.6.1;",
            "1:19+6 a `%` is missing before this format (write `RAM[0]%D1.6.1`)",
        ),
        (
            "output-list A%D1.255.1;",
            "1:15+8 a cell is at most 256 characters wide",
        ),
    ];
    for (text, expected) in cases {
        assert_eq!(errors(text), expected);
    }
    for format in ["Q1.6.1", "D1.6", "D1.6.1.1", "D1..1"] {
        assert!(
            errors(&format!("output-list A%{format};")).contains("is not a format"),
            "{format}"
        );
    }
    assert_eq!(
        errors("a;\nrepeat x { b; }\nticktock; c;").lines().count(),
        4
    );
}

#[test]
fn limits() {
    let nested = |depth| "repeat 1 {\n".repeat(depth) + &"}".repeat(depth);
    assert_eq!(
        script(&nested(SCRIPT_NESTING)).walk().count(),
        SCRIPT_NESTING
    );
    assert_eq!(
        errors(&nested(SCRIPT_NESTING + 1)),
        "65:10+1 blocks nest deeper than 64"
    );
    let list = |length| format!("output-list{};\n", " A".repeat(length));
    assert_eq!(
        errors(&list(OUTPUT_ITEMS + 1)),
        "1:1+11 an output list has at most 250 items"
    );
    let lists = list(OUTPUT_ITEMS).repeat(SCRIPT_NODES / OUTPUT_ITEMS);
    assert_eq!(
        errors(&lists),
        "3985:1+11 the script has more than 1000000 commands and items"
    );
    assert_eq!(
        errors(&"a".repeat(LINE_BYTES + 1)),
        "1:1+1 the line is longer than 65536 bytes"
    );
    assert_eq!(
        errors(&"a".repeat(SOURCE_BYTES + 1)),
        "1:1+1 the file is larger than 16 MiB"
    );
}

#[test]
fn headers_are_centred_and_cut() {
    assert_eq!(
        header(&items("A%D1.2.1 PC%D1.2.1 RAM[16384]%D1.6.1 time")),
        "| A  | PC |RAM[1638|tim|"
    );
}

#[test]
fn values_keep_their_last_characters() {
    let list = items("A%D1.6.1 A%X1.6.1 A%B0.17.2 A%S1.6.1 A%D0.3.0 A%B1.4.1 A");
    assert_eq!(
        row(&list, &[-1234; 7]),
        "|  -1234 |   fb2e | 1111101100101110  | -1234  |234| 1110 | 0 |"
    );
    assert_eq!(
        row(&items("time%D0.8.0 D%X0.4.0"), &[3_000_000, 10]),
        "| 3000000|000a|"
    );
}

#[test]
fn an_item_without_a_format_is_as_wide_as_its_pin_even_in_a_loop() {
    let mut script = script("eval, repeat 1 { output-list in out%B1.3.1; }");
    script.widen_plain_items(&|_| Some(16));
    let Some(OutputList(items)) = script.walk().last().map(|each| &each.command) else {
        panic!("{script:?}")
    };
    assert_eq!([items[0].width, items[1].width], [16, 3]);
}

#[test]
fn cells_match_whatever_their_spaces_and_stars() {
    let wide = format!("|{0}7{0}|{1}|", " ".repeat(999), "*".repeat(999));
    let text = format!("\r\n   | A |D|  \r\n\n|**| 1*3 |\r|**12|0|\n \n{wide}\n");
    let mut comparison = Comparison::new(&text);
    for (index, emitted) in ["|A|  D |", "| -32768 |123|", "|  12| 0 |", "| 7||"]
        .into_iter()
        .enumerate()
    {
        let row = comparison.row(index).unwrap();
        assert!(
            row.accepts(emitted) && !row.accepts("|8|8|") && !row.accepts(&format!("{emitted}0|")),
            "{emitted}"
        );
    }
    assert!(comparison.row(4).is_none());
    assert_eq!(comparison.row(1).unwrap().line, 4);
}

#[test]
fn a_mismatch_names_its_row_and_columns() {
    let mismatch = |line, expected: &[&str], found: &[&str], differing: &[usize]| {
        let owned = |cells: &[&str]| cells.iter().map(|&cell| cell.to_owned()).collect();
        RowMismatch {
            line,
            expected: owned(expected),
            found: owned(found),
            differing: differing.to_vec(),
        }
    };
    let mut comparison = Comparison::new("| 1 | 2* |  |\n\n| 1 | * |");
    let mut between = |index, emitted| RowMismatch::between(comparison.row(index), emitted);
    assert_eq!(
        between(0, "|1|2|3|"),
        mismatch(Some(1), &["1", "2*", ""], &["1", "2", "3"], &[1, 2])
    );
    assert_eq!(
        between(1, "|1|"),
        mismatch(Some(3), &["1", "*"], &["1"], &[1])
    );
    assert_eq!(between(2, "|1|"), mismatch(None, &[], &["1"], &[0]));
}

/// Replays a script that reached its end. The script's only comparison file is called `q`.
fn replayed<'a>(
    script: &'a Script,
    rows: &'a str,
    trace: &'a [i64],
) -> Result<Findings<'a>, ReplayError> {
    let mut replay = Replay::new(script, &[("q", rows)].into(), trace)?;
    while replay.step()? {}
    replay.close_comparison();
    Ok(replay.into_findings())
}

#[test]
fn a_replay_counts_every_line_and_explains_the_first_that_differs() {
    let script = script("load p, compare-to q, output-list D%D0.2.0; repeat 3 { output; }");
    let trace = [0, 1, 2, 4, 7, 1, 0, 4, 8, 3, 5, 4, 9, 4, 0, 4, 4];
    let findings = replayed(&script, "|D|\n|7|\n\n|1|\n|2|", &trace).unwrap();
    assert_eq!(
        (&*findings.output, findings.rows, findings.wrong_rows),
        ("|D |\n| 7|\n| 8|\n| 9|\n", 3, 2)
    );
    let Some(Difference::WrongLine(wrong)) = findings.first_difference else {
        panic!("{findings:?}")
    };
    assert_eq!(wrong.emitted.items[0].name, "D");
    assert_eq!(wrong.mismatch.line, Some(4));
    assert_eq!(wrong.mismatch.found, ["8"]);
    assert_eq!(wrong.mismatch.expected, ["1"]);
    assert_eq!(
        wrong
            .emitted
            .moment
            .map(|at| (at.loaded, at.earlier_steps, at.steps, at.pc)),
        Some((Some(Some("p")), 1, 3, 5))
    );

    let findings = replayed(&script, "|D|\n|7|\n|8|\n|9|\n|0|", &trace).unwrap();
    assert_eq!(
        findings.first_difference,
        Some(Difference::NeverEmitted { file: "q", line: 5 })
    );
}

#[test]
fn an_output_whose_list_never_ran_is_refused_whatever_it_is_compared_with() {
    let script = script("compare-to q, repeat 0 { output-list A; }\noutput;");
    for rows in ["|5|", "|*|", "|", ""] {
        let place = Place {
            line: 2,
            column: 1,
            width: 6,
        };
        assert_eq!(
            replayed(&script, rows, &[0, 3, 1, 0, 0, 3]),
            Err(ReplayError::NoOutputList(place))
        );
    }
}

#[test]
fn a_trace_of_another_script_is_refused() {
    let script = script("output-list A; output; ticktock; compare-to unknown,");
    for trace in [
        &[][..],
        &[0, 4],
        &[-1, 0, 0],
        &[i64::MIN, 0, 0],
        &[0, 1, 5, 1, 0, 1],
        &[2, 0, 2],
        &[3, 0, 3],
    ] {
        assert_eq!(
            replayed(&script, "", trace),
            Err(ReplayError::InvalidTrace),
            "{trace:?}"
        );
    }
}

#[test]
fn the_longest_name_of_a_column_is_cut_to_its_cell() {
    let script = script(&format!(
        "compare-to q, output-list\nRAM[{}]\n;",
        "0".repeat(LINE_BYTES - 5)
    ));
    let findings = replayed(&script, "|x|", &[0, 1, 0, 1]).unwrap();
    let Some(Difference::WrongLine(wrong)) = findings.first_difference else {
        panic!("{findings:?}")
    };
    assert_eq!(wrong.mismatch.expected, ["x"]);
    assert_eq!(wrong.mismatch.found, ["RAM"]);
    assert_eq!(wrong.mismatch.differing, [0]);
}

/// If any of these files were read again in each round of the loop, this test would take hours.
#[test]
fn going_back_to_a_file_does_not_read_it_again() {
    const ROUNDS: usize = 50_000;
    let script = script("repeat 50000 { compare-to q, output-list A; }");
    let trace = [[1, 2].repeat(ROUNDS), vec![0, 2]].concat();
    let much = |text: &str| text.repeat(1 << 20);
    let cases = [
        (much("\n"), ROUNDS),
        (much("\n") + "|A|", 0),
        (format!("|A|{}", much("\n")), 0),
        (format!("{0}|{0}A{0}|{0}", much(" ")), 0),
        (much("*"), 0),
        (much("*") + "A", ROUNDS),
        (much("|"), ROUNDS),
    ];
    for (rows, differing) in cases {
        let findings = replayed(&script, &rows, &trace).unwrap();
        assert_eq!(
            (findings.compared, findings.first_difference.is_some()),
            (ROUNDS, differing > 0)
        );
    }
}

#[test]
fn damaged_scripts_parse_or_get_well_placed_errors() {
    let whole = "load p.asm, compare-to \"p.cmp\",\noutput-list RAM[1]%D1.6.1 A;\nset D %X1F, // c\n\
                 repeat 9 { while PC <> 4 { ticktock; } /* d */ output; }\n";
    let mut rng = fastrand::Rng::with_seed(4);
    for _ in 0..3000 {
        let text = damaged(whole, &mut rng);
        match parse(&text) {
            Ok(Parsed::Runnable(script)) => {
                for Place { line, column, .. } in script.walk().map(|statement| statement.place) {
                    let first = lines(&text)
                        .nth(line as usize - 1)
                        .unwrap()
                        .chars()
                        .nth(column as usize - 1);
                    assert!(first.is_some_and(|c| c.is_ascii_lowercase()), "{text:?}");
                }
            }
            Ok(Parsed::Skipped(reason)) => assert!(reason.starts_with("it "), "{text:?}"),
            Err(errors) => assert_placed(&text, &errors),
        }
    }
}
