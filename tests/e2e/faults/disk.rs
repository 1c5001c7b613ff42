//! Full and read-only disks. They are real mounts in a private namespace, so they bind root too.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use crate::support::rig::{ONE, TEST, not_run};
use crate::support::{Project, Report, Run, copy_tree, storing, tree};

/// A user and mount namespace, which lasts until this is dropped.
struct Mounts<'a> {
    project: &'a Project,
    holder: Child,
}

impl<'a> Mounts<'a> {
    /// `None`, after saying so, where the system does not allow it.
    fn new(project: &'a Project) -> Option<Self> {
        let mut trial = project.command_of("unshare");
        trial
            .args(["-rm", "mount", "-t", "tmpfs", "trial"])
            .arg(&project.outside);
        if !trial.output().is_ok_and(|output| output.status.success()) {
            not_run("it needs user namespaces, and `unshare -rm mount` fails");
            return None;
        }
        let mut command = project.command_of("unshare");
        command
            .args(["-rm", "sh", "-c", "echo; read _"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut holder = command.spawn().unwrap();
        let said = BufReader::new(holder.stdout.take().unwrap())
            .read_line(&mut String::new())
            .unwrap();
        assert_eq!(said, 1, "the namespace was not made");
        Some(Self { project, holder })
    }

    fn run(&self, words: &[&str]) -> Run {
        let mut command = self.project.command_of("nsenter");
        command
            .args([
                "-U",
                "-m",
                "--preserve-credentials",
                "-t",
                &self.holder.id().to_string(),
            ])
            .args(words);
        Run::of(command)
    }

    fn hackbuild(&self, arguments: &[&str]) -> Report {
        let root = self.project.root.to_str().unwrap();
        self.run(
            &[
                &[
                    env!("CARGO_BIN_EXE_hackbuild"),
                    "-C",
                    root,
                    "--format",
                    "json",
                ],
                arguments,
            ]
            .concat(),
        )
        .into()
    }

    /// What `path` is inside the namespace.
    fn inside(&self, path: &Path) -> PathBuf {
        format!("/proc/{}/root{}", self.holder.id(), path.display()).into()
    }

    fn make_read_only(&self, folder: &Path) {
        let folder = folder.to_str().unwrap();
        self.run(&["mount", "--bind", "-o", "ro", folder, folder])
            .expect_status(0);
    }

    /// Puts a copy of `folder` on a small disk of its own.
    fn make_small(&self, folder: &Path) {
        self.run(&[
            "mount",
            "-t",
            "tmpfs",
            "-o",
            "size=16m",
            "small",
            folder.to_str().unwrap(),
        ])
        .expect_status(0);
        copy_tree(folder, &self.inside(folder));
    }

    /// Fills the disk at `folder` until `free` KiB are left.
    fn leave(&self, folder: &Path, free: u64) {
        let mut filler = fs::File::create(self.inside(folder).join(".filler")).unwrap();
        assert_eq!(
            filler.write_all(&vec![1; 17 << 20]).unwrap_err().kind(),
            std::io::ErrorKind::StorageFull
        );
        filler
            .set_len(filler.metadata().unwrap().len().saturating_sub(free << 10))
            .unwrap();
    }
}

impl Drop for Mounts<'_> {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        self.holder.wait().unwrap();
    }
}

#[test]
#[ignore = "slow"]
fn a_full_cache_disk_is_named_as_the_cause_and_loses_nothing() {
    let project = Project::with_one();
    project.test().expect_status(0);
    let Some(mounts) = Mounts::new(&project) else {
        return;
    };
    mounts.make_small(&project.cache);
    // A little more room each time moves the failure through the writes of a build, the tools' own among them.
    let (mut free, mut value) = (0, 1);
    loop {
        value += 1;
        let before = project.write(ONE, storing(value)).published();
        mounts.leave(&project.cache, free);
        let report = mounts.hackbuild(&TEST);
        if report.status == 0 {
            break;
        }
        let said = format!(
            "with {free} KiB free:\n{}\n{}",
            report.stdout, report.stderr
        );
        assert!(report.status == 3 && report.stderr.is_empty(), "{said}");
        assert!(
            said.contains("No space left on device") || said.contains("is full"),
            "{said}"
        );
        assert!(
            report.count("pass") == 1
                || (report.count("lost") == 1 && project.published() == before),
            "{said}"
        );
        free += if free < 192 { 64 } else { free / 40 * 4 };
    }
    assert!(value > 6);

    mounts.leave(&project.cache, 16 << 10);
    mounts.hackbuild(&["cache", "verify"]).expect_status(0);
    for tried in 2..value {
        project.write(format!("programs/p{tried}.asm"), storing(tried));
    }
    project.write(ONE, storing(1));
    assert_eq!(
        mounts
            .hackbuild(&[&TEST[..], &["one"]].concat())
            .expect_status(0)
            .count("processes"),
        0
    );
    mounts.hackbuild(&TEST).expect_status(0);

    // Collecting is the way out, so it must work with no room at all.
    mounts.leave(&project.cache, 0);
    let collected = mounts
        .hackbuild(&["cache", "gc", "--max-size", "1MiB"])
        .expect_status(0);
    assert!(
        collected.events[0]["entries"].as_u64() > Some(0)
            && collected.events[0]["removed_bytes"].as_u64() > Some(0)
    );
}

