// shift: the course's machine, with the Hebrew University's shifts by one place.

type word_bits : Int = 16

$include "core.sail"

//                                  a        left     from D   dest     jump
union clause instruction = Shift : (bits(1), bits(1), bits(1), bits(3), bits(3))

// A shift to the right keeps the sign.
function clause execute(Shift(a, left, from_d, dest, jump)) = {
  let x   : word = if from_d == 0b1 then D else if a == 0b1 then read_ram(ram_address(A)) else A;
  let out : word = if left == 0b1 then x[14 .. 0] @ 0b0 else x[15 .. 15] @ x[15 .. 1];
  store_and_jump(out, ram_address(A), dest, jump)
}

// The guards mean nothing. Without them, every build would wait for z3 to find an example of an illegal word.
mapping encdec = {
  AInstruction(value)                <-> 0b0 @ value if true,
  CInstruction(a, comp, dest, jump)  <-> 0b111 @ a @ comp @ dest @ jump if true,
  Shift(a, left, from_d, dest, jump) <-> 0b101 @ a @ left @ from_d @ 0b0000 @ dest @ jump if true,
}
