//! The five stages: what reruns after which edit, and what is published.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

use crate::support::{Project, Run, copy_tree, repository, storing};

const CHAIN: [&str; 5] = ["assemble", "driver", "sail", "cc", "run"];

fn nodes(test: &str, stages: &[&str]) -> Vec<String> {
    stages
        .iter()
        .map(|stage| format!("{test} {stage}"))
        .collect()
}

/// The inode and change time of everything in `.build`.
fn stamps(project: &Project) -> Vec<(u64, i64, i64)> {
    let entries = walkdir::WalkDir::new(project.path(".build"))
        .sort_by_file_name()
        .into_iter();
    entries
        .map(|entry| entry.unwrap().path().metadata().unwrap())
        .map(|file| (file.ino(), file.ctime(), file.ctime_nsec()))
        .collect()
}

#[test]
fn the_examples_and_conformance_tests_pass_on_both_profiles() {
    let project = Project::new();
    for folder in ["programs", "tests/sail"] {
        copy_tree(&repository(folder), &project.path(folder));
    }
    let report = project
        .json(&["test", "--profile", "both"])
        .expect_status(0);
    assert_eq!(
        (report.events[0]["expected"].as_u64(), report.count("pass")),
        (Some(38), 38)
    );
    assert_eq!(
        project
            .json(&["test", "--quick"])
            .expect_status(0)
            .count("pass"),
        38
    );
    let last_line = project
        .run(&["test"])
        .stdout
        .lines()
        .last()
        .map(str::to_owned);
    assert_eq!(
        last_line.unwrap(),
        "38 passed, 0 failed (38 expected, 38 from cache)"
    );
}

#[test]
fn with_nothing_changed_no_process_starts_and_nothing_is_rewritten() {
    let project = Project::with_programs();
    assert_eq!(
        project.json(&["test"]).expect_status(0).count("processes"),
        12
    );
    let before = stamps(&project);
    for _ in 0..3 {
        let again = project.json(&["test"]).expect_status(0);
        assert_eq!(
            (again.count("processes"), again.count("cached"), again.ran()),
            (0, 4, vec![])
        );
        assert_eq!(
            (again.of("node").len(), again.of("published").len()),
            (20, 0)
        );
        fs::File::open(project.path("programs/one.asm"))
            .unwrap()
            .set_modified(SystemTime::now())
            .unwrap();
    }
    assert_eq!(stamps(&project), before);

    let copy = project.outside.join("another place");
    copy_tree(&project.root, &copy);
    fs::remove_dir_all(copy.join(".build/hack16")).unwrap();
    assert_eq!(
        project
            .json(&["-C", copy.to_str().unwrap(), "test"])
            .expect_status(0)
            .count("processes"),
        0
    );
    assert_eq!(
        crate::support::tree(&copy.join(".build/hack16")),
        crate::support::tree(&project.path(".build/hack16"))
    );
}

#[test]
#[ignore = "slow"]
fn an_edit_reruns_only_what_it_reaches() {
    let project = Project::with_programs();
    project.add_model().json(&["test"]).expect_status(0);

    project.edit("programs/one.asm", "HALT", "NOP\nHALT");
    let edited = project.json(&["test"]).expect_status(0);
    assert_eq!(
        edited.ran(),
        [nodes("hack16/one", &CHAIN), nodes("hack32/one", &CHAIN)].concat()
    );

    project.edit("programs/one.asm", "the number", "reworded");
    let reworded = project
        .json(&["test", "--profile", "hack16"])
        .expect_status(0);
    assert_eq!(
        (reworded.ran(), reworded.count("processes")),
        (nodes("hack16/one", &CHAIN[..2]), 0)
    );
    for file in ["one.hack", "one.driver.sail"] {
        assert!(
            project
                .read(&format!(".build/hack16/asm/one/{file}"))
                .contains("reworded")
        );
    }

    // The C comes out the same, so the rebuild ends there.
    project.json(&["test"]).expect_status(0);
    project.edit("sail/hack32.sail", "the same machine", "one machine");
    assert_eq!(
        project.json(&["test"]).expect_status(0).ran(),
        ["(hack32 model) memo", "hack32/one sail", "hack32/two sail"]
    );
}

#[test]
fn equal_programs_under_two_names_are_built_once() {
    let project = Project::new();
    project
        .write("programs/a.asm", storing(5))
        .write("programs/b.asm", storing(5));
    assert_eq!(
        project
            .json(&["test", "--profile", "hack16"])
            .expect_status(0)
            .count("processes"),
        3
    );
    assert!(
        project
            .read(".build/hack16/asm/b/b.c")
            .contains("#include \"b.h\"")
    );
}

