// Conformance tests of the VM's model. `tests/e2e/vm/conformance.rs` runs this file.

$include <generic_equality.sail>

function reset() -> unit = {
  vm_boot(0b000_0000_0000_0000);
  DEPTH = 0b0_0000_0000;
  LOCALS = stack_cells();
  ARGUMENTS = stack_cells();
  STATICS = static_cells();
  THAT_LOWEST = heap_cells().lowest
}

function top() -> word = read_ram(sub_bits(read_ram(SP()), 0x0001))

// Returns what a command makes of two operands, and checks that it leaves one value in their place.
function result(operation : command, x : word, y : word) -> word = {
  reset();
  execute(Push(Constant, x));
  execute(Push(Constant, y));
  execute(operation);
  assert(read_ram(SP()) == 0x0101, "a binary command leaves one value");
  top()
}

function is_refused(current : command, expected : fault_kind) -> bool =
  try { execute(current); false } catch { VmFault(reason, _) => reason == expected }

function test_arithmetic() -> unit = {
  assert(result(Add(), 0x7FFF, 0x0001) == 0x8000, "add wraps around");
  assert(result(Sub(), 0x0009, 0x0004) == 0x0005, "sub subtracts the top");
  assert(result(And(), 0x0FF0, 0x00FF) == 0x00F0, "and is bitwise");
  assert(result(Or(), 0x0FF0, 0x00FF) == 0x0FFF, "or is bitwise");
  execute(Not());
  assert(top() == 0xF000, "not is bitwise");
  execute(Neg());
  assert(top() == 0x1000 & read_ram(SP()) == 0x0101, "neg replaces the top")
}

function test_comparisons() -> unit = {
  assert(result(Eq(), 0x0003, 0x0003) == 0xFFFF & result(Eq(), 0x0003, 0x8003) == 0x0000, "eq gives -1 or 0");
  assert(result(Gt(), 0x0003, 0x0003) == 0x0000 & result(Lt(), 0x0003, 0x0003) == 0x0000, "gt and lt are strict");
  assert(result(Gt(), 0x7FFF, 0x8000) == 0xFFFF, "gt is signed and does not overflow");
  assert(result(Lt(), 0x8000, 0x7FFF) == 0xFFFF, "lt is signed and does not overflow")
}

// Checks that a cell of a segment is at `at`, for both `pop` and `push`.
function check_cell(part : segment, offset : word, at : word) -> unit = {
  execute(Push(Constant, at + 0x1000));
  execute(Pop(part, offset));
  assert(read_ram(at) == at + 0x1000, "pop stores to the segment's cell");
  execute(Push(part, offset));
  assert(top() == at + 0x1000, "push reads the segment's cell")
}

function test_segments() -> unit = {
  reset();
  write_ram(LCL(), 0x0200);
  write_ram(ARG(), 0x0300);
  check_cell(Pointer, 0x0000, THIS());
  check_cell(Pointer, 0x0001, THAT());
  check_cell(Local, 0x0002, 0x0202);
  check_cell(Argument, 0x0003, 0x0303);
  check_cell(This, 0x0004, 0x1007);
  check_cell(That, 0x0005, 0x1009);
  check_cell(Temp, 0x0007, 0x000C);
  check_cell(Static, 0x0008, 0x0018)
}

function test_jumps() -> unit = {
  let target = 0b000_0000_0100_0000;
  reset();
  execute(Push(Constant, 0x0000));
  execute(IfGoto(target));
  assert(unsigned(PC) == 2 & read_ram(SP()) == 0x0100, "if-goto pops a zero and goes on");
  execute(Push(Constant, 0x0002));
  execute(IfGoto(target));
  assert(PC == target, "if-goto jumps on any other value");
  PROGRAM[65] = 0x000C000000000000;
  execute(Push(Constant, 0x0000));
  assert(unsigned(PC) == 66, "a label costs no step")
}

function test_functions() -> unit = {
  reset();
  // The command after the call is an `add`.
  PROGRAM[2] = 0x0001000000000000;
  write_ram(LCL(), 0x0111);
  write_ram(ARG(), 0x0122);
  write_ram(THIS(), 0x0833);
  write_ram(THAT(), 0x0844);
  write_ram(0x0106, 0xDEAD);
  execute(Push(Constant, 0x0007));
  execute(Call(0b000_0000_0001_0000, 0x0001));
  assert(read_ram(0x0101) == 0x0002, "call pushes the return address first");
  assert(read_ram(0x0102) == 0x0111 & read_ram(0x0105) == 0x0844, "call saves the pointers in order");
  assert(read_ram(ARG()) == 0x0100 & read_ram(LCL()) == 0x0106, "call sets ARG and LCL");
  execute(Function(0x0001, 0x0014, 0x0015));
  assert(top() == 0x0000 & read_ram(SP()) == 0x0107, "function sets its locals to zero");
  assert(is_refused(Push(Local, 0x0001), OutsideSegment), "a function has only its own locals");
  assert(is_refused(Push(Argument, 0x0001), OutsideSegment), "a function has only the arguments passed");
  check_cell(Static, 0x0001, 0x0015);
  check_cell(Pointer, 0x0000, THIS());
  execute(Return());
  assert(unsigned(PC) == 2 & read_ram(SP()) == 0x0101 & top() == 0x1003, "return replaces the arguments");
  assert(read_ram(LCL()) == 0x0111 & read_ram(ARG()) == 0x0122, "return restores LCL and ARG");
  assert(read_ram(THIS()) == 0x0833 & read_ram(THAT()) == 0x0844, "return restores THIS and THAT");

  reset();
  PROGRAM[1] = 0x0001000000000000;
  execute(Call(0b000_0000_0001_0000, 0x0000));
  execute(Push(Constant, 0x0063));
  execute(Return());
  assert(unsigned(PC) == 1 & top() == 0x0063, "a result may replace the return address")
}

function test_checks() -> unit = {
  reset();
  assert(is_refused(Add(), StackOverflow), "an empty stack cannot be popped");
  write_ram(SP(), 0x07FF);
  assert(is_refused(Push(Constant, 0x0000), StackOverflow), "the stack ends before the heap");
  assert(is_refused(Push(Temp, 0x0008), OutsideSegment), "temp has eight cells");
  reset();
  execute(Push(Constant, 0x07FF));
  assert(is_refused(Pop(Pointer, 0x0000), ThisOutsideHeap), "THIS points into the heap");
  execute(Push(Constant, 0x6001));
  assert(is_refused(Pop(Pointer, 0x0001), ThatOutsideMemory), "THAT ends at the keyboard");
  assert(is_refused(Function(0x0000, 0x0010, 0x0010), MissingReturn), "no command falls into a function");
  write_ram(LCL(), 0x0000);
  assert(is_refused(Return(), NowhereToReturn), "return needs a frame");
  assert(is_refused(Missing(), NoMoreCommands), "a program does not end by itself")
}

function main() -> unit = {
  test_arithmetic();
  test_comparisons();
  test_segments();
  test_jumps();
  test_functions();
  test_checks()
}
