// Known words, and the legality of every one of the 65536.

$include "../common/legality.sail"

function main() -> unit = {
  known(AInstruction(0b000000000010101), 0x0015, "@21");
  known(AInstruction(0b111111111111111), 0x7FFF, "@32767");
  known(CInstruction(0b0, 0b110000, 0b010, 0b000), 0xEC10, "D=A");
  known(CInstruction(0b1, 0b000010, 0b001, 0b000), 0xF088, "M=D+M");
  known(CInstruction(0b0, 0b001100, 0b000, 0b001), 0xE301, "D;JGT");
  known(CInstruction(0b1, 0b110010, 0b101, 0b100), 0xFCAC, "AM=M-1;JLT");

  foreach (n from 0 to 65535)
    if n >= unsigned(0x8000) & n < unsigned(0xE000) then illegal(w(n)) else legal(w(n))
}
