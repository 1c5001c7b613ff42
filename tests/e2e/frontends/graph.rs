//! What reruns after which edit, and what is kept.

use super::*;

#[test]
fn only_what_an_edit_changes_reruns() {
    let project = with_translator();
    let stale = "this is not read\n.assert R0 == 1\n";
    project.write("07/Add/Add.asm", stale);
    assert_eq!(
        test(&project).expect_status(0).verdicts(),
        [(ADD, "pass"), (CALL, "pass")]
    );
    assert_eq!(test(&project).expect_status(0).count("processes"), 0);
    assert_eq!(project.read("07/Add/Add.asm"), stale);

    // Only one of the two programs subtracts.
    project.edit(TRANSLATOR, "M=M-D", "M=D-M");
    project
        .run(&["explain"])
        .expect_text("would run: tool/VMTranslator.py changed");
    let report = test(&project).expect_status(1);
    assert_eq!(report.verdicts(), [(ADD, "pass"), (CALL, "fail")]);
    let of_call = ["frontend", "assemble", "runner", "compare", "cause"]
        .map(|stage| format!("{CALL} {stage}"));
    // The search for the cause repeats the run several times.
    let mut ran = report.ran();
    ran.dedup();
    assert_eq!(ran, [&[format!("{ADD} frontend")], &of_call[..]].concat());

    project.edit(
        "07/Add/Add.vm",
        "push constant 7",
        "push constant 7 // seven",
    );
    project
        .run(&["explain"])
        .expect_text("would run: 07/Add/Add.vm changed");
    assert_eq!(test(&project).ran(), [format!("{ADD} frontend")]);
    project
        .run(&["graph"])
        .expect_text(TRANSLATOR)
        .expect_text("08/Call/Sys.vm")
        .expect_text("frontend (cached)");
}

#[test]
fn the_assembly_is_kept_whatever_the_verdict_and_errors_point_into_it() {
    let project = with_translator();
    project.edit(TRANSLATOR, "M=D+M", "M=D*M");
    for _ in 0..2 {
        let report = project.json(&["test", "--quick", "07"]).expect_status(1);
        let problem = &report.verdict(ADD)["problems"][0];
        let file = problem["file"].as_str().unwrap();
        assert!(file.starts_with(".build/hack16/vm/Add."), "{file}");
        assert_eq!(
            project
                .read(file)
                .lines()
                .nth(problem["line"].as_u64().unwrap() as usize - 1),
            Some("M=D*M")
        );
        project.run(&["clean"]).expect_status(0);
        assert!(!project.path(".build").exists());
    }
}

#[test]
fn watch_follows_the_translator_and_its_sources() {
    let project = with_translator();
    project.edit(
        TRANSLATOR,
        "import sys\n",
        "import sys\ntry:\n    import extra\nexcept ImportError:\n    pass\n",
    );
    let mut watch = project.start(&["watch"]);
    assert_eq!(watch.round().count("pass"), 2);
    project.edit(TRANSLATOR, "M=M-D", "M=D-M");
    let round = watch.round();
    assert_eq!(round.verdicts(), [(ADD, "pass"), (CALL, "fail")]);
    assert!(!round.ran().contains(&format!("{ADD} runner")));

    // A second source makes `{source}` the folder, for which the translator adds a start that calls `Sys.init`.
    project.write(
        "07/Add/Sys.vm",
        "function Sys.init 0\nlabel END\ngoto END\n",
    );
    assert_eq!(watch.round().verdicts(), [(ADD, "fail"), (CALL, "fail")]);
    project.write(
        "tool/extra.py",
        "raise ValueError('a new file of the tool')\n",
    );
    watch
        .round()
        .expect_text("tool/extra.py:1:1: ValueError: a new file of the tool");
}

#[test]
fn another_program_of_the_same_name_is_a_miss() {
    let mut project = course();
    let install =
        |value| project.script("bin/translate", &format!("echo '@{value}\nD=A\n@256\nM=D'"));
    std::fs::create_dir(project.outside.join("bin")).unwrap();
    let program = install(15);
    configure(&project, "run = ['translate']\noutput = 'stdout'");
    let path = format!("{}:/usr/bin:/bin", program.parent().unwrap().display());
    project.environment.insert("PATH", path.into());
    project.json(&["test", "07"]).expect_status(0);
    std::fs::write(
        &program,
        std::fs::read_to_string(&program)
            .unwrap()
            .replace("@15", "@16"),
    )
    .unwrap();
    project
        .run(&["explain", "07"])
        .expect_text("<translate> changed");
    project.json(&["test", "07"]).expect_status(1);
}

#[test]
fn frontends_compose_by_extension() {
    let project = with_translator();
    let compiler = "[frontend.jack]\nfrom = 'jack'\nto = 'vm'\ninputs = ['compile']\nrun = ['./compile', '{source}']\n";
    project.write("hackbuild.toml", project.read("hackbuild.toml") + compiler);
    project.write(
        "compile",
        "#!/bin/sh\nfor file in \"$1\"/*.jack; do sed s/SIX/6/ \"$file\" >\"${file%.jack}.vm\"; done\n",
    );
    project.write(
        "08/Call/Main.jack",
        project.read("08/Call/Main.vm").replace('6', "SIX"),
    );
    project.write("08/Call/Main.vm", "left over");
    assert_eq!(test(&project).expect_status(0).count("pass"), 2);

    // A file that the user puts beside the compiled ones survives both a rebuild and `clean`.
    let compiled = project
        .published()
        .into_keys()
        .find(|name| name.ends_with("Main.vm"))
        .unwrap();
    let own = compiled.replace("Main.vm", "Notes.vm");
    project
        .write(format!(".build/{own}"), "mine")
        .edit("08/Call/Main.jack", "SIX", "5");
    assert_eq!(test(&project).verdicts(), [(ADD, "pass"), (CALL, "fail")]);
    project.run(&["clean"]).expect_status(0);
    assert_eq!(project.published(), [(own, b"mine".to_vec())].into());
}

#[test]
fn vm_files_with_no_frontend_get_one_note() {
    assert_eq!(
        test(&course())
            .stdout
            .matches("hackbuild init --frontend")
            .count(),
        1
    );
    assert_eq!(test(&with_translator()).of("note").len(), 0);
}
