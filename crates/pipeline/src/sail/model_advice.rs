//! Advice for a model's author that Sail itself does not give: what makes a model slow, and where an operand's type
//! must be defined.

use std::collections::{BTreeMap, BTreeSet};

use crate::cc::generated::{Call, GeneratedC, identifiers};
use crate::sail::unit::SailUnit;
use hackbuild_project::sail_outline;
use hackbuild_project::verdict::Problem;

const STEP: &str = "zhack_step";

/// A model that prints is slow in any case, and the text of an assertion is rarely built.
const TEXT_OPERATIONS: [&str; 5] = ["print", "prerr", "putchar", "_str", "string"];

const TYPE_FIRST: &str = "define an operand's type before `$include \"core.sail\"`, and put `$include <flow.sail>` before that type";

/// A note for each function of `model` that a step can reach and that computes with arbitrary-precision integers.
/// `c` is what Sail generated from the model.
pub(crate) fn on_slow_functions(c: &str, model: &SailUnit) -> Vec<String> {
    let c = GeneratedC::read(c);
    let mut operations_by_place: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
    for function in c.reached_from(STEP).into_iter().chain([STEP]) {
        let slow = slow_calls(&c, function);
        // A function of Sail's library has no place in the model, so its operations count for its caller.
        for call in c.calls_in(function) {
            let mut operations = Vec::new();
            if slow
                .iter()
                .any(|slow| slow.name == call.name && slow.statement == call.statement)
            {
                operations.push(call.name);
            } else if call.name.starts_with('z') && place_of_function(call.name, model).is_none() {
                for callee in c.reached_from(call.name).into_iter().chain([call.name]) {
                    if place_of_function(callee, model).is_none() {
                        operations.extend(slow_calls(&c, callee).iter().map(|call| call.name));
                    }
                }
            }
            if !operations.is_empty()
                && let Some(place) = place_of_call(&c, function, &call, model)
            {
                operations_by_place
                    .entry(place)
                    .or_default()
                    .extend(operations);
            }
        }
    }

    let mut notes = Vec::new();
    for (place, operations) in operations_by_place {
        // Sail appends a vector's type to the name of an operation on it.
        let names = operations
            .into_iter()
            .map(|name| name.split("_zz").next().unwrap_or(name));
        let names = Vec::from_iter(names).join(", ");
        notes.push(format!(
            "note: {place} is slow, because it uses arbitrary-precision integers ({names})"
        ));
    }
    if !notes.is_empty() {
        notes.push(
            "  use bit vectors of a fixed width, such as `PC + 0b000_0000_0000_0001` for `PC + 1`"
                .into(),
        );
    }
    notes
}

/// The calls in `function` of a runtime operation on `sail_int` or `lbits`, the two types that GMP implements.
fn slow_calls<'c>(c: &'c GeneratedC, function: &str) -> Vec<Call<'c>> {
    let mut calls = c.calls_in(function);
    let mut variables = BTreeSet::new();
    for call in &calls {
        if let ["CREATE" | "RECREATE", "sail_int" | "lbits", variable] =
            Vec::from_iter(identifiers(&c.code[call.statement.clone()]))[..]
        {
            variables.insert(variable);
        }
    }
    calls.retain(|call| {
        let is_of_model = call.name.starts_with('z') && c.functions.contains_key(call.name);
        let is_operation = call
            .name
            .starts_with(|first: char| first.is_ascii_lowercase())
            && !is_of_model;
        let is_about_text = TEXT_OPERATIONS.iter().any(|part| call.name.contains(part));
        let has_slow_operand =
            identifiers(&c.code[call.statement.clone()]).any(|word| variables.contains(word));
        is_operation && has_slow_operand && !is_about_text
    });
    calls
}

/// Sail joins the clauses of `execute` into one function. Each clause is a block at its top level, which starts by
/// testing or unpacking the instruction.
fn place_of_call(c: &GeneratedC, function: &str, call: &Call, model: &SailUnit) -> Option<String> {
    let name = sail_name(function);
    let before = &c.code[c.functions[function].start..call.statement.start];
    let block = &before[before.rfind("\n  {\n").unwrap_or(0)..];
    let mentions = [" Kind_", ".variants."]
        .into_iter()
        .filter_map(|mark| Some(block.find(mark)? + mark.len()));
    if let Some(first) = mentions.min() {
        let constructor = sail_name(identifiers(&block[first..]).next()?);
        let clause = format!("clause {name}({constructor}(");
        if let Some(place) = place_in(model, |text| text.find(&clause)) {
            return Some(format!("{place}: `{name}({constructor})`"));
        }
    }
    place_of_function(function, model)
}

/// Such as ``sail/core.sail:64: `next_pc` ``. Returns `None` for a function that is not the model's.
fn place_of_function(function: &str, model: &SailUnit) -> Option<String> {
    let name = sail_name(function);
    let place = place_in(model, |text| {
        Some(sail_outline::function(text, &name)?.start)
    })?;
    Some(format!("{place}: `{name}`"))
}

/// The file and the line of the first offset that `find` returns for a source of `model`.
fn place_in(model: &SailUnit, find: impl Fn(&str) -> Option<usize>) -> Option<String> {
    for (file, blob) in &model.sources {
        let text = blob.text();
        if let Some(offset) = find(&text) {
            return Some(format!(
                "{}:{}",
                model.shown(file)?,
                text[..offset].matches('\n').count() + 1
            ));
        }
    }
    None
}

/// In C, Sail starts a name with `z` and doubles each `z` in it. A single `z` starts a suffix of Sail's own.
fn sail_name(c_name: &str) -> String {
    let mut name = String::new();
    let mut characters = c_name.chars().skip(1);
    while let Some(character) = characters.next() {
        if character == 'z' && characters.next() != Some('z') {
            break;
        }
        name.push(character);
    }
    name
}

/// Sail derives functions from each enum, and these need `==`. If its library is included only later, Sail reports
/// that with no place. `said` is Sail's standard error.
pub(crate) fn enum_before_library(said: &str, units: &[&SailUnit]) -> Option<Problem> {
    if !said.contains("(operator ==) not found") {
        return None;
    }
    let model = units.iter().find(|unit| unit.is_model())?;
    for (file, blob) in &model.sources {
        let text = blob.text();
        let line_starting = |word: &str| {
            text.match_indices(word)
                .map(|(at, _)| at)
                .find(|&at| at == 0 || text[..at].ends_with('\n'))
        };
        if let (Some(start), Some(include)) = (line_starting("enum "), line_starting("$include"))
            && start < include
        {
            let message =
                "this enum is defined before Sail's library, so Sail finds no `==` for it".into();
            let problem =
                Problem::at_byte(&model.shown(file)?, &text, start, "enum".len(), message);
            return Some(problem.hint("put `$include <flow.sail>` before it"));
        }
    }
    None
}

/// The hint for an instruction whose operand has a type that is defined after `instruction` itself.
pub(crate) fn on_late_type(said: &str) -> Option<&'static str> {
    let is_late =
        said.contains("Undefined type") && said.contains("after the 'scattered union' declaration");
    if is_late { Some(TYPE_FIRST) } else { None }
}
