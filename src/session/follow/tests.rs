//! Tests of the follower with real folders and real file events. They start no process.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use hackbuild_formats::profile::Profile;
use hackbuild_project::Inputs;
use tempfile::TempDir;

use super::*;

const TESTED: &str = ".description x\nHALT\n.assert A == 0\n";

struct Fixture {
    root: PathBuf,
    selection: Selection,
    follower: Follower,
    events: Receiver<FileEvent>,
    barriers: usize,
    _folder: TempDir,
}

impl Fixture {
    fn new(files: &[(&str, &str)], targets: &[&str], poll: bool) -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap().join("project");
        write(&root.join("hackbuild.toml"), "").unwrap();
        for (name, text) in files {
            write(&root.join(name), text).unwrap();
        }
        let targets = targets.iter().map(PathBuf::from).collect();
        let selection = Selection::new(targets, Vec::new());
        let (sender, events) = channel();
        let follower = Follower::new(&root, selection.clone(), poll, move |event| {
            drop(sender.send(event))
        })
        .unwrap();
        Self {
            root,
            selection,
            follower,
            events,
            barriers: 0,
            _folder: folder,
        }
    }

    fn write(&self, name: &str, text: &str) {
        write(&self.root.join(name), text).unwrap();
    }

    /// Handles every event so far, and refreshes if a refresh is due.
    fn catch_up(&mut self) -> Option<Result<(Snapshot, Change), Usage>> {
        match self.follower.detector {
            _ if self.follower.tracked.is_none() => {}
            Detector::Polling(_) => self.follower.poll(),
            Detector::System(_) => self.handle_events_up_to_a_barrier(),
        }
        self.follower
            .due()
            .map(|_| self.follower.refresh(&|warning| panic!("{warning}")))
    }

    /// Creates a folder beside the project, and handles events until the event for that folder
    /// arrives. Events arrive in order, so all earlier events have then been handled.
    fn handle_events_up_to_a_barrier(&mut self) {
        self.barriers += 1;
        let barrier = self
            .root
            .with_file_name(format!(".barrier{}", self.barriers));
        fs::create_dir(&barrier).unwrap();
        loop {
            match self
                .events
                .recv_timeout(Duration::from_secs(120))
                .expect("the barrier is reported")
            {
                FileEvent(Trigger::System(Ok(event))) if event.paths.contains(&barrier) => return,
                // Timer events are ignored, so that the test does not depend on the clock.
                FileEvent(Trigger::Timer) => {}
                event => self.follower.handle_event(event),
            }
        }
    }

    /// A process that another test is starting holds a copy of each open file for a moment, which
    /// delays its closing. On a busy machine that can take seconds. The follower's timer then gives
    /// up waiting for the file, and since these tests ignore the timer, this does so in its place.
    fn wait_for_late_closes(&mut self) {
        let is_polling = matches!(self.follower.detector, Detector::Polling(_));
        if is_polling || self.follower.tracked.is_none() {
            return;
        }
        for _ in 0..200 {
            self.handle_events_up_to_a_barrier();
            if self.follower.debouncer.open_files().next().is_none() {
                return;
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        while let Some(expiry) = self.follower.debouncer.next_expiry() {
            self.follower.debouncer.expire(expiry);
        }
    }

    fn refresh(&mut self) -> (Snapshot, Change) {
        self.wait_for_late_closes();
        self.catch_up().expect("a refresh is due").unwrap()
    }
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap())?;
    fs::write(path, text)
}

/// Describes everything in a snapshot except the content of its targets.
fn outline(snapshot: &Snapshot) -> Vec<String> {
    let keys = Profile::STANDARD.map(|profile| snapshot.model.key(profile));
    let head = format!(
        "{:?} {} {keys:?} {:?}",
        snapshot.project.root,
        snapshot.model.origin(),
        snapshot.notes
    );
    let tests = snapshot
        .tests
        .iter()
        .map(|test| format!("{} {} {:?}", test.id, test.target.shown, test.target.kind));
    [head].into_iter().chain(tests).collect()
}

