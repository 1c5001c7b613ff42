//! Runs a course script on a chip. The result is a trace in the form that the runners write, so the
//! comparison with a `.cmp` file is the same for every kind of script.

use std::collections::{BTreeMap, HashMap};

use hackbuild_formats::diagnostic::quoted;
use hackbuild_formats::limits::SCRIPT_OUTPUT_VALUES;
use hackbuild_formats::manifest::Op;
use hackbuild_formats::profile::MEMORY_WORDS;
use hackbuild_formats::script::{
    ChipCommand, Command, Operand, Place, Script, Statement, Variable,
};

use crate::design::Design;
use crate::explain::{Explanation, Value, explain};
use crate::flatten::Flattener;
use crate::netlist::Netlist;
use crate::simulator::Simulator;
use crate::waveform::Waveform;
use crate::{ShouldContinue, Unfinished};

/// The most iterations of one `while` loop.
const MOST_ROUNDS: u64 = 100_000;
/// The chips whose state a script cannot name, although they have state.
const NOT_INSPECTABLE: [&str; 3] = ["DFF", "Bit", "Register"];

/// The words of each file that `ROM32K load` names.
pub type Roms = BTreeMap<String, Vec<u16>>;

pub struct ScriptTrace {
    pub trace: Vec<i64>,
    pub ending: Ending,
}

pub enum Ending {
    Done,
    /// The `while` loop at this place had not ended after this many rounds.
    EndlessLoop(Place, u64),
    Error(ScriptError),
}

/// A command that cannot be applied to this chip, such as one that names an unknown pin.
pub struct ScriptError {
    pub place: Place,
    pub message: String,
    pub hint: Option<String>,
}

/// The reason why a run stops before the end of its script.
enum Stop {
    Ended(Ending),
    /// The row that is to be explained has been reached.
    AtRow,
    Unfinished,
}

/// What a name in a script refers to.
#[derive(Clone, Copy)]
enum Target {
    Pin(usize),
    /// A cell, and an address in that cell.
    State(usize, usize),
}

struct Interpreter<'a> {
    script: &'a Script,
    roms: &'a Roms,
    simulator: Simulator<'a>,
    should_continue: ShouldContinue<'a>,
    /// The number of each statement in the order of `Script::walk`, by the statement's address.
    numbers: HashMap<*const Statement, i64>,
    /// The target of each of the script's names, once the name has been used.
    targets: Vec<Option<Target>>,
    trace: Vec<i64>,
    /// The statement that is running, or that ran last.
    last: &'a Statement,
    /// The items of the current `output-list`.
    items: &'a [hackbuild_formats::script::Item],
    rows: u64,
    /// The run stops just before it emits the row with this number.
    last_row: Option<u64>,
    waveform: Option<(&'a str, Waveform)>,
}

fn flatten(
    script: &Script,
    design: &Design,
    should_continue: ShouldContinue,
) -> Result<Netlist, Unfinished> {
    let inspected: Vec<_> = script
        .names
        .iter()
        .filter_map(|name| Some(name.split_once('[')?.0))
        .collect();
    Flattener::new(design, &inspected, should_continue).flatten(design.top())
}

/// Runs a script on the chip under test. In the trace, the step count of a row is the number of that
/// row, starting at 1.
pub fn run_script(
    script: &Script,
    design: &Design,
    roms: &Roms,
    should_continue: ShouldContinue,
) -> Result<ScriptTrace, Unfinished> {
    let netlist = flatten(script, design, should_continue)?;
    let mut interpreter = Interpreter::new(script, roms, &netlist, should_continue);
    let ending = interpreter.run()?;
    let mut trace = interpreter.trace;
    trace.extend([
        interpreter.rows as i64,
        interpreter.numbers[&std::ptr::from_ref(interpreter.last)],
    ]);
    Ok(ScriptTrace { trace, ending })
}

/// Runs the script up to the row with the number `row`, and explains why the variable `name` does
/// not have the value `expected` there.
pub fn explain_row(
    script: &Script,
    design: &Design,
    roms: &Roms,
    (row, name, expected): (u64, &str, Option<u16>),
    should_continue: ShouldContinue,
) -> Result<Explanation, Unfinished> {
    let netlist = flatten(script, design, should_continue)?;
    let mut interpreter = Interpreter::new(script, roms, &netlist, should_continue);
    interpreter.last_row = Some(row);
    interpreter.run()?;
    let (width, found) = match interpreter.look_up(name) {
        Ok(Target::Pin(pin)) => (netlist.pins[pin].bits.len(), interpreter.simulator.pin(pin)),
        Ok(Target::State(cell, address)) => (16, interpreter.simulator.stored(cell, address)),
        Err(_) => (16, expected.unwrap_or_default()),
    };
    let wrong = Value {
        name: name.into(),
        width,
        bits: expected.map_or(0, |expected| expected ^ found),
    };
    Ok(explain(design, design.top(), &interpreter.simulator, wrong))
}

