//! Damage to what is stored and what is published: the result stays right, and the damage is mended.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::support::rig::{Damage, ONE};
use crate::support::{Project, copy_tree, storing, tree};

#[test]
#[ignore = "slow"]
fn a_damaged_blob_is_a_miss_and_is_replaced() {
    let project = Project::with_one();
    let shared = tree(&project.stored("blobs"));
    project.test().expect_status(0);
    let (blobs, published) = (tree(&project.stored("blobs")), project.published());
    let own: Vec<_> = blobs
        .keys()
        .filter(|name| !shared.contains_key(*name))
        .collect();
    let executable = own
        .iter()
        .find(|name| blobs[**name] == published["hack16/asm/one/one"])
        .unwrap();
    assert!(own.len() >= 2);
    let cases = own
        .iter()
        .zip(Damage::ALL.into_iter().cycle())
        .chain(Damage::ALL.map(|damage| (executable, damage)));
    for (name, damage) in cases {
        damage.apply(&project.stored("blobs").join(name));
        // With its closure in place, the verdict cache would answer for the test and no blob be read.
        fs::remove_dir_all(project.path(".build")).unwrap();
        assert_eq!(
            project.test().expect_status(0).ran().len(),
            1,
            "{damage:?} {name}"
        );
        assert!(
            project.published() == published && tree(&project.stored("blobs")) == blobs,
            "{damage:?} {name}"
        );
    }
    assert_eq!(
        project.forget_verdicts().test().expect_status(0).ran(),
        [""; 0]
    );
}

#[test]
#[ignore = "slow"]
fn a_damaged_record_reruns_its_node_alone_and_a_damaged_pack_reruns_all_of_its_nodes() {
    let project = Project::with_one();
    let shared = tree(&project.stored("packs"));
    let is_own = |pack: &Path| !shared.contains_key(pack.file_name().unwrap().to_str().unwrap());
    project.test().expect_status(0);
    let published = project.published();
    let rebuild = || {
        // With its closure in place, the verdict cache would answer for the test.
        fs::remove_dir_all(project.path(".build")).unwrap();
        let ran = project.test().expect_status(0).ran().len();
        assert!(project.published() == published);
        ran
    };
    let mut own = project.records();
    own.retain(|record| is_own(&record.pack));
    assert!(own.len() >= 5);
    for record in &own {
        record.damage();
        assert_eq!((rebuild(), rebuild()), (1, 0));
    }
    for damage in [Damage::Empty, Damage::Delete, Damage::Folder] {
        for name in tree(&project.stored("packs")).keys() {
            let pack = project.stored("packs").join(name);
            if is_own(&pack) && pack.metadata().unwrap().len() > 0 {
                damage.apply(&pack);
            }
        }
        assert_eq!((rebuild(), rebuild()), (own.len(), 0), "{damage:?}");
    }
    project.json(&["cache", "gc"]).expect_status(0);
    project.json(&["cache", "verify"]).expect_status(0);
    assert_eq!(rebuild(), 0);
}

#[test]
#[ignore = "slow"]
fn damage_to_any_file_of_the_index_is_mended() {
    // `assemble` goes through the index and starts no tool, so many cases are affordable.
    let project = Project::cold();
    let assemble = || {
        project
            .json(&["assemble", "one", "-o", "one.hack"])
            .expect_status(0)
    };
    for value in 0..12 {
        project.write(ONE, storing(value));
        assemble();
    }
    let (image, index, sound) = (
        project.read("one.hack"),
        project.stored("index"),
        project.outside.join("sound"),
    );
    copy_tree(&index, &sound);
    let files = tree(&sound);
    assert!(
        ["conf", "db", "filter", "snap."]
            .iter()
            .all(|kind| files.keys().any(|name| name.starts_with(kind)))
    );
    let flips = (0..1000).step_by(333).map(Damage::Flip);
    for (name, damage) in files.keys().flat_map(|name| {
        Damage::ALL
            .into_iter()
            .chain(flips.clone())
            .map(move |damage| (name, damage))
    }) {
        fs::remove_dir_all(&index).unwrap();
        copy_tree(&sound, &index);
        damage.apply(&index.join(name));
        fs::remove_file(project.path("one.hack")).unwrap();
        println!("{damage:?} {name}");
        assert_eq!(
            (assemble().stderr.as_str(), project.read("one.hack")),
            ("", image.clone())
        );
        assert_eq!(assemble().ran(), [""; 0]);
    }
}

