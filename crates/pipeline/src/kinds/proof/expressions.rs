//! Evaluates the expressions and calls of the generated C.

use super::c_function::{Call, Expression};
use super::integer::{Bitwise, Integer};
use super::machine::{CURRENT_EXCEPTION, HAVE_EXCEPTION, Machine, THROW_LOCATION};
use super::mangling;
use super::terms::{FALSE, TRUE, Term};
use super::undecided::Construct;
use super::value::{Bits, Place, Value, Vector};

impl Machine<'_> {
    pub fn read(&mut self, place: &Place) -> Result<Value, Construct> {
        self.refuse_stale_read(place);
        let mut value = match (
            self.state.memory.get(&place.slot),
            self.unreadable.get(&place.slot),
        ) {
            (Some(value), _) => value.clone(),
            (None, Some(construct)) => return Err(construct.clone()),
            (None, None) => Value::Unset,
        };
        for field in &place.fields {
            value = value.field(&mut self.terms, field);
        }
        Ok(value)
    }

    pub fn write(&mut self, place: &Place, value: Value) {
        self.invalidate_borrows(place);
        let old = self
            .state
            .memory
            .remove(&place.slot)
            .unwrap_or(Value::Unset);
        let new = old.with_field(&mut self.terms, &place.fields, value);
        self.state.memory.insert(place.slot, new);
    }

    /// Returns the variable or field that `expression` names. Returns `None` for any other kind of
    /// expression.
    pub fn named_place(&mut self, expression: &Expression) -> Result<Option<Place>, Construct> {
        Ok(match expression {
            Expression::Local(local) => Some(Place::whole(self.frame + local)),
            Expression::Name(name) if name == "have_exception" => {
                Some(Place::whole(HAVE_EXCEPTION))
            }
            Expression::Name(name) => self.global_slot(name).map(Place::whole),
            Expression::Field(parent, field) => {
                let Some(mut place) = self.named_place(parent)? else {
                    return Err(expected("struct"));
                };
                place.fields.push(field.clone());
                Some(place)
            }
            Expression::Dereference(pointer) => {
                let pointer = self.evaluate(pointer)?;
                Some(self.pointer(&pointer)?)
            }
            _ => None,
        })
    }

    pub fn assign(&mut self, target: &Expression, value: Value) -> Result<(), Construct> {
        if let Expression::Element(vector, index) = target {
            let (old, index) = (self.evaluate(vector)?, self.evaluate(index)?);
            let updated = self.update_element(&old, &index, value)?;
            return self.assign(vector, updated);
        }
        let place = self.place(target)?;
        self.write(&place, value);
        Ok(())
    }

    fn place(&mut self, expression: &Expression) -> Result<Place, Construct> {
        self.named_place(expression)?
            .ok_or_else(|| Construct::UnknownCode("an assignment".into()))
    }

    pub fn evaluate(&mut self, expression: &Expression) -> Result<Value, Construct> {
        if let Some(place) = self.named_place(expression)? {
            return self.read(&place);
        }
        Ok(match expression {
            Expression::Placeholder => Value::Unset,
            Expression::Length(vector) => {
                let vector = self.evaluate(vector)?;
                self.vector_length(&vector)?
            }
            Expression::Element(vector, index) => {
                let (vector, index) = (self.evaluate(vector)?, self.evaluate(index)?);
                self.read_element(&vector, &index)?
            }
            Expression::Name(name) => self.named_constant(name)?,
            Expression::Signed(value) => Value::Integer(self.terms.constant(*value)),
            Expression::Unsigned(value) => Value::Word(self.terms.constant((*value).into())),
            Expression::Text(text) => Value::Text(Some(text.as_str().into())),
            Expression::Address(operand) => Value::Pointer(self.place(operand)?),
            Expression::Not(operand) => {
                let value = self.evaluate(operand)?;
                let holds = self.boolean(&value)?;
                Value::Bool(self.terms.not(holds))
            }
            Expression::Binary(left, operator, right) => {
                let left = self.evaluate(left)?;
                let right = self.evaluate(right)?;
                self.binary(&left, operator, &right)?
            }
            Expression::Call(call) => self.call_for_value(call)?,
            Expression::Local(_) | Expression::Field(..) | Expression::Dereference(_) => {
                unreachable!("these expressions name a place")
            }
        })
    }

    fn named_constant(&mut self, name: &str) -> Result<Value, Construct> {
        Ok(match name {
            "true" => Value::Bool(TRUE),
            "false" => Value::Bool(FALSE),
            "UNIT" => Value::Unit,
            "UINT64_MAX" => Value::Word(self.terms.constant(u64::MAX.into())),
            "INT64_MIN" => Value::Integer(self.terms.constant(i64::MIN.into())),
            "current_exception" => Value::Pointer(Place::whole(CURRENT_EXCEPTION)),
            "throw_location" => Value::Pointer(Place::whole(THROW_LOCATION)),
            "NULL" => return Err(Construct::List),
            _ => match self.position_of(name.strip_prefix("Kind_").unwrap_or(name)) {
                Some(position) => Value::Integer(position),
                None => return Err(Construct::UnknownCode(name.into())),
            },
        })
    }

    /// Returns the position of an enum member in its enum, or of a constructor in its union.
    pub fn position_of(&mut self, c_name: &str) -> Option<Integer> {
        let position = *self.positions.get(mangling::sail_name(c_name)?.as_str())?;
        Some(self.terms.constant(position))
    }

    /// Sail uses arithmetic and ordering only on `int64_t`, and bitwise operators only on
    /// `uint64_t`. The other combinations would need C's conversion rules, and are refused.
    pub fn binary(
        &mut self,
        left: &Value,
        operator: &str,
        right: &Value,
    ) -> Result<Value, Construct> {
        Ok(match operator {
            "==" => Value::Bool(self.equality(left, right)?),
            "!=" => {
                let is_equal = self.equality(left, right)?;
                Value::Bool(self.terms.not(is_equal))
            }
            "&&" | "||" => {
                let (a, b) = (self.boolean(left)?, self.boolean(right)?);
                Value::Bool(if operator == "&&" {
                    self.terms.and(a, b)
                } else {
                    self.terms.or(a, b)
                })
            }
            "&" | "|" => {
                let (a, b) = (self.word(left)?, self.word(right)?);
                Value::Word(self.terms.bitwise(
                    if operator == "&" {
                        Bitwise::And
                    } else {
                        Bitwise::Or
                    },
                    a,
                    b,
                ))
            }
            ">>" => {
                let (word, amount) = (self.word(left)?, self.index(right, 63)?);
                Value::Word(self.terms.shift_right(word, amount))
            }
            _ => {
                let (a, b) = (self.integer(left)?, self.integer(right)?);
                match operator {
                    "<" => Value::Bool(self.terms.less(a, b)),
                    ">" => Value::Bool(self.terms.less(b, a)),
                    "<=" => Value::Bool(self.terms.at_most(a, b)),
                    ">=" => Value::Bool(self.terms.at_most(b, a)),
                    "+" | "-" => {
                        let result = if operator == "+" {
                            self.terms.add(a, b)
                        } else {
                            self.terms.subtract(a, b)
                        };
                        Value::Integer(self.machine_integer(result))
                    }
                    _ => return Err(Construct::UnknownCode(operator.into())),
                }
            }
        })
    }

    fn call_for_value(&mut self, call: &Call) -> Result<Value, Construct> {
        self.refuse_macro(&call.function)?;
        let arguments = self.evaluate_all(&call.arguments)?;
        let Some(definition) = self.generated_function(&call.function) else {
            return self.library_function(&call.function, &arguments);
        };
        let mut owners = Vec::new();
        for argument in &call.arguments {
            owners.push(self.owner_of(argument)?);
        }
        let result = self.call(definition, arguments.into_iter().zip(owners).collect())?;
        if self.state.guard == FALSE {
            return Ok(result);
        }
        // A function that throws returns an arbitrary number, which the C then stores as if it were
        // the result.
        let has_thrown = self.read(&Place::whole(HAVE_EXCEPTION))?;
        let has_thrown = self.boolean(&has_thrown)?;
        let has_returned = self.terms.not(has_thrown);
        Ok(result.only_if(&mut self.terms, has_returned))
    }

    /// Runs a call that is a statement by itself. Such a call returns its result through its first
    /// argument.
    pub fn call_for_effect(&mut self, call: &Call) -> Result<(), Construct> {
        let name = call.function.as_str();
        if name == "sail_match_failure" || self.generated_function(name).is_some() {
            return self.call_for_value(call).map(drop);
        }
        self.refuse_macro(name)?;
        let Some((destination, operands)) = call.arguments.split_first() else {
            return Err(Construct::CFunction(name.into()));
        };
        let destination = self.evaluate(destination)?;
        let destination = self.pointer(&destination)?;
        self.refuse_overlap(name, &destination, operands)?;
        let arguments = self.evaluate_all(operands)?;
        let result = self.library_function(name, &arguments)?;
        self.write(&destination, result);
        Ok(())
    }

    fn refuse_macro(&self, function: &str) -> Result<(), Construct> {
        let macros = self.program.macros;
        if macros.defines(function) && !macros.is_bundled_binding(function) {
            return Err(Construct::Macro(function.into()));
        }
        Ok(())
    }

    fn evaluate_all(&mut self, expressions: &[Expression]) -> Result<Vec<Value>, Construct> {
        expressions
            .iter()
            .map(|expression| self.evaluate(expression))
            .collect()
    }

    /// A value may be copied while it is unset, but computing with it is a doubt that ends the
    /// path.
    pub fn defined<'v>(&mut self, value: &'v Value) -> Result<&'v Value, Construct> {
        let (is_set, value) = value.split();
        if is_set == FALSE {
            return Err(Construct::Undefined);
        }
        self.stop_unless(is_set, Construct::Undefined);
        Ok(value)
    }

    pub fn boolean(&mut self, value: &Value) -> Result<Term, Construct> {
        match self.defined(value)? {
            Value::Bool(term) => Ok(*term),
            _ => Err(expected("bool")),
        }
    }

    pub fn integer(&mut self, value: &Value) -> Result<Integer, Construct> {
        match self.defined(value)? {
            Value::Integer(integer) => Ok(*integer),
            _ => Err(expected("integer")),
        }
    }

    pub fn word(&mut self, value: &Value) -> Result<Integer, Construct> {
        match self.defined(value)? {
            Value::Word(word) | Value::Bits(Bits { value: word, .. })
                if word.width <= u64::BITS =>
            {
                Ok(*word)
            }
            _ => Err(expected("uint64_t")),
        }
    }

    pub fn bits(&mut self, value: &Value) -> Result<Bits, Construct> {
        match self.defined(value)? {
            Value::Bits(bits) => Ok(*bits),
            _ => Err(expected("bit vector")),
        }
    }

    pub fn vector(&mut self, value: &Value) -> Result<Vector, Construct> {
        match self.defined(value)? {
            Value::Vector(vector) => Ok(vector.clone()),
            _ => Err(expected("vector")),
        }
    }

    fn pointer(&mut self, value: &Value) -> Result<Place, Construct> {
        match self.defined(value)? {
            Value::Pointer(place) => Ok(place.clone()),
            _ => Err(expected("pointer")),
        }
    }

    /// Returns `x` if it lies between `low` and `high`. Any other value is a doubt.
    pub fn limited(&mut self, x: Integer, low: i128, high: i128, construct: Construct) -> Integer {
        let is_inside = self.terms.is_between(x, low, high);
        self.doubt_unless(is_inside, construct);
        self.terms.clamp(x, low, high)
    }

    pub fn index(&mut self, value: &Value, greatest: i128) -> Result<Integer, Construct> {
        let index = self.integer(value)?;
        Ok(self.limited(index, 0, greatest, Construct::OutOfRange))
    }

    pub fn machine_integer(&mut self, x: Integer) -> Integer {
        self.limited(x, i64::MIN.into(), i64::MAX.into(), Construct::OutOfRange)
    }
}

pub fn expected(kind: &str) -> Construct {
    Construct::UnknownCode(format!("an operand that is no {kind}"))
}
