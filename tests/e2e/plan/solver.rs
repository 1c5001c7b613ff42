//! z3 answers `unknown` when it runs out of time, and Sail calls that a type error. Neither may be remembered.

#[cfg(feature = "remote")]
#[path = "../remote/fake/mod.rs"]
#[allow(clippy::duplicate_mod, dead_code, unused_imports)]
mod fake;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::rig::TEST;
use crate::support::{Project, storing};

/// Only z3 can tell that this is well typed.
const PRODUCT: &str = "
val product : forall 'n 'm, 0 <= 'n <= 10 & 0 <= 'm <= 12. (int('n), int('m)) -> range(0, 120)
function product(n, m) = n * m
";

/// A project with the model, and a z3 that gives up on every product of variables while `flag` exists.
struct Doubting {
    project: Project,
    flag: PathBuf,
}

impl Doubting {
    fn new() -> Self {
        let mut project = Project::with_one();
        let flag = project.outside.join("gives-up");
        let z3 = format!(
            r#"for question; do :; done
            if [ -f '{}' ] && grep -qsE '\(\* v[0-9]+ v[0-9]+\)' -- "$question"; then echo unknown; exit; fi
            exec '{}' "$@""#,
            flag.display(),
            project.tool("z3", "path")
        );
        project.script("z3", &z3);
        let mut path = project.outside.clone().into_os_string();
        path.push(":");
        path.push(std::env::var_os("PATH").unwrap());
        project.environment.insert("PATH", path);
        project.add_model().write(&flag, "");
        Self { project, flag }
    }

    fn add_to_the_model(&self, text: &str) {
        self.project
            .write("sail/core.sail", self.project.read("sail/core.sail") + text);
    }

    fn recover(&self) {
        fs::remove_file(&self.flag).unwrap();
    }
}

#[test]
fn a_type_error_that_came_of_z3_giving_up_is_not_cached() {
    let doubting = Doubting::new();
    let project = &doubting.project;
    doubting.add_to_the_model(PRODUCT);
    let check = || project.json(&["check", "--profile", "hack16"]);
    project.test().expect_status(1).expect_text("Type error");
    check().expect_status(1).expect_text("Type error");

    doubting.recover();
    project.write("programs/new.asm", storing(2));
    assert_eq!(
        project.test().verdicts(),
        [("hack16/new", "pass"), ("hack16/one", "pass")]
    );
    check().expect_status(0);
}

#[cfg(feature = "remote")]
#[test]
fn a_type_error_does_not_reach_another_user_through_a_server() {
    let server = fake::Fake::start();
    let doubting = Doubting::new();
    doubting.add_to_the_model(PRODUCT);
    let other = doubting.project.twin();
    let test = [&TEST[..], &["--remote-cache", &server.url]].concat();
    doubting
        .project
        .json(&test)
        .expect_status(1)
        .expect_text("Type error");
    assert!(server.state().count("GetActionResult") > 0);

    doubting.recover();
    assert_eq!(other.json(&test).verdicts(), [("hack16/one", "pass")]);
    assert!(
        server
            .state()
            .results
            .values()
            .all(|result| result.exit_code == 0)
    );
}

#[test]
fn an_unknown_that_sail_got_round_is_not_kept_in_the_memo() {
    let doubting = Doubting::new();
    let project = &doubting.project;
    let caller = |name: &str, callee: &str| {
        let signature = "forall 'n 'm, 0 <= 'n <= 10 & 0 <= 'm <= 12. (int('n), int('m)) -> unit";
        format!("val {name} : {signature}\nfunction {name}(n, m) = {callee}(n * m)\n")
    };
    // If z3 cannot show that the product is small, Sail takes the other function, and the model compiles.
    doubting.add_to_the_model(
        "function small(x : range(0, 120)) -> unit = ()\n\
         function large(x : int) -> unit = ()\n\
         overload either = {small, large}\n",
    );
    doubting.add_to_the_model(&caller("lenient", "either"));
    project.test().expect_status(0);

    // This asks z3 the same question, and needs the answer.
    let strict = caller("strict", "small") + "function main() -> unit = strict(2, 3)\n";
    project
        .write("tests/sail/hack16/strict.sail", &strict)
        .test()
        .expect_status(1)
        .expect_text("Type error");
    doubting.recover();
    project.write(
        "tests/sail/hack16/strict.sail",
        strict.replace("(2, 3)", "(3, 4)"),
    );
    assert_eq!(
        project.test().verdicts(),
        [("hack16/one", "pass"), ("hack16/sail/strict", "pass")]
    );
}

#[test]
fn a_type_error_that_release_0_1_cached_is_a_miss() {
    let project = Project::with_one();
    let elsewhere = project.twin();
    let report = elsewhere.test().expect_status(0);
    let node = report
        .of("node")
        .into_iter()
        .find(|node| node["stage"] == "sail")
        .unwrap();
    let mut records = elsewhere.records().into_iter();
    let record = records.find(|record| node["key"] == record.key().to_string());
    let description = record.unwrap().description;

    let key = store(&project, &as_release_0_1_described(&description));
    let said = store(
        &project,
        "Type error:\nCould not prove that the product is in range\n",
    );
    let entry = json!({"status": 1, "outputs": {"stdout": store(&project, "").to_string(), "stderr": said.to_string()}});
    let index = sled::Config::new()
        .segment_size(1 << 16)
        .path(project.cache.join("hackbuild-v1/index"))
        .open()
        .unwrap();
    index
        .insert(
            [&b"e"[..], key.as_bytes()].concat(),
            entry.to_string().as_bytes(),
        )
        .unwrap();
    index
        .insert([&b"u"[..], key.as_bytes()].concat(), &1u64.to_be_bytes())
        .unwrap();
    index.flush().unwrap();
    drop(index);

    assert_eq!(project.test().verdicts(), [("hack16/one", "pass")]);
    assert!(project.records().iter().any(|record| record.key() == key));
}

/// Leaves out each parameter, and each input other than a file, that release 0.1 did not have.
fn as_release_0_1_described(description: &[u8]) -> String {
    let description: Value = serde_json::from_slice(description).unwrap();
    let mut parameters = description["parameters"].as_object().unwrap().clone();
    parameters.retain(|name, _| {
        ["arguments", "environment", "outputs", "the Sail version"].contains(&name.as_str())
    });
    let mut inputs = description["inputs"].as_object().unwrap().clone();
    inputs.retain(|name, _| name == "<Sail>" || !name.starts_with('<'));
    format!(
        r#"{{"stage":"sail","parameters":{},"inputs":{}}}"#,
        Value::from(parameters),
        Value::from(inputs)
    )
}

/// Writes a blob as release 0.1 did.
fn store(project: &Project, text: &str) -> blake3::Hash {
    let digest = blake3::hash(text.as_bytes());
    let name = digest.to_hex();
    let path = format!("hackbuild-v1/blobs/{}/{name}", &name[..2]);
    project.write(project.cache.join(path), text);
    digest
}