#[test]
fn output_that_a_full_disk_cut_short_is_neither_judged_nor_cached() {
    // Each tool fills the disk, ignores the failure of its last write, and makes room again before it exits.
    let cases = [
        (
            "size=16m",
            "head -c 20000000 /dev/zero > filler/0",
            "yes // | head -n 9000 >> One.asm; cat end >> One.asm",
        ),
        (
            "nr_inodes=300",
            "touch $(seq -f filler/%g 400)",
            "cp end copy; cat copy >> One.asm",
        ),
    ];
    for (limit, fill, write_the_end) in cases {
        let project = Project::cold();
        if !project
            .run(&["toolchain", "show"])
            .stdout
            .contains("and seccomp")
        {
            return not_run("there is no sandbox");
        }
        let Some(mounts) = Mounts::new(&project) else {
            return;
        };
        let table = "[frontend.vm]\nfrom = 'vm'\nto = 'asm'\ninputs = ['tool', 'end']\nrun = ['sh', 'tool']\n";
        project
            .write("hackbuild.toml", table)
            .write("One.vm", "push constant 7\n")
            .write("end", "D=A\n@0\nM=D\n");
        project.write(
            "tool",
            format!("mkdir filler; echo @7 > One.asm; {fill}; {write_the_end}; rm -r filler\n"),
        );
        let script = "load One.asm, compare-to One.cmp, output-list RAM[0]%D1.6.1; repeat 4 { ticktock; } output;";
        project
            .write("One.tst", script)
            .write("One.cmp", "| RAM[0] |\n|      7 |\n");
        fs::create_dir_all(&project.cache).unwrap();
        let cache = project.cache.to_str().unwrap();
        mounts
            .run(&["mount", "-t", "tmpfs", "-o", limit, "small", cache])
            .expect_status(0);

        let report = mounts.hackbuild(&TEST).expect_status(3);
        report.expect_text("is full");
        assert_eq!(report.count("lost"), 1, "{limit}");
        mounts
            .run(&["mount", "-o", "remount,size=64m,nr_inodes=5000", cache])
            .expect_status(0);
        assert_eq!(
            mounts.hackbuild(&TEST).expect_status(0).count("pass"),
            1,
            "{limit}"
        );
    }
}

#[test]
fn a_full_output_disk_keeps_the_old_closure() {
    let project = Project::with_one();
    project.test().expect_status(0);
    let Some(mounts) = Mounts::new(&project) else {
        return;
    };
    let build = project.path(".build");
    mounts.make_small(&build);
    let closures = || tree(&mounts.inside(&build).join("hack16"));
    let old = closures();
    project.write(ONE, storing(2));
    for free in [0, 8, 64] {
        mounts.leave(&build, free);
        mounts
            .hackbuild(&TEST)
            .expect_status(3)
            .expect_text("cannot publish hack16/one")
            .expect_text("No space left");
        assert!(closures() == old && !mounts.inside(&build).join(".hackbuild.staging").exists());
    }
    mounts.leave(&build, 16 << 10);
    assert_eq!(
        mounts.hackbuild(&TEST).expect_status(0).count("processes"),
        0
    );
    assert!(closures().keys().eq(old.keys()) && closures() != old);
}

#[test]
fn a_read_only_cache_or_output_folder_is_named_and_loses_nothing() {
    let project = Project::with_one();
    project.test().expect_status(0);
    for (value, folder) in (2..).zip([project.cache.clone(), project.path(".build")]) {
        let Some(mounts) = Mounts::new(&project) else {
            return;
        };
        let old = project.published();
        mounts.make_read_only(&folder);
        assert_eq!(
            mounts.hackbuild(&TEST).expect_status(0).count("cached"),
            1,
            "nothing needs writing"
        );
        project.write(ONE, storing(value));
        let report = mounts.hackbuild(&TEST).expect_status(3);
        report
            .expect_text("Read-only file system")
            .expect_text(folder.to_str().unwrap());
        let erase: &[&str] = if folder == project.cache {
            &["cache", "clear"]
        } else {
            &["clean"]
        };
        mounts
            .hackbuild(erase)
            .expect_status(3)
            .expect_text("Read-only file system");
        assert!(project.published() == old);

        let processes = project.test().expect_status(0).count("processes");
        assert_eq!(processes, if folder == project.cache { 3 } else { 0 });
        project.expect_executable("one", value);
    }
}
