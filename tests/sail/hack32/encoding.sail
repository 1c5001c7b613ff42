// Known words, every C-instruction, and the words that lack one bit of being one.

$include "../common/legality.sail"

function main() -> unit = {
  known(AInstruction(sail_zero_extend(0x15, 31)), 0x00000015, "@21");
  known(AInstruction(sail_ones(31)), 0x7FFFFFFF, "@2147483647");
  known(AInstruction(sail_zero_extend(0xEC10, 31)), 0x0000EC10, "@60432");
  known(CInstruction(0b0, 0b110000, 0b010, 0b000), 0xFFFFEC10, "D=A");
  known(CInstruction(0b1, 0b000010, 0b001, 0b000), 0xFFFFF088, "M=D+M");
  known(CInstruction(0b0, 0b001100, 0b000, 0b001), 0xFFFFE301, "D;JGT");
  known(CInstruction(0b1, 0b110010, 0b101, 0b100), 0xFFFFFCAC, "AM=M-1;JLT");

  foreach (low from 0 to 65535) {
    let encoded = w(unsigned(0xFFFF0000) + low);
    if low >= unsigned(0xE000) then legal(encoded) else illegal(encoded)
  };
  foreach (place from 13 to 30) illegal(w(-1 - pow2(place)));
  illegal(0x80000000);
  illegal(0x8000EC10)
}
