//! Guesses which program a Makefile makes.

/// The most variables that are expanded in one piece of text. This ends a recursive definition.
const MAX_EXPANSIONS: usize = 8;

/// Returns the file that a command links with `-o`. Failing that, returns a target that is made
/// from objects or sources, and failing that, a word that is one of the names that the course gives
/// such a program.
pub fn program_of(makefile: &str) -> Option<String> {
    let lines: Vec<_> = makefile
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'))
        .collect();
    let mut linked = None;
    let mut made = None;
    let mut target = String::new();
    for line in &lines {
        let words: Vec<_> = line.split_whitespace().collect();
        if line.starts_with('\t') {
            let output = words
                .array_windows()
                .find(|[option, _]| *option == "-o")
                .filter(|_| !words.contains(&"-c"));
            let output = output.map(|[_, output]| expanded(&output.replace("$@", &target), &lines));
            linked = linked.or(output.filter(|output| is_program(output)));
        } else if let Some((name, prerequisites)) = line
            .split_once(':')
            .filter(|(_, prerequisites)| !prerequisites.starts_with('='))
        {
            target = expanded(name.trim(), &lines);
            let prerequisites = expanded(prerequisites, &lines);
            let is_of_code = prerequisites.split_whitespace().any(|prerequisite| {
                [".o", ".c", ".cc", ".cpp"]
                    .iter()
                    .any(|end| prerequisite.ends_with(end))
            });
            if made.is_none() && is_of_code && is_program(&target) {
                made = Some(target.clone());
            }
        }
    }
    let is_usual = |word: &&str| ["vmtranslator", "assembler"].contains(&&*word.to_lowercase());
    let usual = || {
        lines
            .iter()
            .flat_map(|line| line.split_whitespace())
            .find(is_usual)
            .map(str::to_owned)
    };
    Some(
        linked
            .or(made)
            .or_else(usual)?
            .trim_start_matches("./")
            .into(),
    )
}

fn is_program(word: &str) -> bool {
    !word.is_empty()
        && !word.ends_with(".o")
        && word
            .chars()
            .all(|c| c.is_alphanumeric() || "_-/.".contains(c))
}

/// Replaces each `$(NAME)` or `${NAME}` in `text` that the Makefile defines.
fn expanded(text: &str, lines: &[&str]) -> String {
    let mut text = text.to_owned();
    for _ in 0..MAX_EXPANSIONS {
        let Some((before, rest)) = text.split_once("$(").or_else(|| text.split_once("${")) else {
            break;
        };
        let Some((variable, after)) = rest.split_once([')', '}']) else {
            break;
        };
        let mut definitions = lines.iter().filter_map(|line| line.split_once('='));
        let Some((_, value)) =
            definitions.find(|(name, _)| name.trim_end_matches([' ', '\t', ':', '?']) == variable)
        else {
            break;
        };
        text = format!("{before}{}{after}", value.trim());
    }
    text
}

#[test]
fn the_usual_ways_of_naming_the_program() {
    let cases = [
        ("compile: main.c\n\tgcc main.c -o ./vmt\n", Some("vmt")),
        (
            "BIN=bin\nT := $(BIN)/vmt\n$(BIN):\n\tmkdir bin\n$(T): main.c | $(BIN)\n\tcc $< -o $@\n",
            Some("bin/vmt"),
        ),
        (
            "TARGET = vm.out\r\n%.o: %.c\r\n\tcc -c $< -o $@\r\nall:\r\n\tcc *.o -o ${TARGET}\r\n",
            Some("vm.out"),
        ),
        ("OBJECTS = a.o\nall: vm\nvm: $(OBJECTS)\n", Some("vm")),
        ("all:\n\tchmod +x VMtranslator\n", Some("VMtranslator")),
        ("A = $(A)\n$(A): a.c\n", None),
    ];
    for (makefile, program) in cases {
        assert_eq!(program_of(makefile).as_deref(), program, "{makefile}");
    }
}
