//% (artifact (schema "verylogic.annotated-image") (version 1) (isa hack) (profile hack16) (source asm "programs/p.asm") (comments none) (runtime (max-steps 100000 default)) (assertions (assert (< (signed D) 0) (source-line 3) (display-target "signed( D )")) (assert (= "RAM[7]" 65535) (source-line 4))) (completion lowered-self-loop word 1) (isa-metadata (object (a-immediate-bits 15) (address-bits 15) (pc-bits 15) (ram-words 32768) (rom-words 32768) (sail-project "hack16.sail_project") (word-bits 16))))
1110111010010000
0000000000000001
1110101010000111
