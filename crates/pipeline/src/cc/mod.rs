//! Compiles the C that Sail generated to an executable.

pub(crate) mod additions;
pub(crate) mod generated;
mod own_c;
pub(crate) mod runtime;

use std::sync::Arc;

use generated::GeneratedC;
use hackbuild_engine::dependencies;
use hackbuild_engine::digest::Blob;
use hackbuild_engine::exec::{Action, Program};
use hackbuild_engine::graph::{Fault, Outcome, Stage};
use hackbuild_engine::text::last_lines;
use hackbuild_formats::driver;
use hackbuild_formats::image::LoadedHack;
use hackbuild_formats::runner_input::RUNNER_HEADER;
use hackbuild_toolchain::{C_SHIM, LINK_FLAGS};
use own_c::OwnC;
use serde::Serialize;

use self::runtime::RUNTIME_UNITS;
use crate::artifact::Artifact;
use crate::assemble::Assembled;
use crate::cc::runtime::RuntimeFiles;
use crate::environment::{
    Context, Environment, Handle, Needs, Resolved, RunActions, StageInfo, ToolKind, file_output,
};
use crate::purity::{self, FINISHED};
use crate::result::{CompilerError, Stopped, ToolOutput};
use crate::runner::built_in::BUILT_IN;
use crate::sail::unit::SailUnit;
use crate::sail::{CSources, HEADER_NAME, SOURCE_NAME};

/// Optimising a driver takes about as long as running this many steps without optimisation.
const STEPS_WORTH_OPTIMISING: u64 = 1_000_000;

pub(crate) const EXECUTABLE: &str = if std::env::consts::EXE_SUFFIX.is_empty() {
    "hackbuild_out"
} else {
    "hackbuild_out.exe"
};
const SHIM: &str = "hackbuild_shim.h";
const PRELUDE: &str = "hackbuild_prelude.h";
pub(crate) const COVERAGE_HEADER: &str = "sail_coverage.h";
const RUNTIME: &str = "runtime/";

/// The name of an empty output that marks the executable of a model with [its own C](own_c).
const OWN_C: &str = "own C";

/// If the model has its own C, these symbols mark the start and the end of the variables that the
/// runner resets.
const MARKERS: [&str; 2] = ["hackbuild_first", "hackbuild_last"];

/// The words with which gcc, its linker wrapper and clang report that one of their subprocesses was
/// killed. They then exit with status 1, as they do for an error in the source.
const KILLED_MESSAGES: [&str; 3] = [
    "signal terminated program",
    "terminated with signal",
    "due to signal",
];

/// This prelude lets the compiler inline the whole step loop, and keep A, D and PC in the
/// processor's registers. The macros replace two small functions of the runtime, which the compiler
/// could not otherwise inline.
const TUNING: &str = r#"#include "sail.h"
#define safe_rshift(x, n) ((n) >= 64 ? UINT64_C(0) : (uint64_t)(x) >> (n))
#define fast_unsigned(x) ((mach_int)(x))
#define HOT __attribute__((flatten, noinline))
#ifdef __clang__
#define COLD __attribute__((optnone, noinline))
#else
#define COLD __attribute__((optimize("O0"), noinline))
__attribute__((externally_visible)) void model_pre_exit();
extern __attribute__((externally_visible)) void (*sail_rts_set_coverage_file)(const char *);
#endif
HOT unit zdriver_run(unit);
"#;

/// What the C is compiled for, which decides the optimisation level.
#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    Driver(&'a LoadedHack),
    Runner,
    Conformance,
}

impl Purpose<'_> {
    /// Returns the optimisation flag, and the text to put before the C.
    fn tuning(self) -> (&'static str, String) {
        match self {
            Self::Driver(image) if image.manifest.max_steps < STEPS_WORTH_OPTIMISING => {
                ("-O0", String::new())
            }
            Self::Driver(image) => {
                let cold = |name| {
                    format!(
                        "COLD unit z{name}(unit);\nCOLD void startup_z{name}(void), finish_z{name}(void);\n"
                    )
                };
                let loaders = driver::loader_functions(image);
                (
                    "-O1",
                    TUNING.to_owned() + &loaders.into_iter().map(cold).collect::<String>(),
                )
            }
            Self::Runner => (
                "-O2",
                format!("{TUNING}HOT unit zrunner_ticks(uint64_t), zrunner_live_run(uint64_t);\n"),
            ),
            Self::Conformance => {
                let cleanup = format!("(cleanup_rts(), fputs(\"\\n{FINISHED}\\n\", stderr))");
                (
                    "-O0",
                    format!("#include \"rts.h\"\n#define cleanup_rts() {cleanup}\n"),
                )
            }
        }
    }
}

