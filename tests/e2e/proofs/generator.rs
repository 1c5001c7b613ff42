//! Random Sail expressions over the arguments `a : bits(3)` and `c : bool`, and the register `R : bits(3)`.
//!
//! In a template, `#B` stands for a `bits(4)`, `#I` for an `int`, `#N` for a natural number, and `#C` for a `bool`.

/// What the templates use.
pub const DEFINITIONS: &str = "
$include <generic_equality.sail>
$include <smt.sail>
register R : bits(3)
register V : vector(4, bits(4))
struct pair = { low : bits(4), count : int }
union shape = { Plain : bits(4), Counted : (bits(4), int), Empty : unit }
function exchange(old : bits(3), new : bits(4)) -> bits(4) = { R = new[2 .. 0]; 0b0 @ old }
function refuse_odd(x : bits(4)) -> bits(4) = if x[0] == bitone then throw HackIllegalInstruction(0x000 @ x) else x
function shape_of(x : bits(4), n : int) -> shape = match x { 0b00 @ _ => Plain(x), 0b1 @ _ => Counted(x, n), _ => Empty() }
function width(narrow : bool) -> {2, 4} = if narrow then 2 else 4
function nonzero(n : int) -> int = if n == 0 then -3 else n
function first_one(x : bits(4)) -> int = { foreach (i from 0 to 3) if x[i] == bitone then return i; -1 }
function bits4(x : bits(4)) -> bits(4) = x
function number(x : int) -> int = x
function truth(x : bool) -> bool = x
";

const BITS_LEAVES: [&str; 6] = [
    "0b0 @ a",
    "a @ 0b1",
    "sail_sign_extend(R, 4)",
    "R[1 .. 0] @ a[2 .. 1]",
    "[a[0], R[2], bitone, a[1]]",
    "0x9",
];

const BITS: [&str; 27] = [
    "#B + #B",
    "sub_bits(#B, #B)",
    "#B + #I",
    "#B & not_vec(#B)",
    "xor_vec(#B, #B | #B)",
    "if #C then #B else #B",
    "sail_shiftleft(#B, #N)",
    "sail_shiftright(#B, #N)",
    "sail_arith_shiftright(#B, unsigned(#B[1 .. 0]))",
    "get_slice_int(4, #I, unsigned(#B[1 .. 0]))",
    "slice(#B @ #B, unsigned(#B[1 .. 0]), 4)",
    "slice_mask(4, #N, unsigned(#B[1 .. 0]))",
    "replicate_bits(truncateLSB(#B, 2), 2)",
    "{ let x = #B; let i = unsigned(#B[1 .. 0]); [x with i = #B[2]] }",
    "[#B with 2 .. 1 = #B[3 .. 2]]",
    "set_slice_bits(4, 2, #B, unsigned(#B[0 .. 0]), #B[1 .. 0])",
    "{ let 'n = width(#C); sail_zero_extend(truncate(#B, n) + truncate(#B, n), 4) }",
    "{ let 'n = width(#C); sail_sign_extend(sail_shiftleft(truncate(#B, n), 1), 4) }",
    "{ let 'n = width(#C); truncate(#B @ not_vec(truncate(#B, n)), 4) }",
    "{ let 'n = width(#C); sail_zero_extend(sail_arith_shiftright(truncate(#B, n), 1), 4) }",
    "{ let new = #B; exchange(R, new) + (0b0 @ R) }",
    "{ let x = #B; let y : bits(4) = try refuse_odd(x) catch { HackIllegalInstruction(w) => w[4 .. 1] }; y }",
    "{ let x = #B; let i = unsigned(#B[1 .. 0]); if #C then V[i] = x; let j = unsigned(#B[1 .. 0]); V[j] }",
    "{ var r : bits(4) = #B; foreach (i from 11 downto 0) r = (r[2 .. 0] @ r[3 .. 3]) + i; r }",
    "match #B { 0b1 @ rest => rest @ 0b0, 0x3 => #B, other if other[0] == bitone => #B, _ => 0x6 }",
    "{ var p : pair = struct { low = #B, count = #I }; if #C then p.count = 5; p.low + p.count }",
    "match shape_of(#B, #I) { Plain(x) => x, Counted(x, n) => x + n, Empty() => #B }",
];

