//! The course's test scripts, run on programs of our own.

use crate::support::{Project, Run};

/// Doubles R0 into R1 in five instructions, then rests.
const DOUBLE: &str = "@R0\nD=M\nD=D+M\n@R1\nM=D\n(END)\n@END\n0;JMP\n";
const SCRIPT: &str = "// Doubling.\nload Double.asm,\noutput-file Double.out,\ncompare-to Double.cmp,\n\
                      output-list RAM[0]%D1.6.1 RAM[1]%D1.6.1;\nset RAM[0] 21,\nrepeat 10 {\n  ticktock;\n}\noutput;\n";
const ROWS: &str = "| RAM[0] | RAM[1] |\n|     21 |     42 |\n";

fn doubling() -> Project {
    let project = Project::new();
    project
        .write("Double.asm", DOUBLE)
        .write("Double.tst", SCRIPT)
        .write("Double.cmp", ROWS);
    project
}

fn emitted(project: &Project) -> String {
    let files: Vec<_> = project
        .published()
        .into_iter()
        .filter(|(name, _)| name.starts_with("hack16/script/"))
        .collect();
    assert_eq!(files.len(), 1);
    String::from_utf8(files[0].1.clone()).unwrap()
}

/// Runs `commands` on `program`, and returns the values in the last row that they emit.
#[track_caller]
fn last_row(project: &Project, program: &str, commands: &str) -> Vec<String> {
    let run = play(project, program, commands);
    run.expect_text("more rows than");
    assert_eq!(run.stdout.matches(": error: ").count(), 1, "{}", run.stdout);
    emitted(project)
        .lines()
        .last()
        .unwrap()
        .split('|')
        .map(str::trim)
        .filter(|cell| !cell.is_empty())
        .map(String::from)
        .collect()
}

fn play(project: &Project, program: &str, commands: &str) -> Run {
    project.write("P.asm", program).write("P.cmp", "").write(
        "P.tst",
        format!("load P.asm, compare-to P.cmp,\n{commands}"),
    );
    project.run(&["test", "P.tst"])
}

#[test]
fn a_script_is_one_cached_test_whose_key_covers_its_three_files() {
    let project = doubling();
    let before = crate::support::tree(&project.root);
    assert_eq!(
        project.json(&["test"]).expect_status(0).verdicts(),
        [("hack16/Double.tst", "pass")]
    );
    assert_eq!(emitted(&project), ROWS);
    assert!(
        crate::support::tree(&project.root)
            .into_iter()
            .filter(|(name, _)| !name.starts_with(".build/"))
            .eq(before)
    );
    assert_eq!(
        project.json(&["test"]).expect_status(0).count("processes"),
        0
    );
    assert_eq!(
        project
            .json(&["test", "--profile", "hack32"])
            .expect_status(1)
            .verdicts(),
        [("hack32/Double.tst", "skip")]
    );

    for (file, old, new) in [
        ("Double.asm", "D=D+M", "D=D-M"),
        ("Double.tst", "RAM[0] 21", "RAM[0] 20"),
        ("Double.cmp", "42", "43"),
    ] {
        let report = project
            .edit(file, old, new)
            .json(&["test"])
            .expect_status(1);
        assert_eq!(report.verdict("hack16/Double.tst")["cached"], false);
        project.edit(file, new, old);
    }
}

#[test]
fn a_mismatch_is_a_table_with_the_scripts_line() {
    let project = doubling();
    let run = project.edit("Double.asm", "D=D+M", "D=D+1").run(&["test"]);
    run.expect_status(1)
        .expect_text("Double.asm:5:1: error: RAM[1] is 22, but line 2 of Double.cmp expects 42\n");
    run.expect_text("the row is the `output` at Double.tst:10");
    run.expect_text(
        "  column  expected  found\n  RAM[0]        21     21\n  RAM[1]        42     22  <--\n",
    );
    assert!(!run.stdout.contains("slow") && emitted(&project).contains("22"));

    let slow = project
        .write("Double.asm", "D=0\n".repeat(8) + DOUBLE)
        .run(&["test"]);
    slow.expect_status(1)
        .expect_text("about 3 more ticks would have made the row right");
}

