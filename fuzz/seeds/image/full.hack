//% (artifact
//%   (schema "verylogic.annotated-image")
//%   (version 1)
//%   (isa hack)
//%   (profile hack16)
//%   (source asm "programs/p.asm")
//%   (comments full)
//%   (runtime (max-steps 100000 default))
//%   (assertions
//%     (assert (< (signed D) 0) (source-line 3) (display-target "signed( D )"))
//%     (assert (= "RAM[7]" 65535) (source-line 4))
//%   )
//%   (completion lowered-self-loop word 1)
//%   (isa-metadata
//%     (object
//%       (a-immediate-bits 15)
//%       (address-bits 15)
//%       (pc-bits 15)
//%       (ram-words 32768)
//%       (rom-words 32768)
//%       (sail-project "hack16.sail_project")
//%       (word-bits 16)
//%     )
//%   )
//% )
// Annotated image: programs/p.asm
// ISA/profile: hack/hack16
// Source: asm programs/p.asm
// Runtime: max_steps=100000 (default)
// Assertions: 2
// Assertion line 3: signed( D ) < 0
// Assertion line 4: RAM[7] == 65535
1110111010010000 // ROM[0000] L1: D = -1  // all ones
0000000000000001 // ROM[0001] L2: HALT // rest [1/2] => @__HACKPLUS_HALT_0
1110101010000111 // ROM[0002] L2: HALT // rest [2/2] => 0;JMP
