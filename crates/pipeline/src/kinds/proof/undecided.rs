//! The constructs that hackbuild cannot translate exactly, and the limits of the translation.

use serde::{Deserialize, Serialize};

/// The greatest length of a bit vector, and the greatest exponent of a power of two.
pub const MAX_BITS: i128 = 1024;

/// The greatest number of times that the body of one loop is followed.
pub const MAX_ITERATIONS: usize = 256;

/// The greatest depth of function calls.
pub const MAX_CALL_DEPTH: usize = 64;

/// The greatest length of two vectors that are compared as a whole.
pub const MAX_COMPARED_ELEMENTS: i128 = 64;

/// Something that hackbuild cannot translate exactly.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Construct {
    /// A C function that is neither generated from Sail nor on the list of known functions.
    CFunction(String),
    /// A name that one of the project's C headers defines as a macro.
    Macro(String),
    /// A piece of generated C that is outside the part of C that hackbuild knows.
    UnknownCode(String),
    /// The property has this type, which hackbuild cannot make inputs for.
    Signature(String),
    /// A register whose type hackbuild cannot make inputs for.
    RegisterType {
        name: String,
        of_type: String,
    },
    /// A top-level `let` whose value could not be computed.
    Constant(String),
    /// An input that holds an `int` or a `nat`, and so has infinitely many values.
    UnboundedInput(InputName),
    List,
    /// A value that is `undefined`, the result of a call that threw, or a `ref` that is chosen at
    /// run time.
    Undefined,
    /// A loop that can run more than [`MAX_ITERATIONS`] times.
    LongLoop,
    /// Calls that can nest more than [`MAX_CALL_DEPTH`] deep.
    DeepRecursion,
    DivisionByZero,
    /// An index, a slice or a shift amount that can be out of range.
    OutOfRange,
    /// A number or a bit vector that can need more than [`MAX_BITS`] bits.
    TooWide,
    VariableVectorLength,
    /// A comparison of vectors that have more than [`MAX_COMPARED_ELEMENTS`] elements.
    VectorComparison,
    /// An assignment to a variable that is also an operand, which Sail's C gets wrong.
    Aliasing,
    /// The property runs too much code to be translated.
    TooLarge,
}

/// Identifies one of a property's inputs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum InputName {
    /// An argument, by the name of its parameter.
    Parameter(String),
    /// An argument whose name is not known, by its position, starting at 1.
    Position(usize),
    Register(String),
}
