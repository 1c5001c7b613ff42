load p.asm, output-file p.out, compare-to "p.cmp",
output-list RAM[1]%D1.6.1 A%X0.4.0 time%S1.4.1 D;
set RAM[0] %XFFFF, set PC 0; // start
repeat 9 {
  while PC <> 4 { ticktock; } /* rest */
  output;
}
echo "done"!
