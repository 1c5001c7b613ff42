//! Generates random programs. A seed always gives the same program, so its results can be cached.

use fastrand::Rng;

use super::{Program, SEGMENT_CELLS};
use crate::encoding::{COMPUTATIONS, JUMPS};

const STATEMENTS: usize = 24;
const EXPRESSION_DEPTH: u32 = 3;
const CONSTANTS: [u16; 8] = [0, 1, 2, 7, 255, 256, 16384, 32767];

/// Each function has two locals, and as many arguments as its position says. It calls only the
/// functions before it, so every program ends.
const FUNCTIONS: [&str; 4] = ["Main.a", "Other.a", "Main.b", "Other.b"];

/// The number of cells that a program uses in each of `temp`, `static` and `this`.
const SHARED_CELLS: usize = 4;

/// The place of a statement, which decides what the statement may use.
#[derive(Clone, Copy)]
struct Scope {
    locals: usize,
    arguments: usize,
    /// How many of [`FUNCTIONS`] may be called.
    callable: usize,
    may_branch: bool,
}

struct Generator {
    rng: Rng,
    /// The number of labels in the current function. Every function counts from 0.
    labels: usize,
}

pub(super) fn vm_program(seed: u64, is_of_project_8: bool) -> Program {
    let mut generator = Generator {
        rng: Rng::with_seed(seed),
        labels: 0,
    };
    let callable = if is_of_project_8 { FUNCTIONS.len() } else { 0 };
    let scope = Scope {
        locals: SEGMENT_CELLS,
        arguments: SEGMENT_CELLS,
        callable,
        may_branch: is_of_project_8,
    };
    let mut parts = Vec::new();
    for index in 0..STATEMENTS {
        parts.push(generator.statement(scope));
        let result = generator.expression(scope, EXPRESSION_DEPTH);
        parts.push(format!("{result}, pop that {index}"));
    }
    let functions = (0..callable).map(|position| generator.function(position));
    Program {
        functions: functions.collect(),
        ..Program::of_parts(parts, true)
    }
}

impl Generator {
    fn function(&mut self, position: usize) -> String {
        self.labels = 0;
        let scope = Scope {
            locals: 2,
            arguments: position,
            callable: position,
            may_branch: true,
        };
        let [first, second] = [(); 2].map(|()| self.statement(scope));
        let result = self.expression(scope, 1);
        let name = FUNCTIONS[position];
        format!("function {name} 2, {first}, {second}, {result}, return")
    }

    fn statement(&mut self, scope: Scope) -> String {
        let assignment = format!("{}, pop {}", self.expression(scope, 2), self.cell(scope));
        if !scope.may_branch || self.rng.bool() {
            return assignment;
        }
        self.labels += 1;
        let label = format!("SKIP{}", self.labels);
        let condition = self.expression(scope, 1);
        format!("{condition}, if-goto {label}, {assignment}, label {label}")
    }

    fn cell(&mut self, scope: Scope) -> String {
        let segments = [
            ("local", scope.locals),
            ("argument", scope.arguments),
            ("temp", SHARED_CELLS),
            ("static", SHARED_CELLS),
            ("this", SHARED_CELLS),
        ];
        loop {
            if let (segment, count @ 1..) = segments[self.rng.usize(..segments.len())] {
                return format!("{segment} {}", self.rng.u32(..count as u32));
            }
        }
    }

    fn expression(&mut self, scope: Scope, depth: u32) -> String {
        let choice = self.rng.u8(..if depth == 0 { 3 } else { 10 });
        let pick = |rng: &mut Rng, names: &[&'static str]| names[rng.usize(..names.len())];
        match choice {
            0 => format!("push constant {}", self.rng.u16(..=32767)),
            1 => format!(
                "push constant {}",
                CONSTANTS[self.rng.usize(..CONSTANTS.len())]
            ),
            2 => format!("push {}", self.cell(scope)),
            3 => {
                let operand = self.expression(scope, depth - 1);
                format!("{operand}, {}", pick(&mut self.rng, &["neg", "not"]))
            }
            4 => {
                // The operands are cut to 14 bits, so that their difference cannot overflow.
                let [x, y] = [(); 2].map(|()| {
                    let sign = pick(&mut self.rng, &["", ", neg"]);
                    let operand = self.expression(scope, depth - 1);
                    format!("{operand}, push constant 16383, and{sign}")
                });
                format!("{x}, {y}, {}", pick(&mut self.rng, &["gt", "lt"]))
            }
            5 if scope.callable > 0 => {
                let position = self.rng.usize(..scope.callable);
                let arguments: String = (0..position)
                    .map(|_| self.expression(scope, 0) + ", ")
                    .collect();
                format!("{arguments}call {} {position}", FUNCTIONS[position])
            }
            _ => {
                let [x, y] = [(); 2].map(|()| self.expression(scope, depth - 1));
                let operation = pick(
                    &mut self.rng,
                    &["add", "add", "sub", "sub", "and", "or", "eq"],
                );
                format!("{x}, {y}, {operation}")
            }
        }
    }
}

pub(super) fn assembly(seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    let mut parts = Vec::new();
    for index in 0..120 {
        let computation = COMPUTATIONS[rng.usize(..COMPUTATIONS.len())].0;
        let destination = ["M", "D", "MD", "A", "AM", "AD"][rng.usize(..6)];
        let jump = JUMPS[rng.usize(..JUMPS.len())];
        parts.push(match rng.u8(..7) {
            // A name whose label is removed becomes a variable.
            _ if index % 10 == 0 => format!("(name{})", index / 10),
            0 => format!("@{}", rng.u16(..=32767)),
            1 | 2 => format!("@name{}", rng.u8(..20)),
            3 => format!("@R{}", rng.u8(..16)),
            4 => format!("{computation};{jump}"),
            5 => format!("{destination}={computation};{jump}"),
            _ => format!("{destination}={computation}"),
        });
    }
    Program::of_parts(parts, true)
}
