//! Scripts: their syntax, what is skipped, the output format and the comparison.

use super::Command::*;
use super::*;
use crate::hack::limits::{LINE_BYTES, OUTPUT_ITEMS, SCRIPT_NESTING, SCRIPT_NODES, SOURCE_BYTES};
use crate::hack::tests::{assert_placed, brief, damaged};

fn script(text: &str) -> Script {
    let Ok(Parsed::Runnable(mut script)) = parse(&format!("{text}\ncompare-to x.cmp,")) else {
        panic!("{text}: {:?}", parse(text))
    };
    script.statements.pop();
    script
}

fn commands(text: &str) -> Vec<Command> {
    script(text).statements.into_iter().map(|statement| statement.command).collect()
}

fn errors(text: &str) -> String {
    brief(&parse(text).unwrap_err())
}

fn items(list: &str) -> Vec<Item> {
    let [OutputList(items)] = &commands(&format!("output-list {list};"))[..] else { panic!("{list}") };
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
        let expected = [While(Operand::Variable(Variable::Time), op, Operand::Value(-1), Vec::new())];
        assert_eq!(commands(&format!("while time {symbol} %XFFFF {{ }}")), expected);
        assert_eq!(commands(&format!("while time{symbol}-1{{}}")), expected);
    }
}

#[test]
fn a_walk_meets_every_statement_in_source_order() {
    let script = script("repeat 3 {\r\n\twhile D > A { ticktock; }\r/* é\né */ set  A 1,\n}\nset D\n 2;");
    let places: Vec<_> = script.walk().map(|each| (each.place.line, each.place.column, each.place.width)).collect();
    assert_eq!(places, [(1, 1, 8), (2, 2, 11), (2, 16, 8), (4, 6, 8), (6, 1, 5)]);
    assert!(matches!(&script.statements[0].command, Repeat(3, body) if body.len() == 2));
}

#[test]
fn scripts_that_cannot_apply_are_skipped_with_the_reason() {
    let cases = [
        ("load Gate.hdl, output-list in%B3.1.3; set in 0, eval, output;", "chip"),
        ("output-list time%S1.4.1 out; tick, output; tock, output;", "chip"),
        ("ROM32K load Prog.hack, set RAM16K[0] 3, repeat 2 { tick, tock; }", "chip"),
        ("load Prog.vm, set sp 256, set argument[0] 3;", "VM emulator"),
        ("load, compare-to a.cmp, set local 300, repeat 9 { vmstep; }", "VM emulator"),
        ("load a.asm, compare-to a.cmp, repeat { ticktock; }", "interactive"),
        ("load a.asm, echo \"vmstep\"; repeat 5 { ticktock; }", "compares nothing"),
        ("", "compares nothing"),
    ];
    for (text, expected) in cases {
        assert!(matches!(parse(text), Ok(Parsed::Skipped(reason)) if reason.contains(expected)), "{text}");
    }
}

#[test]
fn errors_have_a_place() {
    let cases = [
        ("Output;", "1:1+6 unknown command `Output` (did you mean `output`?)"),
        ("load a.asm, tick;", "1:13+4 unknown command `tick` (a CPU script runs an instruction with `ticktock`)"),
        ("ticktock", "1:9+1 this command does not end (add `,` or `;`)"),
        ("repeat 1 { ticktock }", "1:20+1 this command does not end (add `,` or `;`)"),
        ("set A 1\nticktock;", "2:1+8 the command before `ticktock` does not end (add `,` or `;` after it)"),
        ("output-list A\noutput;", "2:1+6 the command before `output` does not end (add `,` or `;` after it)"),
        ("repeat 1 { };", "1:13+1 `;` ends no command (remove it; nothing follows `{` or `}`)"),
        ("repeat 1 {", "1:10+1 this `{` is never closed"),
        ("}", "1:1+1 this `}` closes nothing"),
        ("{}", "1:1+1 a block needs `repeat` or `while` before it"),
        ("repeat 2;", "1:1+6 expected `repeat COUNT {`"),
        ("repeat -1 {}", "1:8+2 a repeat count must be in 0..9223372036854775807"),
        ("echo \"a;", "1:6+3 this string is never closed"),
        ("/* a", "1:1+2 this comment is never closed"),
        ("load \"\",", "1:6+2 the file name is empty"),
        ("output;", "1:1+6 `output` comes before any `output-list`"),
        ("set A;", "1:1+3 expected `set VARIABLE VALUE,`"),
        ("set time 0;", "1:5+4 `time` is read-only"),
        ("set PC -1;", "1:8+2 PC must be in 0..32767"),
        ("set RAM[24577] 0;", "1:9+5 a RAM address must be in 0..24576"),
        ("set A 65536;", "1:7+5 `65536` does not fit 16 bits"),
        ("set A %B2;", "1:7+3 `%B2` is not a value (values look like 42, -7, %D-7, %XFF or %B101)"),
        ("breakpoint pc 1;", "1:12+2 unknown variable `pc` (the variables are A, D, PC, RAM[i], ROM[i] and time)"),
        ("while A == 1 {}", "1:9+2 unknown comparison `==` (the comparisons are = <> < > <= >=)"),
        ("while A {}", "1:1+5 expected `while X OP Y {`"),
        ("while A < 40000 {}", "1:11+5 `40000` is out of range: `while` compares signed 16-bit values"),
        ("output-list A%D1.255.1;", "1:15+8 a cell is at most 256 characters wide"),
    ];
    for (text, expected) in cases {
        assert_eq!(errors(text), expected);
    }
    for format in ["Q1.6.1", "D1.6", "D1.6.1.1", "D1..1"] {
        assert!(errors(&format!("output-list A%{format};")).contains("is not a format"), "{format}");
    }
    assert_eq!(errors("a;\nrepeat x { b; }\nticktock; c;").lines().count(), 4);
}

