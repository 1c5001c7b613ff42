//! Exact integer arithmetic on terms. Each result gets as many bits as it can need, so nothing ever
//! overflows.

use super::terms::{FALSE, Sort, TRUE, Term, Terms};

/// The least and the greatest possible value. `None` if they are unknown, or do not fit in an
/// `i128`.
type Bounds = Option<(i128, i128)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub term: Term,
    pub width: u32,
    /// Whether `term` is to be read in two's complement.
    pub is_signed: bool,
    bounds: Bounds,
}

#[derive(Clone, Copy)]
pub enum Bitwise {
    And,
    Or,
    Xor,
}

impl Integer {
    pub fn as_constant(self) -> Option<i128> {
        let (low, high) = self.bounds?;
        if low == high { Some(low) } else { None }
    }

    /// Returns the greatest possible value of an integer that [`Terms::clamp`] has limited, such as
    /// a length.
    pub fn greatest(self) -> u32 {
        let (_, high) = self.bounds.expect("the integer was clamped");
        u32::try_from(high).expect("the integer was clamped")
    }

    fn signed_width(self) -> u32 {
        self.width + u32::from(!self.is_signed)
    }
}

/// Returns the narrowest width that holds every value within `bounds`, and whether it needs a sign.
fn shape(bounds: Bounds, signed_width_if_unbounded: u32) -> (u32, bool) {
    let magnitude = |value: i128| i128::BITS - value.max(!value).leading_zeros();
    match bounds {
        Some((low, high)) if low >= 0 => (magnitude(high).max(1), false),
        Some((low, high)) => (magnitude(low).max(magnitude(high)) + 1, true),
        None => (signed_width_if_unbounded, true),
    }
}

/// Returns the bounds of an operation that takes its extreme values where its operands take theirs.
fn corners(a: Integer, b: Integer, operation: impl Fn(i128, i128) -> Option<i128>) -> Bounds {
    let (a_low, a_high) = a.bounds?;
    let (b_low, b_high) = b.bounds?;
    let values = [
        operation(a_low, b_low)?,
        operation(a_low, b_high)?,
        operation(a_high, b_low)?,
        operation(a_high, b_high)?,
    ];
    Some((*values.iter().min()?, *values.iter().max()?))
}

impl Terms {
    pub fn constant(&mut self, value: i128) -> Integer {
        let bounds = Some((value, value));
        let (width, is_signed) = shape(bounds, 0);
        let pattern = value.cast_unsigned() & (u128::MAX >> (u128::BITS - width));
        let term = self.apply(&format!("(_ bv{pattern} {width})"), &[], Sort::Bits(width));
        Integer {
            term,
            width,
            is_signed,
            bounds,
        }
    }

    /// Returns the integer that a bit vector of `width` bits stands for.
    pub fn integer(&self, term: Term, width: u32, is_signed: bool) -> Integer {
        let bounds = match is_signed {
            _ if width >= i128::BITS - 1 => None,
            true => Some((-(1 << (width - 1)), (1 << (width - 1)) - 1)),
            false => Some((0, (1 << width) - 1)),
        };
        Integer {
            term,
            width,
            is_signed,
            bounds,
        }
    }

    /// Returns the low `width` bits of `x` in two's complement.
    fn resize(&mut self, x: Integer, width: u32) -> Term {
        let operator = if width == x.width {
            return x.term;
        } else if width < x.width {
            format!("(_ extract {} 0)", width - 1)
        } else if x.is_signed {
            format!("(_ sign_extend {})", width - x.width)
        } else {
            format!("(_ zero_extend {})", width - x.width)
        };
        self.apply(&operator, &[x.term], Sort::Bits(width))
    }

    /// Narrows `x`, which the caller knows to be within `bounds`.
    fn within(&mut self, x: Integer, bounds: Bounds) -> Integer {
        match bounds {
            None => x,
            Some((low, high)) if low == high => self.constant(low),
            Some(_) => {
                let (width, is_signed) = shape(bounds, 0);
                Integer {
                    term: self.resize(x, width),
                    width,
                    is_signed,
                    bounds,
                }
            }
        }
    }

    /// Applies an operator whose result's low bits depend only on its operands' low bits.
    fn modular(
        &mut self,
        operator: &str,
        operands: [Integer; 2],
        bounds: Bounds,
        signed_width: u32,
    ) -> Integer {
        let (width, is_signed) = shape(bounds, signed_width);
        let operands = operands.map(|operand| self.resize(operand, width));
        let term = self.apply(operator, &operands, Sort::Bits(width));
        self.within(
            Integer {
                term,
                width,
                is_signed,
                bounds,
            },
            bounds,
        )
    }

