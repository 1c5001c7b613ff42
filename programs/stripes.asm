.description Paints vertical stripes over the top half of the screen
SET at, SCREEN
(WORD)
@255
D=A
@at
A=M
M=D
@at
MD=M+1
@20480
D=D-A
@WORD
D;JLT
HALT
.assert RAM[16384] == 0x00FF
.assert RAM[20479] == 0x00FF
.assert RAM[20480] == 0
