//! Finds the places where Sail's C shares memory, although the Sail source means a copy.
//!
//! A vector, a long bit vector, an `int` or a struct is passed to a function without copying its
//! contents, and a result is written through a pointer while the arguments are still being read.
//! The machine treats every value as a copy, which is exact only if nothing is read after the
//! memory behind it has changed. Any other path is left undecided.

use super::c_function::Expression;
use super::machine::Machine;
use super::terms::TRUE;
use super::undecided::Construct;
use super::value::{Place, Value};

/// These functions of Sail's runtime are correct even if their destination is one of their operands.
const SAFE_IN_PLACE: [&str; 25] = [
    "COPY(sail_int)",
    "COPY(lbits)",
    "add_int",
    "sub_int",
    "sub_nat",
    "mult_int",
    "neg_int",
    "abs_int",
    "min_int",
    "max_int",
    "tdiv_int",
    "tmod_int",
    "ediv_int",
    "emod_int",
    "shl_int",
    "shr_int",
    "pow2",
    "add_bits",
    "sub_bits",
    "and_bits",
    "or_bits",
    "xor_bits",
    "not_bits",
    "concat_str",
    "sail_truncate",
];

/// These functions are correct even if their destination is their first operand.
const SAFE_IN_PLACE_OF_FIRST: [&str; 11] = [
    "add_bits_int",
    "sub_bits_int",
    "shiftl",
    "shiftr",
    "zero_extend",
    "sign_extend",
    "append",
    "append_64",
    "update_lbits",
    "vector_subrange_lbits",
    "vector_update_subrange_lbits",
];

/// The prefixes of the helpers that update one element of a vector. Their destination may also be
/// their first operand.
const VECTOR_UPDATES: [&str; 2] = ["vector_update_zz5vec", "internal_vector_update_zz5vec"];

/// A parameter of a running function that shares its contents with a variable of one of the
/// callers.
pub struct Borrow {
    pub parameter: usize,
    pub owner: Place,
    /// The slot of a Boolean that becomes true when the owner is written.
    pub is_stale: usize,
}

fn overlap(a: &Place, b: &Place) -> bool {
    a.slot == b.slot && a.fields.iter().zip(&b.fields).all(|(a, b)| a == b)
}

impl Machine<'_> {
    /// Returns the variable that owns the memory which `expression` names, if it names any.
    pub fn owner_of(&mut self, expression: &Expression) -> Result<Option<Place>, Construct> {
        let Some(place) = self.named_place(expression)? else {
            return Ok(None);
        };
        Ok(Some(
            match self
                .borrows
                .iter()
                .find(|borrow| borrow.parameter == place.slot)
            {
                Some(Borrow { owner, .. }) => Place {
                    slot: owner.slot,
                    fields: [&owner.fields[..], &place.fields].concat(),
                },
                None => place,
            },
        ))
    }

    /// Records a write, so that a later read through a shared parameter is noticed. This must be
    /// called for every write.
    pub fn invalidate_borrows(&mut self, written: &Place) {
        for borrow in &self.borrows {
            if overlap(&borrow.owner, written) {
                self.state.memory.insert(borrow.is_stale, Value::Bool(TRUE));
            }
        }
    }

    /// Stops the path if the memory behind a shared parameter has changed. This must be called for
    /// every read.
    pub fn refuse_stale_read(&mut self, read: &Place) {
        let Some(borrow) = self
            .borrows
            .iter()
            .find(|borrow| borrow.parameter == read.slot)
        else {
            return;
        };
        if let Some(&Value::Bool(is_stale)) = self.state.memory.get(&borrow.is_stale) {
            let is_fresh = self.terms.not(is_stale);
            self.stop_unless(is_fresh, Construct::Aliasing);
        }
    }

    /// Checks a call of the runtime that writes its result to `destination`.
    pub fn refuse_overlap(
        &mut self,
        function: &str,
        destination: &Place,
        operands: &[Expression],
    ) -> Result<(), Construct> {
        let is_first_safe = SAFE_IN_PLACE_OF_FIRST.contains(&function)
            || VECTOR_UPDATES
                .iter()
                .any(|start| function.starts_with(start));
        for (position, operand) in operands.iter().enumerate() {
            let owner = self.owner_of(operand)?;
            let is_in_place = owner.as_ref() == Some(destination);
            let is_safe = SAFE_IN_PLACE.contains(&function) || (position == 0 && is_first_safe);
            if owner.is_some_and(|owner| overlap(&owner, destination)) && !(is_in_place && is_safe)
            {
                return Err(Construct::Aliasing);
            }
            // This function takes the length from its destination, so it is correct only in place.
            if function == "append_64" && position == 0 && !is_in_place {
                return Err(Construct::CFunction(function.into()));
            }
        }
        Ok(())
    }
}
