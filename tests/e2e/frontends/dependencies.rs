//! A tool can use packages that are already downloaded, and a change in them is never a stale hit.

use std::path::{Path, PathBuf};

use super::languages::{CODE, JAVA, MANIFEST, RUST, write_tool};
use super::*;

/// Debian's offline Maven repository.
const MAVEN_REPOSITORY: &str = "/usr/share/maven-repo";

fn verdict_of_add(project: &Project) -> String {
    let report = project.json(&["test", "07", "--timeout", "300"]);
    report.verdict(ADD)["verdict"].as_str().unwrap().into()
}

/// Makes a file's `@15` an `@16`, which keeps its size and fails `Add.tst`.
fn spoil(project: &Project, path: &Path) {
    let text = std::fs::read_to_string(path).unwrap();
    assert!(text.contains("@15"));
    project.write(path, text.replace("@15", "@16"));
}

#[test]
fn a_dependency_can_be_read_and_not_written_and_is_in_the_key() {
    let project = course();
    let library = project.outside.join("library");
    let code = library.join("code");
    project.write(&code, "@15\nD=A\n@256\nM=D\n");
    let command =
        format!("run = ['sh', '-c', 'touch $0.new; cat $0', {code:?}]\noutput = 'stdout'");
    configure(&project, &command);
    project
        .run(&["test", "07"])
        .expect_status(1)
        .expect_text("`dependencies` of [frontend.vm]");

    configure(
        &project,
        &format!("{command}\ndependencies = [{library:?}]"),
    );
    assert_eq!(verdict_of_add(&project), "pass");
    assert!(!library.join("code.new").exists());
    assert_eq!(project.json(&["test", "07"]).count("processes"), 0);
    spoil(&project, &code);
    assert_eq!(verdict_of_add(&project), "fail");
}

#[test]
fn a_dependency_that_holds_the_project_or_is_relative_is_refused() {
    let project = course();
    configure(&project, "run = ['true']\ndependencies = ['library']");
    project
        .run(&["test"])
        .expect_status(2)
        .expect_text("must be an absolute path");
    let outside = &project.outside;
    configure(
        &project,
        &format!("run = ['true']\ndependencies = [{outside:?}]"),
    );
    let text = message(&test(&project), ADD);
    assert!(text.contains("the dependency"), "{text}");
}

/// Gives the project a Cargo home with one package, and returns the path of that package's source.
fn add_cargo_home(project: &mut Project) -> PathBuf {
    let home = project.outside.join("cargo");
    let packages = home.join("registry/packages");
    let package = packages.join("code");
    project
        .write(
            home.join("config.toml"),
            format!(
                "source.crates-io.replace-with = 'local'\nsource.local.directory = {packages:?}\n"
            ),
        )
        .write(package.join("Cargo.toml"), MANIFEST.replace("tool", "code"))
        .write(package.join(".cargo-checksum.json"), r#"{"files": {}}"#)
        .write(
            package.join("src/lib.rs"),
            format!("pub const TEXT: &str = {CODE};"),
        );
    project.environment.insert("CARGO_HOME", home.into());
    package.join("src/lib.rs")
}

#[test]
#[ignore = "slow"]
fn cargo_uses_a_downloaded_package_and_sees_every_change() {
    if !has_programs(&["cargo"]) {
        return;
    }
    let mut project = course();
    let package = add_cargo_home(&mut project);
    let manifest = format!("{MANIFEST}\n[dependencies]\ncode = '0.1'");
    let main = RUST.replace("CODE", "code::TEXT");
    write_tool(
        &project,
        &[("vm/src/main.rs", &main), ("vm/Cargo.toml", &manifest)],
    );
    assert!(init(&project).contains("cargo/registry"));
    assert_eq!(verdict_of_add(&project), "pass");

    // The compiled package is reused for an edit, but the compiled tool is not.
    project.edit("vm/src/main.rs", "code::TEXT", "&code::TEXT[..14]");
    let report = project.json(&["test", "07", "--timeout", "300"]);
    assert_eq!(report.verdict(ADD)["verdict"], "fail");
    let ran = report.ran();
    assert!(!ran.iter().any(|node| node.contains("warm-up")), "{ran:?}");

    project.edit("vm/src/main.rs", "&code::TEXT[..14]", "code::TEXT");
    spoil(&project, &package);
    assert_eq!(verdict_of_add(&project), "fail");
}

/// Returns the version of a Maven plugin in Debian's repository.
fn plugin_version(plugin: &str) -> Option<String> {
    let folder = format!("{MAVEN_REPOSITORY}/org/apache/maven/plugins/{plugin}");
    // The older versions there only point to the newest, which alone has a jar.
    let mut versions = std::fs::read_dir(folder).ok()?.flatten();
    let has_jar = |version: &std::fs::DirEntry| {
        let mut files = std::fs::read_dir(version.path())
            .into_iter()
            .flatten()
            .flatten();
        files.any(|file| file.path().extension().is_some_and(|end| end == "jar"))
    };
    versions.find(has_jar)?.file_name().into_string().ok()
}

#[test]
#[ignore = "slow"]
fn maven_builds_offline_with_the_users_settings() {
    if !has_programs(&["mvn"]) {
        return;
    }
    let mut plugins = String::new();
    for plugin in ["maven-resources-plugin", "maven-compiler-plugin"] {
        let Some(version) = plugin_version(plugin) else {
            return not_run(&format!("{MAVEN_REPOSITORY} has no {plugin}"));
        };
        plugins += &format!(
            "<plugin><artifactId>{plugin}</artifactId><version>{version}</version></plugin>"
        );
    }
    let pom = format!(
        "<project><modelVersion>4.0.0</modelVersion><groupId>demo</groupId>\
         <artifactId>vm</artifactId><version>1</version><properties>\
         <maven.compiler.source>8</maven.compiler.source>\
         <maven.compiler.target>8</maven.compiler.target></properties><build>\
         <sourceDirectory>code</sourceDirectory><plugins>{plugins}</plugins></build></project>"
    );
    let project = course();
    let settings = project.outside.join("maven/settings.xml");
    project.write(
        &settings,
        format!("<settings><localRepository>{MAVEN_REPOSITORY}</localRepository></settings>"),
    );
    let part = "package org.demo;\nclass Code { static String TEXT = CODE; }";
    write_tool(
        &project,
        &[
            ("vm/code/start/Main.java", JAVA),
            ("vm/code/parts/Code.java", part),
            ("vm/pom.xml", &pom),
        ],
    );
    configure(
        &project,
        &format!(
            "inputs = ['vm']\nworkdir = 'vm'\ndependencies = [{settings:?}]\n\
             build = ['mvn', '--offline', '--quiet', '--settings', {settings:?}, 'compile']\n\
             run = ['java', '-cp', 'target/classes', 'org.demo.Main', '{{source}}']"
        ),
    );
    assert_eq!(verdict_of_add(&project), "pass");

    project.edit("vm/code/parts/Code.java", "String", "Strong");
    let text = message(&project.json(&["test", "07", "--timeout", "300"]), ADD);
    assert!(text.starts_with("vm/code/parts/Code.java:2:"), "{text}");
}