    pub fn add(&mut self, a: Integer, b: Integer) -> Integer {
        self.modular(
            "bvadd",
            [a, b],
            corners(a, b, i128::checked_add),
            a.signed_width().max(b.signed_width()) + 1,
        )
    }

    pub fn add_constant(&mut self, a: Integer, b: i128) -> Integer {
        let b = self.constant(b);
        self.add(a, b)
    }

    pub fn subtract(&mut self, a: Integer, b: Integer) -> Integer {
        self.modular(
            "bvsub",
            [a, b],
            corners(a, b, i128::checked_sub),
            a.signed_width().max(b.signed_width()) + 1,
        )
    }

    pub fn multiply(&mut self, a: Integer, b: Integer) -> Integer {
        self.modular(
            "bvmul",
            [a, b],
            corners(a, b, i128::checked_mul),
            a.signed_width() + b.signed_width(),
        )
    }

    pub fn negate(&mut self, a: Integer) -> Integer {
        let zero = self.constant(0);
        self.subtract(zero, a)
    }

    pub fn is_negative(&mut self, a: Integer) -> Term {
        let zero = self.constant(0);
        self.less(a, zero)
    }

    pub fn is_zero(&mut self, a: Integer) -> Term {
        let zero = self.constant(0);
        self.same(a, zero)
    }

    pub fn absolute(&mut self, a: Integer) -> Integer {
        let is_negative = self.is_negative(a);
        let negated = self.negate(a);
        self.select(is_negative, negated, a)
    }

    /// Returns the quotient, rounded towards zero, and the remainder. Neither means anything where
    /// `b` is zero.
    pub fn divide(&mut self, a: Integer, b: Integer) -> (Integer, Integer) {
        if let (Some(a), Some(b)) = (a.as_constant(), b.as_constant())
            && let Some(quotient) = a.checked_div(b)
        {
            return (self.constant(quotient), self.constant(a % b));
        }
        let is_signed = a.is_signed || b.is_signed;
        // The extra bit is for the most negative number divided by -1.
        let width = if is_signed {
            a.signed_width().max(b.signed_width()) + 1
        } else {
            a.width.max(b.width)
        };
        let operands = [self.resize(a, width), self.resize(b, width)];
        let quotient = self.apply(
            if is_signed { "bvsdiv" } else { "bvudiv" },
            &operands,
            Sort::Bits(width),
        );
        let remainder = self.apply(
            if is_signed { "bvsrem" } else { "bvurem" },
            &operands,
            Sort::Bits(width),
        );
        (
            self.integer(quotient, width, is_signed),
            self.integer(remainder, width, is_signed),
        )
    }

    pub fn bitwise(&mut self, operation: Bitwise, a: Integer, b: Integer) -> Integer {
        let (operator, evaluate): (_, fn(i128, i128) -> i128) = match operation {
            Bitwise::And => ("bvand", |a, b| a & b),
            Bitwise::Or => ("bvor", |a, b| a | b),
            Bitwise::Xor => ("bvxor", |a, b| a ^ b),
        };
        if let (Some(a), Some(b)) = (a.as_constant(), b.as_constant()) {
            return self.constant(evaluate(a, b));
        }
        let is_signed = a.is_signed || b.is_signed;
        let width = match operation {
            _ if is_signed => a.signed_width().max(b.signed_width()),
            Bitwise::And => a.width.min(b.width),
            Bitwise::Or | Bitwise::Xor => a.width.max(b.width),
        };
        let operands = [self.resize(a, width), self.resize(b, width)];
        let term = self.apply(operator, &operands, Sort::Bits(width));
        self.integer(term, width, is_signed)
    }

    /// Returns `x` times 2 to the power of `amount`, which must have been clamped to a small range
    /// that is not negative.
    pub fn shift_left(&mut self, x: Integer, amount: Integer) -> Integer {
        let bounds = corners(x, amount, |x, amount| {
            x.checked_mul(2_i128.checked_pow(amount.try_into().ok()?)?)
        });
        self.modular(
            "bvshl",
            [x, amount],
            bounds,
            x.signed_width() + amount.greatest(),
        )
    }

    /// Returns `x` divided by 2 to the power of `amount`, rounded down. The amount must not be
    /// negative.
    pub fn shift_right(&mut self, x: Integer, amount: Integer) -> Integer {
        let width = x.width.max(amount.width);
        let operands = [self.resize(x, width), self.resize(amount, width)];
        let term = self.apply(
            if x.is_signed { "bvashr" } else { "bvlshr" },
            &operands,
            Sort::Bits(width),
        );
        let shifted = self.integer(term, width, x.is_signed);
        self.within(
            shifted,
            corners(x, amount, |x, amount| Some(x >> amount.clamp(0, 127))),
        )
    }

