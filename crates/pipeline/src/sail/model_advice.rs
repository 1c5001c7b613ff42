//! Finds mistakes in a model that Sail itself does not point out: code that makes the model slow,
//! and types that are defined in the wrong place.

use std::collections::{BTreeMap, BTreeSet};

use hackbuild_project::sail_outline;
use serde::{Deserialize, Serialize};

use crate::cc::generated::{Call, GeneratedC, identifiers};
use crate::result::Location;
use crate::sail::unit::SailUnit;

/// The C name of the model's `hack_step` function.
const STEP_FUNCTION: &str = "zhack_step";

/// Parts of the names of the runtime's operations on text. These operations are not reported,
/// because a model that prints is slow in any case and the text of an assertion is rarely built.
const TEXT_OPERATIONS: [&str; 5] = ["print", "prerr", "putchar", "_str", "string"];

/// A function of the model, or one clause of a function, that is slow because it computes with
/// arbitrary-precision integers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelAdvice {
    pub file: String,
    pub line: usize,
    pub function: String,
    /// If only one clause of the function is slow, the constructor that this clause matches.
    pub constructor: Option<String>,
    /// The C names of the slow operations of Sail's runtime.
    pub operations: Vec<String>,
}

/// The place in the model where a function, or one clause of it, is defined.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Definition {
    file: String,
    line: usize,
    function: String,
    constructor: Option<String>,
}

/// Finds the slow code that a step of `model` can reach. `c` is what Sail generated from the model.
pub(crate) fn find_slow_code(c: &str, model: &SailUnit) -> Vec<ModelAdvice> {
    let c = GeneratedC::read(c);
    let mut operations_by_definition: BTreeMap<Definition, BTreeSet<&str>> = BTreeMap::new();
    let mut functions = Vec::from_iter(c.reached_from(STEP_FUNCTION));
    functions.push(STEP_FUNCTION);
    for function in functions {
        let slow = slow_calls(&c, function);
        for call in c.calls_in(function) {
            let is_slow = slow
                .iter()
                .any(|slow| slow.name == call.name && slow.statement == call.statement);
            let operations = if is_slow {
                vec![call.name]
            } else {
                slow_operations_in_library(&c, call.name, model)
            };
            if !operations.is_empty()
                && let Some(definition) = definition_around(&c, function, &call, model)
            {
                let known = operations_by_definition.entry(definition).or_default();
                known.extend(operations);
            }
        }
    }

    let mut slow_code = Vec::new();
    for (definition, operations) in operations_by_definition {
        // Sail appends a vector's type to the name of an operation on that vector.
        let without_type = |name: &str| name.split("_zz").next().unwrap_or(name).to_owned();
        slow_code.push(ModelAdvice {
            file: definition.file,
            line: definition.line,
            function: definition.function,
            constructor: definition.constructor,
            operations: operations.into_iter().map(without_type).collect(),
        });
    }
    slow_code
}

/// Returns the slow operations that `function` performs, if it belongs to Sail's library. The user
/// cannot edit such a function, so its operations are charged to the model's code that calls it.
fn slow_operations_in_library<'c>(
    c: &'c GeneratedC,
    function: &'c str,
    model: &SailUnit,
) -> Vec<&'c str> {
    let mut operations = Vec::new();
    let is_compiled_from_sail = function.starts_with('z');
    if !is_compiled_from_sail || definition_of(function, model).is_some() {
        return operations;
    }
    for callee in c.reached_from(function).into_iter().chain([function]) {
        if definition_of(callee, model).is_none() {
            operations.extend(slow_calls(c, callee).iter().map(|call| call.name));
        }
    }
    operations
}

