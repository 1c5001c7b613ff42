//! Describes a property that is false or undecided.

use hackbuild_pipeline::result::{
    Construct, InputName, MAX_BITS, MAX_CALL_DEPTH, MAX_COMPARED_ELEMENTS, MAX_ITERATIONS,
    ProofError, ProofFailure, SolverInputs, Unconfirmed, UndecidedReason,
};
use hackbuild_project::verdict::Verdict;

use super::DescribedResult;
use super::tool_output::with_output;

pub(super) fn failure(failure: &ProofFailure) -> DescribedResult {
    let mut message = format!("`{}` is false", failure.property);
    let inputs = assignments(&failure.inputs);
    if !inputs.is_empty() {
        message += &format!(" for {inputs}");
    }
    let mut described = match &failure.location {
        Some(location) => DescribedResult::failure(vec![location.error(message)]),
        None => DescribedResult::new(Verdict::Fail, &message),
    };
    described.notes.extend(failure.runtime_failure.clone());
    if failure.is_failed_assertion {
        let note = "a failed `assert` makes a property false; write a precondition as \
                    `if … then … else true`";
        described.notes.push(note.into());
    }
    described
}

pub(super) fn error(undecided: &ProofError) -> DescribedResult {
    let reason = reason_in_words(&undecided.reason);
    let message = format!("`{}` is undecided: {reason}", undecided.property);
    let hint = match &undecided.reason {
        UndecidedReason::Untranslatable { construct, .. } => Some(advice(construct)),
        UndecidedReason::Unconfirmed { .. } => {
            Some("check those inputs in a `main()`, or rule them out with `if … then … else true`")
        }
        UndecidedReason::NotCompiled | UndecidedReason::NoAnswer(_) => None,
    };
    let mut described = match (&undecided.location, hint) {
        (Some(location), Some(hint)) => {
            DescribedResult::error(vec![location.error(message).hint(hint)])
        }
        (None, Some(hint)) => DescribedResult::new(Verdict::Error, &format!("{message}\n{hint}")),
        (_, None) => DescribedResult::new(Verdict::Error, &message),
    };
    if let UndecidedReason::Unconfirmed {
        suggested: Some(inputs),
        ..
    } = &undecided.reason
    {
        let note = format!("the solver suggested {}", assignments(inputs));
        described.notes.push(note);
    }
    if let Some(errors) = &undecided.replay_errors {
        described.notes.push(errors.lines.join("\n").trim().into());
    }
    described
}

fn reason_in_words(reason: &UndecidedReason) -> String {
    match reason {
        UndecidedReason::Untranslatable {
            construct: Construct::CFunction(c_name) | Construct::Macro(c_name),
            function,
            binding: Some(bound),
        } => format!("`{function}` calls `{bound}`, which has the C binding `{c_name}`"),
        UndecidedReason::Untranslatable {
            construct,
            function,
            ..
        } => construct_in_words(construct, function),
        UndecidedReason::Unconfirmed { cause, .. } => {
            let cause = cause_in_words(*cause);
            format!("the solver's counterexample could not be confirmed, because {cause}")
        }
        UndecidedReason::NotCompiled => {
            "Sail did not compile it; is it under an `$ifdef` that is false?".into()
        }
        UndecidedReason::NoAnswer(output) => with_output("z3 gave no answer", output),
    }
}

fn cause_in_words(cause: Unconfirmed) -> &'static str {
    match cause {
        Unconfirmed::IncompleteModel => "z3 did not print a value for each input",
        Unconfirmed::DefinitionNotFound => "the property's definition was not found",
        Unconfirmed::RejectedBySail => "Sail refuses to compile it",
        Unconfirmed::Crashed => "running it crashes",
        Unconfirmed::StoppedBeforeProperty => "the model stops before it gets to the property",
        Unconfirmed::PropertyHeld => "the property holds when it is run",
        Unconfirmed::NoResult => "running it stops without a result",
    }
}

/// Lists the inputs as assignments, such as `x = 0x0005, D = 0x0001`.
fn assignments(inputs: &SolverInputs) -> String {
    let each_argument_has_a_name = inputs.parameters.len() == inputs.arguments.len();
    let mut parts = Vec::new();
    for (index, value) in inputs.arguments.iter().enumerate() {
        if each_argument_has_a_name {
            parts.push(format!("{} = {value}", inputs.parameters[index]));
        } else if value != "()" {
            parts.push(value.clone());
        }
    }
    parts.extend_from_slice(&inputs.registers);
    parts.join(", ")
}

