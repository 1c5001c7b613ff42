//! Users' text: however it was saved it means the same, and whatever it holds it stays text.

use crate::support::{Project, Run, storing};

/// One text in each of the ways that people save it.
fn as_saved(text: &str) -> Vec<Vec<u8>> {
    let marked = || {
        std::iter::once(0xfeff).chain(
            text.replace('\n', "\r\n")
                .encode_utf16()
                .collect::<Vec<_>>(),
        )
    };
    vec![
        text.replace('\n', "\r\n").into(),
        format!("\u{feff}{text}").into(),
        marked().flat_map(u16::to_le_bytes).collect(),
        marked().flat_map(u16::to_be_bytes).collect(),
        text.replace('\n', " \t\n\n\t").into(),
        text.trim_end().into(),
        // Latin-1.
        text.chars().map(|c| c as u8).collect(),
    ]
}

#[test]
fn every_kind_of_file_gives_one_result_however_it_was_saved() {
    let project = Project::new();
    let files = [
        ("hackbuild.toml", "# café\n[model]\nprojects = \"sail\"\n"),
        ("é/P.asm", "@3 // trois, déjà\nD=A\n@R1\nM=D\n"),
        (
            "é/Q.hack",
            "0000000000000100\n1110110000010000\n0000000000000010\n1110001100001000\n",
        ),
        (
            "é/P.tst",
            "// à tester\ncompare-to P.cmp,\nload P.asm,\nrepeat 4 {\nticktock;\n}\nload Q.hack,\nrepeat 4 { ticktock; }\noutput-list RAM[1]%D1.6.1\nRAM[2]%D1.6.1;\noutput;\n",
        ),
        ("é/P.cmp", "| RAM[1] | RAM[2] |\n|      3 |      4 |\n"),
    ];
    project.add_model();
    for way in 0..as_saved("").len() {
        files
            .iter()
            .for_each(|(name, text)| _ = project.write(name, &as_saved(text)[way]));
        let run = project.run(&["test"]);
        run.expect_status(0)
            .expect_text("1 test expected (model: sail/)\npass    hack16/é/P.tst");
        let mut warnings = run.stdout.lines().filter(|line| line.contains("warning:"));
        assert!(
            warnings.all(|warning| warning.contains("the course's desktop")),
            "{run:?}"
        );
    }
}

const HOSTILE: &str = "\"q\\\" */ /* $include <x> ??/ %s <b>&amp; ]]> `id` $(id)";

fn expect_inert(run: &Run) {
    let steers = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
    assert!(
        !run.stdout.contains(steers) && !run.stderr.contains(steers),
        "{run:?}"
    );
}

#[test]
#[ignore = "slow"]
fn hostile_descriptions_comments_and_names_stay_text() {
    let project = Project::new();
    let name = "-a \"b\\ * <&> $x\n'é";
    let source = storing(1).replace("Stores a number", HOSTILE).replace(
        "the number",
        &format!("{HOSTILE} \x1b[2J\u{9b}\u{202e}\0 \\"),
    );
    project.write(format!("programs/{name}.asm"), &source);
    let run = project.run(&["run", "--comments", "full", "--", name]);
    expect_inert(run.expect_status(0));

    // What was published compiles by hand, under that very name.
    let (sail, library) = (
        project.tool("sail", "path"),
        project.tool("sail", "library"),
    );
    let folder = project.path(".build/hack16/asm").join(name);
    let mut check = project.command_of(&sail);
    check
        .args([
            "--all-modules",
            "--just-check",
            "--memo-z3-path",
            "../memo",
            "--project",
        ])
        .arg(crate::support::repository("sail/hack16.sail_project"));
    check
        .arg("--project")
        .arg(folder.join(format!("{name}.driver.sail_project")));
    Run::of(check).expect_status(0);
    let mut compile = project.command_of("cc");
    compile
        .args(["-fsyntax-only", "-I", &library])
        .arg(folder.join(format!("{name}.c")));
    Run::of(compile).expect_status(0);

    project.write(
        format!("programs/{name}.asm"),
        source.replace("R1 == 1", "R1 == 2 // \x1b]0;title\x07\u{fffe}"),
    );
    project
        .write("programs/\x1b[31m\u{9b}.asm", storing(1))
        .write("programs/d.asm", ".description a\x1b[31m\nHALT");
    for command in [
        &["list"][..],
        &["explain"],
        &["graph"],
        &["graph", "--format", "mermaid"],
        &["test", "--quick", "--junit", "j.xml"],
        &["run", "\x1b[2J"],
    ] {
        expect_inert(&project.run(command));
    }
    let report = project.json(&["test", "--quick", "--profile", "hack16"]);
    expect_inert(&report);
    assert_eq!(report.verdict(&format!("hack16/{name}"))["verdict"], "fail");
    assert_eq!((report.count("error"), report.count("expected")), (2, 3));
    assert_eq!(
        project.json(&["list"]).of("program")[1]["description"],
        HOSTILE
    );

    let xml = project.read("j.xml");
    let document = roxmltree::Document::parse(&xml).unwrap();
    assert!(document.descendants().any(
        |node| node.attribute("name") == Some(&format!("hack16/{}", name.replace('\n', "\\n")))
    ));
    project
        .run(&["graph"])
        .expect_text(r#"[label="programs/-a \"b\\ * <&amp;> $x\\n'é.asm""#);
    project
        .run(&["graph", "--format", "mermaid"])
        .expect_text("[\"programs/#45;a #34;b#92; #42; #60;#38;#62; #36;x#92;n#39;é.asm\"]");
}

#[test]
fn input_past_a_limit_is_refused_with_the_limit() {
    let project = Project::new();
    std::fs::File::create(project.path("huge.asm"))
        .unwrap()
        .set_len(1 << 40)
        .unwrap();
    project
        .write("wide.asm", format!("@1\n// {}\n", "x".repeat(70_000)))
        .write("long.asm", "NOP\n".repeat(32769));
    project.write(
        "deep.tst",
        format!(
            "compare-to x.cmp, {}",
            "repeat 1 { ".repeat(100_000).replace("{ ", "{\n")
        ),
    );
    project.write("many.asm", "NOP").write("x.cmp", "").write(
        "many.tst",
        (0..70)
            .map(|n| format!("compare-to {}x.cmp,\n", "./".repeat(n)))
            .collect::<String>(),
    );
    project.write("deep.hack", format!("//% {}\n", "(".repeat(100_000)));
    Run::of({
        let mut command = project.command_of("mkfifo");
        command.arg("pipe.asm");
        command
    });
    let cases = [
        ("huge.asm", "16 MiB"),
        (
            "wide.asm",
            "wide.asm:2:1: error: the line is longer than 65536",
        ),
        ("long.asm", "32768"),
        ("deep.tst", "64"),
        ("deep.hack", "64"),
        (
            "many.tst",
            "many.tst:64:1: error: the script names more than 64 files",
        ),
        ("pipe.asm", "not a file"),
    ];
    for (file, said) in cases {
        let run = project.run(&["run", file]);
        assert!(
            run.expect_status(1).expect_text(said).stderr.len() < 2000,
            "{file}"
        );
    }
}