    /// Returns `x` modulo 2 to the power of `count`, which must have been clamped to a small range
    /// that is not negative.
    pub fn low_bits(&mut self, x: Integer, count: Integer) -> Integer {
        let width = count.greatest();
        let truncated = match x.as_constant() {
            _ if width == 0 => self.constant(0),
            _ if !x.is_signed && x.width <= width => x,
            Some(value) if width < i128::BITS - 1 => self.constant(value & ((1 << width) - 1)),
            _ => {
                let term = self.resize(x, width);
                self.integer(term, width, false)
            }
        };
        if count.as_constant().is_some() {
            return truncated;
        }
        let mask = self.ones(count);
        let masked = self.bitwise(Bitwise::And, truncated, mask);
        let term = self.resize(masked, truncated.width);
        self.integer(term, truncated.width, false)
    }

    /// Returns the number whose low `count` bits are set.
    pub fn ones(&mut self, count: Integer) -> Integer {
        let one = self.constant(1);
        let power = self.shift_left(one, count);
        self.add_constant(power, -1)
    }

    /// Reads `x`, which has `count` bits, in two's complement.
    pub fn signed(&mut self, x: Integer, count: Integer) -> Integer {
        if x.as_constant().is_none() && count.as_constant().is_some() && count.greatest() > 0 {
            let term = self.resize(x, count.greatest());
            return self.integer(term, count.greatest(), true);
        }
        let doubled = self.add(x, x);
        let sign = self.shift_right(doubled, count);
        let weight = self.shift_left(sign, count);
        self.subtract(x, weight)
    }

    /// Returns both integers at a width that holds either, and whether that width includes a sign.
    fn aligned(&mut self, a: Integer, b: Integer) -> ([Term; 2], u32, bool) {
        let is_signed = a.is_signed || b.is_signed;
        let width = if is_signed {
            a.signed_width().max(b.signed_width())
        } else {
            a.width.max(b.width)
        };
        (
            [self.resize(a, width), self.resize(b, width)],
            width,
            is_signed,
        )
    }

    pub fn less(&mut self, a: Integer, b: Integer) -> Term {
        match (a.bounds, b.bounds) {
            (Some((_, a_high)), Some((b_low, _))) if a_high < b_low => TRUE,
            (Some((a_low, _)), Some((_, b_high))) if a_low >= b_high => FALSE,
            _ => {
                let (operands, _, is_signed) = self.aligned(a, b);
                self.apply(
                    if is_signed { "bvslt" } else { "bvult" },
                    &operands,
                    Sort::Bool,
                )
            }
        }
    }

    pub fn at_most(&mut self, a: Integer, b: Integer) -> Term {
        let is_greater = self.less(b, a);
        self.not(is_greater)
    }

    pub fn same(&mut self, a: Integer, b: Integer) -> Term {
        match (a.bounds, b.bounds) {
            (Some((a_low, a_high)), Some((b_low, b_high))) if a_high < b_low || b_high < a_low => {
                FALSE
            }
            _ => {
                let ([a, b], ..) = self.aligned(a, b);
                self.equal(a, b)
            }
        }
    }

    pub fn is_between(&mut self, x: Integer, low: i128, high: i128) -> Term {
        let low = self.constant(low);
        let high = self.constant(high);
        let is_above = self.at_most(low, x);
        let is_below = self.at_most(x, high);
        self.and(is_above, is_below)
    }

    pub fn select(&mut self, condition: Term, then: Integer, otherwise: Integer) -> Integer {
        if condition == TRUE || then == otherwise {
            return then;
        } else if condition == FALSE {
            return otherwise;
        }
        let ([first, second], width, is_signed) = self.aligned(then, otherwise);
        let term = self.choose(condition, first, second);
        let bounds = match (then.bounds, otherwise.bounds) {
            (Some(first), Some(second)) => Some((first.0.min(second.0), first.1.max(second.1))),
            _ => None,
        };
        Integer {
            term,
            width,
            is_signed,
            bounds,
        }
    }

    /// Returns the value between `low` and `high` that is nearest to `x`.
    pub fn clamp(&mut self, x: Integer, low: i128, high: i128) -> Integer {
        let least = self.constant(low);
        let greatest = self.constant(high);
        let is_too_low = self.less(x, least);
        let is_too_high = self.less(greatest, x);
        let raised = self.select(is_too_low, least, x);
        let clamped = self.select(is_too_high, greatest, raised);
        let (x_low, x_high) = x.bounds.unwrap_or((low, high));
        self.within(
            clamped,
            Some((x_low.clamp(low, high), x_high.clamp(low, high))),
        )
    }
}

#[cfg(test)]
mod tests;
