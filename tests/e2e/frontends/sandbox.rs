//! A frontend reads what it declares, and writes only in its own folder.

#[cfg(target_arch = "x86_64")]
mod calls;
mod classmates;
mod files;
mod lookups;
mod processes;
mod sockets;

use std::net::TcpListener;
use std::process::Command;

use super::*;
use crate::support::rig::not_run;

/// `None` if this system has no sandbox.
fn confined() -> Option<Project> {
    let project = with_translator();
    let sandbox = project.json(&["toolchain", "show"]).of("sandbox")[0]["message"]
        .as_str()
        .unwrap()
        .to_owned();
    if sandbox.starts_with("Landlock") {
        return Some(project);
    }
    not_run(&format!("the sandbox is {sandbox}"));
    None
}

/// The message of the test of `Add.vm`, whose translator first runs `code`.
fn after(project: &Project, code: &str) -> String {
    project.write(
        TRANSLATOR,
        format!("{code}\n{}", include_str!("VMTranslator.py")),
    );
    message(&project.json(&["test", "07"]), ADD)
}

/// Whether a tool that is running has written a file called `name`.
fn has_written(project: &Project, name: &str) -> bool {
    walkdir::WalkDir::new(&project.cache)
        .into_iter()
        .flatten()
        .any(|entry| entry.file_name() == name)
}

/// Python functions for the code that [`expect_on_every_abi`] runs.
const PRELUDE: &str = "\
import ctypes, errno, os, signal, socket, subprocess, sys
def refused(action, *arguments, **options):
    try: action(*arguments, **options)
    except OSError as error: assert error.errno in (errno.EPERM, errno.EACCES, errno.ENOTTY), error
    else: raise AssertionError(f'{action} was allowed with {arguments}')
def lacking(number):
    result = ctypes.CDLL(None, use_errno=True).syscall(*map(ctypes.c_long, [number, 0, 0, 0, 0, 0]))
    assert (result, ctypes.get_errno()) == (-1, errno.ENOSYS), number
";

/// Expects the assertions in `code` to hold on this kernel, and when hackbuild acts as on a kernel whose Landlock guards
/// neither truncation nor signals nor sockets.
#[track_caller]
fn expect_on_every_abi(project: &mut Project, code: &str) {
    for abi in ["2", "10"] {
        project
            .environment
            .insert("HACKBUILD_LANDLOCK_ABI", abi.into());
        assert_eq!(
            after(project, &format!("{PRELUDE}{code}\n# {abi}")),
            "",
            "with Landlock {abi}"
        );
    }
}

#[test]
fn an_undeclared_input_is_an_error_that_names_the_remedy() {
    let Some(project) = confined() else { return };
    project.write("tool/table.txt", "x");
    for (path, remedy) in [
        ("tool/table.txt".into(), "`inputs` of [frontend.vm]"),
        (project.path("tool/table.txt"), "by a relative path"),
    ] {
        assert!(after(&project, &format!("open({path:?})")).contains("Error: [Errno"));
        project
            .run(&["test", "07"])
            .expect_status(1)
            .expect_text(remedy);
    }
    project.edit("hackbuild.toml", "*.py", "*");
    assert_eq!(after(&project, "open('tool/table.txt')"), "");
}

#[test]
fn it_cannot_write_outside_connect_or_take_all_memory() {
    let Some(project) = confined() else { return };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!(
        "import socket; socket.create_connection(('127.0.0.1', {}))",
        listener.local_addr().unwrap().port()
    );
    let before = crate::support::tree(&project.path("07"));
    let writes = [
        project.path("07/Add/Add.vm"),
        project.outside.join("new"),
        project.stored("new"),
    ];
    for code in writes
        .iter()
        .map(|path| format!("open({path:?}, 'w')"))
        .chain([connect])
    {
        assert!(after(&project, &code).contains("PermissionError"), "{code}");
    }
    for kind in ["S_IFCHR", "S_IFBLK"] {
        let code = format!("import os, stat; os.mknod('device', stat.{kind}, os.makedev(1, 3))");
        assert!(after(&project, &code).contains("PermissionError"), "{code}");
    }
    assert!(after(&project, "bytearray(5 << 30)").contains("MemoryError"));
    assert!(
        crate::support::tree(&project.path("07")) == before
            && !project.outside.join("new").exists()
    );
    assert_eq!(
        after(&project, "import tempfile; tempfile.TemporaryFile()"),
        ""
    );
}

#[test]
fn a_virtual_environment_works_and_its_packages_are_in_the_key() {
    let Some(mut project) = confined() else {
        return;
    };
    let environment = project.path(".venv");
    assert!(
        Command::new("python3")
            .args(["-m", "venv", "--without-pip"])
            .arg(&environment)
            .status()
            .unwrap()
            .success()
    );
    project
        .environment
        .insert("PATH", environment.join("bin").into());
    let packages = environment
        .join("lib")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path()
        .join("site-packages");
    project.write(packages.join("installed.py"), "");
    assert_eq!(after(&project, "import installed"), "");
    std::fs::remove_file(packages.join("installed.py")).unwrap();
    assert!(after(&project, "import installed").contains("No module named"));
}

#[test]
fn a_version_manager_is_asked_for_the_real_program() {
    let mut project = course();
    let manager = project.outside.join(".toolenv");
    for (version, value) in [("1", 15), ("2", 16)] {
        std::fs::create_dir_all(manager.join(format!("versions/{version}/bin"))).unwrap();
        project.write(
            manager.join(format!("versions/{version}/share/code")),
            format!("@{value}\nD=A\n@256\nM=D\n"),
        );
        project.script(
            &format!(".toolenv/versions/{version}/bin/tool"),
            &format!("cat \"${{0%/*}}/../share/code\" # {version}"),
        );
    }
    ["bin", "shims"]
        .iter()
        .for_each(|folder| std::fs::create_dir(manager.join(folder)).unwrap());
    project.script(
        ".toolenv/bin/toolenv",
        &format!(
            "echo \"{}/versions/$(cat .tool-versions)/bin/$2\"",
            manager.display()
        ),
    );
    project.script(".toolenv/shims/tool", "exit 9");
    project.environment.insert(
        "PATH",
        format!("{}/shims:/usr/bin:/bin", manager.display()).into(),
    );
    configure(&project, "run = ['tool']\noutput = 'stdout'");
    project
        .write(".tool-versions", "1")
        .json(&["test", "07"])
        .expect_status(0);
    assert_eq!(project.json(&["test", "07"]).count("processes"), 0);
    assert_eq!(
        project
            .write(".tool-versions", "2")
            .json(&["test", "07"])
            .verdicts(),
        [(ADD, "fail")]
    );
}
