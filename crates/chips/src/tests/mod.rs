//! The circuits here are generated from the built-in netlists, so that no solution is written in HDL.

use std::collections::BTreeMap;

mod assumptions;
mod generated;

use self::generated::{hdl_of, heading, ram_of, reference};
use crate as chips;
use crate::circuit::{HIGH, LOW};
use crate::{Design, Finding, Rules, Unfinished, check, faulty_part, link};

/// The first file is that of the chip under test. An error is its line and its message.
fn linked(files: &[(&str, &str)], rules: Rules) -> Result<Design, String> {
    let linked = link(
        files[0].0,
        &BTreeMap::from_iter(files.iter().copied()),
        rules,
    );
    linked
        .map(|linked| linked.design)
        .map_err(|errors| format!("{}: {}", errors[0].1.line, errors[0].1.message))
}

fn finding(name: &str, text: &str) -> Finding {
    check(&linked(&[(name, text)], Rules::Simulator).unwrap(), &|| {
        true
    })
    .unwrap()
    .unwrap()
}

#[test]
fn each_chip_without_memory_is_proved() {
    for name in [
        "Mux8Way16",
        "DMux8Way",
        "Add16",
        "ALU",
        "Register",
        "PC",
        "CPU",
    ] {
        assert_eq!(
            finding(name, &hdl_of(name, &reference(name))),
            Finding::Proved,
            "{name}"
        );
    }
}

#[test]
fn a_planted_fault_is_refuted_or_else_is_harmless_in_a_long_simulation() {
    let mut random = fastrand::Rng::with_seed(1);
    for name in ["CPU", "ALU", "PC"] {
        let right = hdl_of(name, &reference(name));
        let gates: Vec<_> = right
            .match_indices("\nAnd(")
            .map(|(start, _)| start + 1)
            .collect();
        let mut refuted = 0;
        for _ in 0..25 {
            let start = gates[random.usize(..gates.len())];
            let text = [
                &right[..start],
                ["Or", "Xor", "Nand"][random.usize(..3)],
                &right[start + "And".len()..],
            ]
            .concat();
            match finding(name, &text) {
                // A counterexample has been replayed from power-on.
                Finding::Refuted(example) => {
                    assert!(example.cycles.len() <= 7 && example.expected != example.found);
                    refuted += 1;
                }
                Finding::Proved => assert!(!crate::spec::fails_in_simulation(
                    &linked(&[(name, &text)], Rules::Simulator).unwrap()
                )),
                other => panic!("{name}: {other:?}"),
            }
        }
        assert!(refuted > 15, "{name}: {refuted}");
    }
}

#[test]
fn the_faults_that_the_courses_scripts_miss_are_refuted() {
    let mut alu = reference("ALU");
    let low_byte = alu.pin("out")[..8].to_vec();
    let zr = alu.position_of("zr").unwrap();
    alu.pins[zr].bits = vec![!alu.circuit.any(&low_byte)];

    let mut pc = reference("PC");
    let (controls, data) = (
        ["load", "inc", "reset"].map(|name| pc.pin(name)[0]),
        pc.pin("in").to_vec(),
    );
    let acts = pc.circuit.any(&controls);
    pc.cells[0].data = pc.circuit.choose_bus(acts, &pc.cells[0].data, &data);

    let mut cpu = reference("CPU");
    let (destination, reset) = (cpu.pin("instruction")[3..6].to_vec(), cpu.pin("reset")[0]);
    let stores = cpu.circuit.any(&destination);
    let stays = cpu.circuit.and(stores, !reset);
    let (next, _) = cpu.circuit.sum(&cpu.cells[2].shown, &[LOW; 15], HIGH);
    cpu.cells[2].data = cpu.circuit.choose_bus(stays, &next, &cpu.cells[2].data);

    for (name, netlist, pin, cycles) in [
        ("ALU", alu, "zr", 1),
        ("PC", pc, "out", 2),
        ("CPU", cpu, "pc", 2),
    ] {
        let Finding::Refuted(example) = finding(name, &hdl_of(name, &netlist)) else {
            panic!("{name} is not refuted");
        };
        assert_eq!((&*example.found.name, example.cycles.len()), (pin, cycles));
    }
}

