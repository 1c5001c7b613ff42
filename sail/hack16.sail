// hack16: the machine of the nand2tetris course.

type word_bits : Int = 16

$include "core.sail"

// A word that starts 100, 101 or 110 matches neither line, and is illegal.
// The guards mean nothing. Without them, every build would wait for z3 to find an example of such a word.
mapping encdec = {
  AInstruction(value)               <-> 0b0 @ value if true,
  CInstruction(a, comp, dest, jump) <-> 0b111 @ a @ comp @ dest @ jump if true,
}
