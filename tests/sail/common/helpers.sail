// What the conformance tests share. Each test in ../hack16 and ../hack32 includes what it needs from this folder.

// A number as a word, in two's complement.
function w(n : int) -> word = get_slice_int(sizeof(word_bits), n, 0)

function at(n : int) -> program_counter = get_slice_int(15, n, 0)

function set_registers(a : int, d : int, pc : int) -> unit = {
  A = w(a);
  D = w(d);
  PC = at(pc)
}

// Runs one instruction the whole way: from ROM, through the decoder.
function step(decoded : instruction) -> unit = {
  ROM[unsigned(PC)] = encdec(decoded);
  hack_step()
}

let comp_zero     : bits(6) = 0b101010
let comp_d        : bits(6) = 0b001100
let comp_y        : bits(6) = 0b110000
let comp_d_plus_y : bits(6) = 0b000010
