//! Tests of publishing, including a failure and a crash at each of its phases.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::*;
use crate::digest::Blob;

const FOLDER: &str = "group/kind/p";
const NO_EXCHANGE: Exchange = |_, _| Ok(false);

type Publisher = super::Publisher<TestLayout>;

/// Recognises the files of [`closure`].
struct TestLayout;

impl BuildLayout for TestLayout {
    fn may_be_group(name: &str) -> bool {
        name == "group"
    }

    fn is_standard_group(_: &str) -> bool {
        true
    }

    fn is_standard_namespace(namespace: &Path) -> bool {
        namespace.ends_with("kind")
    }

    fn is_closure_path(_: &Path) -> bool {
        true
    }

    fn is_signed(folder: &Path) -> bool {
        std::fs::read(folder.join("p.made")).is_ok_and(|bytes| bytes.starts_with(b"signed"))
    }

    fn is_distinctive(_: &Path, file: &str) -> bool {
        file == "p.made"
    }

    fn take_published_files(_: &Path, files: &mut BTreeSet<String>) -> Vec<String> {
        let names = ["p.made", "p", "p.c", "only/old.h", "only/new.h"];
        names.iter().filter_map(|name| files.take(*name)).collect()
    }
}

fn closure(version: &str) -> Closure {
    let text = format!("signed {version}");
    let file = |name: &str| File {
        name: name.into(),
        blob: Blob::new(&text),
        executable: name == "p",
    };
    Closure {
        folder: FOLDER.into(),
        files: ["p.made", "p", "p.c", &format!("only/{version}.h")]
            .map(file)
            .into(),
    }
}

/// Returns the version that is published. Panics if the folder holds a mixture of versions, or only
/// a part of one.
fn published(publisher: &Publisher) -> Option<&'static str> {
    let place = publisher.build.path.join(FOLDER);
    let is_there = |version: &&str| {
        let receipt = closure(version).receipt();
        let files = walkdir::WalkDir::new(&place)
            .into_iter()
            .flatten()
            .filter(|entry| !entry.file_type().is_dir());
        content_at(&place, &receipt.names) == Some(receipt.content)
            && files.count() == receipt.names.len()
    };
    place.exists().then(|| {
        ["old", "new"]
            .into_iter()
            .find(is_there)
            .expect("a whole closure")
    })
}

fn project(old: Option<&str>) -> (tempfile::TempDir, Publisher) {
    let root = tempfile::tempdir().unwrap();
    let publisher = Publisher::new(root.path());
    if let Some(old) = old {
        publisher.publish(&closure(old)).unwrap();
    }
    (root, publisher)
}

/// Injects `fault` at each phase of each way to publish. Each time, calls `check` with the
/// publisher, the phase, and the version that must be published in the end.
fn at_each_phase(fault: fn() -> io::Error, check: impl Fn(&Publisher, Phase, Option<&str>)) {
    use Phase::*;
    let ways: [(_, super::Exchange, &[Phase]); 3] = [
        (
            None,
            sys::exchange,
            &[Write, Write, Write, Write, Exchange, Tidy],
        ),
        (
            Some("old"),
            sys::exchange,
            &[Write, Write, Write, Write, Exchange, Tidy],
        ),
        (
            Some("old"),
            NO_EXCHANGE,
            &[Write, Write, Write, Write, Exchange, BackUp, Replace, Tidy],
        ),
    ];
    for (old, exchange, phases) in ways {
        let ((_root, publisher), seen) = (project(old), RefCell::new(Vec::new()));
        let note = |phase| {
            seen.borrow_mut().push(phase);
            Ok(())
        };
        publisher
            .publish_with(&closure("new"), exchange, &note)
            .unwrap();
        assert_eq!(
            (&seen.borrow()[..], published(&publisher)),
            (phases, Some("new"))
        );

        for (position, &phase) in phases.iter().enumerate() {
            let ((_root, publisher), count) = (project(old), Cell::new(0));
            let hook = |_| {
                if count.replace(count.get() + 1) == position {
                    Err(fault())
                } else {
                    Ok(())
                }
            };
            let result = catch_unwind(AssertUnwindSafe(|| {
                publisher.publish_with(&closure("new"), exchange, &hook)
            }));
            assert!(!matches!(result, Ok(Ok(_))), "{phase:?}");
            check(
                &publisher,
                phase,
                if phase == Tidy { Some("new") } else { old },
            );
        }
    }
}

/// Simulates a crash. Publishing has no destructor apart from the lock's, so unwinding leaves the
/// same files on disk as SIGKILL would.
fn die() -> io::Error {
    resume_unwind(Box::new(()))
}

