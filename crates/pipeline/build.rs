//! Compiles the built-in runners, and tells the root package's build script what it needs for the cache's identity.

use std::path::{Path, PathBuf};
use std::process::Command;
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
        let executable = compile_runner(profile)?;
        let sources = fs::read_to_string(entry.path().with_extension("digest"))?;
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

/// Returns the command that compiles C for the target, and whether that compiler is gcc.
fn compiler() -> Result<(Command, bool)> {
    if env::var("CARGO_CFG_TARGET_ENV")? != "msvc" {
        let mut build = cc::Build::new();
        let compiler = build
            .opt_level(2)
            .debug(false)
            .warnings(false)
            .try_get_compiler()?;
        return Ok((compiler.to_command(), compiler.is_like_gnu()));
    }
    // Microsoft's compiler lacks the C extensions that the runners use. A runner is an executable of
    // its own and is never linked into hackbuild, so MinGW's gcc can compile it for any toolchain.
    let machine = Command::new("gcc").arg("-dumpmachine").output();
    if !machine.is_ok_and(|machine| machine.stdout.starts_with(b"x86_64-w64-mingw32")) {
        println!(
            "cargo::error=building hackbuild on Windows needs MinGW's 64-bit `gcc` on PATH; \
             install it with `conda install -c conda-forge m2w64-gcc m2w64-gmp`"
        );
        std::process::exit(1);
    }
    let mut command = Command::new("gcc");
    command.args(["-O2", "-w"]);
    Ok((command, true))
}

/// Returns the path of the executable, which is for the system that hackbuild is being built for.
fn compile_runner(profile: &str) -> Result<PathBuf> {
    let source = format!("runner/{profile}.c");
    // MinGW would append `.exe` to a name that has no extension.
    let executable = Path::new(&env::var("OUT_DIR")?).join(format!("{profile}.runner"));
    let (mut command, is_gcc) = compiler()?;
    command
        .args(["-Werror=implicit-function-declaration", "-s", &source, "-o"])
        .arg(&executable);
    command.args(is_gcc.then_some("-fwhole-program"));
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
    // If the compiler fails or is interrupted, the old recipe must not vouch for what it leaves.
    fs::write(&last_recipe, "")?;
    if !command.status()?.success() {
        return Err(format!("{command:?} failed").into());
    }
    fs::write(last_recipe, recipe)?;
    Ok(executable)
}
