//! Finds the inputs that a formula depends on, and writes the solver's values for them as Sail
//! expressions.

use std::collections::{BTreeMap, BTreeSet};

use super::inputs::{Element, Input, Inputs, Unknown};
use super::integer::Integer;
use super::solver::Model;
use super::terms::{Term, Terms};
use super::undecided::InputName;

pub struct Counterexample {
    pub arguments: Vec<String>,
    /// Assignments such as `RAM[5] = 0x0001`. A register that is left out makes no difference.
    pub registers: Vec<String>,
}

/// The part of the inputs that can change the value of one formula.
pub struct RelevantInputs<'a> {
    inputs: &'a Inputs,
    dependencies: BTreeSet<Term>,
}

impl<'a> RelevantInputs<'a> {
    pub fn new(terms: &Terms, inputs: &'a Inputs, goal: Term) -> Self {
        let mut roots = vec![goal];
        // If an element of a vector matters, so does whatever its index was computed from.
        loop {
            let relevant = Self {
                inputs,
                dependencies: terms.dependencies(&roots),
            };
            let known = roots.len();
            for vector in 0..inputs.vectors.len() {
                let indices = relevant.elements(vector).map(|element| element.index.term);
                roots.extend(indices.filter(|index| !relevant.dependencies.contains(index)));
            }
            if roots.len() == known {
                return relevant;
            }
        }
    }

