(TOP)
@Screen
AM = M+D
(TOP)
@TOQ
D;JNE
