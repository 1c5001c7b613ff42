//! The helpers that Sail generates for each vector, struct, enum and union type.

use std::collections::BTreeSet;

use crate::kinds::proof::expressions::expected;
use crate::kinds::proof::integer::Integer;
use crate::kinds::proof::machine::Machine;
use crate::kinds::proof::mangling;
use crate::kinds::proof::terms::{FALSE, TRUE, Term};
use crate::kinds::proof::undecided::{Construct, MAX_COMPARED_ELEMENTS};
use crate::kinds::proof::value::{Bits, KIND, Source, VARIANTS, Value, Vector};

/// The name of each vector type starts like this. It is how Sail spells `%vec(` in C.
const VECTOR_TYPE: &str = "_zz5vecz8";

impl Machine<'_> {
    pub(super) fn container_function(
        &mut self,
        name: &str,
        arguments: &[Value],
    ) -> Result<Option<Value>, Construct> {
        // A C binding could have the same form of name, so the helper must be defined in the
        // generated file.
        let is_helper = |name: &str| {
            self.program
                .file
                .functions
                .iter()
                .any(|found| found.is_static && found.name == name)
        };
        if let (Some(of_type), [a, b]) = (name.strip_prefix("eq_"), arguments)
            && self
                .program
                .file
                .functions
                .iter()
                .any(|found| found.name == "EQUAL" && found.parameters.starts_with(&[of_type]))
        {
            return self.binary(a, "==", b).map(Some);
        } else if !is_helper(name) {
            return Ok(None);
        }
        if let (Some(kind), Some(constructor), [value]) =
            (self.position_of(name), mangling::sail_name(name), arguments)
        {
            return Ok(Some(Value::union(kind, [(constructor, value.clone())])));
        }
        let Some((operation, _)) = name.split_once(VECTOR_TYPE) else {
            return Ok(None);
        };
        Ok(Some(match (operation, arguments) {
            ("vector_init" | "undefined_vector", [length, element]) => {
                self.new_vector(length, element.clone())?
            }
            ("internal_vector_init", [length]) => self.new_vector(length, Value::Unset)?,
            ("vector_update" | "internal_vector_update", [vector, index, element]) => {
                self.update_element(vector, index, element.clone())?
            }
            ("vector_access" | "fast_vector_access", [vector, index]) => {
                self.read_element(vector, index)?
            }
            ("length", [vector]) => self.vector_length(vector)?,
            _ => return Ok(None),
        }))
    }

    fn new_vector(&mut self, length: &Value, element: Value) -> Result<Value, Construct> {
        match self.integer(length)?.as_constant() {
            Some(length @ 1..) => Ok(Value::Vector(Vector::filled(
                length,
                Source::Value(element),
            ))),
            _ => Err(Construct::VariableVectorLength),
        }
    }

    pub fn vector_length(&mut self, vector: &Value) -> Result<Value, Construct> {
        let length = self.vector(vector)?.length;
        Ok(Value::Integer(self.terms.constant(length)))
    }

    pub fn read_element(&mut self, vector: &Value, index: &Value) -> Result<Value, Construct> {
        let vector = self.vector(vector)?;
        let index = self.index(index, vector.length - 1)?;
        self.element(&vector, index)
    }

    pub fn update_element(
        &mut self,
        vector: &Value,
        index: &Value,
        element: Value,
    ) -> Result<Value, Construct> {
        let vector = self.vector(vector)?;
        let index = self.index(index, vector.length - 1)?;
        self.spend(vector.writes.len() / 16)?;
        Ok(Value::Vector(vector.with_element(index, element)))
    }

    fn element(&mut self, vector: &Vector, index: Integer) -> Result<Value, Construct> {
        self.spend(vector.writes.len() / 4)?;
        // The writes that may have reached this element, newest first.
        let mut candidates = Vec::new();
        for write in vector.writes.iter().rev() {
            let is_same = write
                .index
                .map_or(TRUE, |written| self.terms.same(written, index));
            let is_hit = self.terms.and(write.condition, is_same);
            if is_hit != FALSE {
                candidates.push((is_hit, &write.source));
            }
            if is_hit == TRUE {
                break;
            }
        }
        // Every element was written when the vector was made, so the oldest candidate applies if no
        // other does.
        let mut element = None;
        for (is_hit, source) in candidates.into_iter().rev() {
            let written = match source {
                Source::Value(value) => value.clone(),
                Source::Input(number) => self.inputs.element(&mut self.terms, *number, index),
            };
            element = Some(match element {
                Some(older) => Value::merge(&mut self.terms, is_hit, &written, &older),
                None => written,
            });
        }
        Ok(element.unwrap_or(Value::Unset))
    }

    pub fn equality(&mut self, a: &Value, b: &Value) -> Result<Term, Construct> {
        Ok(match (self.defined(a)?, self.defined(b)?) {
            (Value::Unit, Value::Unit) => TRUE,
            (Value::Bool(a), Value::Bool(b)) => self.terms.equal(*a, *b),
            (Value::Integer(a), Value::Integer(b)) => self.terms.same(*a, *b),
            (Value::Bits(a), Value::Bits(b)) => {
                let is_comparable = self.terms.same(a.length, b.length);
                self.doubt_unless(is_comparable, Construct::OutOfRange);
                self.terms.same(a.value, b.value)
            }
            (
                Value::Word(a) | Value::Bits(Bits { value: a, .. }),
                Value::Word(b) | Value::Bits(Bits { value: b, .. }),
            ) => self.terms.same(*a, *b),
            (Value::Struct(fields), _) if fields.contains_key(KIND) => self.equal_unions(a, b)?,
            (Value::Struct(a), Value::Struct(b)) => {
                let mut is_equal = TRUE;
                for name in a.keys().chain(b.keys()).collect::<BTreeSet<_>>() {
                    let [a, b] = [a, b].map(|fields| fields.get(name).unwrap_or(&Value::Unset));
                    let is_same = self.equality(a, b)?;
                    is_equal = self.terms.and(is_equal, is_same);
                }
                is_equal
            }
            (Value::Vector(a), Value::Vector(b)) if a.length == b.length => {
                if a.length > MAX_COMPARED_ELEMENTS {
                    return Err(Construct::VectorComparison);
                }
                let mut is_equal = TRUE;
                for index in 0..a.length {
                    let index = self.terms.constant(index);
                    let (a, b) = (self.element(a, index)?, self.element(b, index)?);
                    let is_same = self.equality(&a, &b)?;
                    is_equal = self.terms.and(is_equal, is_same);
                }
                is_equal
            }
            (Value::Text(_), _) => return Err(Construct::CFunction("eq_string".into())),
            _ => return Err(expected("value that can be compared")),
        })
    }

    /// Two unions are equal if they have the same constructor, and the arguments of that
    /// constructor are equal.
    fn equal_unions(&mut self, a: &Value, b: &Value) -> Result<Term, Construct> {
        let [a_kind, b_kind] = [a, b].map(|union| union.field(&mut self.terms, KIND));
        let [a_variants, b_variants] = [a, b].map(|union| union.field(&mut self.terms, VARIANTS));
        let is_same_kind = self.equality(&a_kind, &b_kind)?;
        let kind = self.integer(&a_kind)?;
        let Value::Struct(constructors) = self.defined(&a_variants)? else {
            return Err(expected("union"));
        };
        let guard = self.state.guard;
        let mut is_equal = is_same_kind;
        for (name, first) in constructors.iter() {
            let position = *self
                .positions
                .get(name.as_str())
                .ok_or_else(|| expected("union"))?;
            let is_chosen = self.terms.is_between(kind, position, position);
            let is_compared = self.terms.and(is_same_kind, is_chosen);
            let second = b_variants.field(&mut self.terms, name);
            // A comparison that cannot be translated matters only where both unions have this
            // constructor.
            self.state.guard = self.terms.and(guard, is_compared);
            match self.equality(first, &second) {
                Ok(is_same) => is_equal = self.terms.choose(is_compared, is_same, is_equal),
                Err(construct) => self.doubt_unless(FALSE, construct),
            }
            self.state.guard = guard;
        }
        Ok(is_equal)
    }
}
