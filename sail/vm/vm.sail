// The virtual machine of the nand2tetris course, with the run-time checks of the course's desktop emulator.
//
// A program is a list of commands, in which a loader has replaced each name by a number. Commands are numbered from 0
// across all the files, and labels count. `crates/formats/src/vm/link.rs` is that loader.

default Order dec

$include <prelude.sail>

// ---- Memory ----

type word            = bits(16)
type address         = bits(15)
type program_counter = bits(15)

register RAM : vector(32768, word) = vector_init(32768, 0x0000)

// The Sail bodies are the definition. The C bindings do the same without arbitrary-precision integers.
$option --c-include vm_memory.h

val vm_index = pure { c: "vm_index" } : address -> range(0, 32767)
function vm_index(at) = unsigned(at)

val vm_signed = pure { c: "vm_signed" } : word -> range(-32768, 32767)
function vm_signed(value) = signed(value)

val vm_store = impure { c: "vm_store" } : (address, word) -> unit
function vm_store(at, value) = RAM[unsigned(at)] = value

function read_ram(at : word) -> word = RAM[vm_index(at[14 .. 0])]
function write_ram(at : word, value : word) -> unit = vm_store(at[14 .. 0], value)

// The addresses of the pointers, and of the two cells that `return` uses.
function SP()   -> word = 0x0000
function LCL()  -> word = 0x0001
function ARG()  -> word = 0x0002
function THIS() -> word = 0x0003
function THAT() -> word = 0x0004
function R13()  -> word = 0x000D
function R14()  -> word = 0x000E

// A range of addresses, with both ends included.
struct extent = { lowest : word, highest : word }

function extent_of(lowest : word, highest : word) -> extent = struct { lowest = lowest, highest = highest }

function is_within(at : word, range : extent) -> bool =
  vm_signed(range.lowest) <= vm_signed(at) & vm_signed(at) <= vm_signed(range.highest)

function at_least(bound : word, value : word) -> word = if vm_signed(value) < vm_signed(bound) then bound else value

// The memory map: 5..12, 16..254, 256..2047, 2048..16383, and all of memory up to the keyboard at 24576.
function temp_cells()   -> extent = extent_of(0x0005, 0x000C)
function static_cells() -> extent = extent_of(0x0010, 0x00FE)
function stack_cells()  -> extent = extent_of(0x0100, 0x07FF)
function heap_cells()   -> extent = extent_of(0x0800, 0x3FFF)
function all_cells()    -> extent = extent_of(0x0000, 0x6000)

// ---- Commands ----

$[no_enum_number_conversions]
enum segment = { Constant, Local, Argument, This, That, Pointer, Temp, Static }

union command = {
  Add : unit, Sub : unit, Neg : unit, Eq : unit, Gt : unit, Lt : unit, And : unit, Or : unit, Not : unit,
  Push : (segment, word),
  Pop : (segment, word),
  Label : unit,
  Goto : program_counter,
  IfGoto : program_counter,
  // The number of locals, and the first and last address of the statics of the function's class.
  Function : (word, word, word),
  // The function, and the number of arguments.
  Call : (program_counter, word),
  Return : unit,
  // There is no command at this address.
  Missing : unit,
}

function decode_segment(code : word) -> segment =
  match code {
    0x0000 => Constant, 0x0001 => Local, 0x0002 => Argument, 0x0003 => This,
    0x0004 => That, 0x0005 => Pointer, 0x0006 => Temp, _ => Static,
  }

// A command is stored as its code and three operands.
function decode_command(encoded : bits(64)) -> command = {
  let x = encoded[47 .. 32];
  let y = encoded[31 .. 16];
  match encoded[55 .. 48] {
    0x01 => Add(), 0x02 => Sub(), 0x03 => Neg(), 0x04 => Eq(), 0x05 => Gt(),
    0x06 => Lt(), 0x07 => And(), 0x08 => Or(), 0x09 => Not(),
    0x0A => Push(decode_segment(x), y),
    0x0B => Pop(decode_segment(x), y),
    0x0C => Label(),
    0x0D => Goto(x[14 .. 0]),
    0x0E => IfGoto(x[14 .. 0]),
    0x0F => Function(x, y, encoded[15 .. 0]),
    0x10 => Call(x[14 .. 0], y),
    0x11 => Return(),
    _    => Missing(),
  }
}

register PROGRAM : vector(32768, bits(64)) = vector_init(32768, 0x0000000000000000)
register PC      : program_counter = 0b000_0000_0000_0000

function is_label(at : program_counter) -> bool = PROGRAM[vm_index(at)][55 .. 48] == 0x0C
function is_missing(at : program_counter) -> bool = PROGRAM[vm_index(at)][55 .. 48] == 0x00

// ---- Checks ----