fn input_name(input: &InputName) -> String {
    match input {
        InputName::Parameter(name) => format!("the argument `{name}`"),
        InputName::Position(position) => format!("argument {position}"),
        InputName::Register(name) => format!("the register `{name}`"),
    }
}

/// Completes the sentence "the property is undecided: …". `function` is the Sail function that
/// contains the construct.
fn construct_in_words(construct: &Construct, function: &str) -> String {
    match construct {
        Construct::CFunction(name) | Construct::Macro(name) => {
            format!("`{function}` uses `{name}`, which is C that hackbuild cannot translate")
        }
        Construct::UnknownCode(code) => {
            format!("Sail compiled `{function}` to C that hackbuild does not know: `{code}`")
        }
        Construct::Signature(signature) => {
            format!("hackbuild cannot prove a function of type `{signature}`")
        }
        Construct::RegisterType { name, of_type } => {
            format!(
                "`{function}` reads the register `{name}`, whose type `{of_type}` hackbuild \
                 cannot translate"
            )
        }
        Construct::Constant(name) => {
            format!("`{function}` reads `{name}`, whose value hackbuild cannot compute")
        }
        Construct::UnboundedInput(input) => {
            let name = input_name(input);
            format!("it depends on {name}, which holds an integer without bounds")
        }
        Construct::List => format!("`{function}` uses a list"),
        Construct::Undefined => {
            format!(
                "`{function}` can use a value that is `undefined`, the result of a call that \
                 threw, or a `ref` that is chosen at run time"
            )
        }
        Construct::LongLoop => {
            format!("a loop in `{function}` can run more than {MAX_ITERATIONS} times")
        }
        Construct::DeepRecursion => {
            format!("calls of `{function}` can nest more than {MAX_CALL_DEPTH} deep")
        }
        Construct::DivisionByZero => format!("`{function}` can divide by zero"),
        Construct::OutOfRange => {
            format!("an index, a slice or a shift amount in `{function}` can be out of range")
        }
        Construct::TooWide => {
            format!("a number or a bit vector in `{function}` can need more than {MAX_BITS} bits")
        }
        Construct::VariableVectorLength => {
            format!("`{function}` makes a vector whose length is chosen at run time")
        }
        Construct::VectorComparison => {
            format!(
                "`{function}` compares two vectors of more than {MAX_COMPARED_ELEMENTS} elements"
            )
        }
        Construct::Aliasing => format!(
            "`{function}` overwrites a variable that is also one of its arguments or operands, \
             which Sail's C gets wrong"
        ),
        Construct::TooLarge => "it runs too much code to be translated".into(),
    }
}

/// Says how to rewrite a property so that it avoids `construct`.
fn advice(construct: &Construct) -> &'static str {
    match construct {
        Construct::CFunction(_) | Construct::Macro(_) => {
            "write the function in Sail with no C binding, or keep the property from reaching it"
        }
        Construct::UnknownCode(_) => {
            "rewrite that function with plain bit vectors, integers, structs, enums and unions"
        }
        Construct::Signature(_) => {
            "return `bool`, leave out `forall`, and take `bits(N)`, `bool`, ranges, enums, or \
             structs, unions and vectors of those"
        }
        Construct::RegisterType { .. } => {
            "assign the register at the start of the property, or give it another type"
        }
        Construct::Constant(_) => "define it from literals, bit vectors and integers",
        Construct::UnboundedInput(_) => {
            "use a `range` or `bits(N)` in place of `int` and `nat`; a register can also be \
             assigned from such an argument"
        }
        Construct::List => "use a vector of fixed length",
        Construct::Undefined => {
            "give the variable a first value, bind a call that can throw with `let`, and name \
             each register directly"
        }
        Construct::LongLoop | Construct::DeepRecursion => {
            "use narrower arguments, or state the property for one step with an argument that \
             stands for every step"
        }
        Construct::DivisionByZero | Construct::OutOfRange | Construct::TooWide => {
            "rule those inputs out with a precondition, written `if CONDITION then CLAIM else true`"
        }
        Construct::VariableVectorLength => "give the vector a constant length",
        Construct::VectorComparison => {
            "compare one element, at an index that is an argument of the property"
        }
        Construct::Aliasing => {
            "copy the variable with `let` first, and use the copy on the right of the assignment"
        }
        Construct::TooLarge => "split it into smaller properties",
    }
}
