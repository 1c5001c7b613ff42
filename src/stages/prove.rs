//! The `prove` stage: one `$property`, through Sail's SMT back end to the solver.

use super::{Context, Product, Products, SailUnit, Stopped, memo, purity, sail, sail_messages};
use crate::digest::Blob;
use crate::exec::{Action, STDOUT};
use crate::graph::Fault;
use crate::project::sail_outline;
use crate::text::last_lines;
use crate::toolchain::Prover;
use crate::verdict::{Judgement, Problem, Verdict};

const PLUGIN: &str = "hackbuild_smt.cmxs";

/// Left to itself, Sail takes a property to hold wherever an integer outgrows its 128 bits.
const CLAIM: &str =
    "$property :query all return & ~exist assertion & ~exist match_failure & ~exist overflow | ~all assumption";

/// Sail cuts a shift's amount to the width of what is shifted, lets a division by zero pass, and lets a power wrap round.
const INEXACT: [&str; 10] = [
    "sail_shiftleft",
    "sail_shiftright",
    "sail_arith_shiftright",
    "shl_int",
    "pow2",
    "shr_int",
    "tdiv_int",
    "tmod_int",
    "ediv_int",
    "emod_int",
];

pub(super) fn run(property: &str, inputs: &Products, context: &dyn Context) -> Result<Product, Stopped> {
    let units = inputs.units();
    if property.contains('\'') {
        // Sail puts the name in a command for a shell, unquoted.
        let message = format!("Sail cannot give the solver a property with a prime in its name; rename `{property}`");
        return Err(Judgement::new(Verdict::Error, &message).into());
    }
    check_arguments(property, &units)?;
    let mut action = Action { hints: memo::hints(inputs), is_pure: purity::of_proof, ..sail::action(&units, context)? };
    for unit in &units {
        let wanted = Some(property).filter(|_| !unit.is_model());
        action.inputs.extend(unit.sources.iter().map(|(name, source)| (name.clone(), marked_only(source, wanted))));
    }
    match context.tools()?.sail.prover().map_err(Fault::from)? {
        Prover::Loaded => {}
        Prover::Plugin(plugin) => {
            action.inputs.insert(PLUGIN.into(), plugin);
            action.arguments.splice(..0, ["--plugin".into(), format!("./{PLUGIN}")]);
        }
        Prover::Missing => {
            let message =
                "this Sail has no SMT back end; `hackbuild toolchain install` adds it to one that hackbuild installed";
            return Err(Judgement::new(Verdict::Skip, message).into());
        }
    }
    action.add_arguments(["--no-warn", "--smt", "--smt-auto", "--smt-auto-solver", "z3", "-o", "proof"]);

    let outcome = context.perform(action)?;
    let printed = outcome.output(STDOUT)?.text();
    let judgement = match purity::is_proved(&outcome) {
        Some(true) => Judgement { problems: doubts(&units), ..Judgement::new(Verdict::Pass, "") },
        Some(false) => refuted(property, &printed, &units),
        None if printed.lines().any(|line| ["unknown", "timeout"].contains(&line)) => {
            Judgement::new(Verdict::Timeout, "the solver gave up, with neither a proof nor a counterexample")
        }
        None if printed.contains("Checking counterexample") => {
            return Err(Fault::Crash(format!("the solver gave no answer{}", last_lines(&printed))).into());
        }
        None if purity::said(&outcome).contains("is not acyclic") => Judgement::new(
            Verdict::Error,
            &format!("`{property}` has a loop with no constant bounds, which the solver cannot follow"),
        ),
        None => {
            sail_messages::check(&outcome, &units)?;
            Judgement::new(
                Verdict::Error,
                &format!("Sail did not check `{property}`; is it under a condition that is false?"),
            )
        }
    };
    Ok(Product::Tested(judgement.into()))
}

/// A warning for each file that uses a function of which the solver gets a wrong account.
fn doubts(units: &[&SailUnit]) -> Vec<Problem> {
    let doubt = |(name, source): (&String, &Blob)| {
        let text = source.text();
        let (start, word) = sail_outline::first_use(&text, &INEXACT)?;
        let message = format!("a proof that reaches `{word}` can be wrong if its amount is large, or its divisor 0");
        let problem = Problem::at_byte(&sail_messages::shown(name, units), &text, start, word.len(), message);
        Some(problem.warning().hint("Sail does not tell the solver of those cases; rule them out with an `assert`"))
    };
    units.iter().flat_map(|unit| &unit.sources).filter_map(doubt).collect()
}

