//! What a remote worker is sent so that it can run Sail, z3, the C compiler or a compiled program.
//!
//! Sail and z3 are sent whole. Of the C toolchain only the checksums are sent, and `worker.sh`
//! refuses to run anything unless the worker's own toolchain has the same checksums.

use hackbuild_engine::digest::Blob;
use hackbuild_engine::exec::remote::{Checksums, SetupError, WorkerFile, WorkerSetup, WorkerTask};
use hackbuild_toolchain::Tool;

const SCRIPT: &str = include_str!("worker.sh");

/// Returns Sail and z3, laid out as hackbuild installs them. `mode` is `sail` or `z3`, and tells
/// the script which of the two programs to start.
pub(super) fn sail_setup(
    mode: &str,
    sail: &Tool,
    checksums: &Checksums,
) -> Result<WorkerSetup, SetupError> {
    let mut setup = script_setup(mode);
    setup.environment = portable_environment(sail);
    for file in &sail.files {
        let (name, executable) = match file.role.split_once('/').unwrap_or((&file.role, "")) {
            ("lib", name) => (format!("sail/share/sail/lib/{name}"), false),
            ("plugin", "") => ("sail/plugins/sail_plugin_c.cmxs".into(), false),
            ("z3-command", "") => ("z3/bin/z3".into(), true),
            ("z3", "") if sail.file("z3-command").is_none() => ("z3/bin/z3".into(), true),
            (program @ ("sail" | "z3"), "") => (format!("{program}/libexec/{program}"), true),
            (program @ ("sail" | "z3"), name) => (format!("{program}/libexec/{name}"), true),
            _ => {
                return Err(SetupError::Unsupported(
                    "the Sail that HACKBUILD_SAIL names cannot be sent to workers",
                ));
            }
        };
        let installed = WorkerFile::Installed {
            path: file.path.clone(),
            checksum: checksums.of_file(&file.path, file.digest)?,
            executable,
        };
        setup.files.push((name, installed));
    }
    Ok(setup)
}

/// Returns the compiler's options, and the checksums of the toolchain's files that `task` uses.
pub(super) fn c_setup(
    compiler: &Tool,
    task: WorkerTask,
    checksums: &Checksums,
) -> Result<WorkerSetup, SetupError> {
    let Some(options) = quoted_options(compiler) else {
        return Err(SetupError::Unsupported(
            "workers cannot use the wrapper that CC names",
        ));
    };
    let mut list = String::new();
    for file in &compiler.files {
        let role = file.role.as_str();
        let is_used = match task {
            // `lto1` is as large as the compiler proper, and runs only for link-time optimisation.
            WorkerTask::RunTool => role != "lto1" || options.contains("-flto"),
            WorkerTask::RunBuiltProgram => role.starts_with("link/") && role.contains(".so"),
        };
        // The script always needs the compiler, because it asks the compiler where the rest is.
        if is_used || role == "cc" {
            let checksum = checksums.of_file(&file.path, file.digest)?;
            list += &format!("{} {role}\n", checksum.sha256);
        }
    }

    let mut setup = match task {
        WorkerTask::RunTool => WorkerSetup {
            environment: portable_environment(compiler),
            ..script_setup("cc")
        },
        WorkerTask::RunBuiltProgram => script_setup("run"),
    };
    setup.files.push(generated("checksums", &list));
    setup.files.push(generated("options", &(options + "\n")));
    Ok(setup)
}

/// Returns the compiler's fixed arguments, quoted for a shell. Returns `None` if `CC` names a
/// wrapper such as `ccache gcc`, or if an argument cannot be quoted.
fn quoted_options(compiler: &Tool) -> Option<String> {
    if compiler.file("cc-word2").is_some() {
        return None;
    }
    let mut options = Vec::new();
    for option in &compiler.args {
        options.push(option.to_str()?);
    }
    shlex::try_join(options).ok()
}

fn script_setup(mode: &str) -> WorkerSetup {
    WorkerSetup {
        files: vec![generated("worker.sh", SCRIPT)],
        environment: Vec::new(),
        command: vec!["/bin/sh".into(), "../tools/worker.sh".into(), mode.into()],
    }
}

fn generated(name: &str, text: &str) -> (String, WorkerFile) {
    (name.into(), WorkerFile::Generated(Blob::new(text)))
}

/// Returns the tool's variables, apart from those that hold paths on this machine. The script sets
/// those itself.
fn portable_environment(tool: &Tool) -> Vec<(String, String)> {
    let mut environment = Vec::new();
    for (name, value) in &tool.env {
        if let (Some(name), Some(value)) = (name.to_str(), value.to_str())
            && name != "PATH"
            && !name.starts_with("SAIL_")
        {
            environment.push((name.to_owned(), value.to_owned()));
        }
    }
    environment
}