#[test]
fn a_failure_at_any_phase_leaves_one_whole_closure_and_no_litter() {
    at_each_phase(
        || io::ErrorKind::StorageFull.into(),
        |publisher, phase, expected| {
            assert_eq!(
                (published(publisher), publisher.build.staging().exists()),
                (expected, false),
                "{phase:?}"
            );
        },
    );
}

#[test]
fn the_next_start_undoes_a_death_at_any_phase() {
    at_each_phase(die, |publisher, phase, expected| {
        assert_eq!(
            published(publisher),
            expected.filter(|_| phase != Phase::Replace),
            "{phase:?}"
        );
        publisher.recover().unwrap();
        assert_eq!(
            (published(publisher), publisher.build.staging().exists()),
            (expected, false),
            "{phase:?}"
        );
    });
}

#[test]
fn publishing_another_closure_undoes_a_death_first() {
    at_each_phase(die, |publisher, phase, expected| {
        publisher
            .publish(&Closure {
                folder: "group/kind/q".into(),
                ..closure("other")
            })
            .unwrap();
        assert_eq!(published(publisher), expected, "{phase:?}");
        publisher.publish(&closure("new")).unwrap();
        assert_eq!(published(publisher), Some("new"), "{phase:?}");
    });
}

#[test]
fn clean_leaves_nothing_after_a_death_at_any_phase() {
    at_each_phase(die, |publisher, phase, _| {
        publisher.clean().unwrap();
        assert!(!publisher.build.path.exists(), "{phase:?}");
    });
}

#[test]
fn a_refused_swap_keeps_the_old_closure() {
    let (_root, publisher) = project(Some("old"));
    let refuse: Exchange = |_, _| Err(io::ErrorKind::PermissionDenied.into());
    assert!(
        publisher
            .publish_with(&closure("new"), refuse, &|_| Ok(()))
            .is_err()
    );
    assert_eq!(
        (published(&publisher), publisher.build.staging().exists()),
        (Some("old"), false)
    );
}

#[test]
fn clean_never_pulls_a_folder_from_under_a_publisher() {
    let (_root, publisher) = &project(None);
    std::thread::scope(|scope| {
        for version in ["old", "new"] {
            scope.spawn(|| (0..300).for_each(|_| publisher.clean().unwrap()));
            scope.spawn(move || {
                (0..300).for_each(|_| drop(publisher.publish(&closure(version)).unwrap()))
            });
        }
    });
    publisher.publish(&closure("new")).unwrap();
    assert_eq!(published(publisher), Some("new"));
}

