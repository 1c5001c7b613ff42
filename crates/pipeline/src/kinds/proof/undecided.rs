//! The reasons why a property can be undecided, each with advice on how to rewrite the property.

/// The greatest length of a bit vector, and the greatest exponent of a power of two.
pub const MOST_BITS: i128 = 1024;

/// The greatest number of times that the body of one loop is followed.
pub const MOST_TURNS: usize = 256;

/// The greatest depth of function calls.
pub const DEEPEST_CALL: usize = 64;

/// The greatest length of two vectors that are compared as a whole.
pub const LONGEST_COMPARISON: i128 = 64;

/// Something that hackbuild cannot translate exactly.
#[derive(Clone, Debug, PartialEq)]
pub enum Construct {
    /// A C function that is neither generated from Sail nor on the list of known functions.
    CFunction(String),
    /// A name that one of the project's C headers defines as a macro.
    Macro(String),
    /// A piece of generated C that is outside the part of C that hackbuild knows.
    UnknownCode(String),
    Signature(String),
    RegisterType {
        name: String,
        of_type: String,
    },
    /// A top-level `let` whose value could not be computed.
    Constant(String),
    UnboundedInput(String),
    List,
    Undefined,
    LongLoop,
    DeepRecursion,
    DivisionByZero,
    OutOfRange,
    TooWide,
    VariableVectorLength,
    VectorComparison,
    Aliasing,
    TooLarge,
}

impl Construct {
    /// Completes the sentence "the property is undecided: …". `function` is the Sail function that has the construct.
    pub fn describe(&self, function: &str) -> String {
        match self {
            Self::CFunction(name) | Self::Macro(name) => {
                format!("`{function}` uses `{name}`, which is C that hackbuild cannot translate")
            }
            Self::UnknownCode(code) => {
                format!("Sail compiled `{function}` to C that hackbuild does not know: `{code}`")
            }
            Self::Signature(signature) => {
                format!("hackbuild cannot prove a function of type `{signature}`")
            }
            Self::RegisterType { name, of_type } => {
                format!(
                    "`{function}` reads the register `{name}`, whose type `{of_type}` hackbuild cannot translate"
                )
            }
            Self::Constant(name) => {
                format!("`{function}` reads `{name}`, whose value hackbuild cannot compute")
            }
            Self::UnboundedInput(name) => {
                format!("it depends on {name}, which holds an integer without bounds")
            }
            Self::List => format!("`{function}` uses a list"),
            Self::Undefined => {
                format!(
                    "`{function}` can use a value that is `undefined`, the result of a call that threw, or a `ref` that is chosen at run time"
                )
            }
            Self::LongLoop => {
                format!("a loop in `{function}` can run more than {MOST_TURNS} times")
            }
            Self::DeepRecursion => {
                format!("calls of `{function}` can nest more than {DEEPEST_CALL} deep")
            }
            Self::DivisionByZero => format!("`{function}` can divide by zero"),
            Self::OutOfRange => {
                format!("an index, a slice or a shift amount in `{function}` can be out of range")
            }
            Self::TooWide => format!(
                "a number or a bit vector in `{function}` can need more than {MOST_BITS} bits"
            ),
            Self::VariableVectorLength => {
                format!("`{function}` makes a vector whose length is chosen at run time")
            }
            Self::VectorComparison => {
                format!(
                    "`{function}` compares two vectors of more than {LONGEST_COMPARISON} elements"
                )
            }
            Self::Aliasing => format!(
                "`{function}` overwrites a variable that is also one of its arguments or operands, which Sail's C gets wrong"
            ),
            Self::TooLarge => "it runs too much code to be translated".into(),
        }
    }

    pub fn advice(&self) -> &'static str {
        match self {
            Self::CFunction(_) | Self::Macro(_) => {
                "write the function in Sail with no C binding, or keep the property from reaching it"
            }
            Self::UnknownCode(_) => {
                "rewrite that function with plain bit vectors, integers, structs, enums and unions"
            }
            Self::Signature(_) => {
                "return `bool`, leave out `forall`, and take `bits(N)`, `bool`, ranges, enums, or structs, unions and \
                 vectors of those"
            }
            Self::RegisterType { .. } => {
                "assign the register at the start of the property, or give it another type"
            }
            Self::Constant(_) => "define it from literals, bit vectors and integers",
            Self::UnboundedInput(_) => {
                "use a `range` or `bits(N)` in place of `int` and `nat`; a register can also be assigned from such an \
                 argument"
            }
            Self::List => "use a vector of fixed length",
            Self::Undefined => {
                "give the variable a first value, bind a call that can throw with `let`, and name each register directly"
            }
            Self::LongLoop | Self::DeepRecursion => {
                "use narrower arguments, or state the property for one step with an argument that stands for every step"
            }
            Self::DivisionByZero | Self::OutOfRange | Self::TooWide => {
                "rule those inputs out with a precondition, written `if CONDITION then CLAIM else true`"
            }
            Self::VariableVectorLength => "give the vector a constant length",
            Self::VectorComparison => {
                "compare one element, at an index that is an argument of the property"
            }
            Self::Aliasing => {
                "copy the variable with `let` first, and use the copy on the right of the assignment"
            }
            Self::TooLarge => "split it into smaller properties",
        }
    }
}
