// Standard assembly: its checks are comments, so the course's tools read it as it is.
//! .description The larger of R0 and R1 goes to R2
//! .case "small" R0 in -20..20, R1 in -20..20 => R2 == max(old(R0), old(R1)), steps <= 12
@R0
D=M
@R1
D=D-M
@SECOND
D;JLT
@R0
D=M
@STORE
0;JMP
(SECOND)
@R1
D=M
(STORE)
@R2
M=D
(END)
@END
0;JMP
