//! Runs the generated C on all inputs at once, which is known as symbolic execution.
//!
//! A branch on an unknown follows both sides, and the two states are merged where their paths meet
//! again. The result is a formula for the inputs on which the property fails, and a formula for
//! each place where the translation is inexact.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use hackbuild_project::sail_outline::CMacros;

use super::c_file::{CFile, Definition};
use super::c_function::{self, Function, Instruction};
use super::inputs::Inputs;
use super::mangling;
use super::sharing::Borrow;
use super::terms::{FALSE, TRUE, Term, Terms};
use super::types::{Declarations, Type};
use super::undecided::{Construct, InputName, MAX_CALL_DEPTH, MAX_ITERATIONS};
use super::value::{Place, Value};

/// These bound the time and the memory that one translation takes.
const MAX_STEPS: usize = 1_000_000;
const MAX_TERMS: usize = 500_000;

/// The variables of Sail's runtime. They have the first slots, and the globals of the C file come
/// after them.
pub const HAVE_EXCEPTION: usize = 0;
pub const CURRENT_EXCEPTION: usize = 1;
pub const THROW_LOCATION: usize = 2;
const FIRST_GLOBAL: usize = 3;

/// A *doubt* is a construct that is not translated exactly, together with the inputs on which the
/// property reaches that construct. A property is proved only if no input reaches a doubt.
pub struct Doubt {
    pub construct: Construct,
    pub function: String,
    pub condition: Term,
}

/// On every input that satisfies no doubt's condition, `failure` is true exactly if the property
/// fails.
pub struct Translation {
    pub terms: Terms,
    pub inputs: Inputs,
    pub failure: Term,
    pub doubts: Vec<Doubt>,
}

/// What the machine knows about the program. It does not change during a run.
pub struct Program<'a> {
    pub file: CFile<'a>,
    pub declarations: &'a Declarations<'a>,
    pub macros: &'a CMacros,
}

/// The value of an argument, and the variable that it was read from.
type Argument = (Value, Option<Place>);

#[derive(Clone)]
pub struct State {
    /// The inputs on which execution gets here. `FALSE` means that the path has ended.
    pub guard: Term,
    /// The variables by slot. A variable that is absent is unset.
    pub memory: BTreeMap<usize, Value>,
}

pub struct Machine<'a> {
    pub program: &'a Program<'a>,
    pub terms: Terms,
    pub inputs: Inputs,
    pub state: State,
    /// The position of each enum member and union constructor.
    pub positions: HashMap<&'a str, i128>,
    /// The slot of the first local variable of the function that is running.
    pub frame: usize,
    /// What to report when a global variable that has no value is read, by its slot.
    pub unreadable: HashMap<usize, Construct>,
    pub borrows: Vec<Borrow>,
    first_free_slot: usize,
    call_stack: Vec<&'a str>,
    parsed: HashMap<&'a str, Rc<Function>>,
    failure: Term,
    doubts: Vec<Doubt>,
    steps: usize,
}

/// Translates the property `name`. `arguments` has the name and the type of each of its arguments.
pub fn translate(
    program: &Program,
    name: &str,
    arguments: &[(InputName, Type)],
) -> Result<Translation, Construct> {
    // The helpers that Sail generates for each type are known by name, so no macro may change their
    // bodies.
    for helper in program
        .file
        .functions
        .iter()
        .filter(|function| function.is_static)
    {
        if let Some(name) = helper
            .body
            .iter()
            .find(|token| program.macros.defines(token))
        {
            return Err(Construct::Macro(name.to_string()));
        }
    }
    let mut machine = Machine::new(program);
    machine.compute_constants();
    machine.create_registers();
    let mut values = Vec::new();
    for (input_name, of_type) in arguments {
        let (input, value) = machine
            .inputs
            .create(&mut machine.terms, input_name, of_type);
        machine.inputs.arguments.push(input);
        values.push((value, None));
    }
    let c_name = mangling::c_name(name);
    let definition = machine
        .generated_function(&c_name)
        .ok_or(Construct::CFunction(c_name))?;
    let result = machine.call(definition, values)?;
    if machine.is_exhausted() {
        return Err(Construct::TooLarge);
    }
    machine.call_stack.push(definition.name);
    machine.check_result(&result)?;
    Ok(Translation {
        terms: machine.terms,
        inputs: machine.inputs,
        failure: machine.failure,
        doubts: machine.doubts,
    })
}

