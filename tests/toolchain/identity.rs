//! Tests of what changes a tool's identity, what does not, and when a probe is reused.

use std::time::SystemTime;

use super::*;

/// Replaces `from` with `to`, which has the same length, and restores the file's modification time.
fn edit_unseen(path: &Path, from: &str, to: &str) {
    let before = fs_err::metadata(path).unwrap();
    let text = fs_err::read_to_string(path).unwrap();
    assert!(text.contains(from) && from.len() == to.len());
    fs_err::write(path, text.replacen(from, to, 1)).unwrap();
    set_modified(path, before.modified().unwrap());
}

fn set_modified(path: &Path, time: SystemTime) {
    std::fs::File::open(path)
        .unwrap()
        .set_modified(time)
        .unwrap();
}

/// Asserts that `old` is reported as stale, and resolves again. `expected` says whether the
/// identities of Sail and of the compiler should have changed.
#[track_caller]
fn changed(sandbox: &Sandbox, old: &Toolchain, expected: [bool; 2]) -> Toolchain {
    assert!(!old.is_current());
    let new = sandbox.resolve();
    assert_eq!(
        [0, 1].map(|tool| identities(old)[tool] != identities(&new)[tool]),
        expected
    );
    assert!(sandbox.resolve_warm().is_current());
    new
}

#[test]
fn sail_is_its_content() {
    let sandbox = Sandbox::with_archive("# one");
    let mut toolchain = sandbox.resolve();
    let path = |role| toolchain.sail.tool.file(role).unwrap().path.clone();
    let [sail, prelude, header] = ["sail", "lib/prelude.sail", "lib/rts.h"].map(path);

    set_modified(&sail, SystemTime::now());
    toolchain = changed(&sandbox, &toolchain, [false, false]);
    edit_unseen(&sail, "# one", "# two");
    toolchain = changed(&sandbox, &toolchain, [true, false]);
    edit_unseen(&prelude, "Sail", "SAIL");
    toolchain = changed(&sandbox, &toolchain, [true, false]);
    fs_err::write(prelude.with_file_name("float/new.sail"), "").unwrap();
    toolchain = changed(&sandbox, &toolchain, [true, false]);
    sandbox.script("bin/z3", &wrapper("# another", real_z3(), &[]));
    toolchain = changed(&sandbox, &toolchain, [true, false]);

    edit_unseen(&header, "Sail", "SAIL");
    assert!(
        toolchain
            .sail
            .runtime_file("rts.h")
            .unwrap_err()
            .to_string()
            .contains("changed")
    );
    assert!(toolchain.sail.runtime_file("absent.h").is_err());
}

#[test]
fn wrappers_count_and_so_does_what_is_behind_them() {
    let mut sandbox = Sandbox::with_own_sail();
    let cc = sandbox.script("my-cc", &cc_wrapper("# one"));
    sandbox.set("CC", &cc);
    let mut toolchain = sandbox.resolve();
    for role in ["sail", "plugin", "lib/prelude.sail"] {
        assert_eq!(
            toolchain.sail.tool.file(role).unwrap().digest,
            REAL.sail.tool.file(role).unwrap().digest
        );
    }
    for role in [
        "driver",
        "as",
        "ld",
        "include/gmp.h",
        "include/getopt.h",
        "link/crti.o",
    ] {
        assert_eq!(
            toolchain.cc.tool.file(role).unwrap().digest,
            REAL.cc.tool.file(role).unwrap().digest
        );
    }

    edit_unseen(&cc, "# one", "# two");
    toolchain = changed(&sandbox, &toolchain, [false, true]);
    edit_unseen(&sandbox.path("my-sail"), "# one", "# two");
    toolchain = changed(&sandbox, &toolchain, [true, false]);

    sandbox.set("CC", sandbox.script("elsewhere/cc", &cc_wrapper("# two")));
    assert_eq!(identities(&sandbox.resolve()), identities(&toolchain));
    sandbox.set("CC", format!("'{}' -DEXTRA", cc.display()));
    let with_option = sandbox.resolve().cc.tool;
    assert_eq!(with_option.args, ["-DEXTRA"]);
    assert_ne!(with_option.identity, toolchain.cc.tool.identity);
    sandbox.set("CC", &cc);
    assert_eq!(identities(&sandbox.resolve_warm()), identities(&toolchain));
}

#[test]
fn path_matters_only_through_what_it_finds() {
    let mut sandbox = Sandbox::with_own_sail();
    let first = sandbox.resolve();
    sandbox.script("unrelated/sail", "#!/bin/sh\nexit 1\n");
    sandbox.prepend_to_path("unrelated");
    for name in ["CPATH", "LIBRARY_PATH", "SAIL_DIR", "SAIL_FLAGS"] {
        sandbox.set(name, "nonsense");
    }
    let second = sandbox.resolve_warm();
    assert_eq!(
        (&second.sail.tool.env, &second.cc.tool.env),
        (&first.sail.tool.env, &first.cc.tool.env)
    );

    let real_as = &first.cc.tool.file("as").unwrap().path;
    let [one, two] = ["one", "two"]
        .map(|name| sandbox.script(name, &wrapper(&format!("# {name}"), real_as, &[])));
    let link = |target: &Path| {
        sandbox.output(
            Command::new("ln")
                .arg("-sf")
                .arg(target)
                .arg("unrelated/as"),
        )
    };
    link(&one);
    let third = changed(&sandbox, &second, [false, true]);
    assert_eq!(
        third.cc.tool.file("as").unwrap().path,
        sandbox.path("unrelated/as")
    );
    link(&two);
    changed(&sandbox, &third, [false, true]);
}

#[test]
fn the_warm_path_writes_nothing_and_damage_is_probed_away() {
    let sandbox = Sandbox::with_own_sail();
    let first = sandbox.resolve();
    let stamps = || {
        let entries = walkdir::WalkDir::new(sandbox.path("home"))
            .sort_by_file_name()
            .into_iter();
        entries
            .map(|entry| sys::Stamp::at(entry.unwrap().path()).unwrap())
            .collect::<Vec<_>>()
    };
    let before = stamps();
    sandbox.resolve_warm();
    assert_eq!(stamps(), before);

    for (index, probe) in fs_err::read_dir(sandbox.path("home/probes"))
        .unwrap()
        .enumerate()
    {
        let path = probe.unwrap().path();
        let mut bytes = fs_err::read(&path).unwrap();
        bytes[40] ^= 1;
        fs_err::write(&path, &bytes[..if index == 0 { 7 } else { bytes.len() }]).unwrap();
    }
    let second = sandbox.resolve();
    assert_eq!(identities(&second), identities(&first));
    assert_eq!(
        (second.sail.tool.program, second.cc.tool.program),
        (first.sail.tool.program, first.cc.tool.program)
    );
    sandbox.resolve_warm();
}
