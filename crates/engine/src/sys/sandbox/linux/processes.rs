//! Counts and measures the processes of a tool, all of which are in one process group.

use std::io;
use std::time::Duration;

use rustix::process::{Pid, WaitOptions, waitpid};

/// The unit of the times in `/proc/PID/stat` on both architectures.
const CLOCK_TICK: Duration = Duration::from_millis(10);

/// Whether the process or thread `id` is in `group`.
#[expect(unsafe_code)]
pub fn is_member(id: libc::pid_t, group: Pid) -> bool {
    // SAFETY: the call takes an integer. rustix's version cannot return the group of a kernel
    // thread, which is 0.
    id > 0 && unsafe { libc::getpgid(id) } == group.as_raw_pid()
}

/// Keeps a tool within its limits on processes and threads.
///
/// The supervisor hears when a process starts but not when it ends, so the counts are upper bounds.
/// They are corrected from `/proc` when they reach a limit. That can miss one start in progress for
/// each thread of the tool.
pub struct ProcessCounter {
    group: Pid,
    processes: usize,
    threads: usize,
    max_processes: usize,
    max_threads: usize,
}

impl ProcessCounter {
    pub fn new(group: Pid, max_processes: usize, max_threads: usize) -> Self {
        Self {
            group,
            processes: 1,
            threads: 1,
            max_processes,
            max_threads,
        }
    }

    /// Returns whether there is room for another process or thread, and counts it if so.
    pub fn admit(&mut self, is_process: bool) -> io::Result<bool> {
        if !self.has_room(is_process) {
            self.recount()?;
            if !self.has_room(is_process) {
                return Ok(false);
            }
        }
        self.processes += usize::from(is_process);
        self.threads += 1;
        Ok(true)
    }

    fn has_room(&self, is_process: bool) -> bool {
        self.threads < self.max_threads && (!is_process || self.processes < self.max_processes)
    }

    fn recount(&mut self) -> io::Result<()> {
        self.processes = 0;
        self.threads = 0;
        for process in members(self.group)? {
            // An orphan has become hackbuild's child, and exists until hackbuild reaps it.
            if process != self.group
                && matches!(waitpid(Some(process), WaitOptions::NOHANG), Ok(Some(_)))
            {
                continue;
            }
            self.processes += 1;
            self.threads += Status::of(process).map_or(1, |status| status.threads);
        }
        Ok(())
    }
}

/// How much of `elapsed` counts against the tool's timeout. Time spent waiting for a processor does
/// not count, unless the tool's own processes were using the processors. Returns `None` if the
/// kernel does not record that wait.
pub fn time_used(group: Pid, elapsed: Duration) -> Option<Duration> {
    waiting_time(&format!("/proc/{}", group.as_raw_pid()))?;
    let mut running = Duration::ZERO;
    let mut waiting = Duration::ZERO;
    for process in members(group).ok()? {
        running += Status::of(process).map_or(Duration::ZERO, |status| status.processor_time);
        let threads = std::fs::read_dir(format!("/proc/{}/task", process.as_raw_pid()));
        for thread in threads.into_iter().flatten().flatten() {
            waiting += waiting_time(&thread.path().to_string_lossy()).unwrap_or_default();
        }
    }
    Some(running.max(elapsed.saturating_sub(waiting)))
}

/// How long the thread with this folder in `/proc` has been ready to run without running.
fn waiting_time(folder: &str) -> Option<Duration> {
    let text = std::fs::read_to_string(format!("{folder}/schedstat")).ok()?;
    Some(Duration::from_nanos(text.split(' ').nth(1)?.parse().ok()?))
}

fn members(group: Pid) -> io::Result<Vec<Pid>> {
    let mut members = Vec::new();
    for entry in fs_err::read_dir("/proc")? {
        if let Ok(id) = entry?.file_name().to_string_lossy().parse()
            && is_member(id, group)
        {
            members.extend(Pid::from_raw(id));
        }
    }
    Ok(members)
}

struct Status {
    threads: usize,
    /// The time of the process itself and of the children that it has reaped.
    processor_time: Duration,
}

impl Status {
    /// Returns `None` if the process is gone.
    fn of(process: Pid) -> Option<Self> {
        let bytes = std::fs::read(format!("/proc/{}/stat", process.as_raw_pid())).ok()?;
        // The second field is the program's name in parentheses, which may itself contain any
        // bytes.
        let text = String::from_utf8_lossy(&bytes);
        let fields: Vec<_> = text.rsplit_once(") ")?.1.split(' ').collect();
        // The fields are numbered as in the manual page proc_pid_stat(5).
        let field = |number: usize| fields.get(number - 3)?.parse::<u32>().ok();
        let ticks = field(14)? + field(15)? + field(16)? + field(17)?;
        Some(Self {
            threads: field(20)? as usize,
            processor_time: CLOCK_TICK * ticks,
        })
    }
}
