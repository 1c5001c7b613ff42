//! Against a real server. Each test starts its own from the path in `HACKBUILD_TEST_CASD`.

use std::fs;
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;

use super::{expect_no_warning, expect_one_warning, free_address, passes, statuses, user};
use crate::support::{Project, Report, copy_tree, eventually, repository, storing};

/// Killed when dropped.
struct Casd {
    url: String,
    child: Child,
    _folder: TempDir,
}

impl Casd {
    /// Its workers see this machine's `/usr`, with each of `overlays` (`FILE:PLACE`) mounted on top.
    fn start(overlays: &[String]) -> Self {
        let program =
            PathBuf::from(std::env::var_os("HACKBUILD_TEST_CASD").expect("see docs/remote.md"));
        let (folder, address) = (TempDir::new().unwrap(), free_address());
        let system = ["/usr", "/bin", "/lib", "/lib64", "/etc/alternatives"].into_iter();
        let system = system.filter_map(|place| {
            Some(format!(
                "{}:{place}",
                fs::canonicalize(place).ok()?.display()
            ))
        });
        let child = Command::new(&program)
            .args([
                &format!("--bind={address}"),
                "--jobs=2",
                "--quota-high=1G",
                "--reserved=100M",
            ])
            .arg(format!(
                "--buildbox-run={}",
                program.with_file_name("buildbox-run").display()
            ))
            .arg("--runner-arg=--staging-mode=copy-or-link")
            .args(
                system
                    .chain(overlays.to_vec())
                    .map(|mount| format!("--runner-arg=--ro-bind-mount={mount}")),
            )
            .arg(folder.path())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .unwrap();
        let casd = Self {
            url: format!("grpc://{address}"),
            child,
            _folder: folder,
        };
        eventually("buildbox-casd listens", || {
            TcpStream::connect(&address).is_ok()
        });
        casd
    }
}

impl Drop for Casd {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        let _ = self.child.wait();
    }
}

/// A user with an empty cache, a program and the conformance tests. The tools are probed already.
fn newcomer() -> Project {
    let project = Project::cold();
    project.write(
        "programs/gcd.asm",
        fs::read(repository("programs/gcd.asm")).unwrap(),
    );
    copy_tree(&repository("tests/sail"), &project.path("tests/sail"));
    project.json(&["toolchain", "install"]).expect_status(0);
    project
}

#[track_caller]
fn passes_with_no_process(project: &Project, flag: &str, casd: &Casd) -> Report {
    let report = project
        .json(&["test", "--profile", "both", flag, &casd.url])
        .expect_status(0);
    expect_no_warning(&report);
    assert_eq!(report.count("processes"), 0);
    report
}

#[test]
#[ignore = "needs buildbox-casd; see docs/remote.md"]
fn a_warm_server_spares_a_user_whose_tools_are_in_another_folder() {
    let (casd, first, mut second) = (Casd::start(&[]), newcomer(), newcomer());
    let built = first
        .json(&["test", "--profile", "both", "--remote-cache", &casd.url])
        .expect_status(0);
    let (sail, moved) = (first.tool("sail", "path"), second.outside.join("tools"));
    copy_tree(Path::new(&sail).ancestors().nth(3).unwrap(), &moved);
    second
        .environment
        .insert("HACKBUILD_TOOLCHAIN_DIR", moved.clone().into());
    assert!(Path::new(&second.tool("sail", "path")).starts_with(moved));

    assert_eq!(
        passes_with_no_process(&second, "--remote-cache", &casd).verdicts(),
        built.verdicts()
    );
    assert!(!first.published().is_empty() && first.published() == second.published());
}

#[test]
#[ignore = "needs buildbox-casd; see docs/remote.md"]
fn with_both_caches_empty_the_workers_do_everything() {
    let (casd, first, second) = (Casd::start(&[]), newcomer(), newcomer());
    passes_with_no_process(&first, "--remote-exec", &casd);
    passes_with_no_process(&second, "--remote-cache", &casd);

    let local = Project::new();
    local
        .write("programs/gcd.asm", first.read("programs/gcd.asm"))
        .json(&["test"])
        .expect_status(0);
    assert!(!local.published().is_empty() && local.published() == first.published());
}

#[test]
#[ignore = "needs buildbox-casd; see docs/remote.md"]
fn killing_the_server_in_mid_build_changes_no_verdict() {
    let (casd, project) = (Casd::start(&[]), user());
    project
        .write("programs/two.asm", storing(2))
        .write("programs/wrong.asm", storing(3).replace("== 3", "== 4"));
    let mut live = project.start(&["test", "--profile", "both", "--remote-exec", &casd.url]);
    live.until(|event| event["status"] == "remote");
    drop(casd);
    let report = live.finish().expect_status(1);
    expect_one_warning(&report, "built here");
    assert!(report.count("processes") > 0);
    assert_eq!((report.count("pass"), report.count("fail")), (4, 2));
    assert!(
        report
            .verdicts()
            .iter()
            .all(|(test, verdict)| test.ends_with("wrong") == (*verdict == "fail"))
    );
}

#[test]
#[ignore = "needs buildbox-casd; see docs/remote.md"]
fn a_worker_with_another_c_toolchain_refuses_and_files_nothing() {
    let project = user();
    let header = project.outside.join("stdio.h");
    fs::write(
        &header,
        fs::read_to_string("/usr/include/stdio.h").unwrap() + "/* another release */\n",
    )
    .unwrap();
    let casd = Casd::start(&[format!("{}:/usr/include/stdio.h", header.display())]);
    let report = passes(
        &project,
        &["--remote-exec", &casd.url, "--remote-read-only"],
    );
    expect_one_warning(&report, "not the client's: /usr/include/stdio.h differs");
    assert_eq!(statuses(&report), ["remote", "ran", "remote"]);
    assert_eq!(
        statuses(&passes(&user(), &["--remote-cache", &casd.url])),
        ["ran"; 3]
    );
}

#[test]
#[ignore = "needs buildbox-casd; see docs/remote.md"]
fn a_failure_is_shared_and_a_timeout_is_not() {
    let casd = Casd::start(&[]);
    for flag in ["--remote-exec", "--remote-cache"] {
        let project = Project::new();
        project.write("programs/wrong.asm", storing(3).replace("== 3", "== 4"));
        let endless = "function main() -> unit = { while true do () }\n";
        project.write("tests/sail/hack16/endless.sail", endless);
        let report = project
            .json(&[
                "test",
                "--profile",
                "hack16",
                "--timeout",
                "6",
                flag,
                &casd.url,
            ])
            .expect_status(1);
        expect_no_warning(&report);
        // The endless test runs here, and so does the runner that finds the failure's cause.
        assert_eq!(
            (
                report.count("fail"),
                report.count("timeout"),
                report.count("processes")
            ),
            (1, 1, 2)
        );
    }
}

#[test]
#[ignore = "needs buildbox-casd; see docs/remote.md"]
fn the_server_is_told_the_platform() {
    let casd = Casd::start(&[]);
    let with = |property| {
        passes(
            &user(),
            &[
                "--remote-exec",
                &casd.url,
                "--remote-read-only",
                "--remote-property",
                property,
            ],
        )
    };
    assert_eq!(statuses(&with("OSFamily=linux")), ["remote"; 3]);
    expect_one_warning(&with("OSFamily=plan9"), "cannot run an action");
}