// The reasons for which a command is refused. The exception also has the value or the address at fault.
$[no_enum_number_conversions]
enum fault_kind = {
  NoMoreCommands, StackOverflow, OutsideSegment, ThisOutsideHeap, ThatOutsideMemory, MissingReturn,
  NoClassFile, NowhereToReturn, BadFrame, BadReturnAddress, PopToConstant,
}

union exception = { VmFault : (fault_kind, word) }

function require(holds : bool, reason : fault_kind, culprit : word) -> unit =
  if not_bool(holds) then throw VmFault(reason, culprit)

// The cells that each segment may address now. They are no part of RAM.
register LOCALS    : extent = stack_cells()
register ARGUMENTS : extent = stack_cells()
register STATICS   : extent = static_cells()
register THAT_LOWEST : word = 0x0800

// The address after the running function's locals.
register LOCALS_END : word = 0x0100

// The values of LOCALS_END and STATICS in each function that has called another. The stack has no room for 512 frames.
register CALLERS : vector(512, bits(48)) = vector_init(512, 0x000000000000)
register DEPTH   : bits(9) = 0b0_0000_0000

val caller_index = pure { c: "vm_index" } : bits(9) -> range(0, 511)
function caller_index(depth) = unsigned(depth)

// Whether the last command is the one just before PC, and did not jump.
register HAS_FALLEN_THROUGH : bool = false

// ---- The stack and the segments ----

function set_stack_pointer(top : word) -> unit = {
  require(is_within(top, stack_cells()), StackOverflow, top);
  write_ram(SP(), top)
}

function push(value : word) -> unit = {
  let top = read_ram(SP());
  set_stack_pointer(top + 0x0001);
  write_ram(top, value)
}

function pop() -> word = {
  let top = sub_bits(read_ram(SP()), 0x0001);
  set_stack_pointer(top);
  read_ram(top)
}

function checked(at : word, range : extent) -> word = {
  require(is_within(at, range), OutsideSegment, at);
  at
}

function address_in(part : segment, offset : word) -> word =
  match part {
    Local    => checked(read_ram(LCL()) + offset, LOCALS),
    Argument => checked(read_ram(ARG()) + offset, ARGUMENTS),
    This     => checked(read_ram(THIS()) + offset, heap_cells()),
    That     => checked(read_ram(THAT()) + offset, extent_of(THAT_LOWEST, all_cells().highest)),
    Temp     => checked(temp_cells().lowest + offset, temp_cells()),
    Static   => checked(STATICS.lowest + offset, STATICS),
    _        => throw VmFault(PopToConstant, offset),
  }

// The desktop emulator does nothing for an index above 1, both here and in `pop_pointer`.
function push_pointer(offset : word) -> unit =
  if offset == 0x0000 then push(read_ram(THIS())) else if offset == 0x0001 then push(read_ram(THAT()))

function pop_pointer(offset : word) -> unit =
  if offset == 0x0000 then {
    let value = pop();
    require(vm_signed(value) <= 0 | is_within(value, heap_cells()), ThisOutsideHeap, value);
    write_ram(THIS(), value)
  } else if offset == 0x0001 then {
    let value = pop();
    // The OS sets THAT to 0 in order to reach all of memory.
    require(value == 0x0000 | is_within(value, extent_of(heap_cells().lowest, all_cells().highest)), ThatOutsideMemory, value);
    write_ram(THAT(), value);
    THAT_LOWEST = value
  }

function truth(holds : bool) -> word = if holds then 0xFFFF else 0x0000

// ---- Functions ----

function enter_function(locals : word, statics : extent) -> unit = {
  require(not_bool(HAS_FALLEN_THROUGH), MissingReturn, 0x0000);
  // The loader gives the address 0 to the statics of a class that has no file.
  require(statics.lowest != 0x0000, NoClassFile, 0x0000);
  let first = read_ram(SP());
  LOCALS_END = first + locals;
  require(is_within(LOCALS_END, stack_cells()), StackOverflow, LOCALS_END);
  while read_ram(SP()) != LOCALS_END do push(0x0000);
  LOCALS = extent_of(first, sub_bits(LOCALS_END, 0x0001));
  STATICS = statics
}

function build_frame(return_address : program_counter, arguments : word) -> unit = {
  let first = sub_bits(read_ram(SP()), arguments);
  push(0b0 @ return_address);
  push(read_ram(LCL()));
  push(read_ram(ARG()));
  push(read_ram(THIS()));
  push(read_ram(THAT()));
  write_ram(ARG(), first);
  write_ram(LCL(), read_ram(SP()));
  ARGUMENTS = extent_of(first, sub_bits(first + arguments, 0x0001));
  CALLERS[caller_index(DEPTH)] = LOCALS_END @ STATICS.lowest @ STATICS.highest;
  DEPTH = DEPTH + 0b0_0000_0001;
  LOCALS_END = read_ram(SP())
}

