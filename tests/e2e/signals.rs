//! Suspension: by Ctrl-Z, which hackbuild passes on, and by SIGSTOP, which it cannot notice.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::process::Signal;

use crate::support::rig::TEST;
use crate::support::{Live, Project, eventually};

/// Far more than copying a file takes. A suspension lasts this long.
const TIMEOUT: Duration = Duration::from_secs(4);

/// The state's letter: `T` when stopped, `Z` when ended and not yet reaped.
fn state(process: &str) -> char {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    stat.rsplit_once(") ").unwrap().1.chars().next().unwrap()
}

/// A build whose compiler has done its work, and waits for leave to exit.
struct HeldBuild {
    live: Live,
    hackbuild: String,
    compiler: String,
    /// A child of the compiler.
    sleeper: String,
    leave: PathBuf,
}

impl HeldBuild {
    fn start(project: &Project) -> Self {
        // A first build crashes after the real work, so that the second has next to none to fit into its timeout.
        let [ids, leave, made] = ["ids", "leave", "made"].map(|name| project.outside.join(name));
        project.hook(
            "cc",
            &format!(
                "\"$real\" \"$@\"; cp hackbuild_out '{}'; exit 2",
                made.display()
            ),
        );
        project.test().expect_status(1);
        let name = format!("sleep 300 & echo $PPID $$ $! > '{}'", ids.display());
        let wait = format!(
            "until [ -e '{}' ]; do sleep 0.01 & wait $!; done",
            leave.display()
        );
        project.hook(
            "cc",
            &format!(
                "cp '{}' hackbuild_out; {name}; {wait}; exit 0",
                made.display()
            ),
        );

        let timeout = TIMEOUT.as_secs().to_string();
        let mut command =
            project.command(&[&["--format", "json"], &TEST[..], &["--timeout", &timeout]].concat());
        // As a shell starts a job. The kernel ignores SIGTSTP in a group that no shell could continue.
        command.process_group(0);
        let live = Live::start(command);
        eventually("the compiler waits", || {
            fs::read_to_string(&ids).is_ok_and(|text| text.ends_with('\n'))
        });
        let ids: Vec<_> = fs::read_to_string(&ids)
            .unwrap()
            .split_whitespace()
            .map(String::from)
            .collect();
        let [hackbuild, compiler, sleeper] = ids.try_into().unwrap();
        Self {
            live,
            hackbuild,
            compiler,
            sleeper,
            leave,
        }
    }

    fn expect_pass(self) {
        assert_eq!(
            self.live.finish().expect_status(0).verdicts(),
            [("hack16/one", "pass")]
        );
    }
}

#[test]
#[ignore = "slow"]
fn ctrl_z_stops_the_children_and_the_timeout_until_fg() {
    let project = Project::with_wrapped_tools();
    let build = HeldBuild::start(&project);
    for pause in [Duration::ZERO, TIMEOUT] {
        build.live.signal(Signal::TSTP);
        eventually("all are stopped", || {
            [&build.hackbuild, &build.compiler, &build.sleeper]
                .iter()
                .all(|process| state(process) == 'T')
        });
        std::thread::sleep(pause);
        build.live.signal(Signal::CONT);
        eventually("the children go on", || state(&build.sleeper) != 'T');
    }
    fs::write(&build.leave, "").unwrap();
    build.expect_pass();
}

#[test]
#[ignore = "slow"]
fn a_child_that_ended_during_a_sigstop_gets_its_verdict() {
    let project = Project::with_wrapped_tools();
    let build = HeldBuild::start(&project);
    build.live.signal(Signal::STOP);
    eventually("hackbuild is stopped", || state(&build.hackbuild) == 'T');
    fs::write(&build.leave, "").unwrap();
    eventually("the compiler has ended", || state(&build.compiler) == 'Z');
    std::thread::sleep(TIMEOUT);
    build.live.signal(Signal::CONT);
    build.expect_pass();
}

#[test]
#[ignore = "slow"]
fn children_do_not_outlive_a_hackbuild_that_is_killed_while_suspended() {
    let project = Project::with_wrapped_tools();
    let build = HeldBuild::start(&project);
    build.live.signal(Signal::TSTP);
    eventually("a child is stopped", || state(&build.sleeper) == 'T');
    build.live.signal(Signal::KILL);
    project.expect_no_children();
}

#[test]
fn ctrl_z_in_the_full_screen_gives_the_terminal_back_until_fg() {
    const ENTER: &str = "\x1b[?1049h";
    const LEAVE: &str = "\x1b[?1049l";
    let project = Project::with_one();
    // The shell does not mend the terminal's settings after a job stops, so `stty` shows what hackbuild left.
    let session = project.script(
        "session",
        "set -m\nbefore=$(stty -g)\n\"$BINARY\" watch --quick --profile hack16\n\
         [ \"$(stty -g)\" = \"$before\" ] && echo restored\nread _\nfg",
    );
    let mut command = project.command_of("script");
    command
        .args(["-qec", "exec \"$SESSION\"", "/dev/null"])
        .env("SESSION", session)
        .env("SHELL", "/bin/sh");
    command
        .env("BINARY", env!("CARGO_BIN_EXE_hackbuild"))
        .env("TERM", "xterm");
    let mut terminal = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("this test needs `script`");
    let (mut keys, mut output) = (
        terminal.stdin.take().unwrap(),
        terminal.stdout.take().unwrap(),
    );
    let shown = Arc::new(Mutex::new(String::new()));
    let written = shown.clone();
    std::thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok(count @ 1..) = output.read(&mut buffer) {
            written
                .lock()
                .unwrap()
                .push_str(&String::from_utf8_lossy(&buffer[..count]));
        }
    });
    let expect = |text: &str| {
        eventually(&format!("the terminal shows {text:?}"), || {
            let mut shown = shown.lock().unwrap();
            let found = shown.find(text);
            shown.drain(..found.map_or(0, |start| start + text.len()));
            found.is_some()
        });
    };

    expect(ENTER);
    expect("1 passed");
    keys.write_all(b"\x1a").unwrap();
    expect(LEAVE);
    expect("restored");
    keys.write_all(b"\n").unwrap();
    expect(ENTER);
    expect("1 passed");
    // With no Enter after it, this arrives only in raw mode.
    keys.write_all(b"q").unwrap();
    expect(LEAVE);
    assert!(terminal.wait().unwrap().success());
}
