.description Counts the moves for 8 discs of Hanoi into R5, by a call that recurses twice

// To call SOLVE, put the number of discs in R6 and the return address in D.
SET SP, 256
SET R6, 8
@FINISHED
D=A

(SOLVE)
@SP             // push the return address
AM=M+1
M=D
JEQ R6, RETURN
DEC R6
@MOVE
D=A
GOTO SOLVE      // clear the smaller discs away
(MOVE)
INC R5
@RESTORE
D=A
GOTO SOLVE      // and bring them back on top
(RESTORE)
INC R6

(RETURN)
@SP             // pop the return address, and go there
M=M-1
A=M+1
A=M
0;JMP

(FINISHED)
HALT
.assert R5 == 255
.assert R6 == 8
.assert R0 == 256
