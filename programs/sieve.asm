.description Counts the primes below 10000 into R0, with the sieve of Eratosthenes
.max_steps 1_000_000

// RAM[1000 + n] becomes -1 once n is known to be composite.
SET n, 2
(CANDIDATE)
@n
D=M
@1000
A=D+A
D=M
@NEXT
D;JNE
INC R0
MOV R1, n       // the largest prime so far
MOV multiple, n

(CROSS_OUT)
ADD multiple, n
D=M
@10000
D=D-A
@NEXT
D;JGE
@11000
A=D+A
M=-1
GOTO CROSS_OUT

(NEXT)
@n
MD=M+1
@10000
D=D-A
@CANDIDATE
D;JLT
HALT

.assert R0 == 1229
.assert R1 == 9973