const INTEGER_LEAVES: [&str; 5] = [
    "unsigned(a)",
    "signed(a)",
    "signed(R @ a)",
    "-7",
    "unsigned(R) - 2",
];

const INTEGERS: [&str; 21] = [
    "unsigned(#B)",
    "signed(#B)",
    "#I + #I",
    "#I - #I",
    "#I * #I",
    "negate(#I)",
    "abs_int(#I)",
    "min_int(#I, max_int(#I, #I))",
    "((if #C then #I else #I) : int)",
    "tdiv_int(#I, nonzero(#I))",
    "tmod_int(#I, nonzero(#I))",
    "ediv_int(#I, nonzero(#I))",
    "emod_int(#I, nonzero(#I))",
    "fdiv_int(#I, nonzero(#I))",
    "shr_int(2 ^ (unsigned(#B) * 9) + #I, 130)",
    "shl_int(#I, unsigned(#B[1 .. 0]))",
    "shr_int(#I, unsigned(#B[1 .. 0]))",
    "count_leading_zeros(#B) + first_one(#B)",
    "{ let 'n = width(#C); number(count_trailing_zeros(truncate(#B, n))) }",
    "{ let 'n = width(#C); number(signed(truncate(#B, n))) }",
    "{ let total : int = { var sum : int = #I; let last = unsigned(#B); foreach (i from 1 to last) sum = sum + i; sum }; total }",
];

const CONDITION_LEAVES: [&str; 3] = ["c", "a[0] == R[1]", "unsigned(a) < unsigned(R)"];

const CONDITIONS: [&str; 8] = [
    "#B == #B",
    "#I < #I",
    "#I >= #I",
    "#I != #I",
    "#C & not_bool(#C)",
    "#C | #C",
    "#C == #C",
    "shape_of(#B, #I) == shape_of(#B, #I)",
];

/// This many successive turns of [`byte`] use every template for bit vectors and for integers.
pub const TEMPLATES: usize = BITS.len();

/// An expression of type `bits(8)`. Successive values of `turn` go through all the templates at the top level.
pub fn byte(rng: &mut fastrand::Rng, turn: usize, depth: u32) -> String {
    let template = format!(
        "bits4({}) @ get_slice_int(4, number({}), 0)",
        BITS[turn % BITS.len()],
        INTEGERS[turn % INTEGERS.len()]
    );
    fill(rng, &template, depth)
}

/// Replaces each hole in `template` with an expression that is at most `depth` templates deep.
fn fill(rng: &mut fastrand::Rng, template: &str, depth: u32) -> String {
    let mut parts = template.split('#');
    let mut text = parts.next().unwrap().to_owned();
    for part in parts {
        let (hole, rest) = part.split_at(1);
        let (function, leaves, branches): (_, &[&str], &[&str]) = match hole {
            "B" => ("bits4", &BITS_LEAVES, &BITS),
            "I" => ("number", &INTEGER_LEAVES, &INTEGERS),
            "C" => ("truth", &CONDITION_LEAVES, &CONDITIONS),
            _ => (
                "unsigned",
                &["a", "R @ a"],
                &["#B", "#B[0 .. 0] @ 0b00 @ #B[1 .. 0]"],
            ),
        };
        let choices = if depth == 0 || rng.u8(..3) == 0 {
            leaves
        } else {
            branches
        };
        let chosen = choices[rng.usize(..choices.len())];
        text += &format!(
            "{function}({}){rest}",
            fill(rng, chosen, depth.saturating_sub(1))
        );
    }
    text
}
