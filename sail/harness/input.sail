// The runner, part 1: reading its input, and the image in it. `src/hack/runner_input.rs` writes the input.
// It also writes what comes before this text: `runner_word_bits`, the memory map, and an enum for each set of codes.

$option --c-include hackbuild_runner.h

type cell = bits(64)

val runner_cell  = impure { c: "runner_cell" } : cell -> cell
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
function runner_flag(x : bool) -> cell = if x then runner_one else runner_zero

register runner_position : cell = 0x0000000000000000

function runner_next() -> cell = {
  let value = runner_cell(runner_position);
  runner_position = runner_position + runner_one;
  value
}

function runner_next_address() -> bits(15) = runner_next()[14 .. 0]

// What is at each ROM address.
$[no_enum_number_conversions]
enum runner_slot = { Runner_Empty, Runner_Code, Runner_Halt }
register runner_slots : vector(32768, runner_slot) = vector_init(32768, Runner_Empty)

function runner_slot_at(pc : program_counter) -> runner_slot = runner_slots[runner_index(pc)]
function runner_is_empty(pc : program_counter) -> bool = match runner_slot_at(pc) { Runner_Empty => true, _ => false }
function runner_is_code(pc : program_counter) -> bool = match runner_slot_at(pc) { Runner_Code => true, _ => false }

function runner_store(at : bits(15), value : word, slot : runner_slot) -> unit = {
  ROM[runner_index(at)] = value;
  runner_slots[runner_index(at)] = slot
}

function runner_rom(at : bits(15)) -> word = ROM[runner_index(at)]
function runner_ram(at : bits(15)) -> word = RAM[runner_index(at)]
function runner_set_ram(at : bits(15), value : word) -> unit = RAM[runner_index(at)] = value

// An image is its length, then its words.
function runner_load(image : cell) -> unit = {
  var at = runner_zero;
  while at != runner_cell(image) do {
    runner_store(at[14 .. 0], runner_word(runner_cell(image + runner_one + at)), Runner_Code);
    at = at + runner_one
  }
}

register runner_max_steps : cell = 0x0000000000000000

function execution_should_continue(pc : program_counter, steps : cell) -> bool =
  runner_is_code(pc) & steps != runner_max_steps
