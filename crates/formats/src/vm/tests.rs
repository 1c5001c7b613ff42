use super::*;

fn commands(text: &str) -> Vec<String> {
    let statements = parse(text)
        .unwrap_or_else(|errors| panic!("{errors:?}"))
        .statements;
    let shown = |each: &Statement| format!("{} {}", each.line, each.command);
    statements.iter().map(shown).collect()
}

fn files<'a>(files: &[(&'a str, &'a str)]) -> Vec<File<'a>> {
    let file = |&(class, text)| File { class, text };
    files.iter().map(file).collect()
}

fn link_errors(own: &[(&str, &str)], library: &[(&str, &str)]) -> Vec<String> {
    match link(&files(own), &files(library), false) {
        Ok(_) => Vec::new(),
        Err(LinkError::NoSysInit) => vec!["no Sys.init".into()],
        Err(LinkError::Invalid(errors)) => errors
            .iter()
            .map(|(file, error)| format!("{file}:{} {}", error.line, error.message))
            .collect(),
    }
}

#[test]
fn comments_and_spacing_do_not_change_a_command() {
    let text =
        "\tpush\tlocal  2// a\r\n/* b\nadd */ sub /* c */\n\nlabel a.b:c/d\radd 3 /* // */ // /*\n";
    assert_eq!(
        commands(text),
        ["1 push local 2", "3 sub", "5 label a.b:c/d", "6 add"]
    );
}

#[test]
fn each_error_names_its_line_and_cause() {
    for (text, expected) in [
        ("Push constant 1", "1:1 unknown command `Push`"),
        ("add\npush locl 1", "2:6 unknown segment `locl`"),
        (
            "push constant 32768",
            "1:15 `32768` is not a number from 0 to 32767",
        ),
        (
            "push constant -1",
            "1:15 `-1` is not a number from 0 to 32767",
        ),
        ("goto a b", "1:1 expected `goto LABEL`"),
        ("add x", "1:5 `add` has no operand"),
        ("add /* a", "1:5 this comment is never closed"),
    ] {
        let error = parse(text).err().unwrap().remove(0);
        let found = format!("{}:{} {}", error.line, error.column, error.message);
        assert_eq!(found, expected);
    }
}

#[test]
fn a_label_that_the_desktop_emulator_does_not_see_gets_a_warning_with_a_fix() {
    for text in ["  label A", "label\tA"] {
        let fix = parse(text).ok().unwrap().warnings.remove(0).fix.unwrap();
        let mut fixed = text.to_owned();
        fixed.replace_range(fix.span(text), &fix.text);
        assert_eq!(fixed, "label A");
    }
}

#[test]
fn a_label_belongs_to_its_function() {
    let text = "function A.f 0\nlabel L\nfunction A.g 0\ngoto L\ncall A.h 0\nfunction A.f 0";
    assert_eq!(
        link_errors(&[("A", text)], &[]),
        [
            "0:6 `A.f` is already defined, at line 1 of A.vm",
            "0:4 there is no label `L` in this function",
            "0:5 there is no function `A.h`",
        ]
    );
}

#[test]
fn the_library_supplies_whole_classes_and_never_supplements_one() {
    let library = [
        ("Math", "function Math.abs 0\nfunction Math.max 0"),
        (
            "Sys",
            "function Sys.init 0\ncall Math.abs 0\ncall Main.main 0",
        ),
        ("Unused", "not VM code"),
    ];
    let main = ("Main", "function Main.main 0");
    assert_eq!(needed_classes(&files(&[main]), &files(&library)), [1, 0]);
    assert_eq!(link_errors(&[main], &[]), ["no Sys.init"]);
    assert_eq!(
        link_errors(&[main, ("Math", "function Math.max 0")], &library),
        ["3:2 there is no function `Math.abs`"]
    );
    assert!(needed_classes(&files(&[("Add", "add")]), &files(&library)).is_empty());
}

#[test]
fn the_library_sets_up_printing_only_for_a_program_that_prints() {
    let library = files(&[
        ("Output", "function Output.init 0"),
        ("Sys", "function Sys.init 0\ncall Output.init 0"),
    ]);
    let calls = |main| {
        let linked = link(&files(&[("Main", main)]), &library, false)
            .ok()
            .unwrap();
        let commands = linked.program.commands.into_iter();
        commands
            .filter(|placed| matches!(placed.command, Command::Call(..)))
            .count()
    };
    assert_eq!(calls("function Main.main 0"), 0);
    assert_eq!(calls("function Main.main 0\ncall Output.init 0"), 2);
}

#[test]
fn a_program_with_too_many_commands_is_refused() {
    let errors = link_errors(&[("A", &"add\n".repeat(32_768))], &[]);
    assert_eq!(errors, ["0:32768 the program has more than 32767 commands"]);
}

#[test]
fn nothing_may_follow_kbd() {
    assert!(read_side("KBD").is_ok());
    assert!(read_side("KBD - 1").is_err());
}
