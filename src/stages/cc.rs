//! The `cc` stage: from Sail's C to an executable, and Sail's runtime to objects.

use std::collections::BTreeMap;

use super::sail::{C, HEADER_NAME, SOURCE_NAME, Unit};
use super::workshop::patient;
use super::{Stopped, Walk, Workshop};
use crate::digest::Blob;
use crate::exec::{Action, Program, STDERR};
use crate::graph::{Fault, Outcome};
use crate::hack::driver;
use crate::hack::image::LoadedHack;
use crate::text::last_lines;
use crate::toolchain::Toolchain;
use crate::verdict::{Judgement, Verdict};

/// The slowest to compile comes first.
pub(super) const RUNTIME_UNITS: [&str; 6] = ["sail", "cJSON", "rts", "elf", "sail_config", "sail_failure"];

/// A conformance test's last words. A model that calls C's `exit(0)` half way does not get to say them.
pub(super) const FINISHED: &str = "hackbuild-finished";

/// Optimising costs a driver as much time as this many unoptimised steps take.
const STEPS_WORTH_OPTIMISING: u64 = 1_000_000;

const EXECUTABLE: &str = "hackbuild_out";
const PRELUDE: &str = "hackbuild_prelude.h";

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
pub(super) enum Speed<'a> {
    Driver(&'a LoadedHack),
    Runner,
    Conformance,
}

impl Speed<'_> {
    /// The optimisation flag, and text to go before the C.
    fn tuning(&self) -> (&'static str, String) {
        match self {
            Self::Driver(image) if image.manifest.max_steps < STEPS_WORTH_OPTIMISING => ("-O0", String::new()),
            Self::Driver(image) => {
                let cold = |name| {
                    format!("COLD unit z{name}(unit);\nCOLD void startup_z{name}(void), finish_z{name}(void);\n")
                };
                ("-O1", TUNING.to_owned() + &driver::loader_functions(image).into_iter().map(cold).collect::<String>())
            }
            Self::Runner => ("-O2", format!("{TUNING}HOT unit zrunner_ticks(uint64_t);\n")),
            Self::Conformance => (
                "-O0",
                format!(
                    "#include \"rts.h\"\n#define cleanup_rts() (cleanup_rts(), fputs(\"\\n{FINISHED}\\n\", stderr))\n"
                ),
            ),
        }
    }
}

pub(super) fn compile(walk: &Walk, shop: &Workshop, unit: &Unit, c: &C, speed: &Speed) -> Result<Blob, Stopped> {
    let (level, prelude) = speed.tuning();
    let mut action = action(shop, "cc", level, EXECUTABLE);
    let headers = shop.model_files(unit.profile)?.headers.iter().chain(&unit.files.headers);
    action.inputs.extend(headers.chain(shop.runtime()?).map(|(name, blob)| (name.clone(), blob.clone())));
    let generated = [(SOURCE_NAME, c.source.clone()), (HEADER_NAME, c.header.clone()), (PRELUDE, Blob::new(prelude))];
    action.inputs.extend(generated.map(|(name, blob)| (name.into(), blob)));

    let cc = &shop.tools.cc;
    let mut flags = vec!["-include", PRELUDE, SOURCE_NAME];
    flags.extend((level != "-O0" && !cc.is_clang).then_some("-fwhole-program"));
    flags.extend(cc.gold.then_some("-fuse-ld=gold"));
    flags.extend(cfg!(target_os = "linux").then_some("-Wl,--gc-sections"));
    action.arguments.extend(flags.into_iter().map(str::to_owned));
    action.arguments.extend(RUNTIME_UNITS.map(object_name).into_iter().chain(["-lgmp".into()]));

    let outcome = shop.perform(walk, &if unit.shared { patient(action) } else { action })?;
    let said = last_lines(&outcome.output(STDERR)?.text());
    match outcome.status {
        0 => Ok(outcome.output(EXECUTABLE)?.clone()),
        // The driver reports the death of the compiler proper in words.
        1 if !said.contains("signal") => {
            Err(Judgement::new(Verdict::Error, &format!("the model's C does not compile{said}")).into())
        }
        status => Err(Fault::Crash(format!("the C compiler stopped with status {status}{said}")).into()),
    }
}

pub(super) fn runtime_headers(tools: &Toolchain) -> anyhow::Result<BTreeMap<String, Blob>> {
    let header = |unit| Ok((format!("runtime/{unit}.h"), tools.sail.runtime_file(&format!("{unit}.h"))?));
    RUNTIME_UNITS.into_iter().map(header).collect()
}

pub(super) fn runtime_action(shop: &Workshop, unit: &str, headers: &BTreeMap<String, Blob>) -> Result<Action, Fault> {
    // A model's steps can spend time in sail.c, and in none of the others.
    let mut action = action(shop, "runtime", if unit == "sail" { "-O1" } else { "-O0" }, "runtime.o");
    let source = format!("runtime/{unit}.c");
    action.inputs.clone_from(headers);
    action.inputs.insert(source.clone(), shop.tools.sail.runtime_file(&format!("{unit}.c"))?);
    action.arguments.extend(["-ffunction-sections".into(), "-c".into(), source]);
    Ok(action)
}

pub(super) fn runtime_object(unit: &str, outcome: &Outcome) -> Result<(String, Blob), Fault> {
    if outcome.status != 0 {
        let said = last_lines(&outcome.output(STDERR)?.text());
        return Err(Fault::Broken(format!("the C compiler cannot compile {unit}.c of Sail's runtime{said}")));
    }
    Ok((object_name(unit), outcome.output("runtime.o")?.clone()))
}

fn object_name(unit: &str) -> String {
    format!("runtime/{unit}.o")
}

fn action(shop: &Workshop, stage: &'static str, level: &str, output: &'static str) -> Action {
    let arguments = [level, "-w", "-pipe", "-fno-asynchronous-unwind-tables", "-Iruntime", "-I.", "-o", output];
    Action {
        arguments: arguments.map(str::to_owned).into(),
        outputs: vec![output],
        ..shop.action(stage, Program::Cc, is_pure)
    }
}

/// A compiler's failure does not say whether the inputs caused it, so only success is cached.
fn is_pure(outcome: &Outcome) -> bool {
    outcome.status == 0
}