impl<'a> Machine<'a> {
    fn new(program: &'a Program<'a>) -> Self {
        let first_free_slot = FIRST_GLOBAL + program.file.globals.len();
        Self {
            program,
            terms: Terms::new(),
            inputs: Inputs::default(),
            state: State {
                guard: TRUE,
                memory: [(HAVE_EXCEPTION, Value::Bool(FALSE))].into(),
            },
            positions: program.declarations.positions(),
            frame: first_free_slot,
            unreadable: HashMap::new(),
            borrows: Vec::new(),
            first_free_slot,
            call_stack: Vec::new(),
            parsed: HashMap::new(),
            failure: FALSE,
            doubts: Vec::new(),
            steps: 0,
        }
    }

    /// Runs the initialiser of each top-level `let`. An initialiser that cannot be run leaves its
    /// variables unreadable, so it affects only the properties that use them.
    fn compute_constants(&mut self) {
        for (index, global) in self.program.file.globals.iter().enumerate() {
            let name = mangling::sail_name(global).unwrap_or_else(|| global.to_string());
            self.unreadable
                .insert(FIRST_GLOBAL + index, Construct::Constant(name));
        }
        for definition in &self.program.file.functions {
            if definition.name.starts_with("create_letbind_") {
                let before = self.state.clone();
                let has_run = self.call(definition, Vec::new()).is_ok();
                let has_thrown =
                    self.state.memory.get(&HAVE_EXCEPTION) != before.memory.get(&HAVE_EXCEPTION);
                if !has_run || has_thrown || self.state.guard != TRUE || !self.doubts.is_empty() {
                    self.state = before;
                    self.failure = FALSE;
                    self.doubts.clear();
                }
            }
        }
    }

    fn create_registers(&mut self) {
        for (name, of_type) in self.program.declarations.registers() {
            // Sail leaves a register out of the C if nothing uses it.
            let Some(slot) = self.global_slot(&mangling::c_name(name)) else {
                continue;
            };
            match of_type {
                Ok(of_type) => {
                    let input_name = InputName::Register(name.into());
                    let (input, value) = self.inputs.create(&mut self.terms, &input_name, &of_type);
                    self.inputs.registers.push((name.into(), input));
                    self.state.memory.insert(slot, value);
                }
                Err(of_type) => {
                    self.state.memory.remove(&slot);
                    self.unreadable.insert(
                        slot,
                        Construct::RegisterType {
                            name: name.into(),
                            of_type,
                        },
                    );
                }
            }
        }
    }

    /// A property that returns fails if it threw an exception, or if its result is false.
    fn check_result(&mut self, result: &Value) -> Result<(), Construct> {
        if self.state.guard == FALSE {
            return Ok(());
        }
        let has_thrown = self.read(&Place::whole(HAVE_EXCEPTION))?;
        let has_thrown = self.boolean(&has_thrown)?;
        let has_returned = self.terms.not(has_thrown);
        self.fail_unless(has_returned);
        let holds = self.boolean(result)?;
        self.fail_unless(holds);
        Ok(())
    }

    pub fn global_slot(&self, c_name: &str) -> Option<usize> {
        let globals = &self.program.file.globals;
        let index = globals.iter().position(|global| *global == c_name)?;
        Some(FIRST_GLOBAL + index)
    }

    /// Returns the function of this name, if Sail compiled it from a Sail body.
    pub fn generated_function(&self, c_name: &str) -> Option<&'a Definition<'a>> {
        let mut functions = self.program.file.functions.iter();
        functions.find(|function| {
            function.name == c_name && c_name.starts_with('z') && !function.is_static
        })
    }

    /// Records that the property fails where `condition` is false. Execution goes on where it is
    /// true.
    pub fn fail_unless(&mut self, condition: Term) {
        let is_violated = self.terms.not(condition);
        let fails = self.terms.and(self.state.guard, is_violated);
        self.failure = self.terms.or(self.failure, fails);
        self.state.guard = self.terms.and(self.state.guard, condition);
    }

