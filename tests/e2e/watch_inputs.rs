//! `watch` follows whatever `test` would look at, and nothing else.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use crate::support::rig::ONE;
use crate::support::{Live, Project, storing};

const QUICK: [&str; 4] = ["watch", "--quick", "--profile", "hack16"];
const SCRIPT: &str =
    "load P.asm, compare-to P.cmp, repeat 9 { ticktock; } output-list RAM[1]%D1.6.1; output;";

#[track_caller]
fn expect_round(watch: &mut Live, verdicts: &[(&str, &str)]) {
    assert_eq!(watch.round().verdicts(), verdicts);
}

#[test]
fn a_program_that_gains_an_assertion_becomes_a_test() {
    let project = Project::new();
    project
        .write("04/P.tst", SCRIPT)
        .write("04/P.cmp", "|RAM[1]|\n|1|\n")
        .write("04/P.asm", "SET R1, 1\n");
    let mut watch = project.start(&QUICK);
    expect_round(&mut watch, &[("hack16/04/P.tst", "pass")]);
    project.write("04/P.asm", "SET R1, 1\nHALT\n.assert R1 == 2\n");
    expect_round(
        &mut watch,
        &[("hack16/04/P.asm", "fail"), ("hack16/04/P.tst", "pass")],
    );
}

#[test]
fn a_file_that_keeps_the_model_from_being_gathered_is_followed() {
    let project = Project::new();
    project
        .add_model()
        .write(ONE, storing(1))
        .write("sail/deep/extra.sail", "$include \"../../../out.sail\"\n");
    project.edit(
        "sail/core.sail",
        "$include \"memory.sail\"",
        "$include \"memory.sail\"\n$include \"deep/extra.sail\"",
    );
    let mut watch = project.start(&QUICK);
    expect_round(&mut watch, &[("hack16/one", "error")]);
    project.write("sail/deep/extra.sail", "// Mended.\n");
    expect_round(&mut watch, &[("hack16/one", "pass")]);
}

#[test]
fn a_file_that_was_missing_is_seen_when_it_comes() {
    for options in [&["a"][..], &["a", "--poll"]] {
        let project = Project::new();
        project
            .write("a/P.tst", SCRIPT.replace("P.asm", "../b/P.asm"))
            .write("a/P.cmp", "|RAM[1]|\n|1|\n");
        project
            .write("../staged", "SET R1, 1\n")
            .write("b/other.txt", "");
        let mut watch = project.start(&[&QUICK, options].concat());
        expect_round(&mut watch, &[("hack16/a/P.tst", "error")]);
        fs::rename(project.outside.join("staged"), project.path("b/p.ASM")).unwrap();
        expect_round(&mut watch, &[("hack16/a/P.tst", "pass")]);
    }
}

#[test]
fn each_link_of_a_chain_is_followed() {
    let project = Project::new();
    project
        .write(".files/good", storing(1))
        .write(".files/bad", storing(1).replace("== 1", "== 2"));
    for folder in [".links", "programs"] {
        fs::create_dir(project.path(folder)).unwrap();
    }
    symlink("../.files/good", project.path(".links/middle")).unwrap();
    symlink("../.links/middle", project.path(ONE)).unwrap();
    let mut watch = project.start(&QUICK);
    expect_round(&mut watch, &[("hack16/one", "pass")]);
    symlink("../.files/bad", project.path(".links/new")).unwrap();
    fs::rename(project.path(".links/new"), project.path(".links/middle")).unwrap();
    expect_round(&mut watch, &[("hack16/one", "fail")]);
}

#[test]
fn a_write_through_another_hard_link_is_seen() {
    let project = Project::new();
    let mut watch = project.write(ONE, storing(1)).start(&QUICK);
    expect_round(&mut watch, &[("hack16/one", "pass")]);
    fs::create_dir(project.outside.join("elsewhere")).unwrap();
    fs::hard_link(project.path(ONE), project.outside.join("elsewhere/link")).unwrap();
    project.write("../elsewhere/link", storing(1).replace("== 1", "== 2"));
    expect_round(&mut watch, &[("hack16/one", "fail")]);
}

#[test]
fn a_file_that_is_written_and_never_closed_is_read_in_the_end() {
    let project = Project::new();
    let mut watch = project.write(ONE, storing(1)).start(&QUICK);
    expect_round(&mut watch, &[("hack16/one", "pass")]);
    let mut file = fs::File::options()
        .append(true)
        .open(project.path(ONE))
        .unwrap();
    file.write_all(b".assert R1 == 2\n").unwrap();
    expect_round(&mut watch, &[("hack16/one", "fail")]);
}

#[test]
fn a_file_that_stays_open_does_not_hold_up_other_saves() {
    let project = Project::with_programs();
    let mut watch = project.start(&QUICK);
    watch.round();
    // One is nothing to hackbuild, and the other is a test.
    let mut files =
        ["log.h", "programs/two.asm"].map(|name| fs::File::create(project.path(name)).unwrap());
    std::thread::scope(|scope| {
        let (_keep_writing, stop) = channel::<()>();
        scope.spawn(move || {
            while stop.recv_timeout(Duration::from_millis(50)) == Err(RecvTimeoutError::Timeout) {
                files
                    .iter_mut()
                    .for_each(|file| file.write_all(b"more\n").unwrap());
            }
        });
        project.write("programs/three.asm", storing(3));
        assert_eq!(watch.round().verdict("hack16/three")["verdict"], "pass");
    });
}
