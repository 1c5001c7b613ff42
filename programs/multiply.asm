.description Multiplies R0 by R1 into R2, by repeated addition
SET R0, 6
SET R1, 7
CLR R2
(AGAIN)
JEQ R1, DONE
ADD R2, R0      // one more R0
DEC R1
GOTO AGAIN
(DONE)
HALT
.assert R2 == 42