#[test]
fn a_fault_in_one_state_of_the_cpu_is_found_by_the_solver() {
    let mut cpu = reference("CPU");
    let has_a = cpu.circuit.equals(&cpu.cells[0].shown, 0x9234);
    let has_d = cpu.circuit.equals(&cpu.cells[1].shown, 0x4321);
    let is_hit = cpu.circuit.and(has_a, has_d);
    cpu.cells[1].data[15] = cpu.circuit.xor(cpu.cells[1].data[15], is_hit);
    assert!(matches!(
        finding("CPU", &hdl_of("CPU", &cpu)),
        Finding::Refuted(_)
    ));
}

#[test]
fn a_ram_of_proved_parts_is_proved_and_a_wrong_part_is_named() {
    let mut files = vec![("Register", hdl_of("Register", &reference("Register")))];
    for (name, bits) in [
        ("RAM8", 3),
        ("RAM64", 3),
        ("RAM512", 3),
        ("RAM4K", 3),
        ("RAM16K", 2),
    ] {
        files.insert(0, (name, ram_of(name, files[0].0, bits)));
    }
    let design = |files: &[(&str, String)]| {
        let files: Vec<_> = files
            .iter()
            .map(|(name, text)| (*name, text.as_str()))
            .collect();
        linked(&files, Rules::EarlierPartsOnly).unwrap()
    };
    assert_eq!(check(&design(&files), &|| true), Ok(Some(Finding::Proved)));
    for (old, new) in [
        ("address[0..2]", "address[1..3]"),
        ("in=in, load=load7", "in[0..14]=in[0..14], load=load7"),
        ("a=load, b=is3", "a=true, b=is3"),
    ] {
        let mut broken = files.clone();
        broken[3].1 = files[3].1.replacen(old, new, 1);
        assert!(
            matches!(
                check(&design(&broken[3..]), &|| true),
                Ok(Some(Finding::Refuted(_)))
            ),
            "{new}"
        );
        assert_eq!(faulty_part(&design(&broken), &|| true), Ok(Some("RAM64")));
    }
}

#[test]
fn each_mistake_in_a_chip_is_an_error_at_its_line() {
    for (parts, error) in [
        (
            "Not(in=a, out=x)\nNot(in=x, out=out);",
            "2: `;` is missing here",
        ),
        ("Nott(in=a, out=out);", "2: there is no chip `Nott`"),
        ("Not(a=a, out=out);", "2: Not has no pin `a`"),
        (
            "Not(in=wide, out=out);",
            "2: `wide` has 4 bits, and the part's `in` has 1 bit",
        ),
        (
            "Not(in=wide[4], out=out);",
            "2: `wide` has 4 bits, numbered from 0",
        ),
        ("Not(in=wide[3..1], out=out);", "2: this range is reversed"),
        (
            "Not(in=1, out=out);",
            "2: expected the name of a pin, but found `1`",
        ),
        ("Not(in=x, out=out);", "2: `x` has no source"),
        (
            "Not16(out=x);\nNot(in=x[0], out=out);",
            "3: an internal pin cannot have a subscript",
        ),
        (
            "Not(out=out);\nNot(out=out);",
            "3: bit 0 of `out` already has a source",
        ),
        (
            "Not(out=a);",
            "2: `a` is an input of the chip, so no part can drive it",
        ),
        (
            "Not(in=out, out=x);",
            "2: `out` is an output of the chip, so no part can read it",
        ),
        (
            "Not(in=y, out=x);\nNot(in=x, out=y);",
            "2: this part is in a loop that no clock interrupts",
        ),
        ("Own(a=a, out=out);", "2: Own contains itself: Own uses Own"),
    ] {
        let text = format!("CHIP Own {{ IN a, wide[4]; OUT out; PARTS:\n{parts} }}");
        assert_eq!(
            linked(&[("Own", &text)], Rules::Simulator).err().as_deref(),
            Some(error)
        );
    }
}