#[test]
#[ignore = "slow"]
fn a_lost_index_is_rebuilt_through_the_whole_chain() {
    let project = Project::with_one();
    project.test().expect_status(0);
    let published = project.published();
    for name in tree(&project.stored("index")).keys() {
        Damage::Garbage.apply(&project.stored("index").join(name));
    }
    assert_eq!(
        project.test().expect_status(0).ran(),
        [""; 0],
        "the verdict cache answers"
    );
    fs::remove_dir_all(project.path(".build")).unwrap();
    assert!(
        project
            .forget_verdicts()
            .test()
            .expect_status(0)
            .ran()
            .contains(&"hack16/one run".into())
    );
    assert!(project.published() == published);
    assert_eq!(
        project.forget_verdicts().test().expect_status(0).ran(),
        [""; 0]
    );
}

#[test]
fn a_damaged_verdict_cache_costs_no_process_and_is_replaced() {
    let project = Project::with_one();
    project
        .write("programs/bad.asm", storing(3) + ".assert R0 == 4\n")
        .forget_verdicts()
        .test()
        .expect_status(1);
    let file = project
        .stored("verdicts")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    for damage in Damage::ALL
        .into_iter()
        .chain([0, 100, 900, 999].map(Damage::Flip))
    {
        damage.apply(&file);
        let report = project.test();
        assert_eq!(
            report.verdicts(),
            [("hack16/bad", "fail"), ("hack16/one", "pass")]
        );
        assert_eq!(
            (report.count("processes"), file.is_file()),
            (0, true),
            "{damage:?}"
        );
        project.json(&["cache", "verify"]).expect_status(0);
    }
}

#[test]
fn a_file_in_place_of_one_of_the_caches_folders_is_removed() {
    let project = Project::cold();
    // An assembly error is cached, and needs no tool.
    project.write(ONE, "D=D*A\n").test().expect_status(1);
    for folder in ["packs", "index", "verdicts", "scratch"].map(|name| project.stored(name)) {
        project.forget_verdicts();
        let _ = fs::remove_dir_all(&folder);
        let report = project.write(&folder, "in the way").test().expect_status(1);
        assert_eq!(
            (report.verdicts(), report.of("warning").len()),
            (vec![("hack16/one", "error")], 0)
        );
        assert!(folder.is_dir(), "{folder:?}");
    }
}

#[test]
fn a_published_file_that_was_touched_in_any_way_is_restored_with_no_tool() {
    let project = Project::with_one();
    project.test().expect_status(0);
    let (published, folder) = (project.published(), project.path(".build/hack16/asm/one"));
    let restores = |spoil: &dyn Fn()| {
        // From then on the verdict cache trusts the files' metadata.
        std::thread::sleep(std::time::Duration::from_millis(30));
        assert_eq!(project.test().expect_status(0).of("published").len(), 0);
        spoil();
        let report = project.test().expect_status(0);
        assert_eq!(
            (report.count("processes"), report.of("published").len()),
            (0, 1)
        );
        assert!(project.published() == published);
    };
    for (name, damage) in published.keys().zip(Damage::ALL.into_iter().cycle()) {
        restores(&|| damage.apply(&project.path(".build").join(name)));
    }
    restores(&|| {
        let modified = folder
            .join("one.hack")
            .metadata()
            .unwrap()
            .modified()
            .unwrap();
        project.edit(".build/hack16/asm/one/one.hack", "00000", "00001");
        fs::File::open(folder.join("one.hack"))
            .unwrap()
            .set_modified(modified)
            .unwrap();
    });
    restores(&|| fs::remove_dir_all(&folder).unwrap());
    restores(&|| {
        fs::set_permissions(folder.join("one"), fs::Permissions::from_mode(0o644)).unwrap()
    });
    project.expect_executable("one", 1);
}