file_output! {
    /// A model together with a `main` function, compiled for this machine.
    Executable
}

impl Executable {
    pub fn file(&self) -> Result<&Blob, Fault> {
        self.0
            .output(BUILT_IN)
            .or_else(|_| self.0.output(EXECUTABLE))
    }

    /// Returns an action that runs the executable, and whose outcome may be cached if `is_pure`
    /// accepts it.
    ///
    /// A model's own C can read files, the clock and anything else that is in no key, so the runs
    /// of such a model are never cached.
    pub(crate) fn action(
        &self,
        is_pure: fn(&Outcome) -> bool,
        context: &Context,
    ) -> Result<Action, Fault> {
        let file = self.file()?.clone();
        let program = if self.0.outputs.contains_key(BUILT_IN) {
            Program::BuiltIn(file)
        } else {
            Program::Built {
                executable: file,
                built_by: context.tool(ToolKind::CCompiler)?,
            }
        };
        let has_own_c = self.0.outputs.contains_key(OWN_C);
        Ok(Action::new(
            context.stage_name(),
            program,
            if has_own_c { |_| false } else { is_pure },
        ))
    }
}

dependencies! {
    pub struct LinkInputs in Environment {
        /// The Sail file that has the `main` function, if that file can name C headers.
        main: Option<Handle<SailUnit>>,
        c: Handle<CSources>,
        model: Handle<SailUnit>,
        runtime: Vec<Handle<RuntimeFiles>>,
    }
}

dependencies! {
    pub struct DriverLinkInputs in Environment {
        program: Handle<Assembled>,
        link: LinkInputs,
    }
}

/// Compiles the C of a program's driver.
#[derive(Serialize)]
pub struct CompileDriver;

impl Stage<Environment> for CompileDriver {
    type Inputs = DriverLinkInputs;
    type Output = Executable;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("cc"),
            cost: 80,
            needs: Needs::TOOLS,
        }
    }

    fn run(
        &self,
        inputs: Resolved<DriverLinkInputs>,
        context: &Context,
    ) -> Result<Executable, Stopped> {
        let executable = compile_inputs(
            Purpose::Driver(&inputs.program.loaded),
            &inputs.link,
            context,
        )?;
        context.attach(Artifact::DriverExecutable(executable.clone()));
        Ok(executable)
    }
}

/// Compiles the C of a runner.
#[derive(Serialize)]
pub struct CompileRunner;

impl Stage<Environment> for CompileRunner {
    type Inputs = LinkInputs;
    type Output = Executable;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("cc"),
            cost: 600,
            needs: Needs::TOOLS,
        }
    }

    fn run(&self, inputs: Resolved<LinkInputs>, context: &Context) -> Result<Executable, Stopped> {
        compile_inputs(Purpose::Runner, &inputs, context)
    }
}

/// Compiles the C of a conformance test.
#[derive(Serialize)]
pub struct CompileConformanceTest;

impl Stage<Environment> for CompileConformanceTest {
    type Inputs = LinkInputs;
    type Output = Executable;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("cc"),
            cost: 80,
            needs: Needs::TOOLS,
        }
    }

    fn run(&self, inputs: Resolved<LinkInputs>, context: &Context) -> Result<Executable, Stopped> {
        check_main(inputs.c.header()?)?;
        compile_inputs(Purpose::Conformance, &inputs, context)
    }
}

fn compile_inputs(
    purpose: Purpose,
    inputs: &Resolved<LinkInputs>,
    context: &Context,
) -> Result<Executable, Stopped> {
    let mut units = vec![&*inputs.model];
    units.extend(inputs.main.as_deref());
    compile(purpose, &inputs.c, &units, &inputs.runtime, context)
}

