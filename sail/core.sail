// The Hack CPU. A profile sets `word_bits`, includes this file, and defines `encdec`.

default Order dec
$include <prelude.sail>

// ---- State. All of it starts at zero. ----

type word            = bits(word_bits)
type address         = bits(15)
type program_counter = bits(15)

let zero_word : word = sail_zeros(sizeof(word_bits))

register ROM : vector(32768, word) = vector_init(32768, zero_word)
register RAM : vector(32768, word) = vector_init(32768, zero_word)
register A   : word = zero_word
register D   : word = zero_word
register PC  : program_counter = sail_zeros(15)

$include "memory.sail"

// ---- Instructions ----

// A profile may add clauses to this, and to `execute`.
scattered union instruction

union clause instruction = AInstruction : bits(word_bits - 1)
//                                         a        comp     dest     jump
union clause instruction = CInstruction : (bits(1), bits(6), bits(3), bits(3))

union exception = {
  HackIllegalInstruction : word,
}

val encdec : instruction <-> word

function fetch_hack(pc : program_counter) -> word = ROM[index(pc)]

function decode_hack(encoded : word) -> instruction =
  if encdec_backwards_matches(encoded) then encdec_backwards(encoded) else throw HackIllegalInstruction(encoded)

// ---- Semantics ----

// Each control bit is one gate, so all 64 settings have a meaning, with or without a mnemonic.
function alu(control : bits(6), x : word, y : word) -> word = {
  let x   : word = if control[5] == bitone then zero_word else x;
  let x   : word = if control[4] == bitone then not_vec(x) else x;
  let y   : word = if control[3] == bitone then zero_word else y;
  let y   : word = if control[2] == bitone then not_vec(y) else y;
  let out : word = if control[1] == bitone then x + y else x & y;
  if control[0] == bitone then not_vec(out) else out
}

// The three bits ask for a jump when `out` is negative, zero and positive.
function should_jump(jump : bits(3), out : word) -> bool =
  if      out[sizeof(word_bits) - 1] == bitone then jump[2] == bitone
  else if out == zero_word                     then jump[1] == bitone
  else                                              jump[0] == bitone

function ram_address(value : word) -> address = value[14 .. 0]

// PC has 15 bits, so the address after 32767 is 0.
function next_pc() -> program_counter = PC + 0b000_0000_0000_0001

function store_and_jump(out : word, target : address, dest : bits(3), jump : bits(3)) -> unit = {
  if dest[2] == bitone then A = out;
  if dest[1] == bitone then D = out;
  if dest[0] == bitone then write_ram(target, out);
  PC = if should_jump(jump, out) then target else next_pc()
}

val execute : instruction -> unit
scattered function execute

function clause execute(AInstruction(value)) = {
  A  = 0b0 @ value;
  PC = next_pc()
}

function clause execute(CInstruction(a, comp, dest, jump)) = {
  // M and the jump target come from A as it was before this instruction.
  let target = ram_address(A);
  store_and_jump(alu(comp, D, if a == 0b1 then read_ram(target) else A), target, dest, jump)
}

// An illegal word throws in `decode_hack`, before any state changes.
function hack_step() -> unit = execute(decode_hack(fetch_hack(PC)))
