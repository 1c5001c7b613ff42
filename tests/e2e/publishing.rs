//! What building and `clean` may touch at `.build`: nothing behind a link, and nothing of the user's.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use rustix::fs::{CWD, FileType, Mode, mknodat};

use crate::support::rig::ONE;
use crate::support::{Project, storing, tree};

/// Publishes an image, and starts no tool.
const ASSEMBLE: [&str; 2] = ["assemble", "one"];

fn project() -> Project {
    let project = Project::cold();
    project.write(ONE, storing(1));
    project
}

fn link(target: &Path, link: &Path) {
    fs::create_dir_all(link.parent().unwrap()).unwrap();
    symlink(target, link).unwrap();
}

fn fifo(path: &Path) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    mknodat(CWD, path, FileType::Fifo, Mode::RWXU, 0).unwrap();
}

#[test]
fn no_link_on_the_way_to_a_closure_is_followed() {
    for name in [
        ".build/hack16",
        ".build/hack16/asm",
        ".build/hack16/asm/one",
    ] {
        let project = project();
        project.run(&ASSEMBLE).expect_status(0);
        // What is behind the link looks like hackbuild's own, so only the link can protect it.
        let theirs = project.outside.join("theirs");
        fs::rename(project.path(name), &theirs).unwrap();
        link(&theirs, &project.path(name));
        let before = tree(&theirs);

        for value in [1, 2] {
            project.write(ONE, storing(value));
            project
                .run(&ASSEMBLE)
                .expect_status(3)
                .expect_text(&format!("/{name}` is a link"));
        }
        project.run(&["clean"]).expect_status(0);
        assert!(
            tree(&theirs) == before && project.path(name).is_symlink(),
            "{name}"
        );
    }
}

#[test]
fn a_remembered_test_is_not_confirmed_through_a_link() {
    let project = Project::with_one();
    project.test().expect_status(0);
    let theirs = project.outside.join("theirs");
    fs::rename(project.path(".build/hack16/asm"), &theirs).unwrap();
    link(&theirs, &project.path(".build/hack16/asm"));
    project
        .test()
        .expect_status(3)
        .expect_text("hack16/asm` is a link");

    fs::remove_file(project.path(".build/hack16/asm")).unwrap();
    assert_eq!(project.test().expect_status(0).count("processes"), 0);
    project.expect_executable("one", 1);
}

#[test]
fn a_folder_of_the_users_is_neither_replaced_nor_cleaned() {
    let project = project();
    project
        .write(".build/hack16/asm/one/all.csv", "grades")
        .write(".build/hack16/asm/one/one.hack", "0000\n");
    let before = tree(&project.path(".build/hack16"));
    project
        .run(&ASSEMBLE)
        .expect_status(3)
        .expect_text("asm/one` holds files that hackbuild did not write");
    project.run(&["clean"]).expect_status(0);
    assert!(tree(&project.path(".build/hack16")) == before);
}

#[test]
fn a_lock_that_is_a_link_or_a_fifo_is_an_error() {
    for lock in [
        "project/.build/.hackbuild.lock",
        "cache/hackbuild-v2/index.lock",
    ] {
        let project = project();
        let (lock, target) = (project.outside.join(lock), project.outside.join("target"));
        let name = lock.file_name().unwrap().display();
        link(&target, &lock);
        project
            .run(&ASSEMBLE)
            .expect_text(&format!("{name}` is a link"));
        assert!(!target.exists());

        fs::remove_file(&lock).unwrap();
        fifo(&lock);
        project
            .write(ONE, storing(2))
            .run(&ASSEMBLE)
            .expect_text(&format!("{name}` is a special file"));
    }
}

#[test]
fn recovery_takes_nothing_from_behind_a_link() {
    let project = project();
    let theirs = project.outside.join("theirs");
    project
        .write(theirs.join("place"), "hack16/asm/taken")
        .write(theirs.join("old/all.csv"), "grades");
    let before = tree(&theirs);
    link(&theirs, &project.path(".build/.hackbuild.staging"));
    for command in [&ASSEMBLE[..], &["clean"]] {
        project
            .run(command)
            .expect_status(3)
            .expect_text(".hackbuild.staging` is a link");
        assert!(tree(&theirs) == before);
    }
}

#[test]
fn clean_removes_only_what_hackbuild_wrote() {
    let project = Project::with_one();
    project
        .write("other.asm", storing(1))
        .write("T.cmp", "|RAM[1]|\n|0|\n");
    project.write(
        "T.tst",
        "load other.asm, compare-to T.cmp, output-list RAM[1]%D1.6.1; output;",
    );
    project
        .run(&["test", "--profile", "hack16", ONE, "other.asm", "T.tst"])
        .expect_status(0);
    assert_eq!(project.path(".build/hack16").read_dir().unwrap().count(), 3);

    let theirs = [
        ".gitkeep",
        "hack16/asm/one/mine.h",
        "hack16/file/mine/mine.c",
        "hack16/notes",
        "site/index.html",
    ];
    for name in theirs {
        project.write(Path::new(".build").join(name), name);
    }
    project.run(&["clean"]).expect_status(0);
    assert_eq!(
        tree(&project.path(".build")).keys().collect::<Vec<_>>(),
        theirs
    );
}

#[test]
fn a_lock_that_is_never_let_go_is_named() {
    let project = project();
    project.write(".build/.hackbuild.lock", "");
    let held = fs::File::open(project.path(".build/.hackbuild.lock")).unwrap();
    held.lock().unwrap();
    project
        .run(&ASSEMBLE)
        .expect_status(3)
        .expect_text("another hackbuild holds")
        .expect_text(".hackbuild.lock");
    held.unlock().unwrap();
    project.run(&ASSEMBLE).expect_status(0);
}

#[test]
fn what_the_user_adds_to_a_closure_stays() {
    let project = project();
    project.run(&ASSEMBLE).expect_status(0);
    let theirs = [
        ".build/hack16/asm/one/notes.txt",
        ".build/hack16/asm/one/sub/more",
    ];
    theirs.iter().for_each(|name| _ = project.write(name, name));
    for value in [1, 2] {
        project
            .write(ONE, storing(value))
            .run(&ASSEMBLE)
            .expect_status(0);
        assert_eq!(theirs.map(|name| project.read(name)), theirs);
    }
}

#[test]
fn no_option_writes_over_a_source() {
    let project = project();
    project.write("Mult.TST", "kept");
    link(Path::new(ONE), &project.path("link.xml"));
    let before = tree(&project.root);
    for file in [ONE, "Mult.TST", "link.xml", "hackbuild.toml"] {
        for [command, option] in [
            ["test", "--trace"],
            ["test", "--junit"],
            ["run", "--screen"],
            ["assemble", "-o"],
        ] {
            project
                .run(&[command, "one", option, file])
                .expect_status(2)
                .expect_text("would be lost");
        }
    }
    assert!(tree(&project.root) == before);
}
