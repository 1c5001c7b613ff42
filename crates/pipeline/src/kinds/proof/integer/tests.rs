//! Compares random formulas with Rust's arithmetic, by evaluating the terms as SMT-LIB defines them.

use std::collections::HashMap;

use super::*;

/// Terms, together with a value for each variable.
struct Formulas {
    terms: Terms,
    values: HashMap<Term, u128>,
    random: fastrand::Rng,
}

fn as_signed(bits: u128, width: usize) -> i128 {
    (bits << (128 - width)).cast_signed() >> (128 - width)
}

impl Formulas {
    fn new(seed: u64) -> Self {
        Self {
            terms: Terms::new(),
            values: HashMap::new(),
            random: fastrand::Rng::with_seed(seed),
        }
    }

    fn bits(&mut self, term: Term) -> u128 {
        for term in self.terms.dependencies(&[term]) {
            if !self.values.contains_key(&term) {
                let mask = u128::MAX >> (128 - self.terms.width(term));
                self.values.insert(term, self.evaluate(term) & mask);
            }
        }
        self.values[&term]
    }

    /// Evaluates a term whose operands have been evaluated.
    fn evaluate(&self, term: Term) -> u128 {
        let (operator, operands) = self.terms.application(term).unwrap();
        let words: Vec<_> = operator.trim_matches(['(', ')']).split(' ').collect();
        let values: Vec<_> = operands.iter().map(|each| self.values[each]).collect();
        let width = operands.last().map_or(0, |&last| self.terms.width(last));
        if let [.., a, _] = operands {
            assert_eq!(self.terms.width(*a), width, "{operator}");
        }
        let signed = |bits| as_signed(bits, width);
        match (&words[..], &values[..]) {
            (["true"], []) => 1,
            (["false"], []) => 0,
            (["_", number, bits], []) => {
                let value = number["bv".len()..].parse::<u128>().unwrap();
                assert!(u128::BITS - value.leading_zeros() <= bits.parse().unwrap());
                value
            }
            (["_", "extract", high, "0"], &[a]) => {
                assert_eq!(high.parse(), Ok(self.terms.width(term) - 1));
                a
            }
            (["_", extension, added], &[a]) => {
                assert_eq!(added.parse(), Ok(self.terms.width(term) - width));
                match *extension {
                    "sign_extend" => signed(a).cast_unsigned(),
                    _ => a,
                }
            }
            (["not"], &[a]) => !a,
            (["and" | "bvand"], &[a, b]) => a & b,
            (["or" | "bvor"], &[a, b]) => a | b,
            (["bvxor"], &[a, b]) => a ^ b,
            (["="], &[a, b]) => (a == b).into(),
            (["ite"], &[condition, a, b]) => [b, a][condition as usize],
            (["bvult"], &[a, b]) => (a < b).into(),
            (["bvslt"], &[a, b]) => (signed(a) < signed(b)).into(),
            (["bvadd"], &[a, b]) => a.wrapping_add(b),
            (["bvsub"], &[a, b]) => a.wrapping_sub(b),
            (["bvmul"], &[a, b]) => a.wrapping_mul(b),
            (["bvudiv"], &[a, b]) => a / b,
            (["bvurem"], &[a, b]) => a % b,
            (["bvsdiv"], &[a, b]) => (signed(a) / signed(b)).cast_unsigned(),
            (["bvsrem"], &[a, b]) => (signed(a) % signed(b)).cast_unsigned(),
            (["bvshl"], &[a, b]) => a << b.min(127),
            (["bvlshr"], &[a, b]) => a >> b.min(127),
            (["bvashr"], &[a, b]) => (signed(a) >> b.min(127)).cast_unsigned(),
            _ => panic!("{operator} has no meaning here"),
        }
    }

    fn value(&mut self, integer: Integer) -> i128 {
        assert_eq!(self.terms.width(integer.term), integer.width as usize);
        let bits = self.bits(integer.term);
        let value = if integer.is_signed {
            as_signed(bits, integer.width as usize)
        } else {
            bits.cast_signed()
        };
        let (low, high) = integer.bounds.unwrap_or((value, value));
        assert!((low..=high).contains(&value), "{value} is not {integer:?}");
        value
    }