#[test]
fn rows_are_compared_cell_by_cell_and_none_may_be_missing() {
    let project = doubling();
    let cases = [
        ("\n   |RAM[0]|  RAM[1]|\n\n|21|42|   \n\n", 0, "1 passed"),
        ("| RAM[*] |********|\n|2*|*|", 0, "1 passed"),
        (
            "| RAM[0] | RAM[1] |\n",
            1,
            "the script emits more rows than Double.cmp has",
        ),
        (
            "| RAM[0] | RAM[1] |\n|21|42|\n|1|2|",
            1,
            "Double.cmp:3:1: error: the script never emits line 3",
        ),
        (
            "| RAM[0] | RAM[2] |\n|21|42|",
            1,
            "Double.tst:5:1: error: the heading is `RAM[1]`",
        ),
        (
            "| RAM[0] | RAM[1] |\n|21|",
            1,
            "the row has 2 columns, but line 2 of Double.cmp has 1",
        ),
    ];
    for (rows, status, said) in cases {
        project
            .write("Double.cmp", rows)
            .run(&["test"])
            .expect_status(status)
            .expect_text(said);
    }
    // Only what is emitted after `compare-to` is compared.
    project
        .edit("Double.tst", "compare-to Double.cmp,\n", "")
        .edit("Double.tst", "output;", "compare-to Double.cmp, output;");
    project
        .write("Double.cmp", "|21|42|")
        .run(&["test"])
        .expect_status(0);
}

#[test]
fn each_command_does_what_the_course_says() {
    let project = Project::new();
    let cases: [(&str, &str, &str, &[&str]); 13] = [
        (
            DOUBLE,
            "set A %XFFFF! set D %B101; set PC 3, set RAM[24576] %D-5,",
            "A D PC RAM[24576]",
            &["-1", "5", "3", "-5"],
        ),
        (
            DOUBLE,
            "repeat 3 { repeat 2 { ticktock; ticktock; } set D 7, }",
            "time D",
            &["12", "7"],
        ),
        (
            DOUBLE,
            "repeat 0 { ticktock; } echo \"a, b\"; clear-echo; breakpoint PC 1; clear-breakpoints;",
            "time",
            &["0"],
        ),
        (
            DOUBLE,
            "set RAM[0] 4, set RAM[16384] 1, set RAM[24576] 2, repeat 6 { ticktock; } load P.asm,",
            "A D PC time RAM[1] RAM[16384] RAM[24576]",
            &["0", "0", "0", "0", "8", "0", "2"],
        ),
        (
            DOUBLE,
            "set RAM[5] 1, set RAM[20000] 1, resetRam,",
            "RAM[5] RAM[20000]",
            &["0", "0"],
        ),
        (
            DOUBLE,
            "set ROM[0] 9, ticktock;",
            "A ROM[0] ROM[1]",
            &["9", "9", "-1008"],
        ),
        (DOUBLE, "set ROM[20] 9, load P.asm,", "ROM[20]", &["-32768"]),
        (
            "(L)\nD=D-1\n@L\n0;JMP",
            "while D > -4 { ticktock; }",
            "D time",
            &["-4", "10"],
        ),
        (
            "(L)\nD=D+1\n@L\n0;JMP",
            "while D <> 2 { ticktock; } while D <= 2 { ticktock; } while D = 3 { ticktock; } while D < 0 { ticktock; } while 4 >= D { ticktock; }",
            "D",
            &["5"],
        ),
        // Past the end, PC counts on while the rest stays.
        (
            "@7\nD=A\nM=D",
            "repeat 100 { ticktock; }",
            "A D PC RAM[7]",
            &["7", "7", "100", "7"],
        ),
        ("@5\nA=0;JMP", "ticktock; ticktock;", "PC A", &["5", "0"]),
        // Only M is bound to the memory map.
        (
            "@30000\nD=A\n@24576\nM=D",
            "repeat 4 { ticktock; }",
            "RAM[24576]",
            &["30000"],
        ),
        (DOUBLE, "output-list A%D1.6.1; output;", "D PC", &["0", "0"]),
    ];
    for (program, commands, variables, values) in cases {
        let list: String = variables
            .split(' ')
            .map(|name| format!(" {name}%D1.6.1"))
            .collect();
        assert_eq!(
            last_row(
                &project,
                program,
                &format!("{commands} output-list{list}; output;")
            ),
            values,
            "{commands}"
        );
    }
    play(
        &project,
        DOUBLE,
        "set D -1234, output-list D%D1.6.1 D%X1.6.1 D%B0.16.0 D%S1.6.1 D%D0.2.0; output;",
    );
    assert_eq!(
        emitted(&project),
        "|   D    |   D    |       D        |   D    |D |\n|  -1234 |   fb2e |1111101100101110| -1234  |34|\n"
    );
}

