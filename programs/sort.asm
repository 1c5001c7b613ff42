.description Insertion sort of the six numbers at RAM[100]
SET 100, 31
SET 101, 4
SET 102, 15
SET 103, 9
NEG 103
SET 104, 26
SET 105, 4

SET next, 101
(TAKE)
MOV hole, next
@hole
A=M
D=M
@value
M=D

(SHIFT)         // move larger numbers up, until the hole is where the value belongs
@hole
D=M
@100
D=D-A
@PUT
D;JEQ
@hole
A=M-1
D=M
@value
D=D-M
@PUT
D;JLE
@hole
AM=M-1
D=M
A=A+1
M=D
GOTO SHIFT

(PUT)
@value
D=M
@hole
A=M
M=D
@next
MD=M+1
@106
D=D-A
@TAKE
D;JLT
HALT

.assert RAM[100] == -9
.assert RAM[101] == 4
.assert RAM[102] == 4
.assert RAM[103] == 15
.assert RAM[104] == 26
.assert RAM[105] == 31
