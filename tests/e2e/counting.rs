//! A count that cannot lie: whatever the children do, every expected test is accounted for.

use rustix::process::Signal;

use crate::support::{Project, storing};

/// A model that misbehaves, each time in another way, when a program sets A to one of these.
const MISDEEDS: [(&str, u32, &str, &str); 7] = [
    ("segv", 1001, "crash", "SIGSEGV"),
    ("kill", 1002, "crash", "SIGKILL"),
    ("hang", 1003, "timeout", "still running after"),
    ("flood", 1004, "crash", "more than the limit of 4 MiB"),
    ("exit0", 1005, "crash", "exited with status 0"),
    ("exit1", 1006, "crash", "exited with status 1"),
    ("orphan", 1007, "crash", "exited with status 0"),
];

const MISBEHAVE: &str = r#"#include <signal.h>
#include <unistd.h>
static unit misbehave(uint64_t a) {
  if (a == 1001) raise(SIGSEGV);
  if (a == 1002) raise(SIGKILL);
  if (a == 1003) { close(1); close(2); for (;;) pause(); }
  if (a == 1004) for (;;) puts("flood");
  if (a == 1005) { puts("ASSERT PASS"); exit(0); }
  if (a == 1006) exit(1);
  if (a == 1007) { if (fork()) exit(0); for (;;) pause(); }
  return UNIT;
}
"#;

fn misbehaving() -> Project {
    let project = Project::with_programs();
    let hooked = "$option --c-include misbehave.h\nval misbehave = impure { c: \"misbehave\" } : word -> unit\n\
                  function hack_step() -> unit = { misbehave(A); execute(decode_hack(fetch_hack(PC))) }";
    project.add_model().write("sail/misbehave.h", MISBEHAVE);
    project.edit(
        "sail/core.sail",
        "function hack_step() -> unit = execute(decode_hack(fetch_hack(PC)))",
        hooked,
    );
    project
}

#[test]
#[ignore = "slow"]
fn a_child_that_misbehaves_costs_its_own_test_and_is_never_cached() {
    let project = misbehaving();
    MISDEEDS.iter().for_each(|(name, value, ..)| {
        _ = project.write(format!("programs/{name}.asm"), storing(*value))
    });
    project.write(
        "tests/sail/hack16/early.sail",
        "function main() -> unit = { A = 0x03ED; hack_step(); assert(false) }\n",
    );
    // First with no deadline to speak of, so that a slow machine cannot time a compiler out.
    let mut building = project.start(&["test", "--profile", "hack16"]);
    (0..9).for_each(|_| _ = building.until(|event| event["event"] == "verdict"));
    building.signal(Signal::INT);
    assert_eq!(
        building.finish().expect_status(130).verdict("hack16/hang")["verdict"],
        "skip"
    );

    for engine in [&[][..], &["--quick"], &["--quick"]] {
        let report = project
            .json(&[&["test", "--profile", "hack16", "--timeout", "3"], engine].concat())
            .expect_status(1);
        for (name, _, verdict, said) in MISDEEDS {
            let found = report.verdict(&format!("hack16/{name}"));
            assert_eq!(
                (&found["verdict"], &found["cached"]),
                (&verdict.into(), &false.into()),
                "{found}"
            );
            assert!(found["message"].as_str().unwrap().contains(said), "{found}");
        }
        assert_eq!(report.verdict("hack16/sail/early")["verdict"], "crash");
        assert_eq!((report.count("expected"), report.count("pass")), (10, 2));
    }
    assert!(
        project
            .published()
            .keys()
            .all(|name| name.contains("/one/") || name.contains("/two/"))
    );
}

#[test]
fn fail_fast_stops_and_still_adds_up() {
    let project = Project::with_programs();
    project.write("programs/other.asm", storing(3).replace("== 3", "== 4"));
    let report = project
        .json(&[
            "test",
            "--quick",
            "--profile",
            "hack16",
            "--fail-fast",
            "-j",
            "1",
        ])
        .expect_status(1);
    assert_eq!(
        report.verdicts(),
        [
            ("hack16/one", "pass"),
            ("hack16/other", "fail"),
            ("hack16/two", "skip")
        ]
    );
    assert_eq!(
        report.count("processes"),
        3,
        "two runs, and one for the cause"
    );
}

#[test]
fn a_toolchain_that_cannot_be_had_loses_every_test() {
    let mut project = Project::with_programs();
    project.environment.insert("CC", "no-such-compiler".into());
    let report = project.json(&["test"]).expect_status(3);
    assert_eq!(report.count("lost"), 4);
    report.expect_text("no-such-compiler");
}

#[test]
fn nothing_passing_is_not_success() {
    let project = Project::new();
    project
        .run(&["test"])
        .expect_status(1)
        .expect_text("0 passed, 0 failed (0 expected, 0 from cache)");
    project.write("idle.tst", "repeat { ticktock; }");
    project
        .run(&["test"])
        .expect_status(1)
        .expect_text("0 passed, 0 failed, 1 skipped (1 expected");
}

