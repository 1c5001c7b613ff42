//! The values of C variables, as formulas over the property's inputs.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::integer::Integer;
use super::terms::{FALSE, TRUE, Term, Terms};

/// The two fields of the C struct that stands for a Sail union. No Sail field can have these names.
pub const KIND: &str = "#kind";
pub const VARIANTS: &str = "#variants";

#[derive(Clone, PartialEq, Eq)]
pub enum Value {
    /// Nothing is known: the variable was never assigned, or was assigned Sail's `undefined`.
    Unset,
    /// A value that is known only where `is_set` holds. The inner value is neither `Unset` nor
    /// `Partial`.
    Partial {
        is_set: Term,
        value: Rc<Value>,
    },
    Unit,
    Bool(Term),
    /// A `sail_int`, an `int64_t`, or a member of an enum.
    Integer(Integer),
    /// A `uint64_t`, which holds a bit vector without its length.
    Word(Integer),
    Bits(Bits),
    /// A string. Its text is known only if it is a literal.
    Text(Option<Rc<str>>),
    /// A struct, a tuple or a union. A field that is absent is unset.
    Struct(Rc<BTreeMap<String, Value>>),
    Vector(Vector),
    Pointer(Place),
}

/// A bit vector. The length has been clamped, and the value is at least 0 and less than 2 to the
/// power of the length.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Bits {
    pub length: Integer,
    pub value: Integer,
}

/// A variable, or a field inside a variable.
#[derive(Clone, PartialEq, Eq)]
pub struct Place {
    pub slot: usize,
    pub fields: Vec<String>,
}

impl Place {
    /// Returns the place of the whole variable in `slot`.
    pub fn whole(slot: usize) -> Self {
        Self {
            slot,
            fields: Vec::new(),
        }
    }
}

