//! Publishing, made to fail and made to stop dead at each of its steps.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::*;

const FOLDER: &str = "hack16/asm/p";
const NO_EXCHANGE: Exchange = |_, _| Ok(false);

fn closure(version: &str) -> Closure {
    let file = |name: &str| File { name: name.into(), blob: Blob::new(version), executable: name == "p" };
    Closure { folder: FOLDER.into(), files: ["p.hack", "p", &format!("only/{version}.h")].map(file).into() }
}

/// The version that is published. Fails on a mixture, or a part of one.
fn published(publisher: &Publisher) -> Option<&'static str> {
    let place = publisher.build.join(FOLDER);
    let is_there = |version: &&str| {
        let files = closure(version).files.into_iter().map(|file| (file.name, file.blob.digest(), file.executable));
        content_at(&place) == Some(content(files.collect()))
    };
    place.exists().then(|| ["old", "new"].into_iter().find(is_there).expect("a whole closure"))
}

fn project(old: Option<&str>) -> (tempfile::TempDir, Publisher) {
    let root = tempfile::tempdir().unwrap();
    let publisher = Publisher::new(root.path());
    if let Some(old) = old {
        publisher.publish(&closure(old)).unwrap();
    }
    (root, publisher)
}

/// Calls `check` once for each step of each way to publish, with a publisher that `fault` has hit at that step, the
/// step, and the version that must be there in the end.
fn at_each_step(fault: fn() -> io::Error, check: impl Fn(&Publisher, Step, Option<&str>)) {
    use Step::*;
    let ways: [(_, super::Exchange, &[Step]); 3] = [
        (None, sys::exchange, &[Write, Write, Write, Exchange, Tidy]),
        (Some("old"), sys::exchange, &[Write, Write, Write, Exchange, Tidy]),
        (Some("old"), NO_EXCHANGE, &[Write, Write, Write, Exchange, BackUp, Replace, Tidy]),
    ];
    for (old, exchange, steps) in ways {
        let ((_root, publisher), seen) = (project(old), RefCell::new(Vec::new()));
        let note = |step| {
            seen.borrow_mut().push(step);
            Ok(())
        };
        publisher.publish_with(&closure("new"), exchange, &note).unwrap();
        assert_eq!((&seen.borrow()[..], published(&publisher)), (steps, Some("new")));

        for (position, &step) in steps.iter().enumerate() {
            let ((_root, publisher), count) = (project(old), Cell::new(0));
            let hook = |_| if count.replace(count.get() + 1) == position { Err(fault()) } else { Ok(()) };
            let result = catch_unwind(AssertUnwindSafe(|| publisher.publish_with(&closure("new"), exchange, &hook)));
            assert!(!matches!(result, Ok(Ok(_))), "{step:?}");
            check(&publisher, step, if step == Tidy { Some("new") } else { old });
        }
    }
}

/// Publishing has no destructor but the lock's, so unwinding leaves on disk just what SIGKILL would.
fn die() -> io::Error {
    resume_unwind(Box::new(()))
}

#[test]
fn a_failure_at_any_step_leaves_one_whole_closure_and_no_litter() {
    at_each_step(
        || io::ErrorKind::StorageFull.into(),
        |publisher, step, expected| {
            assert_eq!((published(publisher), publisher.staging().exists()), (expected, false), "{step:?}");
        },
    );
}

#[test]
fn the_next_start_undoes_a_death_at_any_step() {
    at_each_step(die, |publisher, step, expected| {
        assert_eq!(published(publisher), expected.filter(|_| step != Step::Replace), "{step:?}");
        publisher.recover().unwrap();
        assert_eq!((published(publisher), publisher.staging().exists()), (expected, false), "{step:?}");
    });
}

#[test]
fn publishing_another_closure_undoes_a_death_first() {
    at_each_step(die, |publisher, step, expected| {
        publisher.publish(&Closure { folder: "hack16/asm/q".into(), ..closure("other") }).unwrap();
        assert_eq!(published(publisher), expected, "{step:?}");
        publisher.publish(&closure("new")).unwrap();
        assert_eq!(published(publisher), Some("new"), "{step:?}");
    });
}

#[test]
fn clean_leaves_nothing_after_a_death_at_any_step() {
    at_each_step(die, |publisher, step, _| {
        publisher.clean().unwrap();
        assert!(!publisher.build.exists(), "{step:?}");
    });
}