#[test]
#[ignore = "slow"]
fn a_run_fault_gives_the_line_of_the_program() {
    let project = Project::new();
    let cases = [
        (
            "@KBD\nA=A+1\nM=-1",
            "repeat 9 { ticktock; }",
            "P.asm:3:1: error: M is used while A is 24577",
        ),
        (
            "A=-1\n\nD=M",
            "repeat 9 { ticktock; }",
            "P.asm:3:1: error: M is used while A is -1",
        ),
        (
            "@1\n.word 0x8000",
            "repeat 9 { ticktock; }",
            "P.asm:2:1: error: illegal instruction 0x8000 at ROM address 1",
        ),
        ("@1\nD=A", "repeat 32768 { ticktock; }", "past 32767"),
        (
            DOUBLE,
            "while RAM[9] = 0 { ticktock; }",
            "P.tst:2:1: error: maximum step limit reached",
        ),
        (
            DOUBLE,
            "while A = 0 { }",
            "P.tst:2:1: error: maximum step limit reached",
        ),
        (
            DOUBLE,
            "output-list A%D1.6.1; repeat 9000000 { output; }",
            "over the limit",
        ),
        (
            DOUBLE,
            "repeat 900000 { output-list A%D80.80.80 D%D80.80.80; }",
            "over the limit of 16 MiB",
        ),
    ];
    for (program, commands, said) in cases {
        play(&project, program, commands)
            .expect_status(1)
            .expect_text(said);
    }
    assert_eq!(
        last_row(
            &project,
            "@1\nD=A",
            "repeat 32767 { ticktock; } output-list PC%D1.6.1; output;"
        ),
        ["32767"]
    );
}

#[test]
fn an_output_whose_list_never_ran_is_an_error() {
    let project = doubling();
    let script = "load Double.asm, compare-to Double.cmp;\nwhile RAM[0] <> 0 { output-list RAM[0]%D1.6.1; }\noutput;";
    for rows in ["|5|", "|*|"] {
        let report = project
            .write("Double.tst", script)
            .write("Double.cmp", rows)
            .json(&["test"])
            .expect_status(1);
        let verdict = report.verdict("hack16/Double.tst");
        assert_eq!(verdict["verdict"], "error");
        assert_eq!(
            verdict["message"],
            "Double.tst:3:1: `output` runs before any `output-list` has"
        );
    }
}

#[test]
fn a_comparison_is_read_once_however_often_a_script_goes_back_to_it() {
    let project = doubling();
    project.write(
        "Double.tst",
        "repeat 50000 { compare-to Double.cmp, output-list A; }",
    );
    project.write("Double.cmp", "\n".repeat(1_000_000) + "|B|");
    project
        .run(&["test"])
        .expect_status(1)
        .expect_text("line 1000001 of");
}

#[test]
fn the_program_is_found_as_students_name_it() {
    let project = doubling();
    let rename =
        |from: &str, to: &str| std::fs::rename(project.path(from), project.path(to)).unwrap();
    project
        .edit("Double.tst", "load Double.asm,", "")
        .run(&["test"])
        .expect_status(0);
    rename("Double.asm", "double.ASM");
    project.run(&["test"]).expect_status(0);

    project.write(
        "Double.tst",
        SCRIPT.replace("load Double.asm", "load Double.hack"),
    );
    project
        .run(&["assemble", "double.ASM", "--plain", "-o", "Double.hack"])
        .expect_status(0);
    project.run(&["test", "--deny-warnings"]).expect_status(0);
    let image = project.read("Double.hack");
    project.write("Double.hack", "0000000000000000\n");
    for _ in 0..2 {
        project
            .run(&["test"])
            .expect_status(0)
            .expect_text("Double.tst:2:1: warning: Double.hack differs from what double.ASM");
    }
    assert_eq!(
        project
            .json(&["test", "--deny-warnings"])
            .expect_status(1)
            .count("error"),
        1
    );

    rename("double.ASM", "gone");
    project
        .write("Double.hack", image)
        .run(&["test"])
        .expect_status(0);
    project
        .write("Double.hack", "\n")
        .run(&["test"])
        .expect_status(1)
        .expect_text("Double.hack has no instructions");
    rename("Double.hack", "gone");
    project
        .run(&["test"])
        .expect_status(1)
        .expect_text("Double.tst:2:1: error: there is no file `Double.hack`");
}

