// A part of the runner: reading its input, and the image in it. `crates/formats/src/runner_input/` writes the input.
// It also writes what comes before this text: `runner_word_bits`, the memory map, and an enum for each set of codes.

$option --c-include hackbuild_runner.h

type cell = bits(64)

val runner_cell  = impure { c: "runner_cell" } : cell -> cell
val runner_put   = impure { c: "runner_put" } : (cell, cell) -> unit
val runner_emit  = impure { c: "runner_emit" } : cell -> unit
val runner_flush = impure { c: "runner_flush" } : unit -> unit

val runner_int = pure { c: "runner_int" } : cell -> range(-9223372036854775808, 9223372036854775807)
function runner_int(x) = signed(x)

val runner_index = pure { c: "runner_int" } : bits(15) -> range(0, 32767)
function runner_index(x) = unsigned(x)

let runner_zero : cell = 0x0000000000000000
let runner_one  : cell = 0x0000000000000001

function runner_word(x : cell) -> word = x[sizeof(runner_word_bits) - 1 .. 0]
function runner_signed(x : word) -> cell = sail_sign_extend(x, 64)
function runner_address(x : bits(15)) -> cell = sail_zero_extend(x, 64)
function runner_after(at : bits(15)) -> bits(15) = at + 0b000000000000001
function runner_min(x : cell, y : cell) -> cell = if runner_int(x) < runner_int(y) then x else y

// Gives every register its first value again, the model's and the runner's alike, and each variable of the model's C.
val runner_initialise = impure { c: "runner_initialise" } : unit -> unit

register runner_position : cell = 0x0000000000000000

function runner_next() -> cell = {
  let value = runner_cell(runner_position);
  runner_position = runner_position + runner_one;
  value
}

function runner_next_address() -> bits(15) = runner_next()[14 .. 0]

// What is at each ROM address. `Split` is code that both sets A and jumps. `Idle` is code in a known idle loop.
$[no_enum_number_conversions]
enum runner_slot = { Runner_Empty, Runner_Code, Runner_Split, Runner_Halt, Runner_Idle }

val runner_slot_at     = impure { c: "runner_slot" } : program_counter -> runner_slot
val runner_set_slot    = impure { c: "runner_set_slot" } : (program_counter, runner_slot) -> unit
val runner_clear_slots = impure { c: "runner_clear_slots" } : unit -> unit

function runner_is_empty(pc : program_counter) -> bool = match runner_slot_at(pc) { Runner_Empty => true, _ => false }
function runner_is_plain(pc : program_counter) -> bool = match runner_slot_at(pc) { Runner_Code => true, _ => false }
function runner_is_code(pc : program_counter) -> bool =
  match runner_slot_at(pc) { Runner_Code => true, Runner_Split => true, _ => false }

$ifdef HACKBUILD_READ_RAM
function runner_ram(at : bits(15)) -> word = read_ram(at)
$else
function runner_ram(at : bits(15)) -> word = RAM[runner_index(at)]
$endif
function runner_set_ram(at : bits(15), value : word) -> unit = RAM[runner_index(at)] = value

// An image is its length, the position of its counts or zero, then its words. Bit 32 is set in one that has a label.
register runner_image : cell = 0x0000000000000000

function runner_image_cell(at : cell) -> cell = runner_cell(runner_image + 0x0000000000000002 + at)