#[test]
fn a_refused_swap_keeps_the_old_closure() {
    let (_root, publisher) = project(Some("old"));
    let refuse: Exchange = |_, _| Err(io::ErrorKind::PermissionDenied.into());
    assert!(publisher.publish_with(&closure("new"), refuse, &|_| Ok(())).is_err());
    assert_eq!((published(&publisher), publisher.staging().exists()), (Some("old"), false));
}

#[test]
fn clean_never_pulls_a_folder_from_under_a_publisher() {
    let (_root, publisher) = &project(None);
    std::thread::scope(|scope| {
        for version in ["old", "new"] {
            scope.spawn(|| (0..300).for_each(|_| publisher.clean().unwrap()));
            scope.spawn(move || (0..300).for_each(|_| drop(publisher.publish(&closure(version)).unwrap())));
        }
    });
    publisher.publish(&closure("new")).unwrap();
    assert_eq!(published(publisher), Some("new"));
}

/// A published closure, and a receipt that lets the files' metadata stand for their content.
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
    // The metadata alone answers: the content is not read.
    let unread = Receipt { content: Digest::of(b""), ..receipt };
    assert!(publisher.confirm(&unread).is_some());
}

#[test]
fn any_change_to_a_closure_is_seen_and_mended() {
    let changes: [fn(&Path) -> io::Result<()>; 7] = [
        |folder| {
            let (path, modified) = (folder.join("p.hack"), folder.join("p.hack").metadata()?.modified()?);
            std::fs::write(&path, "odd")?;
            std::fs::File::open(path)?.set_modified(modified)
        },
        |folder| std::fs::write(folder.join("only/old.h"), "odd"),
        |folder| std::fs::write(folder.join("extra"), ""),
        |folder| std::fs::remove_file(folder.join("p")),
        |folder| sys::make_executable(&folder.join("p.hack")),
        |folder| std::fs::remove_dir_all(folder),
        |folder| std::fs::remove_dir_all(folder).and_then(|()| std::fs::write(folder, "")),
    ];
    for (position, change) in changes.into_iter().enumerate() {
        let (_root, publisher, receipt) = trusted();
        change(&publisher.build.join(FOLDER)).unwrap();
        assert!(publisher.confirm(&receipt).is_none(), "change {position}");
        assert!(publisher.publish(&closure("old")).unwrap().1, "change {position}");
        assert_eq!(published(&publisher), Some("old"), "change {position}");
    }
}

#[test]
fn a_closure_has_a_file_only_if_the_bytes_agree() {
    let (_root, publisher) = project(Some("old"));
    let has = |folder, version| publisher.has(folder, &closure(version).files[0]);
    assert_eq!([has(FOLDER, "old"), has(FOLDER, "new"), has("hack32/asm/p", "old")], [true, false, false]);
}

#[test]
fn a_note_that_leads_out_of_build_restores_nothing() {
    let (root, publisher) = project(None);
    files::write_new(&publisher.staging().join("old/file"), b"").unwrap();
    files::write_new(&publisher.staging().join("place"), b"../outside").unwrap();
    publisher.recover().unwrap();
    assert_eq!((root.path().join("outside").exists(), publisher.staging().exists()), (false, false));
}

#[cfg(unix)]
#[test]
fn clean_takes_only_closures_from_a_linked_folder() {
    let ((_root, publisher), theirs) = (project(None), tempfile::tempdir().unwrap());
    std::os::unix::fs::symlink(theirs.path(), &publisher.build).unwrap();
    publisher.publish(&closure("old")).unwrap();
    let kept = ["notes.txt", "hack16/asm/mine/p.hack"];
    let gone = ["hack16/script/Mult.0123abcd/Mult.out", "hack32/file/a.b.0123abcd/a.b.hack"];
    kept.iter().chain(&gone).for_each(|name| files::write_new(&theirs.path().join(name), b"").unwrap());
    publisher.clean().unwrap();
    let left = walkdir::WalkDir::new(theirs.path()).min_depth(1).sort_by_file_name().into_iter();
    let left: Vec<_> = left.map(|entry| files::relative(theirs.path(), entry.unwrap().path())).collect();
    assert_eq!(left, ["hack16", "hack16/asm", "hack16/asm/mine", "hack16/asm/mine/p.hack", "notes.txt"]);
    assert!(publisher.build.is_symlink());
}
