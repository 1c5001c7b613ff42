//! Compiles the built-in runners, and hashes hackbuild's own source, so that the stages written in Rust get new keys
//! whenever their code changes.

use std::path::{Path, PathBuf};
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let mut code = blake3::Hasher::new();
    for root in [
        "../engine/src",
        "../formats/src",
        "../toolchain/src",
        "../project/src",
        "src",
        "runner",
        "../../src",
        "../../sail",
        "../../Cargo.lock",
    ] {
        println!("cargo::rerun-if-changed={root}");
        for entry in walkdir::WalkDir::new(root).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file() {
                code.update(blake3::hash(entry.path().as_os_str().as_encoded_bytes()).as_bytes());
                code.update(blake3::hash(&fs::read(entry.path())?).as_bytes());
            }
        }
    }
    let mut runners = String::new();
    for entry in walkdir::WalkDir::new("runner").sort_by_file_name() {
        let entry = entry?;
        let Some(profile) = entry.file_name().to_str().and_then(|name| name.strip_suffix(".c")) else { continue };
        let (executable, sources) =
            (compile_runner(profile)?, fs::read_to_string(entry.path().with_extension("digest"))?);
        code.update(blake3::hash(&fs::read(&executable)?).as_bytes());
        let sources = sources.trim();
        runners += &format!(
            "Runner {{ profile: {profile:?}, executable: include_bytes!({executable:?}), sources: {sources:?} }},"
        );
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("runners.rs"), format!("[{runners}]"))?;
    println!("cargo::rustc-env=HACKBUILD_CODE={}", code.finalize());

    // The rules for what may be cached. Any other change to hackbuild leaves the tools' results valid.
    let mut rules = blake3::Hasher::new();
    for root in [
        "src/stages/purity.rs",
        "src/exec/local.rs",
        "src/exec/local",
        "src/exec/forks.rs",
        "src/exec/frontend.rs",
        "../engine/src/sys/os_folders.rs",
        "../engine/src/sys/sandbox",
        "../formats/src/record.rs",
    ] {
        for entry in walkdir::WalkDir::new(root).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file() {
                rules.update(blake3::hash(&fs::read(entry.path())?).as_bytes());
            }
        }
    }
    println!("cargo::rustc-env=HACKBUILD_PURITY={}", rules.finalize());
    Ok(())
}

/// Returns the path of the executable, which is for the system that hackbuild is being built for.
fn compile_runner(profile: &str) -> Result<PathBuf> {
    let source = format!("runner/{profile}.c");
    // The extension keeps MinGW from adding one.
    let executable = Path::new(&env::var("OUT_DIR")?).join(format!("{profile}.runner"));
    let compiler = cc::Build::new().opt_level(2).debug(false).warnings(false).try_get_compiler()?;
    if compiler.is_like_msvc() {
        return Err("the built-in runner needs gcc or clang; on Windows, build for x86_64-pc-windows-gnu".into());
    }
    let mut command = compiler.to_command();
    command.args(["-Werror=implicit-function-declaration", "-s", &source, "-o"]).arg(&executable);
    command.args(compiler.is_like_gnu().then_some("-fwhole-program"));
    if env::var("CARGO_CFG_TARGET_OS")? == "windows" {
        command.args(["-static", "-Wl,--no-insert-timestamp"]);
    } else if env::var("CARGO_CFG_TARGET_ENV")? == "musl" {
        command.arg("-static");
    }

    // This script runs after any edit, and compiling takes seconds.
    let mut recipe = format!("{command:?}");
    for file in [&source, "runner/runtime.h", "runner/forking.h", "runner/step.h"] {
        recipe += &fs::read_to_string(file)?;
    }
    let last_recipe = executable.with_extension("recipe");
    if fs::read_to_string(&last_recipe).is_ok_and(|last| last == recipe) {
        return Ok(executable);
    }
    if !command.status()?.success() {
        return Err(format!("{command:?} failed").into());
    }
    fs::write(last_recipe, recipe)?;
    Ok(executable)
}
