//! A tool affects only its own processes, cannot have too many, and leaves none behind.

use std::process::Stdio;

use super::*;
use crate::support::eventually;

#[test]
fn another_process_cannot_be_signalled_limited_or_slowed() {
    let Some(mut project) = confined() else {
        return;
    };
    // This process ends when its input is closed.
    let mut bystander = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let code = format!(
        "\
import fcntl, resource
actions = [
    lambda process: resource.prlimit(process, resource.RLIMIT_NOFILE, (50, 50)),
    lambda process: os.setpriority(os.PRIO_PROCESS, process, 19),
    lambda process: os.sched_setaffinity(process, [min(os.sched_getaffinity(0))]),
    lambda process: os.sched_setscheduler(process, os.SCHED_BATCH, os.sched_param(0)),
    lambda process: os.kill(process, signal.SIGKILL),
]
child = subprocess.Popen(['sleep', '600'])
for action in actions:
    refused(action, {bystander})
    action(child.pid)
assert child.wait() == -signal.SIGKILL
refused(fcntl.fcntl, os.pipe()[0], fcntl.F_SETOWN, {bystander})",
        bystander = bystander.id()
    );
    expect_on_every_abi(&mut project, &code);
    assert!(bystander.wait().unwrap().success());
}

#[test]
fn a_descendant_in_a_new_session_or_group_ends_with_the_run() {
    let Some(project) = confined() else { return };
    let code = "\
import os, subprocess
subprocess.Popen(['sleep', '600'], start_new_session=True)
subprocess.Popen(['sleep', '600'], preexec_fn=os.setpgrp)";
    assert_eq!(after(&project, code), "");
    assert_eq!(project.processes().len(), 0);
}

#[test]
fn a_descendant_in_a_new_session_ends_when_hackbuild_is_killed() {
    let Some(project) = confined() else { return };
    use_shell(
        &project,
        "setsid sh -c ': > started; sleep 600' & sleep 600",
    );
    let mut hackbuild = project
        .command(&["test", "07"])
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the descendant starts", || has_written(&project, "started"));
    assert!(project.processes().len() > 2);
    hackbuild.kill().unwrap();
    hackbuild.wait().unwrap();
    eventually("every descendant ends", || project.processes().is_empty());
}

#[test]
fn processes_and_threads_are_limited_only_while_they_exist() {
    let Some(project) = confined() else { return };
    let processes =
        "import os, signal\nfor _ in range(300):\n    if os.fork() == 0: signal.pause()";
    let threads = "\
import _thread, time
_thread.stack_size(1 << 16)
for _ in range(2100): _thread.start_new_thread(time.sleep, (600,))";
    for code in [processes, threads] {
        assert!(
            after(&project, code).contains("more than the limit of 256 processes or 2048 threads"),
            "{code}"
        );
    }
    // The shell gets SIGCHLD while it forks the rest of each pipeline, and each turn leaves an orphan.
    let turns = "for turn in $(seq 270); do true | true | (true &) || exit 1; done";
    use_shell(
        &project,
        &format!("{turns}; printf '@15\\nD=A\\n@256\\nM=D\\n' > Add.asm"),
    );
    project.json(&["test", "07"]).expect_status(0);
}
