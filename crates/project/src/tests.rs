//! Discovery, on projects that are only in memory.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hackbuild_engine::digest::Blob;

use super::file_system::{Entries, FileSystem, Overlay};
use super::*;

const ROOT: &str = "/in memory";
const TESTED: &str = ".description x\nHALT\n.assert A == 0\n";
const MAIN: &str = "function main() -> unit = ()\n";

fn selection(targets: &[&str]) -> Selection {
    Selection::new(targets.iter().map(PathBuf::from).collect(), Vec::new())
}

fn snapshot(files: &[(&str, &str)], targets: &[&str]) -> Snapshot {
    let files = [("hackbuild.toml", "")]
        .into_iter()
        .chain(files.iter().copied());
    let overlay: Vec<_> = files
        .map(|(name, text)| (name.into(), text.into()))
        .collect();
    Snapshot::read(
        Path::new(ROOT),
        &selection(targets),
        crate::TEST_SAIL,
        &overlay,
    )
    .unwrap()
}

fn names(snapshot: &Snapshot) -> Vec<&str> {
    snapshot.tests.iter().map(|test| test.id.as_str()).collect()
}

/// Files in memory. It counts listings, and denies access to the folder `locked`.
struct Spy {
    files: Overlay,
    locked: PathBuf,
    listings: Arc<AtomicUsize>,
}

impl Spy {
    fn new(files: impl IntoIterator<Item = (String, String)>, locked: &str) -> Self {
        let files = files
            .into_iter()
            .map(|(name, text)| (Path::new(ROOT).join(name), Blob::new(text)));
        Self {
            files: files.collect(),
            locked: Path::new(ROOT).join(locked),
            listings: Arc::default(),
        }
    }

    fn enter(&self, folder: &Path) -> io::Result<()> {
        if folder.starts_with(&self.locked) {
            Err(io::ErrorKind::PermissionDenied.into())
        } else {
            Ok(())
        }
    }

    fn snapshot(self) -> Result<Snapshot, Usage> {
        Snapshot::take_with(
            &Reader::new(self),
            Path::new(ROOT),
            &selection(&[]),
            crate::TEST_SAIL,
        )
    }
}

impl FileSystem for Spy {
    fn entry(&self, path: &Path) -> io::Result<Entry> {
        self.enter(path.parent().unwrap())?;
        self.files.entry(path)
    }

