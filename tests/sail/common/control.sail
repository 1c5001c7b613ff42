// What an instruction reads and writes: every destination and jump, the old A, and PC at the end of ROM.

$include "helpers.sail"

function starts_at_zero() -> unit = {
  assert(A == w(0) & D == w(0) & PC == at(0), "the registers start at zero");
  foreach (i from 0 to 32767) assert(ROM[i] == w(0) & RAM[i] == w(0), "the memories start at zero")
}

function a_instruction() -> unit = {
  set_registers(-1, 7, 3);
  step(AInstruction(sail_ones(sizeof(word_bits) - 1)));
  assert(A == w(pow2(sizeof(word_bits) - 1) - 1) & D == w(7) & PC == at(4), "@ sets A and moves on")
}

function destinations() -> unit =
  foreach (n from 0 to 7) {
    let dest = get_slice_int(3, n, 0);
    set_registers(100, 5, 10);
    RAM[100] = w(20);
    step(CInstruction(0b1, comp_d_plus_y, dest, 0b000));
    assert(A == w(if dest[2] == bitone then 25 else 100), "destination A");
    assert(D == w(if dest[1] == bitone then 25 else 5), "destination D");
    assert(RAM[100] == w(if dest[0] == bitone then 25 else 20), "destination M is at the old A");
    assert(RAM[25] == w(0), "nothing is written at the new A");
    assert(PC == at(11), "no jump")
  }

function jumps(value : int) -> unit =
  foreach (n from 0 to 7) {
    let jump = get_slice_int(3, n, 0);
    let taken = (value < 0 & jump[2] == bitone) | (value == 0 & jump[1] == bitone) | (value > 0 & jump[0] == bitone);
    set_registers(200, value, 10);
    step(CInstruction(0b0, comp_d, 0b000, jump));
    assert(PC == at(if taken then 200 else 11), concat_str("jump ", dec_str(n)))
  }

function old_a() -> unit = {
  set_registers(5, 0, 10);
  step(CInstruction(0b0, comp_zero, 0b100, 0b111));
  assert(A == w(0) & PC == at(5), "a jump goes to the old A");

  // With every higher bit set, the low 15 bits are 9.
  set_registers(9 - 32768, 0, 10);
  RAM[9] = w(77);
  step(CInstruction(0b1, comp_y, 0b010, 0b111));
  assert(D == w(77) & PC == at(9), "an address is the low 15 bits of A");
  step(CInstruction(0b0, comp_y, 0b001, 0b000));
  assert(RAM[9] == w(9 - 32768), "without the a bit, y is all of A");

  set_registers(32767, 3, 10);
  step(CInstruction(0b0, comp_d, 0b001, 0b111));
  assert(RAM[32767] == w(3) & PC == at(32767), "the last address")
}

function pc_wraps() -> unit = {
  set_registers(1, 0, 32767);
  step(CInstruction(0b0, comp_zero, 0b000, 0b000));
  assert(PC == at(0), "PC wraps after a C-instruction");
  set_registers(1, 0, 32767);
  step(AInstruction(sail_ones(sizeof(word_bits) - 1)));
  assert(PC == at(0), "PC wraps after an A-instruction")
}

function main() -> unit = {
  let top : int = pow2(sizeof(word_bits) - 1);
  starts_at_zero();
  a_instruction();
  destinations();
  let values : vector(6, int) = [0 - top, -1, 0, 1, tdiv_int(top, 2), top - 1];
  foreach (i from 0 to 5) jumps(values[i]);
  // Negative in 16 bits, positive in 32.
  jumps(signed(w(32768)));
  old_a();
  pc_wraps()
}
