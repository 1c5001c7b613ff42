//! The allow-list: every C function that a proof may call, other than those that Sail compiled from
//! Sail bodies.
//!
//! These are functions of Sail's runtime (`lib/sail.c`), the helpers that Sail generates for each
//! type, and the C bindings of the bundled model. Each has an exact translation. A call of any
//! other function is a doubt.

mod bit_vectors;
mod containers;
mod integers;

use super::machine::Machine;
use super::mangling;
use super::terms::FALSE;
use super::undecided::Construct;
use super::value::{Place, Value};

const EQUALITIES: [&str; 8] = [
    "eq_unit",
    "eq_bool",
    "eq_bit",
    "eq_fbits",
    "eq_sbits",
    "eq_lbits",
    "eq_mach_int",
    "eq_sail_int",
];

/// These functions only print, so they do not change what a property returns.
const PRINTERS: [&str; 8] = [
    "print",
    "prerr",
    "print_endline",
    "prerr_endline",
    "print_bits",
    "prerr_bits",
    "print_int",
    "prerr_int",
];

/// These functions make a string. No function on the list looks at the text of such a string.
const FORMATTERS: [&str; 5] = [
    "concat_str",
    "dec_str",
    "hex_str",
    "hex_str_upper",
    "string_of_lbits",
];

/// These functions give Sail's `undefined`.
const UNDEFINED: [&str; 5] = [
    "undefined_bool",
    "undefined_int",
    "undefined_nat",
    "undefined_range",
    "undefined_sbits",
];

impl Machine<'_> {
    /// Returns the result of the function `name`. A pointer through which C returns that result is
    /// not among `arguments`.
    pub fn library_function(
        &mut self,
        name: &str,
        arguments: &[Value],
    ) -> Result<Value, Construct> {
        let families = [
            Self::general_function,
            Self::bit_vector_function,
            Self::integer_function,
            Self::container_function,
        ];
        for family in families {
            if let Some(result) = family(self, name, arguments)? {
                return Ok(result);
            }
        }
        if mangling::sail_name(name).is_some_and(|name| name.starts_with("cons#")) {
            return Err(Construct::List);
        }
        Err(Construct::CFunction(name.into()))
    }

    fn general_function(
        &mut self,
        name: &str,
        arguments: &[Value],
    ) -> Result<Option<Value>, Construct> {
        // A function that exists for each type, such as `COPY(lbits)`, is matched without its type.
        let family = name.split_inclusive('(').next().unwrap_or(name);
        Ok(Some(match (family, arguments) {
            ("CREATE(" | "RECREATE(" | "KILL(", []) | ("UNDEFINED(", _) => Value::Unset,
            ("COPY(", [value]) => value.clone(),
            (_, [a, b]) if family == "EQUAL(" || EQUALITIES.contains(&name) => {
                self.binary(a, "==", b)?
            }
            ("not", [value]) => self.binary(value, "==", &Value::Bool(FALSE))?,
            ("sail_assert", [condition, _]) => {
                let holds = self.boolean(condition)?;
                self.fail_unless(holds);
                Value::Unit
            }
            ("sail_match_failure", [_]) => {
                self.fail_unless(FALSE);
                Value::Unit
            }
            ("hack_index", [address]) if self.program.macros.is_bundled_binding(name) => {
                let address = self.word(address)?;
                Value::Integer(self.machine_integer(address))
            }
            ("hack_write_ram", [address, value])
                if self.program.macros.is_bundled_binding(name) =>
            {
                let Some(slot) = self.global_slot("zRAM") else {
                    return Ok(None);
                };
                let place = Place::whole(slot);
                let ram = self.read(&place)?;
                let address = Value::Integer(self.word(address)?);
                let value = Value::Word(self.word(value)?);
                let updated = self.update_element(&ram, &address, value)?;
                self.write(&place, updated);
                Value::Unit
            }
            _ if PRINTERS.contains(&name) => Value::Unit,
            _ if FORMATTERS.contains(&name) => Value::Text(None),
            _ if UNDEFINED.contains(&name) => Value::Unset,
            _ => return Ok(None),
        }))
    }
}