fn everything(result: &Result<Snapshot, Usage>) -> Vec<String> {
    match result {
        Ok(snapshot) => {
            let inputs = snapshot
                .tests
                .iter()
                .map(|test| format!("{} {:?}", test.id, fingerprint(&test.target)));
            outline(snapshot).into_iter().chain(inputs).collect()
        }
        Err(Usage(message)) => vec![message.clone()],
    }
}

const PROGRAMS: &[&str] = &[TESTED, "HALT\n", "@1\n", "HALT\n.assert A == 1\n"];
const SCRIPTS: &[&str] = &[
    "load P.asm, compare-to P.cmp, ticktock;",
    "load p.hack, compare-to P.CMP, ticktock;",
    "load ../b/P.asm, compare-to ../.links/middle, ticktock;",
    "load ../.links/folder/P.asm, compare-to ../b/c/P.cmp, ticktock;",
];
const SAIL: &[&str] = &[
    "function main() -> unit = ()\n",
    "$include \"u.sail\"\n",
    "$include \"../common/c.sail\"\n",
    "$include \"deep/d.sail\"\n$option --c-include h.h\n",
    "$include \"../../../../../out.sail\"\n",
];
const SAIL_PROJECTS: &[&str] = &[
    "m { files m.sail }",
    "t { files u.sail, t.sail }",
    "garbage",
];
const OTHERS: &[&str] = &["", "|1|\n", "#include \"g.h\"\n", "0000000000000001\n"];
const CONFIGS: &[&str] = &[
    "",
    "",
    "[model]\nroot = \"b\"\n",
    "[model]\nroot = \".links/folder\"\n",
    "[model",
];

const FILES: &[(&str, &[&str])] = &[
    ("hackbuild.toml", CONFIGS),
    ("b/hackbuild.toml", CONFIGS),
    ("programs/one.asm", PROGRAMS),
    ("programs/P.asm", PROGRAMS),
    ("programs/P.tst", SCRIPTS),
    ("programs/week/two.asm", PROGRAMS),
    ("a/P.tst", SCRIPTS),
    ("a/Q.tst", SCRIPTS),
    ("a/P.asm", PROGRAMS),
    ("a/p.asm", PROGRAMS),
    ("a/P.hack", OTHERS),
    ("a/P.cmp", OTHERS),
    ("a/p.Cmp", OTHERS),
    ("b/P.asm", PROGRAMS),
    ("b/c/P.cmp", OTHERS),
    ("b/c/CACHEDIR.TAG", OTHERS),
    ("b/c/R.asm", PROGRAMS),
    ("b/sail/hack16.sail_project", SAIL_PROJECTS),
    ("b/sail/m.sail", SAIL),
    ("b/tests/sail/hack16/t.sail", SAIL),
    (".links/middle", PROGRAMS),
    (".links/end", PROGRAMS),
    ("sail/hack16.sail_project", SAIL_PROJECTS),
    ("sail/hack64.sail_project", SAIL_PROJECTS),
    ("sail/m.sail", SAIL),
    ("sail/deep/d.sail", SAIL),
    ("sail/h.h", OTHERS),
    ("sail/g.h", OTHERS),
    ("h.h", OTHERS),
    ("tests/sail/hack16/t.sail", SAIL),
    ("tests/sail/hack16/u.sail", SAIL),
    ("tests/sail/hack16/t.sail_project", SAIL_PROJECTS),
    ("tests/sail/hack64/t.sail", SAIL),
    ("tests/sail/common/c.sail", SAIL),
];
const FOLDERS: &[&str] = &[
    "programs",
    "a",
    "b",
    "b/c",
    "sail",
    "sail/deep",
    "tests",
    "tests/sail/hack16",
    ".links/folder",
    ".spare",
];

