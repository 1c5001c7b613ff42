//! Generates the inputs. Each program holds a revision number in one instruction, so a new revision misses every cache.

pub const PROFILES: [&str; 2] = ["hack16", "hack32"];

/// The register in which every program but the scripts' leaves its revision.
pub const REVISION_REGISTER: usize = 3;

pub fn name(index: usize) -> String {
    format!("p{index:05}")
}

pub fn path(index: usize) -> String {
    format!("programs/{}.asm", name(index))
}

/// Returns a program of 24 words. The drivers of all such programs differ only in the words in ROM.
pub fn small(index: usize, revision: u16) -> String {
    format!(
        ".description Seven times {index}\nSET R3, {revision}\nSET R0, {index}\nSET R1, 7\n\
         (AGAIN)\nADD R2, R0\n@R1\nMD=M-1\n@AGAIN\nD;JGT\nINC R4\nHALT\n.assert R4 == 1\n"
    )
}

/// Straight-line code of `words` words, all of which run. With `steps` it starts over until that many are taken.
pub fn large(words: usize, steps: Option<u64>, revision: u16) -> String {
    const OPERATIONS: [&str; 5] = ["D=D+M", "M=D", "M=M+1", "D=D-A", "M=D|M"];
    let mut text = format!(".description {words} words\nSET R3, {revision}\nSET R4, 1\n(BODY)\n");
    for word in 0..words - 10 {
        text += &match word % 2 {
            0 => format!("@{}\n", 16 + word * 37 % 16000),
            _ => format!("{}\n", OPERATIONS[word % OPERATIONS.len()]),
        };
    }
    let ending = steps.map_or("HALT".into(), |steps| {
        format!("GOTO BODY\n.max_steps {steps}")
    });
    format!("{text}{ending}\n.assert R4 == 1\n")
}

/// Takes `steps` steps over a table, with loads, stores and a branch that depends on the data.
pub fn busy(steps: u64, revision: u16) -> String {
    format!(
        ".description Running sums over a table\n.max_steps {steps}\nSET R3, {revision}\nSET R4, 1\n\
         (PASS)\nSET R0, 4095\n\
         (CELL)\n@R0\nD=M\n@R1\nMD=D+M\n@R0\nA=M\nMD=D+M\n@NEXT\nD;JGE\nINC R2\n\
         (NEXT)\n@R0\nMD=M-1\n@4000\nD=D-A\n@CELL\nD;JGT\nINC R5\nGOTO PASS\n.assert R4 == 1\n"
    )
}

/// Takes `steps` steps in a loop of six words.
pub fn tight(steps: u64, revision: u16) -> String {
    format!(
        ".description A tight loop\n.max_steps {steps}\nSET R3, {revision}\nSET R4, 1\n\
         (AGAIN)\n@R0\nMD=M+1\n@R1\nM=D+M\n@AGAIN\n0;JMP\n.assert R4 == 1\n"
    )
}

/// The course's Pong, stopped after `steps`. Its revision is in a last word that never runs.
pub fn pong(source: &str, steps: u64, revision: u16) -> String {
    format!(
        ".description Pong\n.max_steps {steps}\n.assert unsigned(R0) >= 256\n{source}\n@{revision}\n"
    )
}

/// A program with its CPU script and comparison file.
pub struct Scripted {
    pub name: &'static str,
    /// All of the program but the first instruction, which holds the revision.
    pub body: &'static str,
    pub script: String,
    pub comparison: String,
}

/// Six products in 630 ticks, like the course's `Mult.tst`.
pub fn product() -> Scripted {
    let body = "@R2\nM=0\n(AGAIN)\n@R1\nMD=M-1\n@REST\nD;JLT\n@R0\nD=M\n@R2\nM=D+M\n@AGAIN\n0;JMP\n(REST)\n@REST\n0;JMP\n";
    let rounds = [
        (9, 0, 30),
        (0, 1, 45),
        (5, 3, 75),
        (1, 6, 115),
        (11, 8, 155),
        (13, 12, 210),
    ]
    .map(|(x, y, ticks)| {
        let factors = format!("set RAM[0] {x},\nset RAM[1] {y},\n");
        let commands = format!(
            "set PC 0,\n{factors}set RAM[2] 77;\nrepeat {ticks} {{\n  ticktock;\n}}\n{factors}"
        );
        (commands, vec![x, y, x * y])
    });
    scripted("Product", body, &[0, 1, 2], &rounds)
}

/// Paints the screen by the keyboard for three times a million ticks, like the course's `FillAutomatic.tst`.
pub fn paint() -> Scripted {
    let body = "(FRAME)\n@KBD\nD=A\n@R0\nM=D\n@R1\nM=0\n@KBD\nD=M\n@WORD\nD;JEQ\n@R1\nM=-1\n\
                (WORD)\n@R1\nD=M\n@R0\nAM=M-1\nM=D\nD=A\n@SCREEN\nD=D-A\n@WORD\nD;JGT\n@FRAME\n0;JMP\n";
    let addresses: Vec<_> = (0..9).map(|ninth| 16384 + ninth * 8191 / 8).collect();
    let rounds = [(65, -1), (0, 0), (32, -1)].map(|(key, colour)| {
        (
            format!("set RAM[24576] {key},\nrepeat 1000000 {{\n  ticktock;\n}}\n"),
            vec![colour; addresses.len()],
        )
    });
    scripted("Paint", body, &addresses, &rounds)
}

/// Each round is some commands, and what `addresses` hold after them.
fn scripted(
    name: &'static str,
    body: &'static str,
    addresses: &[usize],
    rounds: &[(String, Vec<i32>)],
) -> Scripted {
    let items: String = addresses
        .iter()
        .map(|address| format!(" RAM[{address}]%D2.6.2"))
        .collect();
    let mut script = format!(
        "load {name}.asm,\noutput-file {name}.out,\ncompare-to {name}.cmp,\noutput-list{items};\n"
    );
    let mut comparison: String = addresses
        .iter()
        .map(|address| format!("|{:^10}", format!("RAM[{address}]")))
        .collect();
    for (commands, values) in rounds {
        script += &format!("\n{commands}output;\n");
        comparison += "|\n";
        comparison.extend(values.iter().map(|value| format!("|{value:8}  ")));
    }
    Scripted {
        name,
        body,
        script,
        comparison: comparison + "|\n",
    }
}
