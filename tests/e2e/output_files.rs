//! An option that writes a file replaces only a file of the same kind, and only with a complete file.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::{Project, storing, tree};

/// Each option that writes a file, after the arguments that it needs.
const OPTIONS: [&[&str]; 5] = [
    &["test", "one", "--quick", "--trace"],
    &["test", "one", "--quick", "--junit"],
    &["test", "one", "--quick", "--coverage"],
    &["run", "one", "--quick", "--screen"],
    &["assemble", "one", "-o"],
];

fn project() -> Project {
    let project = Project::cold();
    project.write("programs/one.asm", storing(1));
    project
}

fn with<'a>(arguments: &[&'a str], file: &'a str) -> Vec<&'a str> {
    [arguments, &[file]].concat()
}

#[test]
fn a_file_of_another_kind_is_never_replaced_whatever_its_name() {
    let project = project();
    let files = [
        "VMTranslator.py",
        "notes",
        "report.xml",
        "trace.json",
        "lcov.info",
        "screen.png",
        "one.hack",
    ];
    for file in files {
        project.write(file, "print('my work')\n");
    }
    let before = tree(&project.root);
    for arguments in OPTIONS {
        for file in files {
            project
                .run(&with(arguments, file))
                .expect_status(2)
                .expect_text("would be lost");
        }
    }
    assert!(tree(&project.root) == before);
}

#[test]
fn each_option_replaces_its_own_kind_of_file_and_no_other_options() {
    let project = project();
    for (index, arguments) in OPTIONS.iter().enumerate() {
        let file = format!("new/folder/{index}");
        project.run(&with(arguments, &file)).expect_status(0);
        for (other_index, other) in OPTIONS.iter().enumerate() {
            project
                .run(&with(other, &file))
                .expect_status(if other_index == index { 0 } else { 2 });
        }
    }
    assert_eq!(tree(&project.path("new")).len(), OPTIONS.len());
}

#[test]
fn two_options_cannot_name_one_file() {
    let project = project();
    symlink("out", project.path("link")).unwrap();
    for second in ["out", "./programs/../out", "link"] {
        let run = project.run(&["test", "--quick", "--junit", "out", "--coverage", second]);
        run.expect_status(2).expect_text("give each its own file");
    }
    project
        .run(&["test", "--quick", "--trace", "out", "--junit", "out"])
        .expect_status(2);
    assert!(!project.path("out").exists());
}

#[test]
fn a_file_that_the_command_reads_is_kept_even_if_it_is_of_the_same_kind() {
    let project = project();
    project
        .run(&["assemble", "one", "-o", "one.hack"])
        .expect_status(0);
    project
        .run(&["test", "--quick", "--trace", "tool/data.json"])
        .expect_status(0);
    project.write(
        "hackbuild.toml",
        "[frontend.vm]\nfrom = 'vm'\nto = 'asm'\ninputs = ['tool']\nrun = ['true']\n",
    );
    let before = tree(&project.root);
    project
        .run(&["assemble", "one.hack", "--plain", "-o", "one.hack"])
        .expect_status(2)
        .expect_text("this command reads");
    project
        .run(&["test", "--quick", "--trace", "tool/data.json"])
        .expect_status(2)
        .expect_text("this command reads");
    assert!(tree(&project.root) == before);
}

#[test]
fn a_replaced_file_keeps_its_permissions_and_a_link_to_it_stays_a_link() {
    let project = project();
    project.write("private.info", "");
    fs::set_permissions(project.path("private.info"), Permissions::from_mode(0o600)).unwrap();
    symlink("private.info", project.path("link")).unwrap();
    project
        .run(&["test", "--quick", "--coverage", "link"])
        .expect_status(0);
    assert!(
        project.path("link").is_symlink() && project.read("private.info").contains("end_of_record")
    );
    assert_eq!(
        project
            .path("private.info")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
}

#[test]
fn a_device_is_written_to_and_not_replaced() {
    let project = project();
    project
        .run(&[
            "test",
            "--quick",
            "--coverage",
            "/dev/stdout",
            "--trace",
            "/dev/null",
        ])
        .expect_status(0)
        .expect_text("end_of_record");
}

#[test]
fn an_interrupted_or_killed_run_leaves_the_old_reports() {
    let project = project();
    let reports = [
        "--coverage",
        "reports/lcov",
        "--junit",
        "reports/junit",
        "--trace",
        "reports/trace",
    ];
    project
        .run(&[&["test", "--quick"], &reports[..]].concat())
        .expect_status(0);
    let before = tree(&project.path("reports"));
    project.write(
        "programs/one.asm",
        ".description Never ends\n.max_steps 1000000000000\n(X)\nINC R0\nGOTO X\nHALT\n.assert A == 0\n",
    );
    let arguments = [&["test", "--quick"], &reports[..]].concat();

    let mut killed = project.start(&arguments);
    killed.until(|event| event["event"] == "plan");
    killed.signal(rustix::process::Signal::KILL);
    killed.finish();
    assert!(tree(&project.path("reports")) == before);

    let mut interrupted = project.start(&arguments);
    interrupted.until(|event| event["event"] == "plan");
    interrupted.signal(rustix::process::Signal::INT);
    interrupted.finish();
    assert_eq!(tree(&project.path("reports"))["lcov"], before["lcov"]);
}

#[test]
fn init_adds_to_a_configuration_that_was_saved_as_utf16_without_damaging_it() {
    let project = Project::cold();
    let utf16: Vec<u8> = "\u{feff}# My course.\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    project
        .write("hackbuild.toml", utf16)
        .run(&["init", "--shift"])
        .expect_status(0);
    assert!(project.read("hackbuild.toml").starts_with("# My course.\n"));
    project.run(&["list"]).expect_status(0);
}