/// Makes one random edit, and returns a description of it. The edit may fail, for example if a file
/// is in the way of a folder.
fn edit(root: &Path, random: &mut fastrand::Rng) -> String {
    let (file, texts) = *random.choice(FILES).unwrap();
    let text = *random.choice(texts).unwrap();
    let (from, to) = match random.bool() {
        true => (file, random.choice(FILES).unwrap().0),
        false => (
            *random.choice(FOLDERS).unwrap(),
            *random.choice(FOLDERS).unwrap(),
        ),
    };
    let save_by_renaming = || {
        write(&root.join(".temporary"), text)?;
        fs::rename(root.join(".temporary"), root.join(file))
    };
    let link = || {
        hackbuild_engine::files::remove(&root.join(from))?;
        hackbuild_engine::files::in_folder(&root.join(from), || {
            symlink(root.join(to), root.join(from))
        })
    };
    let (what, result) = match random.u32(..100) {
        0..55 => (
            format!("write {file} {text:?}"),
            write(&root.join(file), text),
        ),
        55..65 => (format!("replace {file} {text:?}"), save_by_renaming()),
        65..78 => (
            format!("remove {from}"),
            hackbuild_engine::files::remove(&root.join(from)),
        ),
        78..89 => (
            format!("rename {from} {to}"),
            fs::rename(root.join(from), root.join(to)),
        ),
        89..99 => (format!("link {from} to {to}"), link()),
        _ => (
            "remove the project".into(),
            hackbuild_engine::files::remove(root),
        ),
    };
    format!("{what}: {:?}", result.map_err(|error| error.kind()))
}

/// Makes a random series of edits, and compares the snapshot with a fresh one after each. Returns
/// how many refreshes read only some of the targets.
fn follow_a_history(seed: u64) -> usize {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut files = vec![("a/P.tst", SCRIPTS[0]), ("a/P.hack", "")];
    for (file, texts) in &FILES[2..] {
        if random.bool() {
            files.push((file, random.choice(*texts).unwrap()));
        }
    }
    let targets = random
        .choice([&[][..], &[], &["."], &["a"], &["a/P.tst", "a/P.hack"]])
        .unwrap();
    let mut fixture = Fixture::new(&files, targets, seed.is_multiple_of(3));
    let mut latest = Ok(fixture.refresh().0);
    let (mut history, mut partial_refreshes) = (Vec::new(), 0);
    for _ in 0..60 {
        for _ in 0..*random.choice(&[1, 1, 1, 2, 4]).unwrap() {
            history.push(edit(&fixture.root, &mut random));
        }
        fixture.wait_for_late_closes();
        if let Some(result) = fixture.catch_up() {
            if let Ok((new, Change::Tests(positions))) = &result {
                let old: &Snapshot = latest.as_ref().unwrap();
                assert_eq!(outline(old), outline(new));
                for (position, (old, new)) in old.tests.iter().zip(new.tests.iter()).enumerate() {
                    assert_eq!(
                        Arc::ptr_eq(&old.target, &new.target),
                        !positions.contains(&position)
                    );
                }
                partial_refreshes += usize::from(!positions.is_empty());
            }
            latest = result.map(|(snapshot, _)| snapshot);
        }
        assert!(
            latest
                .iter()
                .all(|snapshot| snapshot.tests.iter().all(|test| test.target.is_read()))
        );
        let fresh = Snapshot::take(&fixture.root, &fixture.selection, crate::embedded::SAIL);
        assert_eq!(
            everything(&latest),
            everything(&fresh),
            "seed {seed}, {targets:?}, after {history:#?}"
        );
        history.push("refresh".into());
    }
    partial_refreshes
}

#[test]
fn after_any_edits_the_snapshot_equals_a_fresh_one() {
    let seeds = if std::env::var_os("HACKBUILD_TEST_LONG").is_some() {
        300
    } else {
        9
    };
    let partial_refreshes: usize = (0..seeds).map(follow_a_history).sum();
    assert!(
        partial_refreshes > 9,
        "the histories hardly reach the short way: {partial_refreshes}"
    );
}

#[test]
fn a_save_reads_its_own_targets_and_no_others() {
    let files = [
        ("a/P.tst", SCRIPTS[0]),
        ("a/P.asm", "@1\n"),
        ("a/P.cmp", ""),
        ("b.asm", TESTED),
        ("c.asm", TESTED),
    ];
    for poll in [false, true] {
        let mut fixture = Fixture::new(&files, &[], poll);
        assert_eq!(fixture.refresh().1, Change::Anything);
        fixture.write("a/P.asm", "@2\n");
        assert_eq!(fixture.refresh().1, Change::Tests(vec![0]));
        fixture.write("c.asm", PROGRAMS[3]);
        assert_eq!(fixture.refresh().1, Change::Tests(vec![3, 4]));
        for unused in [
            "log.h",
            "a/Other.cmp",
            "a/P.asm~",
            ".#b.asm",
            ".build/x.asm",
        ] {
            fixture.write(unused, "");
        }
        assert!(fixture.catch_up().is_none());
        fixture.write("c.asm", "HALT\n");
        assert_eq!(fixture.refresh().1, Change::Anything);
    }
}

