//! The functions of Sail's runtime on integers.

use crate::kinds::proof::integer::Integer;
use crate::kinds::proof::machine::Machine;
use crate::kinds::proof::undecided::{Construct, MAX_BITS};
use crate::kinds::proof::value::Value;

impl Machine<'_> {
    pub(super) fn integer_function(
        &mut self,
        name: &str,
        arguments: &[Value],
    ) -> Result<Option<Value>, Construct> {
        let comparison = match name {
            "eq_int" => Some("=="),
            "lt" => Some("<"),
            "gt" => Some(">"),
            "lteq" => Some("<="),
            "gteq" => Some(">="),
            _ => None,
        };
        if let (Some(operator), [a, b]) = (comparison, arguments) {
            return self.binary(a, operator, b).map(Some);
        }
        let result = match (name, arguments) {
            ("CONVERT_OF(sail_int,mach_int)" | "CONVERT_OF(mach_int,sail_int)", [Value::Unset]) => {
                return Ok(Some(Value::Unset));
            }
            ("CONVERT_OF(sail_int,mach_int)", [x]) => self.integer(x)?,
            ("CONVERT_OF(mach_int,sail_int)", [x]) => {
                let x = self.integer(x)?;
                self.machine_integer(x)
            }
            ("CONVERT_OF(sail_int,sail_string)", [Value::Text(Some(digits))]) => {
                self.decimal(digits)?
            }
            ("neg_int", [x]) => {
                let x = self.integer(x)?;
                self.terms.negate(x)
            }
            ("abs_int", [x]) => {
                let x = self.integer(x)?;
                self.terms.absolute(x)
            }
            ("pow2", [exponent]) => {
                let (one, exponent) = (self.terms.constant(1), self.bit_count(exponent)?);
                self.terms.shift_left(one, exponent)
            }
            ("shl_int" | "shl_mach_int", [x, amount]) => {
                let (x, amount) = (self.integer(x)?, self.bit_count(amount)?);
                let shifted = self.terms.shift_left(x, amount);
                if name == "shl_int" {
                    shifted
                } else {
                    self.machine_integer(shifted)
                }
            }
            ("shr_int" | "shr_mach_int", [x, amount]) => {
                let greatest = if name == "shr_int" {
                    u32::MAX
                } else {
                    i64::BITS - 1
                };
                let (x, amount) = (self.integer(x)?, self.index(amount, greatest.into())?);
                self.terms.shift_right(x, amount)
            }
            ("add_int" | "sub_int" | "sub_nat" | "mult_int" | "min_int" | "max_int", [a, b]) => {
                let (a, b) = (self.integer(a)?, self.integer(b)?);
                self.arithmetic(name, a, b)
            }
            ("tdiv_int" | "tmod_int" | "ediv_int" | "emod_int", [a, b]) => {
                let (a, b) = (self.integer(a)?, self.integer(b)?);
                self.division(name, a, b)
            }
            _ => return Ok(None),
        };
        // The width is an upper bound that can be far from the real size, so it is allowed some
        // slack.
        if i128::from(result.width) > 4 * MAX_BITS {
            return Err(Construct::TooWide);
        }
        Ok(Some(Value::Integer(result)))
    }

    /// Reads a length, or the exponent of a power of two.
    pub(super) fn bit_count(&mut self, value: &Value) -> Result<Integer, Construct> {
        let count = self.integer(value)?;
        Ok(self.limited_bit_count(count))
    }

    pub(super) fn limited_bit_count(&mut self, count: Integer) -> Integer {
        let is_negative = self.terms.is_negative(count);
        let is_natural = self.terms.not(is_negative);
        self.doubt_unless(is_natural, Construct::OutOfRange);
        let greatest = self.terms.constant(MAX_BITS);
        let is_small = self.terms.at_most(count, greatest);
        self.doubt_unless(is_small, Construct::TooWide);
        self.terms.clamp(count, 0, MAX_BITS)
    }

    /// Sail writes a literal that does not fit in 64 bits as a string.
    fn decimal(&mut self, literal: &str) -> Result<Integer, Construct> {
        let digits = literal.strip_prefix('-').unwrap_or(literal);
        let ten = self.terms.constant(10);
        let mut value = self.terms.constant(0);
        for digit in digits.chars() {
            let digit = digit
                .to_digit(10)
                .ok_or_else(|| Construct::UnknownCode(literal.into()))?;
            let tens = self.terms.multiply(value, ten);
            value = self.terms.add_constant(tens, digit.into());
        }
        Ok(if digits == literal {
            value
        } else {
            self.terms.negate(value)
        })
    }

    fn arithmetic(&mut self, name: &str, a: Integer, b: Integer) -> Integer {
        let terms = &mut self.terms;
        let is_less = terms.less(a, b);
        match name {
            "add_int" => terms.add(a, b),
            "sub_int" => terms.subtract(a, b),
            "sub_nat" => {
                let (zero, difference) = (terms.constant(0), terms.subtract(a, b));
                terms.select(is_less, zero, difference)
            }
            "mult_int" => terms.multiply(a, b),
            "min_int" => terms.select(is_less, a, b),
            _ => terms.select(is_less, b, a),
        }
    }

    fn division(&mut self, name: &str, a: Integer, b: Integer) -> Integer {
        let is_zero = self.terms.is_zero(b);
        let is_defined = self.terms.not(is_zero);
        self.stop_unless(is_defined, Construct::DivisionByZero);
        let terms = &mut self.terms;
        let (quotient, remainder) = terms.divide(a, b);
        // Euclidean division differs from truncating division where that leaves a negative
        // remainder.
        let differs = terms.is_negative(remainder);
        match name {
            "tdiv_int" => quotient,
            "tmod_int" => remainder,
            "ediv_int" => {
                let is_divisor_negative = terms.is_negative(b);
                let (above, below) = (
                    terms.add_constant(quotient, 1),
                    terms.add_constant(quotient, -1),
                );
                let adjusted = terms.select(is_divisor_negative, above, below);
                terms.select(differs, adjusted, quotient)
            }
            _ => {
                let magnitude = terms.absolute(b);
                let adjusted = terms.add(remainder, magnitude);
                terms.select(differs, adjusted, remainder)
            }
        }
    }
}
