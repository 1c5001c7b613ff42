//! The `cc` stage: from Sail's C to an executable. And the `runtime` stage: from Sail's runtime to objects.

pub(super) mod additions;
pub(super) mod generated;
mod own_c;

use generated::GeneratedC;
use own_c::OwnC;
use serde::Serialize;

use super::purity::{self, FINISHED};
use super::sail::{BRANCHES, HEADER_NAME, SOURCE_NAME};
use super::{Context, Product, Products, Stopped};
use crate::exec::{Action, Program};
use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::{Fault, Outcome};
use hackbuild_engine::sys;
use hackbuild_engine::text::last_lines;
use hackbuild_formats::driver;
use hackbuild_formats::runner_input::RUNNER_HEADER;
use hackbuild_project::verdict::{Judgement, Verdict};

pub const RUNTIME_UNITS: [&str; 6] = ["sail", "cJSON", "rts", "elf", "sail_config", "sail_failure"];

/// Optimising costs a driver as much time as this many unoptimised steps take.
const STEPS_WORTH_OPTIMISING: u64 = 1_000_000;

pub(super) const EXECUTABLE: &str =
    if std::env::consts::EXE_SUFFIX.is_empty() { "hackbuild_out" } else { "hackbuild_out.exe" };
const SHIM: &str = "hackbuild_shim.h";
const PRELUDE: &str = "hackbuild_prelude.h";
const MODEL_FAILURE: &str = include_str!("../../../../sail/harness/model_failure.h");
pub(super) const COVERAGE_HEADER: (&str, &str) =
    ("sail_coverage.h", include_str!("../../../../sail/harness/sail_coverage.h"));
const RUNTIME: &str = "runtime/";

/// An empty output beside the executable, if the model has [its own C](own_c).
const OWN_C: &str = "own C";

/// The two ends of the variables that the runner resets, if the model has its own C.
const MARKERS: [&str; 2] = ["hackbuild_first", "hackbuild_last"];

/// How gcc, its linker's wrapper and clang tell that a program of theirs was killed. They then exit with status 1.
const DEATHS: [&str; 3] = ["signal terminated program", "terminated with signal", "due to signal"];

/// Lets the whole step loop become one function, with A, D and PC in the processor's registers. The macros stand for
/// two small functions of the runtime, which the compiler could not otherwise see into.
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

/// What the C is for, which decides how hard the compiler works.
#[derive(Clone, Copy, Serialize)]
pub enum Speed {
    Driver,
    Runner,
    Conformance,
}

impl Speed {
    /// The optimisation flag, and text to go before the C.
    fn tuning(self, inputs: &Products) -> (&'static str, String) {
        match self {
            Self::Driver if inputs.program().loaded.manifest.max_steps < STEPS_WORTH_OPTIMISING => {
                ("-O0", String::new())
            }
            Self::Driver => {
                let cold = |name| {
                    format!("COLD unit z{name}(unit);\nCOLD void startup_z{name}(void), finish_z{name}(void);\n")
                };
                let loaders = driver::loader_functions(&inputs.program().loaded);
                ("-O1", TUNING.to_owned() + &loaders.into_iter().map(cold).collect::<String>())
            }
            Self::Runner => ("-O2", format!("{TUNING}HOT unit zrunner_ticks(uint64_t), zrunner_live_run(uint64_t);\n")),
            Self::Conformance => {
                let last_words = format!("(cleanup_rts(), fputs(\"\\n{FINISHED}\\n\", stderr))");
                ("-O0", format!("#include \"rts.h\"\n#define cleanup_rts() {last_words}\n"))
            }
        }
    }
}