/// Compiles `c` with the C headers of `units`, and links it with the runtime.
pub(crate) fn compile(
    purpose: Purpose,
    c: &CSources,
    units: &[&SailUnit],
    runtime: &[Arc<RuntimeFiles>],
    context: &Context,
) -> Result<Executable, Stopped> {
    let bundled = context.environment().sail;
    let (level, mut prelude) = purpose.tuning();
    let mut action = action(level, EXECUTABLE, runtime, context)?;
    let mut user_headers = Vec::new();
    for (name, header) in units.iter().flat_map(|unit| &unit.headers) {
        action.inputs.insert(name.clone(), header.blob.clone());
        if name != RUNNER_HEADER {
            user_headers.push(header.blob.text().into_owned());
        }
    }
    action
        .inputs
        .insert(HEADER_NAME.into(), c.header()?.clone());
    let text = c.source()?.text();
    let generated = GeneratedC::read(&text);
    let runtime_header = action.inputs[&format!("{RUNTIME}sail.h")].clone();
    let sail_sources: Vec<_> = units
        .iter()
        .flat_map(|unit| unit.sources.values())
        .collect();
    let own_c = OwnC::find(
        &generated,
        &sail_sources,
        &user_headers,
        &runtime_header.text(),
        bundled,
    );
    let mut source = format!("#include \"{PRELUDE}\"\n");
    if matches!(purpose, Purpose::Conformance) {
        source += &text;
    } else {
        prelude += bundled.text("harness/model_failure.h");
        source += &additions::with_hooks(&generated, &own_c);
    }
    if matches!(purpose, Purpose::Runner) {
        source += &additions::state_comparison(&generated);
    }
    action.inputs.insert(SOURCE_NAME.into(), Blob::new(source));
    if c.branches().is_some() {
        action.inputs.insert(
            COVERAGE_HEADER.into(),
            Blob::new(bundled.text(&format!("harness/{COVERAGE_HEADER}"))),
        );
    }
    action.inputs.insert(PRELUDE.into(), Blob::new(prelude));

    let cc = &context.tools()?.cc;
    let mut linked = vec![SOURCE_NAME.to_owned()];
    linked.extend(RUNTIME_UNITS.map(|unit| format!("{RUNTIME}{unit}.o")));
    if own_c.is_present() && matches!(purpose, Purpose::Runner) {
        for marker in MARKERS {
            action.inputs.insert(
                format!("{marker}.c"),
                Blob::new(additions::variables_marker(marker)),
            );
        }
        linked.insert(0, format!("{}.c", MARKERS[0]));
        linked.push(format!("{}.c", MARKERS[1]));
        action.add_arguments(["-DHACKBUILD_OWN_C", "-fno-common"]);
    }
    if level != "-O0" && !cc.is_clang {
        action.add_arguments(["-fwhole-program"]);
    }
    if cc.gold {
        action.add_arguments(["-fuse-ld=gold"]);
    }
    action.add_arguments(LINK_FLAGS.iter().copied());
    action.add_arguments(linked);
    action.add_arguments(["-lgmp"]);

    let mut outcome = context.perform(action)?;
    if own_c.is_present() {
        outcome.outputs.insert(OWN_C.into(), Blob::new(""));
    }
    let stderr = last_lines(&purity::stderr(&outcome));
    match outcome.status {
        0 => Ok(Executable(outcome)),
        1 if !KILLED_MESSAGES.iter().any(|words| stderr.contains(words)) => {
            let output = ToolOutput::tail_of(&purity::stderr(&outcome));
            Err(CompilerError::InvalidC(output).into())
        }
        status => Err(Fault::Crash(format!(
            "the C compiler stopped with status {status}{stderr}"
        ))
        .into()),
    }
}

/// Fails unless the C `header` declares a `main` that returns no value. Only a conformance test needs
/// this check, because every other `main` is generated.
fn check_main(header: &Blob) -> Result<(), Stopped> {
    match header.text().lines().find(|line| line.contains(" zmain(")) {
        Some(line) if line.starts_with("unit ") => Ok(()),
        Some(_) => Err(CompilerError::MainReturnsValue.into()),
        None => Err(CompilerError::NoMain.into()),
    }
}

/// Returns a run of the C compiler whose folder holds the files of `runtime`.
fn action(
    level: &str,
    output: &'static str,
    runtime: &[Arc<RuntimeFiles>],
    context: &Context,
) -> Result<Action, Fault> {
    let compiler = Program::Installed(context.tool(ToolKind::CCompiler)?);
    let mut action = Action {
        outputs: vec![output],
        ..Action::new(context.stage_name(), compiler, purity::of_build)
    };
    action.add_arguments([
        level,
        "-w",
        "-pipe",
        "-fno-asynchronous-unwind-tables",
        "-Iruntime",
        "-I.",
        "-o",
        output,
    ]);
    if let Some(shim) = C_SHIM {
        action.inputs.insert(SHIM.into(), Blob::new(shim));
        action.add_arguments(["-include", SHIM]);
    }
    let runtime = runtime
        .iter()
        .flat_map(|files| &files.0.outputs)
        .filter(|(name, _)| name.starts_with(RUNTIME));
    action
        .inputs
        .extend(runtime.map(|(name, blob)| (name.clone(), blob.clone())));
    Ok(action)
}
