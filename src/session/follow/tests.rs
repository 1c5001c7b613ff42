//! The follower on real folders and real events, with no process.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use tempfile::TempDir;

use super::*;
use hackbuild_formats::profile::Profile;
use hackbuild_project::Inputs;

const TESTED: &str = ".description x\nHALT\n.assert A == 0\n";

struct Rig {
    root: PathBuf,
    selection: Selection,
    follower: Follower,
    events: Receiver<FileEvent>,
    barriers: usize,
    _folder: TempDir,
}

impl Rig {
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

    /// Notes all that has happened, and looks if a look is due.
    fn catch_up(&mut self) -> Option<Result<(Snapshot, Change), Usage>> {
        match self.follower.sensor {
            _ if self.follower.view.is_none() => {}
            Sensor::Polling(_) => self.follower.poll(),
            Sensor::System(_) => self.note_up_to_a_barrier(),
        }
        self.follower
            .due()
            .map(|_| self.follower.look(&|warning| panic!("{warning}")))
    }

    /// Events come in order, so once that of a new folder beside the project is here, all earlier ones are.
    fn note_up_to_a_barrier(&mut self) {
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
                FileEvent(Hint::Reported(Ok(event))) if event.paths.contains(&barrier) => return,
                // The clock is kept out of it.
                FileEvent(Hint::Alarm) => {}
                event => self.follower.note(event),
            }
        }
    }

    /// A process that another test is starting holds a copy of each open file for a moment, which delays its closing.
    fn wait_for_late_closes(&mut self) {
        if matches!(self.follower.sensor, Sensor::Polling(_)) {
            return;
        }
        for _ in 0..200 {
            self.note_up_to_a_barrier();
            if self.follower.saves.open_files().next().is_none() {
                return;
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    fn look(&mut self) -> (Snapshot, Change) {
        self.catch_up().expect("a look is due").unwrap()
    }
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap())?;
    fs::write(path, text)
}

/// All of a snapshot but what its targets hold.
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

/// Makes one random edit, and tells it. It may well fail, as when a file is in the way of a folder.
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

/// Returns how many looks read some targets alone.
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
    let mut rig = Rig::new(&files, targets, seed.is_multiple_of(3));
    let mut latest = Ok(rig.look().0);
    let (mut history, mut partial_looks) = (Vec::new(), 0);
    for _ in 0..60 {
        for _ in 0..*random.choice(&[1, 1, 1, 2, 4]).unwrap() {
            history.push(edit(&rig.root, &mut random));
        }
        rig.wait_for_late_closes();
        if let Some(result) = rig.catch_up() {
            if let Ok((new, Change::Tests(positions))) = &result {
                let old: &Snapshot = latest.as_ref().unwrap();
                assert_eq!(outline(old), outline(new));
                for (position, (old, new)) in old.tests.iter().zip(new.tests.iter()).enumerate() {
                    assert_eq!(
                        Arc::ptr_eq(&old.target, &new.target),
                        !positions.contains(&position)
                    );
                }
                partial_looks += usize::from(!positions.is_empty());
            }
            latest = result.map(|(snapshot, _)| snapshot);
        }
        assert!(
            latest
                .iter()
                .all(|snapshot| snapshot.tests.iter().all(|test| test.target.is_read()))
        );
        let fresh = Snapshot::take(&rig.root, &rig.selection, crate::embedded::SAIL);
        assert_eq!(
            everything(&latest),
            everything(&fresh),
            "seed {seed}, {targets:?}, after {history:#?}"
        );
        history.push("look".into());
    }
    partial_looks
}

#[test]
fn after_any_edits_the_snapshot_equals_a_fresh_one() {
    let seeds = if std::env::var_os("HACKBUILD_TEST_LONG").is_some() {
        300
    } else {
        9
    };
    let partial_looks: usize = (0..seeds).map(follow_a_history).sum();
    assert!(
        partial_looks > 9,
        "the histories hardly reach the short way: {partial_looks}"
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
        let mut rig = Rig::new(&files, &[], poll);
        assert_eq!(rig.look().1, Change::Anything);
        rig.write("a/P.asm", "@2\n");
        assert_eq!(rig.look().1, Change::Tests(vec![0]));
        rig.write("c.asm", PROGRAMS[3]);
        assert_eq!(rig.look().1, Change::Tests(vec![3, 4]));
        for unused in [
            "log.h",
            "a/Other.cmp",
            "a/P.asm~",
            ".#b.asm",
            ".build/x.asm",
        ] {
            rig.write(unused, "");
        }
        assert!(rig.catch_up().is_none());
        rig.write("c.asm", "HALT\n");
        assert_eq!(rig.look().1, Change::Anything);
    }
}

#[test]
fn a_file_that_is_being_written_is_taken_as_it_was() {
    let mut rig = Rig::new(&[("a.asm", TESTED)], &[], false);
    let before = fingerprint(&rig.look().0.tests[0].target);
    let mut file = fs::File::create(rig.root.join("a.asm")).unwrap();
    file.write_all(b"HALT\n").unwrap();
    rig.write("b.asm", TESTED);
    assert_eq!(fingerprint(&rig.look().0.tests[0].target), before);
    drop(file);
    assert_eq!(rig.look().0.tests[0].id, "hack16/b.asm");
}

#[test]
fn equal_files_share_their_bytes_from_one_look_to_the_next() {
    let files = ["a", "b"]
        .map(|folder| ["tst", "asm", "cmp"].map(|extension| format!("{folder}/P.{extension}")));
    let files: Vec<_> = files
        .iter()
        .flatten()
        .map(String::as_str)
        .zip([SCRIPTS[0], "@1", "|1|"].repeat(2))
        .collect();
    let mut rig = Rig::new(&files, &[], false);
    let address =
        |snapshot: &Snapshot, position: usize| match snapshot.tests[position].target.inputs() {
            Ok(Inputs::Script(files)) => files.sources().last().unwrap().blob.bytes().as_ptr(),
            _ => panic!("not a script"),
        };
    let first = rig.look().0;
    assert_eq!(address(&first, 0), address(&first, 1));
    rig.write("b/P.asm", "@2");
    let (second, change) = rig.look();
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
    let mut rig = Rig::new(&files, &[], true);
    rig.look();
    let Follower {
        sensor: Sensor::Polling(poller),
        view: Some(view),
        ..
    } = &mut rig.follower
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
                .changed(&view.lookups, SystemTime::now() + Duration::from_secs(60))
                .is_empty()
        );
        assert_eq!((bytes_read() - before) >> 20, megabytes);
    }
}

/// Changes whenever anything that was read of `target` does.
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
        Ok(Inputs::Played(_)) => unreachable!("nothing is played here"),
        Ok(Inputs::Conformance(files)) => Digest::of_value(&(&files.sources, &files.headers)),
        Err(why) => Digest::of(why.as_bytes()),
    }
}
