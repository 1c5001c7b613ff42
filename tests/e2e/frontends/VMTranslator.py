"""A VM translator for the tests: X.vm to X.asm, or the folder X to X/X.asm."""

import sys
from pathlib import Path

POINTERS = {"local": "LCL", "argument": "ARG", "this": "THIS", "that": "THAT"}
FIXED = {"pointer": 3, "temp": 5}
BINARY = {"add": "M=D+M", "sub": "M=M-D", "and": "M=D&M", "or": "M=D|M"}
UNARY = {"neg": "M=-M", "not": "M=!M"}
COMPARISONS = {"eq": "JEQ", "gt": "JGT", "lt": "JLT"}
PUSH = "@SP AM=M+1 A=A-1 M=D"
POP = "@SP AM=M-1 D=M"


class Writer:
    def __init__(self):
        self.file = ""
        self.function = ""
        self.labels = 0

    def fresh_label(self):
        self.labels += 1
        return f"{self.function}$made.{self.labels}"

    def cell(self, segment, index):
        """The symbol of a cell whose address is known now."""
        if segment == "static":
            return f"{self.file}.{index}"
        return f"R{FIXED[segment] + int(index)}"

    def push(self, segment, index):
        if segment == "constant":
            return f"@{index} D=A {PUSH}"
        if segment in POINTERS:
            return f"@{index} D=A @{POINTERS[segment]} A=D+M D=M {PUSH}"
        return f"@{self.cell(segment, index)} D=M {PUSH}"

    def pop(self, segment, index):
        if segment in POINTERS:
            address = f"@{index} D=A @{POINTERS[segment]} D=D+M @R13 M=D"
            return f"{address} {POP} @R13 A=M M=D"
        return f"{POP} @{self.cell(segment, index)} M=D"

    def call(self, function, arguments):
        back = self.fresh_label()
        saved = " ".join(f"@{pointer} D=M {PUSH}" for pointer in POINTERS.values())
        frame = f"@SP D=M @LCL M=D @{int(arguments) + 5} D=D-A @ARG M=D"
        return f"@{back} D=A {PUSH} {saved} {frame} @{function} 0;JMP ({back})"

    def leave(self):
        keep_address = "@LCL D=M @R13 M=D @5 A=D-A D=M @R14 M=D"
        result = f"{POP} @ARG A=M M=D D=A+1 @SP M=D"
        restored = " ".join(f"@R13 AM=M-1 D=M @{name} M=D" for name in reversed(POINTERS.values()))
        return f"{keep_address} {result} {restored} @R14 A=M 0;JMP"

    def command(self, name, *operands):
        if name in BINARY:
            return f"{POP} A=A-1 {BINARY[name]}"
        if name in UNARY:
            return f"@SP A=M-1 {UNARY[name]}"
        if name in COMPARISONS:
            end = self.fresh_label()
            return f"{POP} A=A-1 D=M-D M=-1 @{end} D;{COMPARISONS[name]} @SP A=M-1 M=0 ({end})"
        if name == "label":
            return f"({self.function}${operands[0]})"
        if name == "goto":
            return f"@{self.function}${operands[0]} 0;JMP"
        if name == "if-goto":
            return f"{POP} @{self.function}${operands[0]} D;JNE"
        if name == "function":
            self.function = operands[0]
            return f"({self.function}) D=0" + f" {PUSH}" * int(operands[1])
        methods = {"push": self.push, "pop": self.pop, "call": self.call, "return": self.leave}
        return methods[name](*operands)


def main():
    source = Path(sys.argv[1])
    writer, lines = Writer(), []
    if source.is_dir():
        files, result = sorted(source.glob("*.vm")), source / f"{source.name}.asm"
        lines += f"@256 D=A @SP M=D {writer.call('Sys.init', 0)}".split()
    else:
        files, result = [source], source.with_suffix(".asm")
    for file in files:
        writer.file = file.stem
        for line in file.read_text().splitlines():
            words = line.split("//")[0].split()
            if words:
                lines += ["// " + " ".join(words), *writer.command(*words).split()]
    result.write_text("\n".join(lines) + "\n")


main()
