//! What a proof may assume about a chip, and what it may not.

use super::*;

fn is_refuted(finding: &Finding) -> bool {
    matches!(finding, Finding::Refuted(_))
}

#[test]
fn a_wrong_part_is_not_replaced_by_the_built_in_chip() {
    let mut register = reference("Register");
    register.cells[0].data[9] = LOW;
    let (ram, register) = (ram_of("RAM8", "Register", 3), hdl_of("Register", &register));
    let design = linked(&[("RAM8", &ram), ("Register", &register)], Rules::Simulator).unwrap();
    assert!(is_refuted(&check(&design, &|| true).unwrap().unwrap()));
}

#[test]
fn a_ram_that_is_right_only_while_it_loads_is_refuted() {
    let right = ram_of("RAM64", "RAM8", 3);
    let shows_zero = right.replace("out=out);", "out=word); Mux16(b=word, sel=load, out=out);");
    let reads_another_word = right
        .replace(
            "address=address[0..2]",
            "address[0]=low, address[1..2]=address[1..2]",
        )
        .replace("PARTS:", "PARTS: And(a=address[0], b=load, out=low);");
    for text in [shows_zero, reads_another_word] {
        assert!(is_refuted(&finding("RAM64", &text)), "{text}");
    }
}

#[test]
fn the_cpus_out_m_matters_only_for_a_documented_instruction_that_writes_m() {
    // The upper ten bits are those of `D+1`, and of a computation that the course does not have.
    let documented = 0b11_1001_1111;
    let undocumented = 0b11_1000_0001;
    for (upper_bits, writes_m, matters) in [
        (documented, true, true),
        (documented, false, false),
        (undocumented, true, false),
    ] {
        let mut cpu = reference("CPU");
        let word = cpu.pin("instruction").to_vec();
        let is_chosen = cpu.circuit.equals(&word[6..], upper_bits);
        let destination = if writes_m { word[3] } else { !word[3] };
        let is_spoiled = cpu.circuit.and(is_chosen, destination);
        let out = cpu.position_of("outM").unwrap();
        let right = cpu.pins[out].bits.clone();
        cpu.pins[out].bits = cpu.circuit.choose_bus(is_spoiled, &[HIGH; 16], &right);
        let found = finding("CPU", &hdl_of("CPU", &cpu));
        assert_eq!(
            (is_refuted(&found), found == Finding::Proved),
            (matters, !matters)
        );
    }
}

#[test]
fn a_memory_must_show_the_keyboard() {
    let memory = |key: &str| {
        let parts = format!(
            "DMux(in=load, sel=address[14], a=low, b=high); Keyboard(out=key);
            RAM16K(in=in, load=low, address=address[0..13], out=ram);
            Screen(in=in, load=high, address=address[0..12], out=word);
            Mux4Way16(a=ram, b=ram, c=word, d={key}, sel=address[13..14], out=out); }}"
        );
        finding("Memory", &(heading("Memory") + &parts))
    };
    assert!(matches!(memory("key"), Finding::Tested(_)));
    assert!(is_refuted(&memory("false")));
}

#[test]
fn a_chip_must_have_the_courses_pins() {
    let text = "CHIP Not16 { IN in[8]; OUT out[16]; PARTS: Not(in=in[0], out=out[0]); }";
    assert_eq!(finding("Not16", text), Finding::WrongPin("in".into(), 16));
}

#[test]
fn a_counterexample_sets_only_the_bits_that_the_fault_needs() {
    let mut chip = reference("And16");
    let out = chip.position_of("out").unwrap();
    chip.pins[out].bits[5] = LOW;
    let Finding::Refuted(example) = finding("And16", &hdl_of("And16", &chip)) else {
        panic!("the chip was not refuted");
    };
    let inputs = example.cycles.concat().into_iter().map(|value| value.bits);
    assert_eq!(Vec::from_iter(inputs), [1 << 5, 1 << 5]);
}