pub(super) fn compile(speed: Speed, inputs: &Products, context: &dyn Context) -> Result<Product, Stopped> {
    if matches!(speed, Speed::Conformance) {
        check_main(inputs.file(HEADER_NAME)?)?;
    }
    let (level, mut prelude) = speed.tuning(inputs);
    let mut action = action(level, EXECUTABLE, inputs, context);
    let mut user_headers = Vec::new();
    for (name, header) in inputs.units().into_iter().flat_map(|unit| &unit.headers) {
        action.inputs.insert(name.clone(), header.blob.clone());
        if name != RUNNER_HEADER.0 {
            user_headers.push(header.blob.text().into_owned());
        }
    }
    action.inputs.insert(HEADER_NAME.into(), inputs.file(HEADER_NAME)?.clone());
    let text = inputs.file(SOURCE_NAME)?.text();
    let generated = GeneratedC::read(&text);
    let own_c = OwnC::find(&generated, &user_headers, &inputs.file(&format!("{RUNTIME}sail.h"))?.text());
    let mut source = format!("#include \"{PRELUDE}\"\n");
    if matches!(speed, Speed::Conformance) {
        source += &text;
    } else {
        prelude += MODEL_FAILURE;
        source += &additions::with_hooks(&generated, &own_c);
    }
    if matches!(speed, Speed::Runner) {
        source += &additions::state_comparison(&generated);
    }
    action.inputs.insert(SOURCE_NAME.into(), Blob::new(source));
    if inputs.file(BRANCHES).is_ok() {
        action.inputs.insert(COVERAGE_HEADER.0.into(), Blob::new(COVERAGE_HEADER.1));
    }
    action.inputs.insert(PRELUDE.into(), Blob::new(prelude));

    let cc = &context.tools()?.cc;
    let mut linked = vec![SOURCE_NAME.to_owned()];
    linked.extend(RUNTIME_UNITS.map(|unit| format!("{RUNTIME}{unit}.o")));
    if own_c.is_present() && matches!(speed, Speed::Runner) {
        for marker in MARKERS {
            action.inputs.insert(format!("{marker}.c"), Blob::new(additions::variables_marker(marker)));
        }
        linked.insert(0, format!("{}.c", MARKERS[0]));
        linked.push(format!("{}.c", MARKERS[1]));
        action.add_arguments(["-DHACKBUILD_OWN_C", "-fno-common"]);
    }
    action.add_arguments((level != "-O0" && !cc.is_clang).then_some("-fwhole-program"));
    action.add_arguments(cc.gold.then_some("-fuse-ld=gold"));
    action.add_arguments(sys::LINK_FLAGS.iter().copied());
    action.add_arguments(linked);
    action.add_arguments(["-lgmp"]);

    let mut outcome = context.perform(action)?;
    if own_c.is_present() {
        outcome.outputs.insert(OWN_C.into(), Blob::new(""));
    }
    let said = last_lines(&purity::said(&outcome));
    match outcome.status {
        0 => Ok(Product::Files(outcome)),
        1 if !DEATHS.iter().any(|words| said.contains(words)) => {
            Err(Judgement::new(Verdict::Error, &format!("the model's C does not compile{said}")).into())
        }
        status => Err(Fault::Crash(format!("the C compiler stopped with status {status}{said}")).into()),
    }
}

/// The rule for caching a run of the executable among `inputs`. A model's own C can read files, the clock and anything
/// else that is in no key, so the runs of such a model are never cached.
pub(super) fn unless_own_c(is_pure: fn(&Outcome) -> bool, inputs: &Products) -> fn(&Outcome) -> bool {
    if inputs.file(OWN_C).is_ok() { |_| false } else { is_pure }
}

/// Only a conformance test has a `main` that the user wrote.
fn check_main(header: &Blob) -> Result<(), Stopped> {
    if header.text().lines().any(|line| line.contains(" zmain(") && !line.starts_with("unit ")) {
        let message = "`main` must return `unit`, since nothing reads its result; check with `assert`";
        return Err(Judgement::new(Verdict::Error, message).into());
    }
    Ok(())
}

pub(super) fn runtime_headers(context: &dyn Context) -> Result<Product, Stopped> {
    let headers = RUNTIME_UNITS.into_iter().map(|unit| runtime_file(&format!("{unit}.h"), context));
    Ok(Product::Files(Outcome { status: 0, outputs: headers.collect::<Result<_, _>>()? }))
}

pub(super) fn runtime_object(unit: &str, inputs: &Products, context: &dyn Context) -> Result<Product, Stopped> {
    // A model's steps can spend time in sail.c, and in none of the others.
    let mut action = action(if unit == "sail" { "-O1" } else { "-O0" }, "runtime.o", inputs, context);
    let (name, source) = runtime_file(&format!("{unit}.c"), context)?;
    action.add_arguments(["-ffunction-sections", "-c", &name]);
    action.inputs.insert(name, source);
    let outcome = context.perform(action)?;
    if outcome.status != 0 {
        let said = last_lines(&purity::said(&outcome));
        return Err(Fault::Broken(format!("the C compiler cannot compile {unit}.c of Sail's runtime{said}")).into());
    }
    Ok(Product::Files(Outcome::new(0, [(&format!("{RUNTIME}{unit}.o"), outcome.output("runtime.o")?.clone())])))
}

fn runtime_file(name: &str, context: &dyn Context) -> Result<(String, Blob), Fault> {
    Ok((format!("{RUNTIME}{name}"), context.tools()?.sail.runtime_file(name)?))
}

/// A compilation that has what `inputs` hold of the runtime.
fn action(level: &str, output: &'static str, inputs: &Products, context: &dyn Context) -> Action {
    let mut action = Action { outputs: vec![output], ..Action::new(context.stage(), Program::Cc, purity::of_build) };
    action.add_arguments([level, "-w", "-pipe", "-fno-asynchronous-unwind-tables", "-Iruntime", "-I.", "-o", output]);
    if let Some(shim) = sys::C_SHIM {
        action.inputs.insert(SHIM.into(), Blob::new(shim));
        action.add_arguments(["-include", SHIM]);
    }
    let runtime = inputs.outcomes().flat_map(|outcome| &outcome.outputs).filter(|(name, _)| name.starts_with(RUNTIME));
    action.inputs.extend(runtime.map(|(name, blob)| (name.clone(), blob.clone())));
    action
}