    /// Records that the translation is exact only where `condition` is true. Execution goes on
    /// everywhere, since an inexact translation can still lead to a counterexample that the replay
    /// confirms.
    pub fn doubt_unless(&mut self, condition: Term, construct: Construct) {
        let is_violated = self.terms.not(condition);
        let condition = self.terms.and(self.state.guard, is_violated);
        if condition == FALSE {
            return;
        }
        let function = self
            .call_stack
            .last()
            .and_then(|name| mangling::sail_name(name))
            .unwrap_or_default();
        match self
            .doubts
            .iter_mut()
            .find(|doubt| doubt.construct == construct && doubt.function == function)
        {
            Some(doubt) => doubt.condition = self.terms.or(doubt.condition, condition),
            None => self.doubts.push(Doubt {
                construct,
                function,
                condition,
            }),
        }
    }

    /// Like [`Self::doubt_unless`], but execution goes on only where `condition` is true.
    pub fn stop_unless(&mut self, condition: Term, construct: Construct) {
        self.doubt_unless(condition, construct);
        self.state.guard = self.terms.and(self.state.guard, condition);
    }

    fn is_exhausted(&self) -> bool {
        self.steps > MAX_STEPS || self.terms.count() > MAX_TERMS
    }

    /// Counts work towards the limit on one translation.
    pub fn spend(&mut self, steps: usize) -> Result<(), Construct> {
        self.steps += steps;
        if self.is_exhausted() {
            Err(Construct::TooLarge)
        } else {
            Ok(())
        }
    }

    pub fn call(
        &mut self,
        definition: &'a Definition<'a>,
        arguments: Vec<Argument>,
    ) -> Result<Value, Construct> {
        if self.call_stack.len() == MAX_CALL_DEPTH {
            return Err(Construct::DeepRecursion);
        }
        self.call_stack.push(definition.name);
        let result = self
            .enter(definition, arguments)
            .unwrap_or_else(|construct| {
                self.stop_unless(FALSE, construct);
                Value::Unset
            });
        self.call_stack.pop();
        Ok(result)
    }

    fn enter(
        &mut self,
        definition: &'a Definition<'a>,
        arguments: Vec<Argument>,
    ) -> Result<Value, Construct> {
        let function = self.parse(definition)?;
        if function.shares_parameter.len() != arguments.len() {
            return Err(Construct::UnknownCode(definition.parameters.join(" ")));
        }
        let caller_frame = self.frame;
        self.frame = self.first_free_slot;
        let result_slot = self.frame + function.locals;
        self.first_free_slot = result_slot + 1;
        let caller_borrows = self.borrows.len();
        for (number, (value, owner)) in arguments.into_iter().enumerate() {
            let parameter = self.frame + number;
            self.state.memory.insert(parameter, value);
            if let Some(owner) = owner
                && function.shares_parameter[number]
            {
                self.state
                    .memory
                    .insert(self.first_free_slot, Value::Bool(FALSE));
                self.borrows.push(Borrow {
                    parameter,
                    owner,
                    is_stale: self.first_free_slot,
                });
                self.first_free_slot += 1;
            }
        }

        self.run(&function, result_slot);

        self.borrows.truncate(caller_borrows);
        let mut locals = self.state.memory.split_off(&self.frame);
        self.first_free_slot = self.frame;
        self.frame = caller_frame;
        Ok(locals.remove(&result_slot).unwrap_or(Value::Unset))
    }

    fn parse(&mut self, definition: &'a Definition<'a>) -> Result<Rc<Function>, Construct> {
        if let Some(function) = self.parsed.get(definition.name) {
            return Ok(function.clone());
        }
        // A macro can give any name another meaning. A macro that is called is refused only if the
        // call is reached.
        let tokens = [
            &[definition.name, ""],
            definition.parameters,
            definition.body,
        ]
        .concat();
        for pair in tokens.windows(2) {
            let is_plain_call =
                pair[1] == "(" && !pair[0].starts_with(|c: char| c.is_ascii_uppercase());
            if self.program.macros.defines(pair[0]) && !is_plain_call {
                return Err(Construct::Macro(pair[0].into()));
            }
        }
        let function = Rc::new(c_function::parse(definition)?);
        self.parsed.insert(definition.name, function.clone());
        Ok(function)
    }

