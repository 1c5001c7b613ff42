//! The unknowns of a proof: the property's arguments, and the values that the registers start with.

use super::integer::Integer;
use super::terms::{Sort, Term, Terms};
use super::types::Type;
use super::undecided::InputName;
use super::value::{Bits, Source, Value, Vector};

/// An input of type `int` or `nat` is given this many bits. That is enough to look for a
/// counterexample, and not enough for a proof.
const UNBOUNDED_WIDTH: u32 = 160;

/// One number that the solver chooses. Every value of `variable` gives a `value` that belongs to
/// the input's type.
#[derive(Clone, Copy)]
pub struct Unknown {
    pub variable: Term,
    pub value: Integer,
}

/// An input's unknowns, in the shape of its type.
#[derive(Clone)]
pub enum Input {
    Unit,
    Bool(Unknown),
    Bits(Unknown),
    Integer(Unknown),
    Enum(Unknown, Vec<String>),
    Tuple(Vec<Input>),
    Struct(Vec<(String, Input)>),
    Union(Unknown, Vec<(String, Input)>),
    /// The vector that has this position in [`Inputs::vectors`].
    Vector(usize),
}

/// A vector gets unknowns only for the elements that are read.
pub struct InputVector {
    name: InputName,
    element: Type,
    pub length: i128,
    /// Stands for all the other elements when a counterexample has to spell out the whole vector.
    pub filler: Input,
    /// If two of these have equal indices, the earlier one is the element.
    pub elements: Vec<Element>,
}

#[derive(Clone)]
pub struct Element {
    pub index: Integer,
    pub input: Input,
    value: Value,
}

#[derive(Default)]
pub struct Inputs {
    pub arguments: Vec<Input>,
    pub registers: Vec<(String, Input)>,
    pub vectors: Vec<InputVector>,
    /// The variables that cover only a part of their type, each with the name of its input.
    pub unbounded: Vec<(Term, InputName)>,
}

impl Inputs {
    /// Makes the unknowns for an input. Messages refer to the input as `name`.
    pub fn create(
        &mut self,
        terms: &mut Terms,
        name: &InputName,
        of_type: &Type,
    ) -> (Input, Value) {
        match of_type {
            Type::Unit => (Input::Unit, Value::Unit),
            Type::Bool => {
                let unknown = unknown(terms, 1, false);
                let is_false = terms.is_zero(unknown.value);
                (Input::Bool(unknown), Value::Bool(terms.not(is_false)))
            }
            Type::Bits(width) => {
                let unknown = unknown(terms, *width, false);
                let length = terms.constant((*width).into());
                (
                    Input::Bits(unknown),
                    Value::Bits(Bits {
                        length,
                        value: unknown.value,
                    }),
                )
            }
            Type::Range(low, high) => {
                let offset = unknown_up_to(terms, high - low);
                let value = terms.add_constant(offset.value, *low);
                (
                    Input::Integer(Unknown { value, ..offset }),
                    Value::Integer(value),
                )
            }
            Type::Set(members) => {
                let position = position_among(terms, members.len());
                let mut value = terms.constant(members[0]);
                for (index, member) in (0..).zip(members) {
                    let is_chosen = terms.is_between(position.value, index, index);
                    let member = terms.constant(*member);
                    value = terms.select(is_chosen, member, value);
                }
                (
                    Input::Integer(Unknown { value, ..position }),
                    Value::Integer(value),
                )
            }
            Type::Int | Type::Nat => {
                let unknown = unknown(terms, UNBOUNDED_WIDTH, *of_type == Type::Int);
                self.unbounded.push((unknown.variable, name.clone()));
                (Input::Integer(unknown), Value::Integer(unknown.value))
            }
            Type::Enum(members) => {
                let position = position_among(terms, members.len());
                (
                    Input::Enum(position, members.clone()),
                    Value::Integer(position.value),
                )
            }
            Type::Tuple(parts) => {
                let (inputs, values): (_, Vec<_>) = parts
                    .iter()
                    .map(|part| self.create(terms, name, part))
                    .unzip();
                let fields = values
                    .into_iter()
                    .enumerate()
                    .map(|(index, value)| (format!("tup{index}"), value));
                (Input::Tuple(inputs), Value::structure(fields))
            }
            Type::Struct(fields) => {
                let (inputs, values) = self.create_fields(terms, name, fields);
                (Input::Struct(inputs), Value::structure(values))
            }
            Type::Union(constructors) => {
                let kind = position_among(terms, constructors.len());
                let (inputs, mut variants) = self.create_fields(terms, name, constructors);
                for (index, (_, variant)) in (0..).zip(&mut variants) {
                    let is_chosen = terms.is_between(kind.value, index, index);
                    *variant = variant.only_if(terms, is_chosen);
                }
                (
                    Input::Union(kind, inputs),
                    Value::union(kind.value, variants),
                )
            }
            Type::Newtype(constructor, argument) => {
                let (input, value) = self.create(terms, name, argument);
                (
                    Input::Union(position_among(terms, 1), vec![(constructor.clone(), input)]),
                    value,
                )
            }
            Type::Vector(length, element) => {
                let (filler, _) = self.create(terms, name, element);
                let element = Type::clone(element);
                let number = self.vectors.len();
                self.vectors.push(InputVector {
                    name: name.clone(),
                    element,
                    length: *length,
                    filler,
                    elements: vec![],
                });
                (
                    Input::Vector(number),
                    Value::Vector(Vector::filled(*length, Source::Input(number))),
                )
            }
        }
    }

    fn create_fields(
        &mut self,
        terms: &mut Terms,
        name: &InputName,
        fields: &[(String, Type)],
    ) -> (Fields<Input>, Fields<Value>) {
        let mut inputs = Vec::new();
        let mut values = Vec::new();
        for (field, of_type) in fields {
            let (input, value) = self.create(terms, name, of_type);
            inputs.push((field.clone(), input));
            values.push((field.clone(), value));
        }
        (inputs, values)
    }

    /// Returns the element at `index` of an input vector. Reads at equal indices give equal values.
    pub fn element(&mut self, terms: &mut Terms, vector: usize, index: Integer) -> Value {
        let known = self.vectors[vector]
            .elements
            .iter()
            .position(|element| element.index == index);
        let position = known.unwrap_or_else(|| {
            let name = self.vectors[vector].name.clone();
            let of_type = self.vectors[vector].element.clone();
            let (input, value) = self.create(terms, &name, &of_type);
            self.vectors[vector].elements.push(Element {
                index,
                input,
                value,
            });
            self.vectors[vector].elements.len() - 1
        });
        let elements = &self.vectors[vector].elements;
        let mut value = elements[position].value.clone();
        for earlier in elements[..position].iter().rev() {
            let is_same = terms.same(earlier.index, index);
            value = Value::merge(terms, is_same, &earlier.value, &value);
        }
        value
    }
}

type Fields<T> = Vec<(String, T)>;

fn unknown(terms: &mut Terms, width: u32, is_signed: bool) -> Unknown {
    let variable = terms.variable(Sort::Bits(width));
    Unknown {
        variable,
        value: terms.integer(variable, width, is_signed),
    }
}

fn unknown_up_to(terms: &mut Terms, greatest: i128) -> Unknown {
    let width = terms.constant(greatest).width;
    let any = unknown(terms, width, false);
    Unknown {
        value: terms.clamp(any.value, 0, greatest),
        ..any
    }
}

fn position_among(terms: &mut Terms, count: usize) -> Unknown {
    unknown_up_to(terms, count as i128 - 1)
}