// Gives the caller its own limits again. A frame that a script has made up has no caller.
function restore_limits() -> unit =
  if DEPTH == 0b0_0000_0000 then STATICS = static_cells()
  else {
    DEPTH = sub_bits(DEPTH, 0b0_0000_0001);
    let caller = CALLERS[caller_index(DEPTH)];
    LOCALS_END = caller[47 .. 32];
    STATICS = extent_of(caller[31 .. 16], caller[15 .. 0]);
    LOCALS = extent_of(at_least(stack_cells().lowest, read_ram(LCL())), sub_bits(LOCALS_END, 0x0001));
    ARGUMENTS = extent_of(read_ram(ARG()), sub_bits(read_ram(LCL()), 0x0006));
    THAT_LOWEST = at_least(heap_cells().lowest, read_ram(THAT()))
  }

// Returns the address at which the caller goes on.
function leave_function() -> program_counter = {
  let frame = read_ram(LCL());
  let result = read_ram(ARG());
  require(frame != 0x0000, NowhereToReturn, frame);
  require(is_within(frame, all_cells()) & vm_signed(frame) >= 5, BadFrame, frame);
  require(is_within(result, all_cells()), BadFrame, result);
  LOCALS_END = read_ram(SP());
  // The return address is saved first, because a function without arguments has its result stored over that address.
  write_ram(R13(), frame);
  write_ram(R14(), read_ram(sub_bits(frame, 0x0005)));
  write_ram(result, read_ram(sub_bits(read_ram(SP()), 0x0001)));
  write_ram(SP(), read_ram(ARG()) + 0x0001);
  write_ram(THAT(), read_ram(sub_bits(frame, 0x0001)));
  write_ram(THIS(), read_ram(sub_bits(frame, 0x0002)));
  write_ram(ARG(), read_ram(sub_bits(frame, 0x0003)));
  write_ram(LCL(), read_ram(sub_bits(frame, 0x0004)));
  restore_limits();
  let target = read_ram(R14());
  require(vm_signed(target) >= 0 & not_bool(is_missing(target[14 .. 0])), BadReturnAddress, target);
  target[14 .. 0]
}

// ---- Steps ----

// Returns the first command after PC that is not a label. Labels cost no step unless PC starts at one.
function following() -> program_counter = {
  var next = PC + 0b000_0000_0000_0001;
  while is_label(next) do next = next + 0b000_0000_0000_0001;
  next
}

function advance() -> unit = {
  let next = following();
  HAS_FALLEN_THROUGH = next == PC + 0b000_0000_0000_0001;
  PC = next
}

function jump(target : program_counter) -> unit = {
  HAS_FALLEN_THROUGH = false;
  PC = target
}

// A command that is refused leaves PC at itself.
function execute(current : command) -> unit =
  match current {
    Add() => { let y = pop(); let x = pop(); push(x + y); advance() },
    Sub() => { let y = pop(); let x = pop(); push(sub_bits(x, y)); advance() },
    Neg() => { push(sub_bits(0x0000, pop())); advance() },
    Eq()  => { let y = pop(); let x = pop(); push(truth(x == y)); advance() },
    Gt()  => { let y = pop(); let x = pop(); push(truth(vm_signed(x) > vm_signed(y))); advance() },
    Lt()  => { let y = pop(); let x = pop(); push(truth(vm_signed(x) < vm_signed(y))); advance() },
    And() => { let y = pop(); let x = pop(); push(x & y); advance() },
    Or()  => { let y = pop(); let x = pop(); push(x | y); advance() },
    Not() => { push(not_vec(pop())); advance() },
    Push(part, offset) => {
      match part {
        Constant => push(offset),
        Pointer  => push_pointer(offset),
        _        => push(read_ram(address_in(part, offset))),
      };
      advance()
    },
    Pop(part, offset) => {
      match part {
        Pointer => pop_pointer(offset),
        _       => { let at = address_in(part, offset); write_ram(at, pop()) },
      };
      advance()
    },
    Label()        => advance(),
    Goto(target)   => jump(target),
    IfGoto(target) => if pop() != 0x0000 then jump(target) else advance(),
    Function(locals, lowest, highest) => { enter_function(locals, extent_of(lowest, highest)); advance() },
    Call(target, arguments) => { build_frame(following(), arguments); jump(target) },
    Return()  => jump(leave_function()),
    Missing() => throw VmFault(NoMoreCommands, 0x0000),
  }

// Starts a program at the command `start`. That command gets no frame, even if it is the `function` of Sys.init.
function vm_boot(start : program_counter) -> unit = {
  write_ram(SP(), stack_cells().lowest);
  jump(start)
}

function vm_step() -> unit = execute(decode_command(PROGRAM[vm_index(PC)]))
