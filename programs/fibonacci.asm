.description The 23rd Fibonacci number, the largest that is positive in 16 bits
SET R0, 23      // steps left
CLR R1          // this number
SET R2, 1       // the next
(STEP)
MOV R3, R1
MOV R1, R2
ADD R2, R3
DEC R0
JGT R0, STEP
HALT
.assert R1 == 28657
.assert signed(R1) > 0
.assert unsigned(R2) >= 46368