/// Returns a published closure with a receipt whose stamps are trusted.
fn trusted() -> (tempfile::TempDir, Publisher, Receipt) {
    let (root, publisher) = project(None);
    let (mut receipt, written) = publisher.publish(&closure("old")).unwrap();
    assert!(written && receipt.stamps.is_none());
    for _ in 0..300 {
        receipt = publisher.confirm(&receipt).unwrap();
        if receipt.stamps.is_some() {
            return (root, publisher, receipt);
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    panic!("the files never settled")
}

#[test]
fn an_unchanged_closure_is_confirmed_and_not_written_again() {
    let (_root, publisher, receipt) = trusted();
    assert!(publisher.confirm(&receipt) == Some(receipt.clone()));
    assert!(publisher.publish(&closure("old")).unwrap() == (receipt.clone(), false));
    // The content is not read, because the metadata is enough.
    let unread = Receipt {
        content: Digest::of(b""),
        ..receipt
    };
    assert!(publisher.confirm(&unread).is_some());
}

#[test]
fn any_change_to_a_closure_is_seen_and_mended() {
    let changes: [fn(&Path) -> io::Result<()>; 7] = [
        |folder| {
            let (path, modified) = (
                folder.join("p.made"),
                folder.join("p.made").metadata()?.modified()?,
            );
            std::fs::write(&path, "odd")?;
            std::fs::File::open(path)?.set_modified(modified)
        },
        |folder| std::fs::write(folder.join("only/old.h"), "odd"),
        |folder| std::fs::remove_file(folder.join("p")),
        |folder| sys::make_executable(&folder.join("p.made")),
        |folder| std::fs::remove_dir_all(folder),
        |folder| {
            std::fs::remove_file(folder.join("p.made"))
                .and_then(|()| std::fs::write(folder.join("p.made"), ""))
        },
        // A power cut can leave every file empty.
        |folder| {
            ["p.made", "p", "p.c", "only/old.h"]
                .iter()
                .try_for_each(|name| std::fs::write(folder.join(name), ""))
        },
    ];
    for (position, change) in changes.into_iter().enumerate() {
        let (_root, publisher, receipt) = trusted();
        change(&publisher.build.path.join(FOLDER)).unwrap();
        assert!(publisher.confirm(&receipt).is_none(), "change {position}");
        assert!(
            publisher.publish(&closure("old")).unwrap().1,
            "change {position}"
        );
        assert_eq!(published(&publisher), Some("old"), "change {position}");
    }
}

#[test]
fn a_closure_has_a_file_only_if_the_bytes_agree() {
    let (_root, publisher) = project(Some("old"));
    let has = |folder, version| publisher.has(folder, &closure(version).files[0]);
    assert_eq!(
        [
            has(FOLDER, "old"),
            has(FOLDER, "new"),
            has("other/kind/p", "old")
        ],
        [true, false, false]
    );
}

#[test]
fn a_note_that_leads_out_of_build_restores_nothing() {
    let (root, publisher) = project(None);
    files::write_new(&publisher.build.staging().join("old/file"), b"").unwrap();
    files::write_new(&publisher.build.staging().join("place"), b"../outside").unwrap();
    publisher.recover().unwrap();
    assert_eq!(
        (
            root.path().join("outside").exists(),
            publisher.build.staging().exists()
        ),
        (false, false)
    );
}

fn write(publisher: &Publisher, name: &str, text: &str) {
    files::write_new(&publisher.build.path.join(name), text.as_bytes()).unwrap();
}

/// Lists everything below `folder`, apart from subfolders.
fn listing(folder: &Path) -> Vec<String> {
    let entries = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .map(Result::unwrap);
    entries
        .filter(|entry| !entry.file_type().is_dir())
        .map(|entry| files::relative(folder, entry.path()))
        .collect()
}

#[test]
fn what_is_the_users_is_neither_replaced_nor_cleaned() {
    let cases: [&[&str]; 4] = [&[""], &["/all.csv"], &["/p.c"], &["/all.csv", "/p.made"]];
    for names in cases {
        let (_root, publisher) = project(None);
        let theirs: Vec<_> = names.iter().map(|name| format!("{FOLDER}{name}")).collect();
        theirs
            .iter()
            .for_each(|name| write(&publisher, name, "theirs"));
        let error = publisher.publish(&closure("new")).err().expect("a refusal");
        assert!(error.to_string().ends_with("move it away"), "{error}");
        publisher.clean().unwrap();
        assert_eq!(listing(&publisher.build.path), theirs);
    }
}

#[test]
fn a_folder_with_nothing_to_lose_is_replaced() {
    let (_root, publisher) = project(None);
    std::fs::create_dir_all(publisher.build.path.join(FOLDER)).unwrap();
    publisher.publish(&closure("old")).unwrap();
    std::fs::remove_file(publisher.build.path.join(FOLDER).join("p.made")).unwrap();
    publisher.publish(&closure("old")).unwrap();
    assert_eq!(published(&publisher), Some("old"));
}

#[cfg(unix)]
#[test]
fn a_link_that_appears_during_a_round_is_not_written_through() {
    let ((root, publisher), theirs) = (project(Some("old")), tempfile::tempdir().unwrap());
    let (receipt, _) = publisher.publish(&closure("old")).unwrap();
    std::fs::rename(
        root.path().join(".build/group"),
        theirs.path().join("moved"),
    )
    .unwrap();
    std::os::unix::fs::symlink(
        theirs.path().join("moved"),
        root.path().join(".build/group"),
    )
    .unwrap();
    assert!(publisher.publish(&closure("new")).is_err());
    assert!(!publisher.has(FOLDER, &closure("old").files[0]));
    publisher.recover().unwrap();
    assert!(publisher.confirm(&receipt).is_none());
    assert_eq!(published(&publisher), Some("old"));
}

#[cfg(unix)]
#[test]
fn a_backup_is_not_restored_through_a_link() {
    let ((_root, publisher), theirs) = (project(None), tempfile::tempdir().unwrap());
    write(&publisher, ".hackbuild.staging/old/file", "");
    write(&publisher, ".hackbuild.staging/place", FOLDER);
    std::os::unix::fs::symlink(theirs.path(), publisher.build.path.join("group")).unwrap();
    assert!(publisher.recover().is_err());
    assert_eq!(theirs.path().read_dir().unwrap().count(), 0);
}

#[test]
fn recovery_leaves_the_staging_folder_of_a_live_process() {
    let (root, publisher) = project(None);
    let _locked = publisher.build.lock().unwrap();
    write(&publisher, ".hackbuild.staging/new/p.made", "");
    Publisher::new(root.path()).recover().unwrap();
    assert!(publisher.build.staging().exists());
}
