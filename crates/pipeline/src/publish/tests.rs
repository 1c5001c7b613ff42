//! Which files in `.build` are taken for hackbuild's own.

use hackbuild_engine::publish::{BUILD, Closure};

use super::*;

const FOLDER: &str = "hack16/asm/p";

fn closure(version: &str) -> Closure {
    let text = format!("//% (artifact\n#include \"only/{version}.h\"\n");
    let file = |name: &str| File {
        name: name.into(),
        blob: Blob::new(&text),
        executable: name == "p",
    };
    Closure {
        folder: FOLDER.into(),
        files: ["p.hack", "p", "p.c", &format!("only/{version}.h")]
            .map(file)
            .into(),
    }
}

/// Returns a project's `.build` folder and its publisher, after publishing the version `old`.
fn project(old: Option<&str>) -> (tempfile::TempDir, PathBuf, Publisher) {
    let root = tempfile::tempdir().unwrap();
    let build = root.path().join(BUILD);
    let publisher = Publisher::new(root.path());
    if let Some(old) = old {
        publisher.publish(&closure(old)).unwrap();
    }
    (root, build, publisher)
}

fn write(build: &Path, name: &str, text: &str) {
    files::write_new(&build.join(name), text.as_bytes()).unwrap();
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
    let cases: [&[&str]; 4] = [&[""], &["/all.csv"], &["/p.c"], &["/all.csv", "/p.hack"]];
    for names in cases {
        let (_root, build, publisher) = project(None);
        let theirs: Vec<_> = names.iter().map(|name| format!("{FOLDER}{name}")).collect();
        theirs.iter().for_each(|name| write(&build, name, "theirs"));
        let error = publisher.publish(&closure("new")).err().expect("a refusal");
        assert!(error.to_string().ends_with("move it away"), "{error}");
        publisher.clean().unwrap();
        assert_eq!(listing(&build), theirs);
    }
}

#[test]
fn a_folder_with_nothing_to_lose_is_replaced() {
    let (_root, build, publisher) = project(None);
    std::fs::create_dir_all(build.join(FOLDER)).unwrap();
    publisher.publish(&closure("old")).unwrap();
    std::fs::remove_file(build.join(FOLDER).join("p.hack")).unwrap();
    publisher.publish(&closure("old")).unwrap();
    let files = ["only/old.h", "p", "p.c", "p.hack"];
    assert_eq!(listing(&build.join(FOLDER)), files);
    for file in &closure("old").files {
        assert!(publisher.has(FOLDER, file));
    }
}

#[test]
fn clean_knows_each_kind_of_closure_and_its_headers() {
    let (_root, build, publisher) = project(Some("old"));
    let theirs = [
        ".gitkeep",
        "hack16/asm/mine/p.hack",
        "hack16/asm/p/only/mine.h",
        "hack16/script/Mult.x/Mult.out",
    ];
    let ours = [
        "hack16/script/Mult.0123456789ab/Mult.out",
        "hack32/file/a.b.0123456789ab/a.b.hack",
    ];
    theirs
        .iter()
        .chain(&ours)
        .for_each(|name| write(&build, name, ""));
    write(&build, "hack32/asm/q.r/q.r.hack", "0000\n");
    write(&build, "hack32/asm/q.r/q.r.h", "#include \"c/x.h\"\n");
    write(
        &build,
        "hack32/asm/q.r/c/x.h",
        "# include \"../d/table.inc\"\n",
    );
    write(&build, "hack32/asm/q.r/d/table.inc", "");
    publisher.clean().unwrap();
    assert_eq!(listing(&build), theirs);
    assert!(!build.join("hack32").exists());
}
