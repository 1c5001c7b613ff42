//! The tools that can be detected: how each is recognised, and the tiny programs it is tried on.

/// One kind of tool, such as a VM translator.
pub struct Job {
    /// The name of its `[frontend]` table.
    pub name: &'static str,
    pub noun: &'static str,
    pub from: &'static str,
    pub to: &'static str,
    /// The course's projects in which the tool is written.
    pub projects: &'static [u32],
    /// Parts of a file's or a folder's name, in lower case, that mean this tool.
    pub name_parts: &'static [&'static str],
    /// The usual names of its main file, in lower case.
    pub usual_names: &'static [&'static str],
    /// The tool's source contains all the words of at least one of these lists.
    pub vocabulary: &'static [&'static [&'static str]],
    /// Words by which a program that does several jobs may be told to do this job.
    pub subcommands: &'static [&'static str],
    /// The first sample is a single file, and any other sample is a folder.
    pub samples: &'static [Sample],
}

pub struct Sample {
    pub name: &'static str,
    /// The stem and the text of each file.
    pub files: &'static [(&'static str, &'static str)],
    /// Pieces of text whose presence in the result shows that the tool has read every file.
    pub evidence: &'static [&'static str],
}

pub static TRANSLATOR: Job = Job {
    name: "vm",
    noun: "VM translator",
    from: "vm",
    to: "asm",
    projects: &[7, 8],
    name_parts: &["vm", "translat", "virtual"],
    usual_names: &["vmtranslator", "vm_translator", "main", "program"],
    vocabulary: &[&["push", "argument", "SP"], &[".vm", ".asm"]],
    subcommands: &["translate", "translator", "vm", "vmtranslator", "vm2asm"],
    samples: &[
        Sample {
            name: "Probe",
            files: &[(
                "Probe",
                "// A trial.\n\npush constant 12345\npush constant 23456\n",
            )],
            evidence: &["@12345", "@23456"],
        },
        Sample {
            name: "ProbeProgram",
            files: &[
                (
                    "Main",
                    "// A trial.\n\nfunction Main.main 0\npush constant 23456\nreturn\n",
                ),
                (
                    "Sys",
                    "// A trial.\n\nfunction Sys.init 0\npush constant 12345\ncall Main.main 1\n\
                     label END\ngoto END\n",
                ),
            ],
            evidence: &["@12345", "@23456"],
        },
    ],
};

pub static ASSEMBLER: Job = Job {
    name: "assembler",
    noun: "assembler",
    from: "asm",
    to: "hack",
    projects: &[6],
    name_parts: &["assembl", "asm"],
    usual_names: &["assembler", "hackassembler", "main", "program"],
    vocabulary: &[&["JGE", "D|M"], &[".hack"]],
    subcommands: &["assemble", "assembler", "asm"],
    samples: &[Sample {
        name: "Probe",
        files: &[("Probe", "// A trial.\n\n@12345\nD=A\n")],
        evidence: &["0011000000111001"],
    }],
};

pub static JOBS: [&Job; 2] = [&TRANSLATOR, &ASSEMBLER];

/// Parts of a name that mean a tool which is not among [`JOBS`], even if a job's own part is in the
/// name too, as in `VMEmulator`.
pub const OTHER_TOOLS: [&str; 7] = [
    "disassembl",
    "emulator",
    "interpreter",
    "simulator",
    "vmwriter",
    "vm_writer",
    "jack",
];

/// Parts of a name that mean the Jack compiler, unless a job's own part is in the name too.
pub const COMPILER_PARTS: [&str; 3] = ["analyzer", "compil", "tokenizer"];