/// A vector is the list of the writes that made it, oldest first, so its size does not depend on
/// its length.
#[derive(Clone, PartialEq, Eq)]
pub struct Vector {
    pub length: i128,
    pub writes: Rc<Vec<Rc<Write>>>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Write {
    /// The write happened only where this holds.
    pub condition: Term,
    /// `None` if it wrote every element.
    pub index: Option<Integer>,
    pub source: Source,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Source {
    Value(Value),
    /// The elements of the input vector that has this number.
    Input(usize),
}

impl Vector {
    pub fn filled(length: i128, source: Source) -> Self {
        Self {
            length,
            writes: Rc::new(vec![Rc::new(Write {
                condition: TRUE,
                index: None,
                source,
            })]),
        }
    }

    pub fn with_element(mut self, index: Integer, value: Value) -> Self {
        let write = Write {
            condition: TRUE,
            index: Some(index),
            source: Source::Value(value),
        };
        Rc::make_mut(&mut self.writes).push(Rc::new(write));
        self
    }

    fn merge(terms: &mut Terms, condition: Term, then: &Self, otherwise: &Self) -> Self {
        let shared = then
            .writes
            .iter()
            .zip(otherwise.writes.iter())
            .take_while(|(a, b)| Rc::ptr_eq(a, b))
            .count();
        let mut writes = then.writes[..shared].to_vec();
        for (side, vector) in [(condition, then), (terms.not(condition), otherwise)] {
            for write in &vector.writes[shared..] {
                writes.push(Rc::new(Write {
                    condition: terms.and(side, write.condition),
                    ..Write::clone(write)
                }));
            }
        }
        Self {
            length: then.length,
            writes: Rc::new(writes),
        }
    }
}

impl Value {
    pub fn structure(fields: impl IntoIterator<Item = (String, Value)>) -> Self {
        Self::Struct(Rc::new(fields.into_iter().collect()))
    }

    /// Makes a union whose constructor has the position `kind`. Only the variant of that
    /// constructor may be set.
    pub fn union(kind: Integer, variants: impl IntoIterator<Item = (String, Value)>) -> Self {
        Self::structure([
            (KIND.into(), Self::Integer(kind)),
            (VARIANTS.into(), Self::structure(variants)),
        ])
    }

    /// Returns the condition under which the value is set, and what it is then.
    pub fn split(&self) -> (Term, &Value) {
        match self {
            Self::Unset => (FALSE, self),
            Self::Partial { is_set, value } => (*is_set, value),
            _ => (TRUE, self),
        }
    }

    /// Returns this value where `condition` holds, and unset elsewhere.
    pub fn only_if(&self, terms: &mut Terms, condition: Term) -> Self {
        let (is_set, value) = self.split();
        match terms.and(condition, is_set) {
            FALSE => Self::Unset,
            TRUE => value.clone(),
            is_set => Self::Partial {
                is_set,
                value: Rc::new(value.clone()),
            },
        }
    }

    pub fn field(&self, terms: &mut Terms, name: &str) -> Self {
        match self.split() {
            (is_set, Self::Struct(fields)) => fields
                .get(name)
                .unwrap_or(&Self::Unset)
                .only_if(terms, is_set),
            _ => Self::Unset,
        }
    }

    /// Returns a copy in which the field at `path` is `new`. An empty path replaces the whole
    /// value.
    pub fn with_field(&self, terms: &mut Terms, path: &[String], new: Self) -> Self {
        let Some((name, rest)) = path.split_first() else {
            return new;
        };
        let mut fields = BTreeMap::new();
        if let (_, Self::Struct(old)) = self.split() {
            for old_name in old.keys() {
                fields.insert(old_name.clone(), self.field(terms, old_name));
            }
        }
        fields.insert(
            name.clone(),
            self.field(terms, name).with_field(terms, rest, new),
        );
        Self::Struct(Rc::new(fields))
    }

    /// Returns the value that is `then` where `condition` holds, and `otherwise` elsewhere. Two
    /// values that no formula can choose between, such as references to different registers, give
    /// an unset value.
    pub fn merge(terms: &mut Terms, condition: Term, then: &Self, otherwise: &Self) -> Self {
        if condition == TRUE || then == otherwise {
            return then.clone();
        } else if condition == FALSE {
            return otherwise.clone();
        }
        let (is_first_set, first) = then.split();
        let (is_second_set, second) = otherwise.split();
        let merged = match (first, second) {
            (Self::Unset, only) | (only, Self::Unset) => only.clone(),
            _ if first == second => first.clone(),
            (Self::Bool(a), Self::Bool(b)) => Self::Bool(terms.choose(condition, *a, *b)),
            (Self::Integer(a), Self::Integer(b)) => Self::Integer(terms.select(condition, *a, *b)),
            (Self::Bits(a), Self::Bits(b)) => Self::Bits(Bits {
                length: terms.select(condition, a.length, b.length),
                value: terms.select(condition, a.value, b.value),
            }),
            // An input is always `Bits`, even where the C keeps it in a `uint64_t`.
            (
                Self::Word(a) | Self::Bits(Bits { value: a, .. }),
                Self::Word(b) | Self::Bits(Bits { value: b, .. }),
            ) => Self::Word(terms.select(condition, *a, *b)),
            (Self::Text(_), Self::Text(_)) => Self::Text(None),
            (Self::Struct(a), Self::Struct(b)) => {
                let mut fields = BTreeMap::new();
                for name in a.keys().chain(b.keys()).collect::<BTreeSet<_>>() {
                    let [a, b] = [a, b].map(|side| side.get(name).unwrap_or(&Self::Unset));
                    fields.insert(name.clone(), Self::merge(terms, condition, a, b));
                }
                Self::Struct(Rc::new(fields))
            }
            (Self::Vector(a), Self::Vector(b)) if a.length == b.length => {
                Self::Vector(Vector::merge(terms, condition, a, b))
            }
            _ => Self::Unset,
        };
        let is_set = terms.choose(condition, is_first_set, is_second_set);
        merged.only_if(terms, is_set)
    }
}