/// Returns a VCD file that has the chip's pins after each command that evaluates the chip.
pub fn waveform_of_script(
    script: &Script,
    design: &Design,
    roms: &Roms,
    should_continue: ShouldContinue,
) -> Result<String, Unfinished> {
    let netlist = flatten(script, design, should_continue)?;
    let mut interpreter = Interpreter::new(script, roms, &netlist, should_continue);
    interpreter.waveform = Some((&design.top().name, Waveform::default()));
    interpreter.run()?;
    Ok(interpreter.waveform.unwrap_or_default().1.text)
}

impl<'a> Interpreter<'a> {
    fn new(
        script: &'a Script,
        roms: &'a Roms,
        netlist: &'a Netlist,
        should_continue: ShouldContinue<'a>,
    ) -> Self {
        Self {
            script,
            roms,
            simulator: Simulator::new(netlist),
            should_continue,
            numbers: script.walk().map(std::ptr::from_ref).zip(0..).collect(),
            targets: vec![None; script.names.len()],
            trace: Vec::new(),
            last: &script.statements[0],
            items: &[],
            rows: 0,
            last_row: None,
            waveform: None,
        }
    }

    fn run(&mut self) -> Result<Ending, Unfinished> {
        match self.block(&self.script.statements) {
            Ok(()) | Err(Stop::AtRow) => Ok(Ending::Done),
            Err(Stop::Ended(ending)) => Ok(ending),
            Err(Stop::Unfinished) => Err(Unfinished::Stopped),
        }
    }

    fn error(&self, message: String, hint: Option<String>) -> Stop {
        let place = self.last.place;
        Stop::Ended(Ending::Error(ScriptError {
            place,
            message,
            hint,
        }))
    }

    fn cell_named(&self, name: &str) -> Result<usize, Stop> {
        let mut cells = self.simulator.netlist.cells.iter();
        let found =
            cells.position(|cell| cell.name == Some(name) && !NOT_INSPECTABLE.contains(&name));
        found.ok_or_else(|| {
            let hint = format!(
                "the chip must use the built-in {name}, so its folder must not have a {name}.hdl"
            );
            self.error(
                format!(
                    "the chip has no built-in part {} whose state a script can name",
                    quoted(name)
                ),
                Some(hint),
            )
        })
    }

    fn look_up(&self, name: &str) -> Result<Target, Stop> {
        let netlist = self.simulator.netlist;
        let Some((part, index)) = name.strip_suffix(']').and_then(|rest| rest.split_once('['))
        else {
            let unknown = || self.error(format!("the chip has no pin {}", quoted(name)), None);
            return netlist
                .position_of(name)
                .map(Target::Pin)
                .ok_or_else(unknown);
        };
        if netlist.position_of(part).is_some() {
            return Err(self.error(
                format!("a script cannot name single bits, as {} does", quoted(name)),
                None,
            ));
        }
        let cell = self.cell_named(part)?;
        let size = 1 << netlist.cells[cell].address.len();
        match if index.is_empty() {
            Ok(0)
        } else {
            index.parse()
        } {
            Ok(address) if address < size => Ok(Target::State(cell, address)),
            _ => Err(self.error(
                format!("an address of {part} is from 0 to {}", size - 1),
                None,
            )),
        }
    }

    fn target(&mut self, name: u16) -> Result<Target, Stop> {
        let name = usize::from(name);
        match self.targets[name] {
            Some(target) => Ok(target),
            None => {
                let target = self.look_up(&self.script.names[name])?;
                Ok(*self.targets[name].insert(target))
            }
        }
    }

    /// The value of `time` is the number of ticks and tocks.
    fn read(&mut self, variable: Variable) -> Result<i64, Stop> {
        let Variable::Named(name) = variable else {
            return Ok(self.simulator.half_cycles as i64);
        };
        let word = match self.target(name)? {
            Target::Pin(pin) => self.simulator.pin(pin),
            Target::State(cell, address) => self.simulator.stored(cell, address),
        };
        Ok(word.cast_signed().into())
    }

    fn set(&mut self, variable: Variable, value: i16) -> Result<(), Stop> {
        let Variable::Named(number) = variable else {
            unreachable!("the parser refuses to set `time`");
        };
        let netlist = self.simulator.netlist;
        let name = quoted(&self.script.names[usize::from(number)]);
        match self.target(number)? {
            Target::Pin(pin) if pin < netlist.input_count => {
                let width = netlist.pins[pin].bits.len();
                if i32::from(value) >= 1 << width {
                    return Err(self.error(
                        format!("{value} does not fit {name}, whose width is {width}"),
                        None,
                    ));
                }
                self.simulator.set_input(pin, value.cast_unsigned());
            }
            Target::State(cell, address) if netlist.cells[cell].name != Some("Keyboard") => {
                self.simulator
                    .store(cell, address, &[value.cast_unsigned()]);
            }
            _ => {
                return Err(self.error(
                    format!("{name} is not an input, so a script cannot set it"),
                    None,
                ));
            }
        }
        Ok(())
    }