#[test]
fn a_file_that_is_being_written_is_taken_as_it_was() {
    let mut fixture = Fixture::new(&[("a.asm", TESTED)], &[], false);
    let before = fingerprint(&fixture.refresh().0.tests[0].target);
    let mut file = fs::File::create(fixture.root.join("a.asm")).unwrap();
    file.write_all(b"HALT\n").unwrap();
    fixture.write("b.asm", TESTED);
    let (while_open, _) = fixture.catch_up().expect("a refresh is due").unwrap();
    assert_eq!(fingerprint(&while_open.tests[0].target), before);
    drop(file);
    assert_eq!(fixture.refresh().0.tests[0].id, "hack16/b.asm");
}

#[test]
fn equal_files_share_their_bytes_from_one_refresh_to_the_next() {
    let files = ["a", "b"]
        .map(|folder| ["tst", "asm", "cmp"].map(|extension| format!("{folder}/P.{extension}")));
    let files: Vec<_> = files
        .iter()
        .flatten()
        .map(String::as_str)
        .zip([SCRIPTS[0], "@1", "|1|"].repeat(2))
        .collect();
    let mut fixture = Fixture::new(&files, &[], false);
    let address =
        |snapshot: &Snapshot, position: usize| match snapshot.tests[position].target.inputs() {
            Ok(Inputs::Script(files)) => files.sources().last().unwrap().blob.bytes().as_ptr(),
            _ => panic!("not a script"),
        };
    let first = fixture.refresh().0;
    assert_eq!(address(&first, 0), address(&first, 1));
    fixture.write("b/P.asm", "@2");
    let (second, change) = fixture.refresh();
    assert_eq!(
        (change, address(&second, 1)),
        (Change::Tests(vec![1]), address(&first, 0))
    );
}

#[test]
fn polling_reads_no_file_but_the_inputs_and_those_only_until_they_settle() {
    let large = "\n".repeat(1 << 20);
    let files = [
        ("P.tst", SCRIPTS[0]),
        ("P.asm", "@1"),
        ("P.cmp", &large),
        ("course.zip", &large),
    ];
    let mut fixture = Fixture::new(&files, &[], true);
    fixture.refresh();
    let Follower {
        detector: Detector::Polling(poller),
        tracked: Some(tracked),
        ..
    } = &mut fixture.follower
    else {
        panic!()
    };
    let bytes_read = || {
        let counts = fs::read_to_string("/proc/thread-self/io")
            .expect("the kernel counts what a thread reads");
        counts
            .split_whitespace()
            .nth(1)
            .unwrap()
            .parse::<usize>()
            .unwrap()
    };
    for megabytes in [1, 0] {
        let before = bytes_read();
        assert!(
            poller
                .changed(
                    &tracked.lookups,
                    SystemTime::now() + Duration::from_secs(60)
                )
                .is_empty()
        );
        assert_eq!((bytes_read() - before) >> 20, megabytes);
    }
}

/// Returns a digest of everything that was read for `target`.
fn fingerprint(target: &hackbuild_project::Target) -> hackbuild_engine::digest::Digest {
    use hackbuild_engine::digest::Digest;
    use hackbuild_project::Inputs;
    match target.inputs() {
        Ok(Inputs::Program(source) | Inputs::Assembler(source, _)) => Digest::of_value(source),
        Ok(Inputs::Script(files)) => {
            Digest::of_value(&(files.sources(), files.runnable.as_ref().err()))
        }
        Ok(Inputs::Cases(files)) => {
            Digest::of_value(&(&files.source, files.runnable.as_ref().err()))
        }
        Ok(Inputs::Conformance(files)) => Digest::of_value(&(&files.sources, &files.headers)),
        Ok(_) => unreachable!("these histories have no other kind of test"),
        Err(why) => Digest::of(why.as_bytes()),
    }
}
