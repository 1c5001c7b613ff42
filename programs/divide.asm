.description Divides R0 by R1: the quotient goes to R2 and the remainder to R3
CLR R2
MOV R3, R0
(AGAIN)
SUB R3, R1
JLT R3, TOO_FAR
INC R2
GOTO AGAIN
(TOO_FAR)
ADD R3, R1
HALT
.case "one" R0 = 1000, R1 = 37 => R2 == 27, R3 == 1
.case "all small" R0 in 0..60, R1 in 1..12, R2 = -1 => R2 == old(R0) / old(R1), R3 == old(R0) % old(R1)