#[test]
fn a_program_that_cannot_be_a_test_is_an_error_and_not_left_out() {
    let project = Project::with_programs();
    project
        .write("programs/bare.asm", "HALT\n.assert A == 0")
        .write("programs/vacuous.asm", ".description x\nHALT");
    project
        .write("../secret.asm", storing(1))
        .write("programs/deeper/not-a-child.asm", storing(1));
    for (target, link) in [
        ("../../secret.asm", "out.asm"),
        ("nowhere", "dangling.asm"),
        ("nowhere", ".#one.asm"),
        ("one.asm", "in.asm"),
    ] {
        std::os::unix::fs::symlink(target, project.path("programs").join(link)).unwrap();
    }
    let report = project
        .json(&["test", "--quick", "--profile", "hack16"])
        .expect_status(1);
    assert_eq!(
        (
            report.count("expected"),
            report.count("pass"),
            report.count("error")
        ),
        (7, 3, 4)
    );
    report
        .expect_text("must have a description")
        .expect_text("has no assertion")
        .expect_text("outside the project");
}

#[test]
fn junit_has_a_case_for_every_test() {
    let project = Project::with_programs();
    project
        .write("programs/bad.asm", "D=2")
        .write("programs/idle.tst", "repeat { ticktock; }");
    project.edit("programs/two.asm", "== 2", "== 3");
    project
        .run(&[
            "test",
            "--quick",
            "--profile",
            "hack16",
            "--junit",
            "reports/all.xml",
        ])
        .expect_status(1);
    let xml = project.read("reports/all.xml");
    let document = roxmltree::Document::parse(&xml).unwrap();
    let cases = document
        .descendants()
        .filter(|node| node.has_tag_name("testcase"));
    let cases: Vec<_> = cases
        .map(|case| {
            (
                case.attribute("name").unwrap(),
                case.first_element_child()
                    .map(|child| child.tag_name().name()),
            )
        })
        .collect();
    let expected = [
        ("hack16/bad", Some("error")),
        ("hack16/one", None),
        ("hack16/programs/idle.tst", Some("skipped")),
        ("hack16/two", Some("failure")),
    ];
    assert_eq!(cases, expected);
    assert_eq!(
        ["tests", "failures", "errors"]
            .map(|name| document.root_element().attribute(name).unwrap()),
        ["4", "1", "1"]
    );
    assert!(xml.contains("programs/two.asm:5:1: error: assertion `R1 == 3` failed"));
    project
        .run(&["test", "one", "--quick", "--junit", "programs"])
        .expect_status(2)
        .expect_text("is a folder");
}

#[test]
fn a_sample_repeats_with_its_seed_and_gives_an_interval() {
    let project = Project::new();
    (0..20).for_each(|n| _ = project.write(format!("programs/p{n}.asm"), storing(n)));
    let sample = |seed| {
        project
            .json(&["test", "--quick", "--sample", "10", "--seed", seed])
            .expect_status(0)
    };
    let [first, again, other] = ["1", "1", "2"].map(sample);
    assert!(first.verdicts() == again.verdicts() && first.verdicts() != other.verdicts());
    assert_eq!(
        (
            first.count("expected"),
            &first.of("summary")[0]["sample"]["population"]
        ),
        (10, &40.into())
    );
    let run = project.run(&["test", "--quick", "--sample", "10", "--seed", "1"]);
    run.expect_text(
        "pass rate 100.0% (95% Wilson interval 72.2% to 100.0%)\n10 passed, 0 failed (10 expected, 10 from cache)\n",
    );
}
#[test]
fn a_course_folder_gets_a_line_for_each_project_and_failures_are_still_shown() {
    let project = Project::cold();
    let not = |parts: &str| format!("CHIP Not {{ IN in; OUT out; PARTS: {parts} }}");
    project
        .write("projects/2/a/Not.hdl", not("Nand(a=in, b=in, out=out);"))
        .write("projects/2/b/Not.hdl", not("Nand(a=in, b=false, out=out);"))
        .write("projects/10/Not.hdl", not(""))
        .write("mine/Not.hdl", not("Nand(a=in, b=true, out=out);"));
    let run = project.run(&["test"]);
    run.expect_status(1)
        .expect_text("pass    hack16/mine/Not.hdl#spec")
        .expect_text("out is 1, and should be 0")
        .expect_text("projects/2   1 passed, 1 failed (Not.hdl#spec)\nprojects/10  1 not begun (Not.hdl#spec)\nothers       1 passed\n");
    assert!(!run.stdout.contains("2/a/"), "{}", run.stdout);
    project
        .run(&["test", "."])
        .expect_text("pass    hack16/projects/2/a/Not.hdl#spec");
}

#[test]
fn the_overview_does_not_count_a_fault_of_the_assembler_against_project_4() {
    let project = Project::cold();
    let table = "[frontend.mine]\nfrom = 'asm'\nto = 'hack'\ninputs = ['words']\n\
                 run = ['cat', 'words']\noutput = 'stdout'";
    project
        .write("hackbuild.toml", table)
        .write("words", "0000000000000001\n")
        .write("04/Mult.asm", "@2\n")
        .write("04/Fill.asm", "D=D*A\n")
        .write("06/Add.asm", "@1\n");
    project.run(&["test"]).expect_status(1).expect_text(
        "04         1 failed (Fill.asm)\n\
         06         1 passed\n\
         assembler  1 failed (Mult.asm)\n",
    );
}
