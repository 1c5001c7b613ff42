//! Tests of the tree, the symbols and the diagnostics that the library returns, above all for
//! sources that have errors.

use super::*;

fn assembled(source: &str) -> Assembly {
    assemble(source, &Options::default())
}

/// Formats a leaf as `Kind[text]`, and any other node as `Kind(children)`.
fn drawn(source: &str, node: &Node) -> String {
    if node.children.is_empty() {
        return format!("{:?}[{}]", node.kind, &source[node.span.clone()]);
    }
    let children: Vec<_> = node
        .children
        .iter()
        .map(|child| drawn(source, child))
        .collect();
    format!("{:?}({})", node.kind, children.join(" "))
}

#[test]
fn every_line_with_code_has_a_node_however_wrong_it_is() {
    let cases = [
        (" ( größe ) // a label", "Label(Symbol[größe])"),
        ("@ /* é */ 5", "AInstruction(Number[5])"),
        (
            "AM = M /* ; */ - 1 ; JGT",
            "CInstruction(Destination[AM] Computation[M /* ; */ - 1] Jump[JGT])",
        ),
        ("D;", "CInstruction(Computation[D])"),
        (
            "jlt i,9",
            "PseudoInstruction(Keyword[jlt] Symbol[i] Number[9])",
        ),
        (
            ".assert R0 == 1",
            "Directive(Keyword[.assert] Argument[R0 == 1])",
        ),
        ("(OPEN", "Label(Symbol[OPEN])"),
        ("(X) @1", "Label(Symbol[X])"),
        ("(1)", "Invalid[(1)]"),
        ("@", "AInstruction(Invalid[])"),
        (
            "MOV 1x, y",
            "PseudoInstruction(Keyword[MOV] Invalid[1x] Symbol[y])",
        ),
        ("MOV x", "PseudoInstruction(Keyword[MOV] Symbol[x])"),
        (".nope", "Directive(Keyword[.nope])"),
        ("D=7", "Invalid[D=7]"),
    ];
    let source = cases.map(|(line, _)| line).join("\r\n// nothing\r\n\n");
    let assembly = assembled(&source);
    let found: Vec<_> = assembly
        .statements
        .iter()
        .map(|node| drawn(&source, node))
        .collect();
    assert_eq!(found, cases.map(|(_, tree)| tree));
    assert_eq!(
        assembly
            .diagnostics
            .iter()
            .filter(|each| each.severity == Severity::Error)
            .count(),
        8
    );
    assert_eq!(assembly.image, None);
}

#[test]
fn a_symbol_is_found_in_lines_with_errors_and_past_the_last_error_shown() {
    let source = format!(
        "MOV n, 1x // n\n{}(END\nJEQ n\n@nn\nGOTO END\n@KBD",
        "?\n".repeat(500)
    );
    let symbols = assembled(&source).symbols;
    let brief: Vec<_> = symbols
        .iter()
        .map(|each| {
            (
                each.name.as_str(),
                each.kind,
                each.value,
                each.definitions.len(),
                each.references.len(),
            )
        })
        .collect();
    let expected = [
        ("n", SymbolKind::Variable, 16, 0, 2),
        ("END", SymbolKind::Label, 4, 1, 1),
        ("nn", SymbolKind::Variable, 17, 0, 1),
        ("KBD", SymbolKind::Predefined, 24576, 0, 1),
    ];
    assert_eq!(brief, expected);
}

#[test]
fn renaming_a_symbol_at_its_spans_keeps_the_program() {
    let source = "/* é */ (L)\nSET i, 3 // i\n@ i\nJGT i, L\n@__HACKPLUS_HALT_0\nHALT\n.word 7";
    let before = assembled(source);
    let mut spans = Vec::new();
    for symbol in before
        .symbols
        .iter()
        .filter(|symbol| symbol.name.len() == 1)
    {
        spans.extend(symbol.definitions.iter().chain(&symbol.references).cloned());
    }
    spans.sort_by_key(|span| span.start);
    let mut renamed = source.to_owned();
    spans
        .iter()
        .rev()
        .for_each(|span| renamed.insert_str(span.end, "_2"));
    assert_eq!(
        renamed,
        "/* é */ (L_2)\nSET i_2, 3 // i\n@ i_2\nJGT i_2, L_2\n@__HACKPLUS_HALT_0\nHALT\n.word 7"
    );

    let words = assembled(&renamed).words;
    assert!(
        words
            .iter()
            .map(|word| word.bits)
            .eq(before.words.iter().map(|word| word.bits))
    );
    let texts: Vec<_> = words[8..].iter().map(|word| word.text.as_str()).collect();
    assert_eq!(
        texts,
        [
            "D;JGT",
            "@__HACKPLUS_HALT_0",
            "@__HACKPLUS_HALT_0",
            "0;JMP",
            ".word 7"
        ]
    );
}

#[test]
fn errors_and_warnings_come_together_in_order_with_their_spans() {
    let source = "/* é */ @r0\rD=é+1\r\n\n@  \n@Kbd";
    let diagnostics = assembled(source).diagnostics;
    let found: Vec<_> = diagnostics
        .iter()
        .map(|each| (each.severity, each.line, &source[each.span.clone()]))
        .collect();
    let warning = Severity::Warning;
    let error = Severity::Error;
    assert_eq!(
        found,
        [
            (warning, 1, "r0"),
            (error, 2, "é+1"),
            (error, 4, ""),
            (warning, 5, "Kbd")
        ]
    );
}

#[test]
fn a_program_that_overflows_the_rom_keeps_its_tree_and_symbols() {
    let assembly = assembled(&("0\n".repeat(32768) + "@late"));
    assert_eq!(
        (assembly.statements.len(), assembly.words.len()),
        (32769, 32768)
    );
    assert_eq!(assembly.symbols[0].name, "late");
}

#[test]
fn options_that_no_image_can_hold_are_an_error() {
    let assembly = assemble(
        "",
        &Options {
            path: "\u{1b}".into(),
            ..Options::default()
        },
    );
    assert_eq!(
        (assembly.image, assembly.diagnostics[0].span.clone()),
        (None, 0..0)
    );
}