    /// Returns a variable of a few bits, so that it often has an extreme value.
    fn variable(&mut self, sort: Sort) -> Term {
        let term = self.terms.variable(sort);
        let value = self.random.u128(..1 << self.terms.width(term));
        self.values.insert(term, value);
        term
    }

    /// Returns a random integer, after checking each operation that it is made of.
    fn integer(&mut self, depth: u32) -> (Integer, i128) {
        let (mut integer, expected) = match (depth, self.random.u8(..3)) {
            (0, 0) => {
                let value = self.random.i128(-9..=9);
                let constant = self.terms.constant(value);
                assert_eq!(constant.as_constant(), Some(value));
                (constant, value)
            }
            (0, _) => {
                let width = self.random.u32(1..=4);
                let term = self.variable(Sort::Bits(width));
                let integer = self.terms.integer(term, width, self.random.bool());
                (integer, self.value(integer))
            }
            _ => self.operation(depth - 1),
        };
        assert_eq!(self.value(integer), expected);
        // Only an integer of more than 126 bits really has no bounds.
        if self.random.u8(..5) == 0 {
            integer.bounds = None;
        }
        (integer, expected)
    }

    fn operation(&mut self, depth: u32) -> (Integer, i128) {
        let [(a, x), (b, y)] = [(); 2].map(|()| {
            let depth = self.random.u32(..=depth);
            self.integer(depth)
        });
        let (count, n) = (self.terms.clamp(b, 0, 5), y.clamp(0, 5));
        let terms = &mut self.terms;
        match self.random.u8(..16) {
            0 => (terms.add(a, b), x + y),
            1 => (terms.subtract(a, b), x - y),
            2 => (terms.multiply(a, b), x * y),
            3 if y != 0 => (terms.divide(a, b).0, x / y),
            4 if y != 0 => (terms.divide(a, b).1, x % y),
            5 => (terms.bitwise(Bitwise::And, a, b), x & y),
            6 => (terms.bitwise(Bitwise::Or, a, b), x | y),
            7 => (terms.bitwise(Bitwise::Xor, a, b), x ^ y),
            8 => (terms.shift_left(a, count), x << n),
            9 => (terms.shift_right(a, count), x >> n),
            10 => (terms.low_bits(a, count), x.rem_euclid(1 << n)),
            11 if n > 0 => {
                let bits = terms.low_bits(a, count);
                let expected = as_signed(x.cast_unsigned(), n as usize);
                (terms.signed(bits, count), expected)
            }
            12 => {
                let is_less = terms.less(a, b);
                (terms.select(is_less, a, b), x.min(y))
            }
            13 => {
                let is_same = terms.same(a, b);
                (terms.select(is_same, count, a), if x == y { n } else { x })
            }
            14 => {
                let is_inside = terms.is_between(a, -2, 3);
                let expected = if (-2..=3).contains(&x) { x } else { y };
                (terms.select(is_inside, a, b), expected)
            }
            _ => (terms.absolute(a), x.abs()),
        }
    }
}

#[test]
fn integer_formulas_have_the_exact_value_and_keep_within_their_bounds() {
    for seed in 0..6_000 {
        Formulas::new(seed).integer(3);
    }
}

#[test]
fn simplifying_a_condition_never_changes_its_value() {
    for seed in 0..500 {
        let mut formulas = Formulas::new(seed);
        let mut known = vec![(TRUE, true), (FALSE, false)];
        for _ in 0..3 {
            let term = formulas.variable(Sort::Bool);
            known.push((term, formulas.bits(term) == 1));
        }
        for _ in 0..60 {
            let [(a, x), (b, y), (c, z)] =
                [(); 3].map(|()| known[formulas.random.usize(..known.len())]);
            let terms = &mut formulas.terms;
            let (term, expected) = match formulas.random.u8(..6) {
                0 => (terms.not(a), !x),
                1 => (terms.and(a, b), x && y),
                2 => (terms.or(a, b), x || y),
                3 => (terms.equal(a, b), x == y),
                4 => (terms.choose(a, b, c), if x { y } else { z }),
                _ => {
                    // These have the shape of the two sides of a branch.
                    let opposite = terms.not(b);
                    let sides = (terms.and(a, b), terms.and(c, opposite));
                    (terms.or(sides.0, sides.1), if y { x } else { z })
                }
            };
            assert_eq!(formulas.bits(term) == 1, expected, "seed {seed}");
            known.push((term, expected));
        }
    }
}
