// hack32: the same machine with 32-bit words. Addresses keep their 15 bits.

type word_bits : Int = 32

$include "core.sail"

// A word that starts with a 1, but not with nineteen of them, matches neither line, and is illegal.
// The guards mean nothing. Without them, every build would wait for z3 to find an example of such a word.
mapping encdec = {
  AInstruction(value)               <-> 0b0 @ value if true,
  CInstruction(a, comp, dest, jump) <-> 0xFFFF @ 0b111 @ a @ comp @ dest @ jump if true,
}