#[test]
fn a_failure_says_why_and_leaves_the_last_good_closure() {
    let project = Project::with_programs();
    project.add_model().json(&["test"]).expect_status(0);
    let good = project.published();
    let cases = [
        (
            "programs/one.asm",
            "R1 == 1",
            "R1 == 42\n.assert D == 1\n.assert signed(R0) < -1",
            "fail    hack16/one",
        ),
        (
            "programs/one.asm",
            "MOV R1, R0",
            "D=D*A",
            "programs/one.asm:3:3: error: ",
        ),
        (
            "sail/core.sail",
            "value[14 .. 0]",
            "value[13 .. 0]",
            "error: Type error: ",
        ),
    ];
    let runs = cases.map(|(file, old, new, said)| {
        let run = project.edit(file, old, new).run(&["test"]);
        run.expect_status(1).expect_text(said);
        assert_eq!(project.published(), good);
        // A type error is found again, once for each profile.
        let processes = if said.contains("Type error") { 2 } else { 0 };
        assert_eq!(
            project.json(&["test"]).expect_status(1).count("processes"),
            processes,
            "{said}"
        );
        project.edit(file, new, old);
        run
    });
    runs[0]
        .expect_text("programs/one.asm:5:1: error: assertion `R1 == 42` failed: R1 is 1\n       5 | .assert R1 == 42\n")
        .expect_text("programs/one.asm:7:1: error: assertion `signed(R0) < -1` failed: R0 is 1")
        .expect_text("A = 1  D = 1  PC = 8, after 8 steps")
        .expect_text("2 passed, 2 failed (4 expected, 2 from cache)");
    assert!(!runs[0].stdout.contains("one.asm:6"));
    let line = project
        .read("sail/core.sail")
        .lines()
        .position(|line| line.contains("value[14 .. 0]"))
        .unwrap()
        + 1;
    runs[2]
        .expect_text(&format!("sail/core.sail:{line}:"))
        .expect_text("0 passed, 0 failed, 4 errors");
    assert_eq!(
        project.json(&["test"]).expect_status(0).count("processes"),
        0
    );
}

#[test]
fn run_prints_the_output_and_publishes_one_closure() {
    let project = Project::with_programs();
    let zeros: String = (2..8).map(|n| format!("R{n} = 0x0000\n")).collect();
    let expected = format!(
        "ASSERT PASS\nA  = 0x0001\nD  = 0x0002\nPC = 0b000000000001000\nR0 = 0x0002\nR1 = 0x0002\n{zeros}"
    );
    assert_eq!(
        project
            .run(&["run", "two", "--quick"])
            .expect_status(0)
            .stdout,
        expected
    );
    assert!(!project.path(".build").exists());
    for _ in 0..2 {
        assert_eq!(
            project.run(&["run", "two"]).expect_status(0).stdout,
            expected
        );
    }
    let names = [
        "two",
        "two.c",
        "two.driver.sail",
        "two.driver.sail_project",
        "two.h",
        "two.hack",
        "two.record.sail",
    ];
    let names = ["hack_memory.h"]
        .into_iter()
        .chain(names)
        .map(|name| format!("hack16/asm/two/{name}"));
    assert!(project.published().into_keys().eq(names));
    let by_hand: Run = project
        .command_of(project.path(".build/hack16/asm/two/two").to_str().unwrap())
        .output()
        .unwrap()
        .into();
    assert_eq!(by_hand.expect_status(0).stdout, expected);

    project.write("bare.asm", "HALT\n");
    assert!(
        project
            .run(&["run", "bare.asm"])
            .expect_status(0)
            .stdout
            .starts_with("RUN COMPLETE\n")
    );
    project
        .run(&["run", "bare.asm", "--require-assertions"])
        .expect_status(1)
        .expect_text("no assertion");
}

#[test]
#[ignore = "slow"]
fn builds_from_empty_caches_publish_the_same_bytes() {
    let [first, second] = [Project::cold(), Project::cold()];
    for (project, jobs) in [(&first, "1"), (&second, "2")] {
        project
            .write("programs/one.asm", storing(1))
            .write("programs/long.asm", storing(2) + ".max_steps 5_000_000\n");
        project
            .json(&["test", "--profile", "hack32", "-j", jobs])
            .expect_status(0);
    }
    assert_eq!(first.published().len(), 16);
    assert!(first.published() == second.published());
}

#[test]
fn files_outside_programs_get_folders_of_their_own() {
    let project = Project::new();
    let far = project.outside.join("elsewhere/x.asm");
    for file in [
        "programs/x.asm",
        "x.asm",
        "x.asm.d/x.asm",
        "programs/deep/x.asm",
        far.to_str().unwrap(),
    ] {
        project
            .write(file, storing(1))
            .json(&["run", file])
            .expect_status(0);
    }
    project
        .json(&["assemble", "x.asm", "-o", "x.hack"])
        .expect_status(0);
    project.json(&["run", "x.hack"]).expect_status(0);
    let published = project.published();
    assert_eq!(published.len(), 6 * 8);
    assert!(published.keys().all(|name| name.split('/').count() == 4));
    assert_eq!(
        published
            .keys()
            .filter(|name| name.starts_with("hack16/asm/"))
            .count(),
        8
    );
}

#[test]
fn a_large_image_and_many_halts_and_assertions_go_through() {
    let project = Project::new();
    let halts = "HALT\n".repeat(70);
    let assertions: String = (0..70)
        .map(|n| format!(".assert RAM[{}] == 0\n", 100 + n))
        .collect();
    let source = format!(
        ".max_steps 2_000_000\n{}GOTO END\n{halts}(END)\nHALT\n{assertions}.assert R0 == 2100\n",
        "INC R0\n".repeat(2100)
    );
    let report = project
        .write("large.asm", source)
        .json(&["run", "large.asm"])
        .expect_status(0);
    assert_eq!(
        report.verdict("hack16/large.asm")["state"]["pc"],
        4200 + 2 + 140
    );
}

#[test]
#[ignore = "slow"]
fn nothing_that_comes_of_a_tool_while_it_is_being_replaced_is_cached() {
    let mut project = Project::with_programs();
    let upgrade = project.outside.join("upgrade");
    let body = format!(
        "case \"$*\" in *hackbuild_out.c*) rm '{}' 2>/dev/null && touch \"$0\";; esac\nexec cc \"$@\"",
        upgrade.display()
    );
    project
        .environment
        .insert("CC", project.script("compiler", &body).into());
    project
        .write(&upgrade, "")
        .json(&["run", "one"])
        .expect_status(0);
    assert_eq!(
        project.json(&["run", "one"]).expect_status(0).ran(),
        ["hack16/one cc", "hack16/one run"]
    );
}
