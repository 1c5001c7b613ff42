"""A correct VM translator whose code does not pass through the VM's states.

It keeps the top of the stack in D, folds a constant into the next operation, and shares one
routine between all calls, one between all returns, and one between all comparisons.
"""

import itertools
import sys
from pathlib import Path

POINTERS = {"local": "LCL", "argument": "ARG", "this": "THIS", "that": "THAT"}
WITH_STACK = {"add": "D+M", "sub": "M-D", "and": "D&M", "or": "D|M"}
WITH_CONSTANT = {"add": "D+A", "sub": "D-A", "and": "D&A", "or": "D|A"}
JUMPS = {"eq": "JEQ", "gt": "JGT", "lt": "JLT"}
PUSH = "@SP AM=M+1 A=A-1 M=D"
POP = "@SP AM=M-1 D=M"
NUMBERS = itertools.count()

CALL = (
    f"($call) {PUSH} "
    + " ".join(f"@{pointer} D=M {PUSH}" for pointer in POINTERS.values())
    + " @SP D=M @LCL M=D @R14 D=D-M @ARG M=D @R13 A=M 0;JMP"
)
RETURN = (
    "($return) @R15 M=D @5 D=A @LCL A=M-D D=M @R14 M=D @R15 D=M @ARG A=M M=D D=A+1 @SP M=D "
    + " ".join(f"@LCL AM=M-1 D=M @{name} M=D" for name in reversed(POINTERS.values()))
    + " @R14 A=M 0;JMP"
)
# Leaves in D a number with the sign of x - y, where y is in R13. It never overflows.
COMPARE = (
    f"($compare) @R15 M=D {POP} @$negative D;JLT @R13 D=M @$greater D;JLT @$subtract 0;JMP "
    "($negative) @R13 D=M @$subtract D;JLT D=-1 @R15 A=M 0;JMP ($greater) D=1 @R15 A=M 0;JMP "
    "($subtract) @SP A=M D=M @R13 D=D-M @R15 A=M 0;JMP"
)


def call(function, arguments):
    back = f"$back.{next(NUMBERS)}"
    operands = f"@{function} D=A @R13 M=D @{int(arguments) + 5} D=A @R14 M=D"
    return f"{operands} @{back} D=A @$call 0;JMP ({back})"


def address(file, segment, index):
    """Sets A to the address of a cell, and keeps D."""
    if segment in POINTERS:
        return f"@{POINTERS[segment]} A=M" + " A=A+1" * int(index)
    if segment == "static":
        return f"@{file}.{index}"
    return f"@{int(index) + (3 if segment == 'pointer' else 5)}"


def translate(file, commands):
    function, is_in_d = file, False
    while commands:
        name, *operands = commands.pop(0)
        spill, fetch = (PUSH, "") if is_in_d else ("", POP)
        is_in_d = True
        if operands[:1] == ["constant"] and commands and commands[0][0] in WITH_CONSTANT:
            yield f"{fetch} @{operands[1]} D={WITH_CONSTANT[commands.pop(0)[0]]}"
        elif name == "push" and operands[0] == "constant":
            yield f"{spill} @{operands[1]} D=A"
        elif name == "push":
            yield f"{spill} {address(file, *operands)} D=M"
        elif name in WITH_STACK:
            yield f"{fetch} @SP AM=M-1 D={WITH_STACK[name]}"
        elif name in ("neg", "not"):
            yield f"{fetch} D={'-' if name == 'neg' else '!'}D"
        elif name in JUMPS:
            back, true, end = (f"$test.{next(NUMBERS)}" for _ in range(3))
            yield f"{fetch} @R13 M=D @{back} D=A @$compare 0;JMP ({back}) @{true} D;{JUMPS[name]}"
            yield f"@{end} D=0;JMP ({true}) D=-1 ({end})"
        else:
            is_in_d = False
            if name == "pop":
                yield f"{fetch} {address(file, *operands)} M=D"
            elif name == "label":
                yield f"{spill} ({function}${operands[0]})"
            elif name == "goto":
                yield f"{spill} @{function}${operands[0]} 0;JMP"
            elif name == "if-goto":
                yield f"{fetch} @{function}${operands[0]} D;JNE"
            elif name == "function":
                function = operands[0]
                yield f"({function}) D=0" + f" {PUSH}" * int(operands[1])
            elif name == "call":
                yield f"{spill} {call(*operands)}"
            else:
                yield f"{fetch} @$return 0;JMP"
    yield PUSH if is_in_d else ""


def main():
    source = Path(sys.argv[1])
    files = sorted(source.glob("*.vm")) if source.is_dir() else [source]
    pieces = [f"@256 D=A @SP M=D {call('Sys.init', 0)}"] if source.is_dir() else []
    for file in files:
        lines = (line.split("//")[0].split() for line in file.read_text().splitlines())
        pieces += translate(file.stem, [words for words in lines if words])
    pieces += ["($end) @$end 0;JMP", CALL, RETURN, COMPARE]
    result = source / f"{source.name}.asm" if source.is_dir() else source.with_suffix(".asm")
    result.write_text("\n".join(" ".join(pieces).split()) + "\n")


main()