    fn block(&mut self, statements: &'a [Statement]) -> Result<(), Stop> {
        if !(self.should_continue)() {
            return Err(Stop::Unfinished);
        }
        statements
            .iter()
            .try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &'a Statement) -> Result<(), Stop> {
        self.last = statement;
        let number = self.numbers[&std::ptr::from_ref(statement)];
        match &statement.command {
            Command::Load(_) => {
                self.trace.push(number);
                self.simulator = Simulator::new(self.simulator.netlist);
                self.record();
            }
            Command::CompareTo(_) => self.trace.push(number),
            Command::OutputList(items) => {
                for item in items {
                    self.read(item.variable)?;
                }
                self.items = items;
                self.trace.push(number);
            }
            Command::Output => self.output(number)?,
            Command::Set(variable, value) => self.set(*variable, *value)?,
            Command::Repeat(count, body) => (0..*count).try_for_each(|_| self.block(body))?,
            &Command::While(left, op, right, ref body) => {
                self.while_loop((left, op, right), body)?
            }
            Command::Chip(command) => self.chip_command(command)?,
            Command::OutputFile(_) => {}
            Command::ResetRam | Command::Tick => {
                unreachable!("a chip's script has no such command")
            }
        }
        if self.trace.len() as u64 > SCRIPT_OUTPUT_VALUES {
            return Err(self.error(
                format!("the script's output is over the limit of {SCRIPT_OUTPUT_VALUES} values"),
                None,
            ));
        }
        Ok(())
    }

    fn output(&mut self, number: i64) -> Result<(), Stop> {
        self.rows += 1;
        if self.last_row == Some(self.rows) {
            return Err(Stop::AtRow);
        }
        self.trace.push(number);
        for item in self.items {
            let value = self.read(item.variable)?;
            self.trace.push(value);
        }
        self.trace.extend([self.rows as i64, 0]);
        Ok(())
    }

    fn while_loop(
        &mut self,
        (left, op, right): (Operand, Op, Operand),
        body: &'a [Statement],
    ) -> Result<(), Stop> {
        let place = self.last.place;
        // The course's Memory.tst waits in such a loop for somebody to hold a key.
        if let (Operand::Variable(Variable::Named(name)), Op::Ne, Operand::Value(key @ 1..)) =
            (left, op, right)
            && matches!(self.target(name)?, Target::Pin(_))
        {
            self.simulator.press(key.cast_unsigned());
        }
        for _ in 0..MOST_ROUNDS {
            let mut value = |operand| match operand {
                Operand::Variable(Variable::Time) => Ok(self.simulator.half_cycles as i64 / 2),
                Operand::Variable(variable) => self.read(variable),
                Operand::Value(value) => Ok(value.into()),
            };
            let ordering = value(left)?.cmp(&value(right)?);
            let holds = match op {
                Op::Eq => ordering.is_eq(),
                Op::Ne => ordering.is_ne(),
                Op::Lt => ordering.is_lt(),
                Op::Le => ordering.is_le(),
                Op::Gt => ordering.is_gt(),
                Op::Ge => ordering.is_ge(),
            };
            if !holds {
                return Ok(());
            }
            self.block(body)?;
        }
        Err(Stop::Ended(Ending::EndlessLoop(place, MOST_ROUNDS)))
    }

    fn chip_command(&mut self, command: &ChipCommand) -> Result<(), Stop> {
        let has_ticked = self.simulator.half_cycles % 2 == 1;
        match command {
            ChipCommand::Eval => self.simulator.evaluate(),
            ChipCommand::Tick if !has_ticked => self.simulator.tick(),
            ChipCommand::Tock if has_ticked => self.simulator.tock(),
            ChipCommand::Tick | ChipCommand::Tock => {
                return Err(self.error(
                    "`tick` and `tock` must alternate, starting with `tick`".into(),
                    None,
                ));
            }
            ChipCommand::LoadRom(file) => {
                let mut words = self.roms[file].clone();
                words.resize(MEMORY_WORDS, 0);
                let cell = self.cell_named("ROM32K")?;
                self.simulator.store(cell, 0, &words);
            }
        }
        self.record();
        if (self.should_continue)() {
            Ok(())
        } else {
            Err(Stop::Unfinished)
        }
    }

    fn record(&mut self) {
        if let Some((name, waveform)) = &mut self.waveform {
            waveform.record(name, &self.simulator);
        }
    }
}
