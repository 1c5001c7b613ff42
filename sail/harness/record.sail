// What a run keeps track of, and the result record that it ends with. Every driver uses this, and so does the runner.

val driver_print   = impure "print_endline" : string -> unit
val driver_write   = impure "prerr_endline" : string -> unit

register driver_steps   : bits(64) = 0x0000000000000000
register driver_illegal : bool = false
// What the model threw, once `driver_illegal` is set.
register driver_illegal_word : word

// The last eight jumps, newest lowest, so that a failure can show how it got there.
// Each takes 32 bits: a 1, the address it left, a 0, the address it reached.
register driver_jumps_0 : bits(64) = 0x0000000000000000
register driver_jumps_1 : bits(64) = 0x0000000000000000
register driver_jumps_2 : bits(64) = 0x0000000000000000
register driver_jumps_3 : bits(64) = 0x0000000000000000

function driver_note_jump(origin : program_counter) -> unit =
  if PC != origin + 0b000000000000001 then {
    driver_jumps_3 = driver_jumps_3[31 .. 0] @ driver_jumps_2[63 .. 32];
    driver_jumps_2 = driver_jumps_2[31 .. 0] @ driver_jumps_1[63 .. 32];
    driver_jumps_1 = driver_jumps_1[31 .. 0] @ driver_jumps_0[63 .. 32];
    driver_jumps_0 = driver_jumps_0[31 .. 0] @ 0b1 @ origin @ 0b0 @ PC
  }

// The C binding keeps arbitrary-precision integers out of the run loop.
val driver_index = pure { c: "fast_unsigned" } : bits(16) -> range(0, 65535)
function driver_index(x) = unsigned(x)

// hackbuild defines this for a model whose `read_ram` does more than read the register, and has no side effect.
$ifdef HACKBUILD_READ_RAM
function driver_cell(at : bits(15)) -> word = read_ram(at)
$else
function driver_cell(at : bits(15)) -> word = RAM[unsigned(at)]
$endif
function driver_ram(at : int) -> word = driver_cell(get_slice_int(15, at, 0))

function driver_show(name : string, value : word) -> unit = print_bits(name, value)

function driver_print_state() -> unit = {
  driver_show("A  = ", A);
  driver_show("D  = ", D);
  print_bits("PC = ", PC);
  driver_show("R0 = ", RAM[0]);
  driver_show("R1 = ", RAM[1]);
  driver_show("R2 = ", RAM[2]);
  driver_show("R3 = ", RAM[3]);
  driver_show("R4 = ", RAM[4]);
  driver_show("R5 = ", RAM[5]);
  driver_show("R6 = ", RAM[6]);
  driver_show("R7 = ", RAM[7])
}

function driver_field(name : string, value : bits(64)) -> unit = prerr_bits(name, value)
function driver_word(name : string, value : word) -> unit = prerr_bits(name, value)

// The record goes to standard error, and it alone decides the verdict.
function driver_begin_record(stop : string) -> unit = {
  driver_write("\nhackbuild-record 1");
  driver_write(stop);
  driver_field("steps ", driver_steps);
  driver_word("A ", A);
  driver_word("D ", D);
  prerr_bits("PC ", PC);
  driver_word("word ", driver_illegal_word);
  driver_word("R ", RAM[0]);
  driver_word("R ", RAM[1]);
  driver_word("R ", RAM[2]);
  driver_word("R ", RAM[3]);
  driver_word("R ", RAM[4]);
  driver_word("R ", RAM[5]);
  driver_word("R ", RAM[6]);
  driver_word("R ", RAM[7]);
  driver_field("jumps ", driver_jumps_3);
  driver_field("jumps ", driver_jumps_2);
  driver_field("jumps ", driver_jumps_1);
  driver_field("jumps ", driver_jumps_0)
}

register driver_passed : bool = true

function driver_fail(message : string) -> unit = {
  driver_print(message);
  driver_passed = false
}

// Unlike `assert`, this goes on after a failure, so that every assertion is reported.
function driver_check(holds : bool, found : word, failure : string) -> unit =
  if holds then driver_word("holds ", found)
  else {
    driver_word("fails ", found);
    driver_fail(failure)
  }

// Comparing through `int` parameters keeps each program's numbers away from the type checker's solver.
function driver_less(x : int, y : int) -> bool = x < y
function driver_at_most(x : int, y : int) -> bool = x <= y
function driver_greater(x : int, y : int) -> bool = x > y
function driver_at_least(x : int, y : int) -> bool = x >= y
function driver_signed(x : word) -> int = signed(x)
function driver_unsigned(x : word) -> int = unsigned(x)

function driver_end_record(success : string) -> unit = {
  if driver_passed then driver_print(success);
  driver_print_state();
  driver_write("hackbuild-record end");
  assert(driver_passed, "the program did not pass")
}

// Starts the record with the reason for stopping, and says whether the assertions are to be checked.
function driver_completed(halted : bool, inside : bool, at_limit : string) -> bool =
  if driver_illegal then {
    driver_begin_record("stop illegal");
    driver_show("illegal instruction ", driver_illegal_word);
    print_bits("at ROM address ", PC);
    driver_passed = false;
    false
  } else if halted then {
    driver_begin_record("stop halt");
    true
  } else if inside then {
    driver_begin_record("stop limit");
    if eq_string(at_limit, "") then () else driver_fail(at_limit);
    driver_passed
  } else {
    driver_begin_record("stop outside");
    driver_fail("program counter left the loaded ROM image");
    false
  }