/// Returns the calls in `function` of runtime operations on `sail_int` or `lbits`, which are the
/// two types that GMP implements.
fn slow_calls<'c>(c: &'c GeneratedC, function: &str) -> Vec<Call<'c>> {
    let mut calls = c.calls_in(function);
    let mut slow_variables = BTreeSet::new();
    for call in &calls {
        let words = Vec::from_iter(identifiers(&c.code[call.statement.clone()]));
        if let ["CREATE" | "RECREATE", "sail_int" | "lbits", variable] = words[..] {
            slow_variables.insert(variable);
        }
    }
    calls.retain(|call| {
        let is_compiled_from_sail =
            call.name.starts_with('z') && c.functions.contains_key(call.name);
        // The runtime's macros, such as `CREATE`, have names in upper case.
        let is_function = call
            .name
            .starts_with(|first: char| first.is_ascii_lowercase());
        let is_about_text = TEXT_OPERATIONS.iter().any(|part| call.name.contains(part));
        let has_slow_operand =
            identifiers(&c.code[call.statement.clone()]).any(|word| slow_variables.contains(word));
        is_function && !is_compiled_from_sail && has_slow_operand && !is_about_text
    });
    calls
}

/// Returns the clause that contains `call`, or else the definition of the whole `function`.
///
/// Sail joins the clauses of `execute` into one C function. Each clause becomes a block at the top
/// level of that function, and the block starts by testing or unpacking the instruction.
fn definition_around(
    c: &GeneratedC,
    function: &str,
    call: &Call,
    model: &SailUnit,
) -> Option<Definition> {
    let name = sail_name(function);
    let before_call = &c.code[c.functions[function].start..call.statement.start];
    let block = &before_call[before_call.rfind("\n  {\n").unwrap_or(0)..];
    let constructor_offsets = [" Kind_", ".variants."]
        .into_iter()
        .filter_map(|prefix| Some(block.find(prefix)? + prefix.len()));
    if let Some(first) = constructor_offsets.min() {
        let constructor = sail_name(identifiers(&block[first..]).next()?);
        let clause = format!("clause {name}({constructor}(");
        if let Some((file, line)) = find_in_model(model, |text| text.find(&clause)) {
            return Some(Definition {
                file,
                line,
                function: name,
                constructor: Some(constructor),
            });
        }
    }
    definition_of(function, model)
}

/// Returns `None` if the C function `function` was not compiled from one of the model's files.
fn definition_of(function: &str, model: &SailUnit) -> Option<Definition> {
    let name = sail_name(function);
    let (file, line) = find_in_model(model, |text| {
        Some(sail_outline::function(text, &name)?.start)
    })?;
    Some(Definition {
        file,
        line,
        function: name,
        constructor: None,
    })
}

/// Calls `find` on each source of `model`, and returns the file and line of the first offset found.
fn find_in_model(
    model: &SailUnit,
    find: impl Fn(&str) -> Option<usize>,
) -> Option<(String, usize)> {
    for (file, blob) in &model.sources {
        let text = blob.text();
        if let Some(offset) = find(&text) {
            let line = text[..offset].matches('\n').count() + 1;
            return Some((model.shown(file)?, line));
        }
    }
    None
}

/// Recovers a Sail name from its C name. Sail puts a `z` before the name and doubles each `z` in
/// the name. A single `z` starts a suffix that Sail has added.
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

/// Finds an enum that the model defines before it includes Sail's library, if that is what Sail's
/// standard error is about.
///
/// Sail derives functions from each enum, and these functions need `==`. If the library is included
/// only later, Sail reports the missing operator without a location.
pub(crate) fn enum_before_library(stderr: &str, units: &[&SailUnit]) -> Option<Location> {
    if !stderr.contains("(operator ==) not found") {
        return None;
    }
    let model = units.iter().find(|unit| unit.is_model())?;
    for (file, blob) in &model.sources {
        let text = blob.text();
        if let Some(first_enum) = find_at_line_start(&text, "enum ")
            && let Some(first_include) = find_at_line_start(&text, "$include")
            && first_enum < first_include
        {
            let file = model.shown(file)?;
            return Some(Location::of_span(&file, &text, first_enum, "enum".len()));
        }
    }
    None
}

/// Returns the offset of the first line of `text` that starts with `prefix`.
fn find_at_line_start(text: &str, prefix: &str) -> Option<usize> {
    let mut offsets = text.match_indices(prefix).map(|(offset, _)| offset);
    offsets.find(|&offset| offset == 0 || text[..offset].ends_with('\n'))
}

/// Returns whether Sail's standard error is about an instruction whose operand has a type that is
/// defined after the `instruction` union itself.
pub(crate) fn has_late_operand_type(stderr: &str) -> bool {
    stderr.contains("Undefined type") && stderr.contains("after the 'scattered union' declaration")
}