#[test]
fn a_script_reads_nothing_outside_and_writes_nothing_it_names() {
    let project = doubling();
    project
        .write("../Secret.cmp", "|top secret|")
        .write("../Secret.asm", DOUBLE);
    std::os::unix::fs::symlink("../Secret.cmp", project.path("Link.cmp")).unwrap();
    std::os::unix::fs::symlink("..", project.path(".up")).unwrap();
    let absolute = project.outside.join("Secret.cmp").display().to_string();
    let escapes = [
        ("Double.cmp", "../Secret.cmp"),
        ("Double.cmp", &absolute),
        ("Double.cmp", "link.cmp"),
        ("Double.cmp", ".up/secret.cmp"),
        ("Double.cmp", "../None.cmp"),
        ("Double.asm", "../Secret.asm"),
    ];
    for (old, new) in escapes {
        let run = project
            .write("Double.tst", SCRIPT.replace(old, new))
            .run(&["test"]);
        assert!(
            !run.expect_status(1)
                .expect_text("outside the project")
                .stdout
                .contains("top secret")
        );
    }
    project
        .write("Double.tst", SCRIPT.replace("Double.out", "../Written.out"))
        .run(&["test"])
        .expect_status(0);
    assert!(!project.outside.join("Written.out").exists());
}

#[test]
fn a_folder_is_searched_to_any_depth_and_other_scripts_are_skipped_with_the_reason() {
    let project = Project::new();
    for folder in ["../class/Zoë O'Neil/Project 4", "../class/b"] {
        project
            .write(format!("{folder}/Double.asm"), DOUBLE)
            .write(format!("{folder}/DOUBLE.TST"), SCRIPT)
            .write(format!("{folder}/double.cmp"), ROWS);
    }
    let skipped = [
        ("load Double.asm; repeat { ticktock; }", "interactive"),
        ("load Double.asm, ticktock;", "compares nothing"),
    ];
    skipped
        .iter()
        .enumerate()
        .for_each(|(n, (script, _))| _ = project.write(format!("../class/b/s{n}.tst"), script));
    project
        .write("../class/b/checked.asm", "HALT\n.assert A == 0")
        .write("../class/.git/hidden.tst", "?");
    project
        .write("../class/target/CACHEDIR.TAG", "")
        .write("../class/target/cached.tst", "?");
    let report = project
        .json(&["test", "../class", "--quick"])
        .expect_status(0);
    assert_eq!((report.count("expected"), report.count("pass")), (6, 4));
    for (n, (_, reason)) in skipped.iter().enumerate() {
        assert!(
            report.verdict(&format!("hack16/../class/b/s{n}.tst"))["message"]
                .as_str()
                .unwrap()
                .contains(reason)
        );
    }
}

#[test]
fn warnings_are_shown_on_a_cache_hit_and_can_be_denied() {
    let project = Project::new();
    project.write("p.asm", "@Screen\nHALT\n.assert A == 16");
    for cached in ["0 from cache", "1 from cache"] {
        project
            .run(&["test", "--profile", "hack16"])
            .expect_status(0)
            .expect_text("p.asm:1:2: warning: ")
            .expect_text(cached);
    }
    project.run(&["clean"]).expect_status(0);
    assert_eq!(
        project
            .json(&["test", "--deny-warnings"])
            .expect_status(1)
            .count("error"),
        2
    );
    assert!(project.published().is_empty());
}

#[test]
fn the_same_files_in_other_roles_are_another_test() {
    let project = doubling();
    project
        .write(".a/Double.cmp", "| RAM[0] | RAM[1] |")
        .write(".b/Double.cmp", "|21|42|");
    project
        .edit("Double.tst", "Double.cmp", "x/Double.cmp")
        .edit("Double.tst", "output;", "compare-to y/Double.cmp, output;");
    for (folders, status) in [([".a", ".b"], 0), ([".b", ".a"], 1)] {
        for (folder, link) in folders.into_iter().zip(["x", "y"]) {
            let _ = std::fs::remove_file(project.path(link));
            std::os::unix::fs::symlink(folder, project.path(link)).unwrap();
        }
        project.run(&["test"]).expect_status(status);
    }
}
