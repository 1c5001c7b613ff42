.description Divides R0 by R1: the quotient goes to R2 and the remainder to R3
SET R0, 1000
SET R1, 37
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
.assert R2 == 27
.assert R3 == 1