/// Sail gives the solver 128 bits for any number and 64 for any length, whatever the type says. Neither a proof nor a
/// counterexample would then be about the arguments that the property has.
fn check_arguments(property: &str, units: &[&SailUnit]) -> Result<(), Stopped> {
    for (name, source) in units.iter().filter(|unit| !unit.is_model()).flat_map(|unit| &unit.sources) {
        let text = source.text();
        if let Some((start, word)) = sail_outline::unsized_type(&text, property) {
            let message = format!("the solver is not told the bounds of a type with `{word}`");
            let problem = Problem::at_byte(&sail_messages::shown(name, units), &text, start, word.len(), message);
            return Err(
                Judgement::error(vec![problem.hint("take `bits(N)`, and use `unsigned` or `signed` of that")]).into()
            );
        }
    }
    Ok(())
}

/// `source` with no property but the `wanted` one, so that each has a verdict of its own. Every line keeps its number,
/// unless a function shares one with its mark.
fn marked_only(source: &Blob, wanted: Option<&str>) -> Blob {
    let original = source.text();
    let mut text = original.to_string();
    for mark in sail_outline::marks(&original).into_iter().rev() {
        if mark.property.is_none() || mark.property != wanted {
            text.replace_range(mark.span.clone(), &" ".repeat(mark.span.len()));
        } else if !original[mark.span.clone()].contains(':') {
            let rest_of_line = original[mark.span.end..].lines().next().unwrap_or_default().trim();
            let line_end = if rest_of_line.is_empty() || rest_of_line.starts_with('/') { "" } else { "\n" };
            text.replace_range(mark.span, &format!("{CLAIM}{line_end}"));
        }
    }
    Blob::new(text)
}

/// Sail prints each argument under a name of its own, in order, and then runs the function on them.
fn refuted(property: &str, printed: &str, units: &[&SailUnit]) -> Judgement {
    let mut lines = printed.lines().skip_while(|line| !line.starts_with("Solver found")).skip(1).peekable();
    let arguments = std::iter::from_fn(|| lines.next_if(|line| line.starts_with("  ")));
    let values: Vec<_> = arguments.filter_map(|line| Some(value(line.split_once(" -> ")?.1))).collect();
    let sources = units.iter().filter(|unit| !unit.is_model()).flat_map(|unit| &unit.sources);
    let problem = sources.into_iter().find_map(|(name, source)| {
        let text = source.text();
        let function = sail_outline::function(&text, property)?;
        let given: Vec<_> =
            function.parameters.iter().zip(&values).map(|(name, value)| format!("{name} = {value}")).collect();
        let message =
            format!("`{property}` is false{}{}", if given.is_empty() { "" } else { " for " }, given.join(", "));
        Some(Problem::at_byte(&sail_messages::shown(name, units), &text, function.start, property.len(), message))
    });
    let note = match (lines.next(), lines.next().map(str::trim)) {
        (Some(replay), _) if replay.starts_with("Replaying") => None,
        (_, Some(how)) if how.starts_with("Assertion failed") || how.starts_with("Uncaught exception") => Some(how),
        _ => Some(
            "it may also take registers that Sail does not print, an integer of more than 128 bits, or a long loop",
        ),
    };
    let judgement = match problem {
        Some(problem) => Judgement::failure(vec![problem]),
        None => Judgement::new(Verdict::Fail, &format!("`{property}` is false")),
    };
    Judgement { notes: note.into_iter().map(str::to_owned).collect(), ..judgement }
}

/// Sail prints `()` for an argument that makes no difference, and an integer as 128 bits with no sign.
fn value(printed: &str) -> String {
    match printed.parse::<u128>() {
        Ok(bits) => bits.cast_signed().to_string(),
        Err(_) if printed == "()" => "anything".into(),
        Err(_) => printed.into(),
    }
}
