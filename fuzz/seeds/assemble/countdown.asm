.description Counts "n" down
.max_steps 1_000
SET n, 3 // rounds
(AGAIN) /* until
zero */
DEC n
JGT n, AGAIN
.word 0xEA80
HALT
.assert RAM[16] == 0
.assert signed( D ) <= -0b0