    /// Names a relevant input whose type has infinitely many values, if there is such an input.
    pub fn unbounded(&self) -> Option<&'a InputName> {
        let (_, name) = self
            .inputs
            .unbounded
            .iter()
            .find(|(variable, _)| self.dependencies.contains(variable))?;
        Some(name)
    }

    fn elements(&self, vector: usize) -> impl Iterator<Item = &'a Element> {
        self.inputs.vectors[vector]
            .elements
            .iter()
            .filter(|element| self.matters(&element.input))
    }

    fn registers(&self) -> impl Iterator<Item = &'a (String, Input)> {
        self.inputs
            .registers
            .iter()
            .filter(|(_, input)| self.matters(input))
    }

    fn matters(&self, input: &Input) -> bool {
        let is_used = |unknown: &Unknown| self.dependencies.contains(&unknown.variable);
        match input {
            Input::Unit => false,
            Input::Bool(unknown)
            | Input::Bits(unknown)
            | Input::Integer(unknown)
            | Input::Enum(unknown, _) => is_used(unknown),
            Input::Tuple(parts) => parts.iter().any(|part| self.matters(part)),
            Input::Struct(fields) => fields.iter().any(|(_, field)| self.matters(field)),
            Input::Union(kind, variants) => {
                is_used(kind) || variants.iter().any(|(_, variant)| self.matters(variant))
            }
            Input::Vector(vector) => self.elements(*vector).next().is_some(),
        }
    }

    /// Returns the terms whose values [`Self::counterexample`] needs.
    pub fn probes(&self) -> Vec<Term> {
        let mut probes = Vec::new();
        let mut unvisited: Vec<&Input> = self.inputs.arguments.iter().collect();
        unvisited.extend(self.registers().map(|(_, input)| input));
        while let Some(input) = unvisited.pop() {
            match input {
                Input::Unit => {}
                Input::Bool(unknown)
                | Input::Bits(unknown)
                | Input::Integer(unknown)
                | Input::Enum(unknown, _) => {
                    probes.push(unknown.value.term);
                }
                Input::Tuple(parts) => unvisited.extend(parts),
                Input::Struct(fields) => unvisited.extend(fields.iter().map(|(_, field)| field)),
                Input::Union(kind, variants) => {
                    probes.push(kind.value.term);
                    unvisited.extend(variants.iter().map(|(_, variant)| variant));
                }
                Input::Vector(vector) => {
                    unvisited.push(&self.inputs.vectors[*vector].filler);
                    for element in self.elements(*vector) {
                        probes.push(element.index.term);
                        unvisited.push(&element.input);
                    }
                }
            }
        }
        probes
    }

    /// Returns `None` if the model lacks a value, or has one that does not belong to its type.
    pub fn counterexample(&self, model: &Model) -> Option<Counterexample> {
        let arguments = self.expressions(&self.inputs.arguments, model)?;
        let mut registers = Vec::new();
        for (name, input) in self.registers() {
            if let Input::Vector(vector) = input {
                for (index, value) in self.element_values(*vector, model)? {
                    registers.push(format!("{name}[{index}] = {value}"));
                }
            } else {
                registers.push(format!("{name} = {}", self.expression(input, model)?));
            }
        }
        Some(Counterexample {
            arguments,
            registers,
        })
    }

    fn element_values(&self, vector: usize, model: &Model) -> Option<BTreeMap<usize, String>> {
        let mut values = BTreeMap::new();
        for element in self.elements(vector) {
            let value = self.expression(&element.input, model)?;
            values
                .entry(position(element.index, model)?)
                .or_insert(value);
        }
        Some(values)
    }

    fn expressions(&self, inputs: &[Input], model: &Model) -> Option<Vec<String>> {
        inputs
            .iter()
            .map(|input| self.expression(input, model))
            .collect()
    }

    fn expression(&self, input: &Input, model: &Model) -> Option<String> {
        Some(match input {
            Input::Unit => "()".into(),
            Input::Bool(unknown) => (position(unknown.value, model)? == 1).to_string(),
            Input::Bits(unknown) => bits_literal(model.bits(unknown.value.term)?),
            Input::Integer(unknown) => {
                integer_literal(model.bits(unknown.value.term)?, unknown.value.is_signed)
            }
            Input::Enum(unknown, members) => members.get(position(unknown.value, model)?)?.clone(),
            Input::Tuple(parts) => format!("({})", self.expressions(parts, model)?.join(", ")),
            Input::Struct(fields) => {
                let mut assignments = Vec::new();
                for (name, field) in fields {
                    assignments.push(format!("{name} = {}", self.expression(field, model)?));
                }
                format!("struct {{ {} }}", assignments.join(", "))
            }
            Input::Union(kind, variants) => match variants.get(position(kind.value, model)?)? {
                (name, variant @ (Input::Unit | Input::Tuple(_))) => {
                    name.clone() + &self.expression(variant, model)?
                }
                (name, variant) => format!("{name}({})", self.expression(variant, model)?),
            },
            Input::Vector(number) => {
                let vector = &self.inputs.vectors[*number];
                let mut text = format!(
                    "vector_init({}, {})",
                    vector.length,
                    self.expression(&vector.filler, model)?
                );
                for (index, value) in self.element_values(*number, model)? {
                    text = format!("[{text} with {index} = {value}]");
                }
                text
            }
        })
    }
}

fn position(integer: Integer, model: &Model) -> Option<usize> {
    usize::from_str_radix(model.bits(integer.term)?, 2).ok()
}

fn bits_literal(binary: &str) -> String {
    if !binary.len().is_multiple_of(4) {
        return format!("0b{binary}");
    }
    let mut literal = String::from("0x");
    for nibble in binary.as_bytes().chunks(4) {
        let digit = nibble
            .iter()
            .fold(0, |digit, bit| digit * 2 + u8::from(*bit == b'1'));
        literal += &format!("{digit:X}");
    }
    literal
}

fn integer_literal(binary: &str, is_signed: bool) -> String {
    let is_negative = is_signed && binary.starts_with('1');
    // A negative number in two's complement is one less than the negation of its inverted bits.
    let magnitude: String = binary
        .chars()
        .map(|bit| {
            if (bit == '1') != is_negative {
                '1'
            } else {
                '0'
            }
        })
        .collect();
    match i128::from_str_radix(&magnitude, 2) {
        Ok(inverted) if is_negative => (-1 - inverted).to_string(),
        Ok(value) => value.to_string(),
        Err(_) if is_signed => format!("signed({})", bits_literal(binary)),
        Err(_) => format!("unsigned({})", bits_literal(binary)),
    }
}