#[test]
fn a_loop_through_an_input_that_is_named_like_a_constant_is_an_error() {
    let part = "CHIP Part { IN true; OUT out; PARTS: Not(in=true, out=out); }";
    let top = "CHIP Own { IN a; OUT out; PARTS: Part(true=x, out=x); }";
    assert_eq!(
        linked(&[("Own", top), ("Part", part)], Rules::Simulator)
            .err()
            .as_deref(),
        Some("1: this part is in a loop that no clock interrupts")
    );
}

#[test]
fn a_graded_chip_may_use_only_earlier_built_in_chips() {
    let text = heading("Register") + "ARegister(in=in, load=load, out=out); }";
    assert!(linked(&[("Register", &text)], Rules::Simulator).is_ok());
    assert!(
        linked(&[("Register", &text)], Rules::EarlierPartsOnly)
            .err()
            .unwrap()
            .contains("comes earlier")
    );
}

#[test]
fn a_chip_that_doubles_at_each_level_is_refused() {
    let mut files = vec![("Not".to_owned(), heading("Not") + "L0(in=in, out=out); }")];
    for level in 0..40 {
        let part = if level == 39 {
            "DFF".to_owned()
        } else {
            format!("L{}", level + 1)
        };
        let text = format!(
            "CHIP L{level} {{ IN in; OUT out; PARTS: {part}(in=in, out=x); {part}(in=x, out=out); }}"
        );
        files.push((format!("L{level}"), text));
    }
    let files: Vec<_> = files
        .iter()
        .map(|(name, text)| (name.as_str(), text.as_str()))
        .collect();
    assert!(matches!(
        check(&linked(&files, Rules::Simulator).unwrap(), &|| true),
        Err(Unfinished::TooLarge(_))
    ));
}

#[test]
fn a_ram_that_is_wrong_at_one_address_or_for_one_value_is_refuted() {
    for (pin, width, value) in [("address", 14, 9_677), ("in", 16, 12_347)] {
        let mut matches = "Not(out=is0);\n".to_owned();
        for bit in 0..width {
            let is_clear = value >> bit & 1 == 0;
            matches += &format!(
                "Xor(a={pin}[{bit}], b={is_clear}, out=fits{bit}); And(a=is{bit}, b=fits{bit}, out=is{});\n",
                bit + 1
            );
        }
        for wrong_load in [false, true] {
            let parts = format!("{matches}Mux(a=load, b={wrong_load}, sel=is{width}, out=wrong);");
            let text = ram_of("RAM16K", "RAM4K", 2)
                .replace("a=load", "a=wrong")
                .replace("PARTS:", &format!("PARTS: {parts}"));
            let Finding::Refuted(example) = finding("RAM16K", &text) else {
                panic!("{pin} with load = {wrong_load} was not refuted");
            };
            assert_eq!(example.cycles.len(), 2);
        }
    }
}

#[test]
fn a_memory_must_put_each_word_in_its_place_on_the_screen() {
    let memory = |screen: &str| {
        let parts = format!(
            "DMux(in=load, sel=address[14], a=low, b=high); Keyboard(out=key);
            RAM16K(in=in, load=low, address=address[0..13], out=ram); {screen}, in=in, load=high, out=word);
            Mux4Way16(a=ram, b=ram, c=word, d=key, sel=address[13..14], out=out); }}"
        );
        finding("Memory", &(heading("Memory") + &parts))
    };
    assert_eq!(memory("RAM16K(address=address[0..13]"), Finding::NoScreen);
    let rotated = memory("Screen(address[0..11]=address[1..12], address[12]=address[0]");
    assert!(
        matches!(rotated, Finding::Refuted(example) if example.found.name.starts_with("Screen["))
    );
}

#[test]
fn a_built_in_part_must_be_the_courses_own() {
    let top = "CHIP Own { IN a; OUT out; PARTS: And(a=a, out=out); }";
    let error = |part| linked(&[("Own", top), ("And", part)], Rules::Simulator).err();
    assert_eq!(error("CHIP And { IN a, b; OUT out; BUILTIN And; }"), None);
    for part in [
        "CHIP And { IN a, b; OUT out; BUILTIN Or; }",
        "CHIP And { IN b, a; OUT out; BUILTIN And; }",
    ] {
        assert_eq!(
            error(part).unwrap(),
            "1: this `BUILTIN` chip differs from the course's And"
        );
    }
}