    fn read(&self, path: &Path) -> io::Result<Blob> {
        self.enter(path.parent().unwrap())?;
        self.files.read(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Entries> {
        self.enter(folder)?;
        self.listings.fetch_add(1, Ordering::Relaxed);
        self.files.list(folder)
    }

    fn link(&self, path: &Path) -> io::Result<PathBuf> {
        self.files.link(path)
    }
}

#[test]
fn an_overlay_hides_and_adds_to_the_disk() {
    let folder = tempfile::TempDir::new().unwrap();
    let root = folder.path().canonicalize().unwrap();
    for name in ["hackbuild.toml", "programs/a.asm", "programs/b.asm"] {
        hackbuild_engine::files::write_new(&root.join(name), b"# saved").unwrap();
    }
    let overlay = [
        ("programs/b.asm".into(), "unsaved".into()),
        (root.join("programs/c.asm"), "new".into()),
    ];
    let snapshot = Snapshot::read(&root, &selection(&[]), crate::TEST_SAIL, &overlay).unwrap();
    let text = |test: &Test| match test.target.inputs() {
        Ok(Inputs::Program(source)) => source.blob.text().into_owned(),
        _ => panic!("{} is not a program", test.id),
    };
    assert_eq!(
        snapshot
            .tests
            .iter()
            .step_by(2)
            .map(text)
            .collect::<Vec<_>>(),
        ["# saved", "unsaved", "new"]
    );
}

#[test]
fn finding_targets_leaves_them_unread() {
    let files = [
        ("a.asm", TESTED),
        ("a.tst", ""),
        ("a.hack", ""),
        ("tests/sail/hack16/a.sail", MAIN),
    ];
    let snapshot = snapshot(&files, &[".", "a.hack"]);
    assert_eq!(snapshot.tests.len(), 6);
    assert!(snapshot.tests.iter().all(|test| !test.target.is_read()));
}

#[test]
fn a_folder_is_listed_once_for_all_the_names_in_another_letter_case() {
    let listings = |scripts: usize| {
        let files = (0..scripts).flat_map(|n| {
            let script = format!("load P{n}.ASM, compare-to P{n}.CMP, ticktock;");
            [
                (format!("p{n}.tst"), script),
                (format!("p{n}.asm"), "@1".into()),
                (format!("p{n}.cmp"), String::new()),
            ]
        });
        let spy = Spy::new(files, "nothing");
        let listings = spy.listings.clone();
        for test in spy.snapshot().unwrap().tests.iter() {
            assert!(
                matches!(test.target.afresh().inputs(), Ok(Inputs::Script(files)) if files.runnable.is_ok())
            );
        }
        listings.load(Ordering::Relaxed)
    };
    assert_eq!(listings(1), listings(50));
}

#[test]
fn any_folder_that_cannot_be_searched_is_one_error() {
    let locked = |folder, programs| {
        let files = [
            (format!("{programs}/a.asm"), TESTED.into()),
            ("tests/sail/hack32/t.sail".into(), MAIN.into()),
        ];
        Spy::new(
            files.into_iter().chain([("sail/x".into(), String::new())]),
            folder,
        )
        .snapshot()
    };
    let cases = [
        ("tests", "programs", "hack16/tests/"),
        ("tests", "week", "hack16/tests/"),
        ("tests/sail", "week", "hack16/tests/sail/"),
        ("tests/sail/hack32", "week", "hack32/tests/sail/hack32/"),
        ("programs", "programs", "hack16/programs/"),
        ("week", "week", "hack16/week/"),
    ];
    for (folder, programs, name) in cases {
        let snapshot = locked(folder, programs).unwrap();
        let errors = snapshot
            .tests
            .iter()
            .filter(|test| test.target.inputs().is_err());
        assert_eq!(errors.map(|test| &test.id).collect::<Vec<_>>(), [name]);
        assert!(snapshot.tests.len() > 1);
    }
    assert!(
        locked("sail", "programs").is_err_and(|Usage(why)| why.contains("cannot look for a model"))
    );
}

#[test]
fn the_parts_of_a_conformance_test_are_not_tests() {
    let borrowing = "$include \"../hack16/lent.sail\"\n$include \"../hack16/shared.sail\"\n";
    let files = [
        ("tests/sail/hack16/a.sail", "$include \"part.sail\"\n"),
        ("tests/sail/hack16/part.sail", MAIN),
        ("tests/sail/hack16/lent.sail", MAIN),
        ("tests/sail/hack16/shared.sail", ""),
        ("tests/sail/hack16/loop1.sail", "$include \"loop2.sail\"\n"),
        ("tests/sail/hack16/loop2.sail", "$include \"loop1.sail\"\n"),
        (
            "tests/sail/hack16/whole.sail_project",
            "whole { files x.sail, y.sail }",
        ),
        ("tests/sail/hack16/x.sail", ""),
        ("tests/sail/hack16/y.sail", MAIN),
        ("tests/sail/hack32/b.sail", borrowing),
    ];
    let expected = [
        "hack16/sail/a",
        "hack32/sail/b",
        "hack16/sail/lent",
        "hack16/sail/loop1",
        "hack16/sail/whole",
    ];
    assert_eq!(names(&snapshot(&files, &[])), expected);
    assert_eq!(snapshot(&files, &["tests"]).tests.len(), expected.len());
    for named in [
        "tests/sail/hack16/whole.sail_project",
        "tests/sail/hack16/y.sail",
    ] {
        assert_eq!(names(&snapshot(&files, &[named])), ["hack16/sail/whole"]);
    }
}

#[test]
fn a_models_conformance_tests_are_found_however_it_is_named() {
    let configs = [
        "root = \"isa\"",
        "projects = \"isa/sail\"",
        "root = \"isa/sail\"",
        "root = \"isa\"\nprojects = \"sail\"",
    ];
    for config in configs.map(|config| format!("[model]\n{config}")) {
        let files = [
            ("hackbuild.toml", config.as_str()),
            ("programs/a.tst", ""),
            ("isa/sail/hack16.sail_project", ""),
            ("isa/tests/sail/hack16/t.sail", MAIN),
        ];
        let snapshot = snapshot(&files, &[]);
        assert_eq!(
            names(&snapshot),
            [
                "hack16/isa/tests/sail/hack16/t.sail",
                "hack16/programs/a.tst"
            ],
            "{config}"
        );
        assert!(
            snapshot.tests[0].target.inputs().is_ok() && snapshot.notes.is_empty(),
            "{config}"
        );
    }
}

#[test]
fn the_conformance_tests_of_a_model_outside_the_project_get_a_note() {
    let files = [
        ("hackbuild.toml", "[model]\nroot = \"../isa in memory\""),
        ("/isa in memory/projects/hack16.sail_project", ""),
        ("/isa in memory/tests/sail/hack16/t.sail", MAIN),
    ];
    let snapshot = snapshot(&files, &[]);
    assert!(snapshot.tests.is_empty());
    assert!(
        matches!(&snapshot.notes[..], [note] if note.contains("../isa in memory/tests/sail/hack16/ (1)"))
    );
}

#[test]
fn counting_what_is_passed_over_stops_at_a_limit() {
    let names: Vec<_> = (0..3000).map(|n| format!("old/{n}/a.tst")).collect();
    let files: Vec<_> = names
        .iter()
        .map(|name| (name.as_str(), ""))
        .chain([("programs/a.asm", TESTED)])
        .collect();
    let snapshot = snapshot(&files, &[]);
    assert!(
        snapshot.notes[0].starts_with("passed over at least 1000 test files"),
        "{:?}",
        snapshot.notes
    );
    assert!(snapshot.notes[0].contains("and 995 more"));
}

#[cfg(unix)]
#[test]
fn only_names_that_would_be_the_same_are_spelled_out() {
    use std::os::unix::ffi::OsStrExt;
    let paths = [
        &b"a\xff.tst"[..],
        b"a\xfe.tst",
        br"a\xFF.tst",
        "a\u{fffd}.tst".as_bytes(),
        b"b\xff.tst",
    ];
    let overlay = paths.map(|path| (std::ffi::OsStr::from_bytes(path).into(), Vec::new()));
    let snapshot =
        Snapshot::read(Path::new(ROOT), &selection(&[]), crate::TEST_SAIL, &overlay).unwrap();
    let mut names: Vec<_> = names(&snapshot)
        .iter()
        .map(|name| &name["hack16/".len()..])
        .collect();
    names.sort_unstable();
    assert_eq!(
        names,
        [
            r"a\\xFF.tst",
            r"a\xFE.tst",
            r"a\xFF.tst",
            "a\u{fffd}.tst",
            "b\u{fffd}.tst"
        ]
    );
}

#[test]
fn a_package_whose_configuration_is_faulty_is_not_run_on_another_model() {
    for config in ["typo = 1", "[model]\nprojects = 'modle'"] {
        let snapshot = snapshot(
            &[("isa/hackbuild.toml", config), ("isa/a.asm", TESTED)],
            &[],
        );
        assert!(
            snapshot.tests[0]
                .target
                .inputs()
                .is_err_and(|why| why.contains("-C isa")),
            "{config}"
        );
    }
}

#[test]
fn a_test_that_another_includes_under_a_condition_stays_a_test() {
    let including = format!("{MAIN}$ifdef NEVER\n$include \"b.sail\"\n$endif\n");
    let files = [
        ("tests/sail/hack16/a.sail", including.as_str()),
        ("tests/sail/hack16/b.sail", MAIN),
    ];
    assert_eq!(
        names(&snapshot(&files, &[])),
        ["hack16/sail/a", "hack16/sail/b"]
    );
    assert_eq!(names(&snapshot(&files, &[files[1].0])), ["hack16/sail/b"]);
}

#[test]
fn a_folder_with_a_programs_name_and_a_stray_that_includes_its_main_get_a_note() {
    let namesake = snapshot(
        &[("programs/week1.asm", TESTED), ("week1/b.asm", TESTED)],
        &["week1"],
    );
    assert!(namesake.notes[0].contains("`./week1`"));
    let stray = snapshot(
        &[
            ("tests/sail/Hack16/z.sail", "$include \"../../m.sail\"\n"),
            ("tests/m.sail", MAIN),
        ],
        &[],
    );
    assert!(stray.notes[0].contains("tests/sail/Hack16/ (1)"));
}

#[test]
fn a_test_of_a_profile_that_hackbuild_lacks_is_an_error_when_it_is_named_too() {
    let files = [
        ("sail/hack64.sail_project", ""),
        ("tests/sail/hack64/never.sail", MAIN),
    ];
    assert_eq!(
        names(&snapshot(&files, &[files[1].0])),
        ["hack64/sail/never"]
    );
}

#[cfg(unix)]
#[test]
fn naming_a_folder_finds_what_its_usual_links_lead_to() {
    let found = |links: &[(&str, &str)], target: &str| {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for (name, text) in [
            ("conf/hack16/b.sail", MAIN),
            ("src/bare.asm", "HALT"),
            (".hidden/a.asm", TESTED),
        ] {
            hackbuild_engine::files::write_new(&root.join(name), text.as_bytes()).unwrap();
        }
        for (link, to) in links {
            hackbuild_engine::files::in_folder(&root.join(link), || {
                std::os::unix::fs::symlink(to, root.join(link))
            })
            .unwrap();
        }
        let snapshot = Snapshot::take(&root, &selection(&[target]), crate::TEST_SAIL).unwrap();
        (names(&snapshot).join(" "), snapshot.notes.join(" "))
    };
    for target in [".", "tests", "tests/sail", "tests/sail/hack16"] {
        for link in [
            ("tests/sail/hack16", "../../conf/hack16"),
            ("tests/sail", "../conf"),
        ] {
            assert_eq!(
                found(&[link], target),
                ("hack16/sail/b".into(), String::new()),
                "{link:?} {target}"
            );
        }
    }
    let both = [
        ("tests/sail/hack16", "../../conf/hack16"),
        ("tests/sail/hack32", "hack16"),
    ];
    assert_eq!(found(&both, "tests/sail/hack32").0, "hack32/sail/b");
    for target in [".", "programs"] {
        assert_eq!(
            found(&[("programs", "src")], target).0,
            "hack16/bare hack32/bare"
        );
    }
    for to in [".hidden", "../nowhere", "week2"] {
        assert!(
            found(&[("week2", to)], ".")
                .1
                .contains("links to folders: week2"),
            "{to}"
        );
    }
}

fn frontend_table(name: &str, from: &str, to: &str) -> String {
    format!("[frontend.{name}]\nfrom = '{from}'\nto = '{to}'\ninputs = ['{name}']\nrun = ['sh']\n")
}

#[test]
fn a_frontend_is_chosen_only_if_no_alternative_has_files() {
    let tables = ["a", "b", "c"].map(|name| frontend_table(name, "vm", "asm"));
    let config = format!("[grade]\n{}", tables.concat());
    let chosen = |present: &[&str]| {
        let mut files = vec![("hackbuild.toml", config.as_str())];
        files.extend(present.iter().map(|&name| (name, "")));
        let snapshot = snapshot(&files, &[]);
        let frontend = &snapshot.project.frontends()[0];
        frontend.inputs.is_ok().then(|| frontend.name.clone())
    };
    assert_eq!(chosen(&["b"]).as_deref(), Some("b"));
    assert_eq!(chosen(&["b", "c"]), None);
    assert_eq!(chosen(&["a", "b", "c"]), None);
}

fn config_error(files: MemoryFileSystem) -> String {
    let project = Project::find_with(&Reader::new(files), Path::new(ROOT));
    project.err().expect("the configuration is refused").0
}

#[test]
fn a_cycle_of_frontends_through_an_analyzer_is_refused() {
    let tables = [
        frontend_table("a", "xml", "jack"),
        frontend_table("b", "jack", "xml"),
        frontend_table("c", "jack", "vm"),
        frontend_table("d", "vm", "asm"),
    ];
    let files = MemoryFileSystem::default();
    files.write(Path::new(ROOT).join(CONFIG_FILE), tables.concat());
    assert!(config_error(files).contains("[frontend.a]: the frontends form a cycle"));
}

#[test]
fn a_configuration_that_is_a_broken_link_is_an_error() {
    let files = MemoryFileSystem::default();
    files.create_link(Path::new(ROOT).join(CONFIG_FILE), "gone.toml");
    assert!(config_error(files).starts_with("cannot read hackbuild.toml"));
}
