.description The greatest common divisor of R0 and R1, into R2, by subtraction
SET R0, 1071
SET R1, 462
(COMPARE)
MOV R2, R0
SUB R2, R1      // the difference
JEQ R2, DONE
JLT R2, SMALLER
MOV R0, R2
GOTO COMPARE
(SMALLER)
SUB R1, R0
GOTO COMPARE
(DONE)
MOV R2, R0
HALT
.assert R2 == 21