#[test]
fn limits() {
    let nested = |depth| "repeat 1 {\n".repeat(depth) + &"}".repeat(depth);
    assert_eq!(script(&nested(SCRIPT_NESTING)).walk().count(), SCRIPT_NESTING);
    assert_eq!(errors(&nested(SCRIPT_NESTING + 1)), "65:10+1 blocks nest deeper than 64");
    let list = |length| format!("output-list{};\n", " A".repeat(length));
    assert_eq!(errors(&list(OUTPUT_ITEMS + 1)), "1:1+11 an output list has at most 250 items");
    let lists = list(OUTPUT_ITEMS).repeat(SCRIPT_NODES / OUTPUT_ITEMS);
    assert_eq!(errors(&lists), "3985:1+11 the script has more than 1000000 commands and items");
    assert_eq!(errors(&"a".repeat(LINE_BYTES + 1)), "1:1+1 the line is longer than 65536 bytes");
    assert_eq!(errors(&"a".repeat(SOURCE_BYTES + 1)), "1:1+1 the file is larger than 16 MiB");
}

#[test]
fn headers_are_centred_and_cut() {
    assert_eq!(header(&items("A%D1.2.1 PC%D1.2.1 RAM[16384]%D1.6.1 time")), "| A  | PC |RAM[1638|tim|");
}

#[test]
fn values_keep_their_last_characters() {
    let list = items("A%D1.6.1 A%X1.6.1 A%B0.17.2 A%S1.6.1 A%D0.3.0 A%B1.4.1 A");
    assert_eq!(row(&list, &[-1234; 7]), "|  -1234 |   fb2e | 1111101100101110  | -1234  |234| 1110 | 0 |");
    assert_eq!(row(&items("time%D0.8.0 D%X0.4.0"), &[3_000_000, 10]), "| 3000000|000a|");
}

#[test]
fn cells_match_whatever_their_spaces_and_stars() {
    let mut comparison = Comparison::new("\r\n   | A |D|  \r\n\n|**| 1*3 |\r|**12|0|\n \n");
    for emitted in ["|A|  D |", "| -32768 |123|", "|  12| 0 |"] {
        assert_eq!(comparison.check(emitted), Ok(()));
    }
    assert_eq!(comparison.left_over(), None);
}

#[test]
fn a_mismatch_names_its_row_and_columns() {
    let mismatch = |line, expected: &[&str], found: &[&str], differing: &[usize]| {
        let owned = |cells: &[&str]| cells.iter().map(|&cell| cell.to_owned()).collect();
        Err(Mismatch { line, expected: owned(expected), found: owned(found), differing: differing.to_vec() })
    };
    let mut comparison = Comparison::new("| 1 | 2* |  |\n\n| 1 | * |");
    assert_eq!(comparison.check("|1|2|3|"), mismatch(Some(1), &["1", "2*", ""], &["1", "2", "3"], &[1, 2]));
    assert_eq!(comparison.left_over(), Some(3));
    assert_eq!(comparison.check("|1|"), mismatch(Some(3), &["1", "*"], &["1"], &[1]));
    assert_eq!(comparison.check("|1|"), mismatch(None, &[], &["1"], &[0]));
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
                    let first = lines(&text).nth(line as usize - 1).unwrap().chars().nth(column as usize - 1);
                    assert!(first.is_some_and(|c| c.is_ascii_lowercase()), "{text:?}");
                }
            }
            Ok(Parsed::Skipped(reason)) => assert!(reason.starts_with("it "), "{text:?}"),
            Err(errors) => assert_placed(&text, &errors),
        }
    }
}
