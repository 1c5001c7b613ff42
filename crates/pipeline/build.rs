//! Compiles the built-in runners, and tells the root package's build script what it needs for the cache's identity.

use std::path::{Path, PathBuf};
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=runner");
    println!(
        "cargo::metadata=folder={}",
        std::env::var("CARGO_MANIFEST_DIR").expect("Cargo sets this variable")
    );
    let mut executables = blake3::Hasher::new();
    let mut runners = String::new();
    for entry in walkdir::WalkDir::new("runner").sort_by_file_name() {
        let entry = entry?;
        let Some(profile) = entry
            .file_name()
            .to_str()
            .and_then(|name| name.strip_suffix(".c"))
        else {
            continue;
        };
        let (executable, sources) = (
            compile_runner(profile)?,
            fs::read_to_string(entry.path().with_extension("digest"))?,
        );
        executables.update(blake3::hash(&fs::read(&executable)?).as_bytes());
        let sources = sources.trim();
        executables.update(sources.as_bytes());
        runners += &format!(
            "Runner {{ profile: {profile:?}, executable: include_bytes!({executable:?}), sources: {sources:?} }},"
        );
    }
    fs::write(
        Path::new(&env::var("OUT_DIR")?).join("runners.rs"),
        format!("[{runners}]"),
    )?;
    println!("cargo::metadata=runners={}", executables.finalize());
    Ok(())
}

/// Returns the path of the executable, which is for the system that hackbuild is being built for.
fn compile_runner(profile: &str) -> Result<PathBuf> {
    let source = format!("runner/{profile}.c");
    // The extension keeps MinGW from adding one.
    let executable = Path::new(&env::var("OUT_DIR")?).join(format!("{profile}.runner"));
    let compiler = cc::Build::new()
        .opt_level(2)
        .debug(false)
        .warnings(false)
        .try_get_compiler()?;
    if compiler.is_like_msvc() {
        return Err(
            "the built-in runner needs gcc or clang; on Windows, build for x86_64-pc-windows-gnu"
                .into(),
        );
    }
    let mut command = compiler.to_command();
    command
        .args(["-Werror=implicit-function-declaration", "-s", &source, "-o"])
        .arg(&executable);
    command.args(compiler.is_like_gnu().then_some("-fwhole-program"));
    if env::var("CARGO_CFG_TARGET_OS")? == "windows" {
        command.args(["-static", "-Wl,--no-insert-timestamp"]);
    } else if env::var("CARGO_CFG_TARGET_ENV")? == "musl" {
        command.arg("-static");
    }

    // Compiling takes seconds, so a runner whose sources are unchanged is kept.
    let mut recipe = format!("{command:?}");
    for file in [
        &source,
        "runner/runtime.h",
        "runner/forking.h",
        "runner/step.h",
        "runner/vm_step.h",
    ] {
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
