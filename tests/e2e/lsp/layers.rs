//! Chips and VM code in the editor.

use serde_json::{Value, json};

use super::{Editor, range};
use crate::support::Project;

fn labels(editor: &mut Editor, file: &str, place: [u32; 2]) -> Vec<String> {
    let items = editor.request("completion", file, place, json!({}));
    items
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item["label"].as_str().unwrap().into())
        .collect()
}

#[test]
fn a_chip_has_errors_a_counterexample_completion_hover_and_definition() {
    let project = Project::cold();
    let or =
        "CHIP Or { IN a, b; OUT out; PARTS:\nFlip(in=a, out=x);\nMux(a=a, b=x, sel=b, out=out);\n}";
    project.write("Or.hdl", or).write(
        "Flip.hdl",
        "CHIP Flip { IN in; OUT out; PARTS: Not(in=in, out=out); }",
    );
    let mut editor = Editor::open(&project, &[], "utf-16");
    editor.open_buffer("Or.hdl", or);
    let wrong = editor.diagnostic("Or.hdl", "inputs: a = 1  b = 1");
    assert_eq!(wrong["range"]["start"]["line"], 2);

    for (place, expected) in [
        ([2, 1], "IN a, b, sel; OUT out;"),
        ([1, 5], "in of Flip: an input of 1 bit"),
        ([2, 11], "from out of the Flip on line 2"),
    ] {
        let hover = editor
            .request("hover", "Or.hdl", place, json!({}))
            .to_string();
        assert!(hover.contains(expected), "{hover}");
    }
    for (place, file, target) in [
        ([1, 1], "Flip.hdl", range(0, 5, 9)),
        ([1, 5], "Flip.hdl", range(0, 15, 17)),
        ([2, 11], "Or.hdl", range(1, 15, 16)),
    ] {
        let found = editor.request("definition", "Or.hdl", place, json!({}));
        assert_eq!(found, json!([{"uri": editor.uri(file), "range": target}]));
    }
    assert_eq!(
        labels(&mut editor, "Or.hdl", [2, 4]),
        ["a", "b", "out", "sel"]
    );
    assert_eq!(
        labels(&mut editor, "Or.hdl", [2, 6]),
        ["a", "b", "false", "true", "x"]
    );
    let parts = labels(&mut editor, "Or.hdl", [3, 0]);
    assert!(
        ["Flip", "ALU"]
            .iter()
            .all(|part| parts.contains(&part.to_string()))
            && !parts.contains(&"Or".into())
    );

    editor.change("Or.hdl", &range(2, 11, 12), &"true".into());
    assert_eq!(editor.verdicts(), ["pass"]);
    let hints = editor.request(
        "inlayHint",
        "Or.hdl",
        [0, 0],
        json!({"range": range(0, 0, 0)}),
    );
    assert_eq!(hints[0]["label"], "✓ proved");

    // No test uses this chip.
    editor.open_buffer(
        "Own.hdl",
        "CHIP Own { IN a; OUT b; PARTS: Flip(inn=a, out=b); }",
    );
    editor.diagnostic("Own.hdl", "`inn`");
    project.edit(
        "Flip.hdl",
        "IN in; OUT out; PARTS: Not(in=in, out=out)",
        "IN inn; OUT o; PARTS: Not(in=inn, out=o)",
    );
    editor.diagnostic("Own.hdl", "`out`");
}

#[test]
fn vm_code_has_errors_completion_and_definition() {
    let project = Project::cold();
    project.write("Other.vm", "\nfunction Other.f 0\nlabel THEIRS\nreturn\n");
    let mut editor = Editor::open(&project, &[], "utf-16");
    editor.open_buffer(
        "Main.vm",
        "function Main.g 0\r\nlabel OWN\r\ngoto OWN\r\ncall Other.f 0\r\npush lokal 0\r\n",
    );
    editor.diagnostic("Main.vm", "`lokal`");
    assert_eq!(labels(&mut editor, "Main.vm", [2, 5]), ["OWN"]);
    assert_eq!(
        labels(&mut editor, "Main.vm", [3, 6]),
        ["Main.g", "Other.f"]
    );
    assert!(labels(&mut editor, "Main.vm", [4, 7]).contains(&"local".into()));
    for (line, file) in [(2, "Main.vm"), (3, "Other.vm")] {
        let found = &editor.request("definition", "Main.vm", [line, 6], json!({}))[0];
        assert_eq!(
            [&found["uri"], &found["range"]["start"]["line"]],
            [&json!(editor.uri(file)), &json!(1)]
        );
    }
    editor.open_buffer(
        "Sys.vm",
        "function Sys.init 0\ncall Math.abs 1\ncall Sys.g 0\ngoto EN\n",
    );
    editor.diagnostic("Sys.vm", "there is no label `EN`");
    let missing = editor.diagnostic("Sys.vm", "there is no function");
    assert_eq!(missing["range"]["start"]["line"], 2);
}

#[test]
fn a_translators_failure_and_its_coverage_lead_to_assembly_that_can_be_opened() {
    let project = crate::frontends::course();
    let table = "[frontend.vm]\nfrom = 'vm'\nto = 'asm'\ninputs = ['t.py']\nrun = ['python3', 't.py', '{source}']\n";
    let translator = include_str!("../frontends/VMTranslator.py").replace("M=D+M", "M=D&M");
    project
        .write("t.py", translator)
        .write("hackbuild.toml", table);
    let mut editor = Editor::open(&project, &["--trusted"], "utf-16");
    let wrong = editor.diagnostic("07/Add/Add.vm", "(generated) Add.asm");
    assert!(
        !wrong["message"].as_str().unwrap().contains(".build"),
        "{wrong}"
    );
    let assembly = &wrong["relatedInformation"][1]["location"];
    let path_of = |uri: &Value| {
        uri.as_str()
            .unwrap()
            .strip_prefix("file://")
            .unwrap()
            .to_owned()
    };
    assert!(
        std::fs::read_to_string(path_of(&assembly["uri"]))
            .unwrap()
            .contains("M=D&M")
    );

    editor.open_buffer("07/Add/Add.vm", &project.read("07/Add/Add.vm"));
    let covered = editor.server.call(
        "hackbuild/coverage",
        json!({"tests": ["hack16/07/Add/Add.tst"]}),
    );
    assert_eq!(
        [&covered[0]["uri"], &covered[0]["lines"][0]["runs"]],
        [&assembly["uri"], &json!(1)]
    );
    let line = wrong["range"]["start"]["line"].as_u64().unwrap() as u32;
    assert_eq!(
        &editor.request("definition", "07/Add/Add.vm", [line, 0], json!({}))[0],
        assembly
    );
    assert!(!project.path(".build").exists());
}
