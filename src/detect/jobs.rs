//! The tools that can be detected: how each is recognised, and the tiny programs it is tried on.

use hackbuild_project::frontend::FrontendConfig;

/// One kind of tool, such as a VM translator.
pub struct Job {
    /// The name of its `[frontend]` table.
    pub name: &'static str,
    pub noun: &'static str,
    pub from: &'static str,
    pub to: &'static str,
    /// The course's projects whose folders may hold the tool. The likeliest is last.
    pub projects: &'static [u32],
    /// Parts of a file's or a folder's name, in lower case, that mean this tool.
    pub name_parts: &'static [&'static str],
    /// The usual names of its main file, in lower case.
    pub usual_names: &'static [&'static str],
    /// The tool's source contains all the words of at least one of these lists.
    pub vocabulary: &'static [&'static [&'static str]],
    /// Words by which a program that does several jobs may be told to do this job.
    pub subcommands: &'static [&'static str],
    /// The first sample is the simplest input that the tool must handle. A second sample is a folder
    /// with several files.
    pub samples: &'static [Sample],
}

impl Job {
    pub fn of(config: &FrontendConfig) -> Option<&'static Self> {
        JOBS.into_iter().find(|job| job.is_done_by(config))
    }

    pub fn is_done_by(&self, config: &FrontendConfig) -> bool {
        config.job() == [self.from, self.to]
    }

    /// The compiler grows out of the analyzer and often keeps its name, so no name tells the two
    /// apart. Only their vocabulary does.
    pub fn reads_jack(&self) -> bool {
        self.from == "jack"
    }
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

/// Expands to a class with a number in it, which shows that a tool has read the class.
macro_rules! probe_class {
    ($name:literal, $number:literal) => {
        concat!(
            "// A trial.\n\nclass ",
            $name,
            " {\n    function void main() {\n        var int x;\n        let x = ",
            $number,
            ";\n        return;\n    }\n}\n"
        )
    };
}

pub static COMPILER: Job = Job {
    name: "jack",
    noun: "Jack compiler",
    from: "jack",
    to: "vm",
    projects: &[10, 11],
    name_parts: &["compil"],
    usual_names: &[
        "jackcompiler",
        "jack_compiler",
        "compiler",
        "main",
        "program",
    ],
    vocabulary: &[&["appendChar", "alloc"]],
    subcommands: &["compile", "compiler", "jack"],
    samples: &[Sample {
        name: "ProbeProgram",
        files: &[
            ("Main", probe_class!("Main", 12345)),
            ("Other", probe_class!("Other", 23456)),
        ],
        evidence: &["push constant 12345", "push constant 23456"],
    }],
};

pub static ANALYZER: Job = Job {
    name: "analyzer",
    noun: "syntax analyzer",
    from: "jack",
    to: "xml",
    projects: &[11, 10],
    name_parts: &["analyzer", "analyser", "tokenizer"],
    usual_names: &[
        "jackanalyzer",
        "jack_analyzer",
        "analyzer",
        "main",
        "program",
    ],
    vocabulary: &[&["letStatement", "xml"]],
    subcommands: &["analyze", "analyzer", "parse", "xml"],
    samples: &[Sample {
        name: "Probe",
        files: &[("Probe", probe_class!("Probe", 12345))],
        evidence: &["<letStatement>", "12345"],
    }],
};

/// A name that has parts of several jobs means the first of them.
pub static JOBS: [&Job; 4] = [&TRANSLATOR, &ASSEMBLER, &COMPILER, &ANALYZER];

/// Parts of a name that mean a tool which is not among [`JOBS`], even if a job's own part is in the
/// name too, as in `VMEmulator`.
pub const OTHER_TOOLS: [&str; 4] = ["disassembl", "emulator", "interpreter", "simulator"];

/// Parts of a name that mean a tool for Jack, even if another job's part is in the name too.
pub const JACK_PARTS: [&str; 3] = ["jack", "vmwriter", "vm_writer"];
