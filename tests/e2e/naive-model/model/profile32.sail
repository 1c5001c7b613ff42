default Order dec
$include <prelude.sail>

type word = bits(32)

union instruction = {
  AInstruction : bits(31),
  CInstruction : (bits(1), bits(6), bits(3), bits(3)),
}

mapping encdec : instruction <-> word = {
  AInstruction(v) <-> 0b0 @ v,
  CInstruction(a, c, d, j) <-> 0b1111111111111111111 @ a @ c @ d @ j,
}

$include "parts/core.sail"