    /// Runs a function's body. A state that jumps forward waits until every state before it has
    /// caught up or ended.
    fn run(&mut self, function: &Function, result_slot: usize) {
        let end = function.instructions.len();
        let mut waiting: BTreeMap<usize, Vec<State>> = BTreeMap::new();
        // How often each backward jump was taken, by its position.
        let mut turns: BTreeMap<usize, usize> = BTreeMap::new();
        let mut position = 0;
        loop {
            if self.state.guard == FALSE {
                let Some(&next) = waiting.keys().next() else {
                    return;
                };
                position = next;
            }
            // The latest state left the innermost branch, so this order lets the guards simplify.
            for state in waiting
                .remove(&position)
                .unwrap_or_default()
                .into_iter()
                .rev()
            {
                self.merge(state);
            }
            if position == end {
                return;
            }
            match self.step(&function.instructions[position], function, result_slot) {
                Err(construct) => self.stop_unless(FALSE, construct),
                Ok(None) => {}
                Ok(Some((target, condition))) if target > position => {
                    if let Some(jumping) = self.branch_off(condition) {
                        waiting.entry(target).or_default().push(jumping);
                    }
                }
                // Only a `goto` can jump backward, so the condition is true.
                Ok(Some((target, _))) => {
                    // The loops inside this loop start counting again.
                    turns = turns.split_off(&position);
                    let taken = turns.entry(position).or_default();
                    *taken += 1;
                    if *taken <= MAX_ITERATIONS {
                        position = target;
                        continue;
                    }
                    self.stop_unless(FALSE, Construct::LongLoop);
                }
            }
            position += 1;
        }
    }

    /// Returns the position that the instruction jumps to, and the condition under which it does
    /// so.
    fn step(
        &mut self,
        instruction: &Instruction,
        function: &Function,
        result_slot: usize,
    ) -> Result<Option<(usize, Term)>, Construct> {
        self.spend(1)?;
        match instruction {
            Instruction::Forget(locals) => {
                let slots = self.frame + locals.start..self.frame + locals.end;
                let set: Vec<usize> = self
                    .state
                    .memory
                    .range(slots)
                    .map(|(slot, _)| *slot)
                    .collect();
                for slot in set {
                    self.state.memory.remove(&slot);
                }
            }
            Instruction::Assign(target, source) => {
                let value = self.evaluate(source)?;
                self.assign(target, value)?;
            }
            Instruction::Call(call) => self.call_for_effect(call)?,
            Instruction::Jump(label) => return Ok(Some((function.labels[*label], TRUE))),
            Instruction::JumpUnless(condition, label) => {
                let value = self.evaluate(condition)?;
                let holds = self.boolean(&value)?;
                return Ok(Some((function.labels[*label], self.terms.not(holds))));
            }
            Instruction::Return(result) => {
                if let Some(result) = result {
                    let value = self.evaluate(result)?;
                    self.state.memory.insert(result_slot, value);
                }
                return Ok(Some((function.instructions.len(), TRUE)));
            }
        }
        Ok(None)
    }

    /// Takes the part of the current state where `condition` holds out of that state.
    fn branch_off(&mut self, condition: Term) -> Option<State> {
        let guard = self.terms.and(self.state.guard, condition);
        if guard == FALSE {
            return None;
        }
        let opposite = self.terms.not(condition);
        self.state.guard = self.terms.and(self.state.guard, opposite);
        let has_ended = self.state.guard == FALSE;
        let memory = if has_ended {
            std::mem::take(&mut self.state.memory)
        } else {
            self.state.memory.clone()
        };
        Some(State { guard, memory })
    }

    fn merge(&mut self, other: State) {
        if self.state.guard == FALSE {
            self.state = other;
            return;
        }
        let is_other = match self.terms.branches(other.guard, self.state.guard) {
            Some((_, condition)) => condition,
            None => other.guard,
        };
        let slots: BTreeSet<usize> = other
            .memory
            .keys()
            .chain(self.state.memory.keys())
            .copied()
            .collect();
        for slot in slots {
            let [theirs, ours] =
                [&other, &self.state].map(|state| state.memory.get(&slot).unwrap_or(&Value::Unset));
            let merged = Value::merge(&mut self.terms, is_other, theirs, ours);
            self.state.memory.insert(slot, merged);
        }
        self.state.guard = self.terms.or(other.guard, self.state.guard);
    }
}
