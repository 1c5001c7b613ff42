//! The functions of Sail's runtime on bit vectors. A length may be chosen at run time, like any
//! other number.

use crate::kinds::proof::integer::{Bitwise, Integer};
use crate::kinds::proof::machine::Machine;
use crate::kinds::proof::undecided::{Construct, MAX_BITS};
use crate::kinds::proof::value::{Bits, Value};

/// The runtime passes a shift amount to GMP as an `unsigned long`, which has 32 bits on Windows.
const GREATEST_SHIFT: i128 = u32::MAX as i128;

impl Machine<'_> {
    pub(super) fn bit_vector_function(
        &mut self,
        name: &str,
        arguments: &[Value],
    ) -> Result<Option<Value>, Construct> {
        if let Some(converted) = self.conversion(name, arguments)? {
            return Ok(Some(converted));
        } else if let Some(measured) = self.measurement(name, arguments)? {
            return Ok(Some(measured));
        }
        let Some((length, value)) = self.operation(name, arguments)? else {
            return Ok(None);
        };
        let length = self.limited_bit_count(length);
        Ok(Some(Value::Bits(Bits {
            length,
            value: self.terms.low_bits(value, length),
        })))
    }

    /// Translates the conversions between the runtime's three forms of a bit vector, and the
    /// operations on plain `uint64_t`.
    fn conversion(&mut self, name: &str, arguments: &[Value]) -> Result<Option<Value>, Construct> {
        Ok(Some(match (name, arguments) {
            ("CONVERT_OF(fbits,lbits)", [Value::Unset, _]) => Value::Unset,
            ("CONVERT_OF(lbits,fbits)" | "CONVERT_OF(sbits,fbits)", [word, length, _]) => {
                let (word, length) = (self.word(word)?, self.word(length)?);
                let length = self.limited(length, 0, 64, Construct::OutOfRange);
                Value::Bits(Bits {
                    length,
                    value: self.terms.low_bits(word, length),
                })
            }
            ("CONVERT_OF(lbits,sbits)", [bits, _]) => Value::Bits(self.bits(bits)?),
            (
                "CONVERT_OF(fbits,lbits)" | "CONVERT_OF(fbits,sbits)" | "CONVERT_OF(sbits,lbits)",
                [bits, _],
            ) => {
                let bits = self.bits(bits)?;
                let length = self.limited(bits.length, 0, 64, Construct::OutOfRange);
                let most = self.terms.constant(length.greatest().into());
                let value = self.terms.low_bits(bits.value, most);
                if name == "CONVERT_OF(sbits,lbits)" {
                    Value::Bits(Bits { length, value })
                } else {
                    Value::Word(value)
                }
            }
            ("safe_rshift", [word, amount]) => {
                let (word, amount) = (self.word(word)?, self.index(amount, GREATEST_SHIFT)?);
                Value::Word(self.terms.shift_right(word, amount))
            }
            // This builds a literal from single bits. It can set a bit, and never clears a bit.
            ("update_fbits", [word, index, bit]) => {
                let (word, index, bit) = (
                    self.word(word)?,
                    self.index(index, 63)?,
                    self.single_bit(bit)?,
                );
                let placed = self.terms.shift_left(bit, index);
                Value::Word(self.terms.bitwise(Bitwise::Or, word, placed))
            }
            _ => return Ok(None),
        }))
    }

    /// Translates the functions that take a bit vector and give something else.
    fn measurement(&mut self, name: &str, arguments: &[Value]) -> Result<Option<Value>, Construct> {
        Ok(Some(match (name, arguments) {
            ("eq_bits", [a, b]) => self.binary(a, "==", b)?,
            ("neq_bits", [a, b]) => self.binary(a, "!=", b)?,
            ("length_lbits", [bits]) => Value::Integer(self.bits(bits)?.length),
            ("sail_unsigned", [bits]) => Value::Integer(self.bits(bits)?.value),
            ("sail_signed", [bits]) => {
                let bits = self.bits(bits)?;
                Value::Integer(self.terms.signed(bits.value, bits.length))
            }
            ("bitvector_access", [bits, index]) => {
                let (bits, one) = (self.bits(bits)?, self.terms.constant(1));
                let start = self.start_of_field(bits, index, one)?;
                let shifted = self.terms.shift_right(bits.value, start);
                Value::Word(self.terms.low_bits(shifted, one))
            }
            ("count_leading_zeros" | "count_trailing_zeros", [bits]) => {
                let bits = self.bits(bits)?;
                Value::Integer(self.count_zeros(bits, name == "count_leading_zeros"))
            }
            _ => return Ok(None),
        }))
    }

    /// Translates the functions that give a bit vector. Returns its length, and a number whose low
    /// bits are its value.
    fn operation(
        &mut self,
        name: &str,
        arguments: &[Value],
    ) -> Result<Option<(Integer, Integer)>, Construct> {
        Ok(Some(match (name, arguments) {
            ("zeros", [length]) => (self.integer(length)?, self.terms.constant(0)),
            ("not_bits", [bits]) => {
                let (bits, all_ones) = (self.bits(bits)?, self.terms.constant(-1));
                (
                    bits.length,
                    self.terms.bitwise(Bitwise::Xor, bits.value, all_ones),
                )
            }
            ("add_bits" | "sub_bits" | "and_bits" | "or_bits" | "xor_bits", [a, b]) => {
                let (a, b) = (self.bits(a)?, self.bits(b)?);
                let value = match name {
                    "add_bits" => self.terms.add(a.value, b.value),
                    "sub_bits" => self.terms.subtract(a.value, b.value),
                    "and_bits" => self.terms.bitwise(Bitwise::And, a.value, b.value),
                    "or_bits" => self.terms.bitwise(Bitwise::Or, a.value, b.value),
                    _ => self.terms.bitwise(Bitwise::Xor, a.value, b.value),
                };
                (a.length, value)
            }
            ("add_bits_int", [bits, number]) => {
                let (bits, number) = (self.bits(bits)?, self.integer(number)?);
                (bits.length, self.terms.add(bits.value, number))
            }
            ("sub_bits_int", [bits, number]) => {
                let (bits, number) = (self.bits(bits)?, self.integer(number)?);
                (bits.length, self.terms.subtract(bits.value, number))
            }
            ("shiftl" | "shiftr" | "arith_shiftr", [bits, amount]) => {
                let (bits, amount) = (self.bits(bits)?, self.integer(amount)?);
                (bits.length, self.shift(name, bits, amount))
            }
            ("shift_bits_left" | "shift_bits_right", [bits, amount]) => {
                let (bits, amount) = (self.bits(bits)?, self.bits(amount)?);
                (bits.length, self.shift(name, bits, amount.value))
            }
            ("zero_extend" | "sail_truncate", [bits, length]) => {
                (self.integer(length)?, self.bits(bits)?.value)
            }
            ("sign_extend", [bits, length]) => {
                let bits = self.bits(bits)?;
                (
                    self.integer(length)?,
                    self.terms.signed(bits.value, bits.length),
                )
            }
            ("sail_truncateLSB", [bits, length]) => {
                let (bits, length) = (self.bits(bits)?, self.integer(length)?);
                let dropped = self.terms.subtract(bits.length, length);
                let dropped = self.limited_bit_count(dropped);
                (length, self.terms.shift_right(bits.value, dropped))
            }
            ("append", [high, low]) => {
                let (high, low) = (self.bits(high)?, self.bits(low)?);
                self.concatenate(high, low)
            }
            ("append_64", [high, low]) => {
                let (high, low) = (
                    self.bits(high)?,
                    Bits {
                        length: self.terms.constant(64),
                        value: self.word(low)?,
                    },
                );
                self.concatenate(high, low)
            }
            ("replicate_bits", [bits, times]) => {
                let (bits, times) = (self.bits(bits)?, self.bit_count(times)?);
                (
                    self.terms.multiply(bits.length, times),
                    self.replicate(bits, times.greatest())?,
                )
            }
            ("get_slice_int", [length, number, start]) => {
                let (number, start) = (self.integer(number)?, self.index(start, GREATEST_SHIFT)?);
                (self.integer(length)?, self.terms.shift_right(number, start))
            }
            ("slice", [bits, start, length]) => {
                let (bits, length) = (self.bits(bits)?, self.integer(length)?);
                let start = self.start_of_field(bits, start, length)?;
                (length, self.terms.shift_right(bits.value, start))
            }
            ("vector_subrange_lbits", [bits, high, low]) => {
                let (bits, high, first) =
                    (self.bits(bits)?, self.integer(high)?, self.integer(low)?);
                let span = self.terms.subtract(high, first);
                let length = self.terms.add_constant(span, 1);
                let start = self.start_of_field(bits, low, length)?;
                (length, self.terms.shift_right(bits.value, start))
            }
            ("update_lbits", [bits, index, bit]) => {
                let field = Bits {
                    length: self.terms.constant(1),
                    value: self.single_bit(bit)?,
                };
                self.replace_field(bits, index, field)?
            }
            ("vector_update_subrange_lbits", [bits, _, start, field])
            | ("set_slice", [_, _, bits, start, field]) => {
                let field = self.bits(field)?;
                self.replace_field(bits, start, field)?
            }
            _ => return Ok(None),
        }))
    }

    fn single_bit(&mut self, value: &Value) -> Result<Integer, Construct> {
        let word = self.word(value)?;
        Ok(self.limited(word, 0, 1, Construct::OutOfRange))
    }

    /// Returns the position of a field of `length` bits, which must lie inside `bits`.
    fn start_of_field(
        &mut self,
        bits: Bits,
        start: &Value,
        length: Integer,
    ) -> Result<Integer, Construct> {
        let start = self.index(start, bits.length.greatest().into())?;
        let end = self.terms.add(start, length);
        let is_inside = self.terms.at_most(end, bits.length);
        self.doubt_unless(is_inside, Construct::OutOfRange);
        Ok(start)
    }

    fn replace_field(
        &mut self,
        bits: &Value,
        start: &Value,
        field: Bits,
    ) -> Result<(Integer, Integer), Construct> {
        let bits = self.bits(bits)?;
        let start = self.start_of_field(bits, start, field.length)?;
        let terms = &mut self.terms;
        let shifted = terms.shift_right(bits.value, start);
        let old = terms.low_bits(shifted, field.length);
        let difference = terms.bitwise(Bitwise::Xor, old, field.value);
        let placed = terms.shift_left(difference, start);
        Ok((bits.length, terms.bitwise(Bitwise::Xor, bits.value, placed)))
    }

    fn shift(&mut self, name: &str, bits: Bits, amount: Integer) -> Integer {
        let amount = self.limited(amount, 0, GREATEST_SHIFT, Construct::OutOfRange);
        // Every amount from the length up shifts all the bits out.
        let amount = self.terms.clamp(amount, 0, bits.length.greatest().into());
        match name {
            "shiftl" | "shift_bits_left" => self.terms.shift_left(bits.value, amount),
            "arith_shiftr" => {
                let signed = self.terms.signed(bits.value, bits.length);
                self.terms.shift_right(signed, amount)
            }
            _ => self.terms.shift_right(bits.value, amount),
        }
    }

    fn concatenate(&mut self, high: Bits, low: Bits) -> (Integer, Integer) {
        let shifted = self.terms.shift_left(high.value, low.length);
        (
            self.terms.add(high.length, low.length),
            self.terms.bitwise(Bitwise::Or, shifted, low.value),
        )
    }

    fn replicate(&mut self, bits: Bits, times: u32) -> Result<Integer, Construct> {
        if i128::from(times) * i128::from(bits.length.greatest()) > 4 * MAX_BITS {
            return Err(Construct::TooWide);
        }
        let mut value = self.terms.constant(0);
        for _ in 0..times {
            let shifted = self.terms.shift_left(value, bits.length);
            value = self.terms.bitwise(Bitwise::Or, shifted, bits.value);
        }
        Ok(value)
    }

    fn count_zeros(&mut self, bits: Bits, is_leading: bool) -> Integer {
        let terms = &mut self.terms;
        let one = terms.constant(1);
        let mut positions: Vec<i128> = (0..bits.length.greatest().into()).collect();
        if !is_leading {
            positions.reverse();
        }
        // The last set bit in this order decides the count.
        let mut count = bits.length;
        for position in positions {
            let (index, above) = (
                terms.constant(position),
                terms.add_constant(bits.length, -1 - position),
            );
            let shifted = terms.shift_right(bits.value, index);
            let bit = terms.low_bits(shifted, one);
            let is_clear = terms.is_zero(bit);
            count = terms.select(is_clear, count, if is_leading { above } else { index });
        }
        count
    }
}
