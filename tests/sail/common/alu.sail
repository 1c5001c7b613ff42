// All 64 settings of the ALU against arithmetic on integers, and the 18 that have a mnemonic against their meaning.

$include "helpers.sail"

function bitwise_and(x : int, y : int) -> int = {
  var result : int = 0;
  foreach (place from 0 to (sizeof(word_bits) - 1))
    if get_slice_int(1, x, place) == 0b1 & get_slice_int(1, y, place) == 0b1 then result = result + pow2(place);
  result
}

// Inverting every bit of n gives -n - 1.
function gate(zero : bit, invert : bit, n : int) -> int = {
  let n : int = if zero == bitone then 0 else n;
  if invert == bitone then 0 - n - 1 else n
}

function expected(control : bits(6), x : int, y : int) -> word = {
  let x = gate(control[5], control[4], x);
  let y = gate(control[3], control[2], y);
  w(gate(bitzero, control[0], if control[1] == bitone then x + y else bitwise_and(x, y)))
}

function means(control : bits(6), x : int, y : int, result : int, name : string) -> unit =
  assert(alu(control, w(x), w(y)) == w(result), name)

function check(x : int, y : int) -> unit = {
  foreach (setting from 0 to 63) {
    let control = get_slice_int(6, setting, 0);
    assert(alu(control, w(x), w(y)) == expected(control, x, y), concat_str("ALU setting ", dec_str(setting)))
  };
  means(0b101010, x, y, 0, "0");
  means(0b111111, x, y, 1, "1");
  means(0b111010, x, y, -1, "-1");
  means(0b001100, x, y, x, "D");
  means(0b110000, x, y, y, "A");
  means(0b001101, x, y, 0 - x - 1, "!D");
  means(0b110001, x, y, 0 - y - 1, "!A");
  means(0b001111, x, y, 0 - x, "-D");
  means(0b110011, x, y, 0 - y, "-A");
  means(0b011111, x, y, x + 1, "D+1");
  means(0b110111, x, y, y + 1, "A+1");
  means(0b001110, x, y, x - 1, "D-1");
  means(0b110010, x, y, y - 1, "A-1");
  means(0b000010, x, y, x + y, "D+A");
  means(0b010011, x, y, x - y, "D-A");
  means(0b000111, x, y, y - x, "A-D");
  means(0b000000, x, y, bitwise_and(x, y), "D&A");
  means(0b010101, x, y, x + y - bitwise_and(x, y), "D|A")
}

function main() -> unit = {
  let top : int = pow2(sizeof(word_bits) - 1);
  let samples : vector(8, int) = [0, 1, -1, 12, 21845, 305419896, top, top - 1];
  foreach (i from 0 to 7) foreach (j from 0 to 7) check(samples[i], samples[j])
}
