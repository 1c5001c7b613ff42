//! The files that `init --shift` adds to a copy of the model. They define a profile with the shift
//! instructions of the Hebrew University's version of the course.

pub const NAME: &str = "shift";

pub const CONFIG: &str = r#"
[profile.shift]
layout = "hack16"

[profile.shift.computations]
"A>>" = "101 0 000000"
"D>>" = "101 0 010000"
"M>>" = "101 1 000000"
"A<<" = "101 0 100000"
"D<<" = "101 0 110000"
"M<<" = "101 1 100000"

[scripts]
profile = "shift"
"#;

pub const FILES: [(&str, &str); 6] = [
    ("sail/shift.sail", include_str!("shift/shift.sail")),
    (
        "sail/shift.sail_project",
        include_str!("shift/shift.sail_project"),
    ),
    (
        "tests/sail/shift/shifts.sail",
        include_str!("shift/shifts.sail"),
    ),
    (
        "tests/sail/shift/alu.sail",
        "$include \"../common/alu.sail\"\n",
    ),
    (
        "tests/sail/shift/control.sail",
        "$include \"../common/control.sail\"\n",
    ),
    (
        "tests/sail/shift/proofs.sail",
        "$include \"../common/proofs.sail\"\n",
    ),
];

pub const PROGRAM: (&str, &str) = (
    "programs/shifts.asm",
    "\
.description Doubles R0 and halves R1, with shifts
.profile shift

SET R0, 21
SET R1, -9
@R0
M=M<<
@R1
M=M>>
HALT

.assert R0 == 42
.assert R1 == -5
",
);
