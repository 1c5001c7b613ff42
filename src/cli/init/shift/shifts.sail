// The six shifts: a few known results, and what holds for every word.

$include "../common/helpers.sail"

function shifted(encoded : word, a : int, d : int, m : int) -> word = {
  set_registers(a, d, 0);
  RAM[unsigned(ram_address(A))] = w(m);
  ROM[0] = encoded;
  hack_step();
  D
}

function main() -> unit = {
  assert(shifted(0b101_0000000_010_000, 6, 0, 0) == w(3), "D=A>>");
  assert(shifted(0b101_0010000_010_000, 0, -5, 0) == w(-3), "D=D>>");
  assert(shifted(0b101_1000000_010_000, 9, 0, 14) == w(7), "D=M>>");
  assert(shifted(0b101_0100000_010_000, 6, 0, 0) == w(12), "D=A<<");
  assert(shifted(0b101_0110000_010_000, 0, -5, 0) == w(-10), "D=D<<");
  assert(shifted(0b101_1100000_010_000, 9, 0, 14) == w(28), "D=M<<")
}

$property
function left_doubles(x : word) -> bool = {
  D = x;
  execute(Shift(0b0, 0b1, 0b1, 0b010, 0b000));
  D == x + x
}

// It rounds down.
$property
function right_halves(x : word) -> bool = {
  D = x;
  execute(Shift(0b0, 0b0, 0b1, 0b010, 0b000));
  signed(D) + signed(D) + unsigned(x[0 .. 0]) == signed(x)
}
