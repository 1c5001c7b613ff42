//! Tests of which files are found, which paths are refused, and which bindings are kept.

use super::*;

fn reach(files: &[(&str, &str)]) -> Result<SailFiles, String> {
    let read = |name: &str| {
        Ok(files
            .iter()
            .find(|file| file.0 == name)
            .map(|file| Blob::new(file.1)))
    };
    SailFiles::reached_from(files[0].0, &read)
}

#[track_caller]
fn expect_refusal(files: &[(&str, &str)], start: &str) {
    let error = reach(files)
        .err()
        .unwrap_or_else(|| panic!("{files:?} is accepted"));
    assert!(error.starts_with(start), "{files:?}: {error}");
}

#[test]
fn project_files_give_paths_in_every_spelling() {
    let text = "variable DIR = .. / model\nvariable PART = if $X == \"x\" then one else two\n\
                m { requires n\n files a.sail, \"b c.txt\", $DIR/d.sail, ../e/f-g.sail, // no.sail\n\
                if $X then [h.sail,] else error(\"no\"), ($PART)/i.sail,\n requires o\n files j.sail }";
    assert_eq!(
        project_file::listed("p/x.sail_project", text).unwrap(),
        [
            "p/a.sail",
            "p/b c.txt",
            "model/d.sail",
            "e/f-g.sail",
            "p/h.sail",
            "p/one/i.sail",
            "p/two/i.sail",
            "p/j.sail"
        ]
    );
}

#[test]
fn a_project_file_that_climbs_out_or_is_past_a_limit_is_refused() {
    let doubling: String = (0..40)
        .map(|n| format!("variable V{} = $V{n}/$V{n} ", n + 1))
        .collect();
    for text in [
        "m { files ../a.sail }",
        "m { files \"/a.txt\" }",
        "m { files a.sail, (if true then .. else x)/a.sail }",
        "variable UP = if true then \"..\" else x m { files $UP/a.sail }",
        "m { files \"\\046./a.sail\" }",
        &format!("m {{ files {}", "[".repeat(100_000)),
        &format!("variable V0 = [a, b] {doubling}"),
    ] {
        expect_refusal(
            &[("x.sail_project", &format!("\n{text}"))],
            "x.sail_project:2: ",
        );
    }
}

#[test]
fn includes_and_headers_are_followed_and_comments_are_not() {
    let files = reach(&[
        ("p/x.sail_project", "x { files ../m/a.sail // ../m/unused.sail\n}"),
        ("m/a.sail", "let s = \"/*\\\"\"\n$include \"d/b.sail\" // why\n/* /* */\n$include \"unused.sail\"\n*/\n"),
        ("m/d/b.sail", "$include \"../a.sail\"\r\n$option --c-include c/x.h -c_include stdio.h --c-include=z.h\n"),
        ("m/d/c/x.h", "# include \"y.h\"\n#include \"sail.h\"\n#include <sys/stat.h>\n"),
        ("m/d/c/y.h", "#include \"x.h\"\n#include \"../up.h\"\n"),
        ("m/d/up.h", ""),
        ("z.h", ""),
        ("m/unused.sail", ""),
    ])
    .unwrap();
    assert!(
        files
            .sources
            .keys()
            .eq(["m/a.sail", "m/d/b.sail", "p/x.sail_project"])
    );
    assert!(files.headers.keys().eq(["c/x.h", "c/y.h", "up.h", "z.h"]));
    assert!(files.header_paths.keys().eq(files.headers.keys()));
}

#[test]
fn a_directive_in_a_string_is_text_and_a_quote_in_a_directive_opens_nothing() {
    let text = "let a = \"$include <../x>\"\nlet b = \"\"\"\n\"\n$include <../x>\n\"\"\"\n\
                $anchor \"\n$[note \"$\"] $include \"b.sail\"\n";
    assert!(
        reach(&[("a.sail", text), ("b.sail", "")])
            .unwrap()
            .sources
            .contains_key("b.sail")
    );
}

#[test]
fn a_directive_that_reads_outside_is_refused() {
    for line in [
        "$include \"../b.sail\"",
        "$include \"/b.sail\"",
        "$include \"b\"/../../b.sail\"",
        "$include \"\\046./b.sail\" // Sail reads escapes before a comment",
        "$include <../b.sail>",
        "$include </b.sail>",
        "$option --c-include ../b.h",
        "$option --c-include=/b.h",
        "$option -O -c_header_include /b.h",
        "$option --splice /b.sail",
        "$option -splice=b.sail",
        "$option --config b.json",
        "$option --plugin b.cmxs",
        "$option --memo-z3-path /memo",
        "$option --not-known-yet=a/../../b",
        "$c_in_main #include \"/b.h\"",
    ] {
        expect_refusal(&[("a.sail", &format!("/*\n*/ {line}\n"))], "a.sail:2: ");
    }
}

const NAMES_HEADER: (&str, &str) = ("m/a.sail", "$option --c-include c/a.h\n");

#[test]
fn c_that_reads_outside_is_refused() {
    for text in [
        "#include </b.h>",
        "#include \"/b.h\"",
        "#include <../b.h>",
        "#include <//b.h>",
        "#include \"../../b.h\"",
        "#include \"../missing.h\"",
        "/* a */ # /* b\n */ include /* c */ </b.h>",
        "#inc\\\nlude </b.h>",
        "%:include </b.h>",
        "#include_next </b.h>",
        "#import </b.h>",
        "#embed \"/b.bin\"",
        "#include NAME",
        "#if defined(__has_include) && __has_include (\"/b.h\")",
        "asm(\".incbin \\\"/b.bin\\\"\");",
    ] {
        expect_refusal(
            &[NAMES_HEADER, ("m/c/a.h", &format!("int \\\na;\r{text}\n"))],
            "m/c/a.h:3: ",
        );
    }
}

#[test]
fn c_comments_and_strings_name_nothing_and_hide_nothing() {
    for text in [
        "// was: #include \"../../old.h\"",
        "/*\n#include </b.h>\n*/",
        "// continued \\\n#include </b.h>",
        "puts(\"#include </b.h>\");",
        "char *s = \"\\\"/*\", c = '\"'; // /*",
        "char *s = R\"x(\" /*\n#include </b.h>\n)x\";",
        "#error don't /*",
        "#if 0\n#ifdef X\n#else\n#endif\n#include </b.h>\n#endif",
        "#if 0 // off\n#include </b.h>\n#else",
        "#ifdef __has_include\nint a = options.include;",
    ] {
        let header = format!("{text}\n#include \"b.h\"\n");
        let files = reach(&[NAMES_HEADER, ("m/c/a.h", &header), ("m/c/b.h", "")]).expect(text);
        assert!(files.headers.keys().eq(["c/a.h", "c/b.h"]), "{text}");
    }
}

/// Makes one edit to the bundled model. Returns the files as they are read, and as Sail gets them.
fn edited(profile: &str, old: &str, new: &str) -> (BTreeMap<String, Blob>, SailFiles) {
    let edit = |bytes| Blob::new(String::from_utf8_lossy(bytes).replace(old, new));
    let read: BTreeMap<_, _> = bundled_model_files()
        .map(|(name, bytes)| (name, edit(bytes)))
        .collect();
    assert!(
        bundled_model_files().any(|(_, bytes)| String::from_utf8_lossy(bytes).contains(old)),
        "{old}"
    );
    let files = SailFiles::reached_from(&format!("sail/{profile}.sail_project"), &|name| {
        Ok(read.get(name).cloned())
    });
    (read, files.unwrap())
}

#[test]
fn the_bindings_stay_while_their_sail_means_the_same() {
    for profile in ["hack16", "hack32"] {
        for [old, new] in [
            ["", ""],
            ["\n", "\r\n"],
            [
                "= RAM[unsigned(at)] = value",
                "=\n  RAM[ unsigned(at) ] /* a */ = value // b",
            ],
            ["function read_ram", "$[a]\nprivate function read_ram"],
            [
                "= RAM[index(at)]",
                "= let address = index(at) in RAM[address]",
            ],
            ["= vector_init(32768, zero_word)", ""],
            ["(value), UNIT", "(value) /* a */ , UNIT"],
        ] {
            let (read, files) = edited(profile, old, new);
            assert!(
                files.sources.iter().all(|(name, blob)| read[name] == *blob),
                "{new}"
            );
            assert_eq!(files.notes, [""; 0], "{new}");
        }
    }
}

#[test]
fn a_binding_goes_when_its_body_or_what_that_depends_on_changes() {
    let cases: [(&str, &str, &[&str]); 11] = [
        ("index(at) = unsigned(at)", "index(at) = 0", &["hack_index"]),
        (
            "index(at) = unsigned(at)",
            "index(at) = unsigned(at) / 2",
            &["hack_index"],
        ),
        (
            "index(at) = unsigned(at)",
            "index(at) = let at = not_vec(at) in unsigned(at)",
            &["hack_index"],
        ),
        (
            "function index(at)",
            "function clause index(0b000000000000001) = 0\nfunction index(at)",
            &["hack_index"],
        ),
        ("= RAM[unsigned(at)] = value", "= ()", &["hack_write_ram"]),
        (
            "write_ram(at, value) = RAM",
            "write_ram(at, value) = ROM",
            &["hack_write_ram"],
        ),
        (
            "RAM : vector(32768, word)",
            "RAM : vector(32768, bits(8))",
            &["hack_write_ram"],
        ),
        (
            "word_bits : Int = 16",
            "word_bits : Int = 128",
            &["hack_write_ram"],
        ),
        (
            "default Order dec",
            "default Order dec\noverload vector_update = {mine}",
            &["hack_write_ram"],
        ),
        (
            "address         = bits(15)",
            "address = bits(14)",
            &["hack_index", "hack_write_ram"],
        ),
        (
            "default Order dec",
            "default Order dec\noverload unsigned = {mine}",
            &["hack_index", "hack_write_ram"],
        ),
    ];
    for (old, new, dropped) in cases {
        let (read, files) = edited("hack16", old, new);
        let [before, after] = [&read, &files.sources].map(|files| files["sail/memory.sail"].text());
        for c_name in ["hack_index", "hack_write_ram"] {
            assert_eq!(after.contains(c_name), !dropped.contains(&c_name), "{new}");
            let told = files
                .notes
                .iter()
                .any(|note| note.contains(c_name) && note.contains("slower"));
            assert_eq!(told, dropped.contains(&c_name), "{new}");
        }
        assert!(before.lines().map(str::len).eq(after.lines().map(str::len)));
    }
}

#[test]
fn a_known_binding_goes_from_a_function_of_another_name() {
    let text =
        "val slot = pure {\n  c: \"hack_index\"\n} : bits(15) -> int\nfunction slot(at) = 0\n";
    let files = reach(&[("a.sail", text)]).unwrap();
    let blank = text
        .replace("= pure {", "        ")
        .replace("c: \"hack_index\"\n}", "               \n ");
    assert_eq!(files.sources["a.sail"].text(), blank);
}

#[test]
fn a_body_that_other_c_replaces_gets_a_note() {
    let note = ["a.sail:2: the Sail body of `f` is not what runs: the C `g` takes its place"];
    for (binding, body, notes) in [
        ("pure { c: \"g\" }", "function f() = ()", &note[..]),
        ("pure { _: \"h\", c: \"g\" }", "function f() = ()", &note),
        (
            "impure { lem: \"h\", _: \"g\" }",
            "function {0} f() = ()",
            &note,
        ),
        ("\"g\"", "function clause f() = ()", &note),
        ("pure { lem: \"g\" }", "function f() = ()", &[]),
        ("pure { c: \"g\" }", "// function f() = ()", &[]),
    ] {
        let text = format!("\nval f = {binding} : unit -> unit\n{body}\n");
        let files = reach(&[("a.sail", &text)]).unwrap();
        assert_eq!(files.notes, notes, "{text}");
        assert_eq!(files.sources["a.sail"].text(), text);
    }

    let (read, files) = edited("hack16", "= (value),", "= 0,");
    assert_eq!(files.sources["sail/memory.sail"], read["sail/memory.sail"]);
    assert!(
        matches!(&files.notes[..], [note] if note.contains("`write_ram` is not what runs")),
        "{:?}",
        files.notes
    );
}

#[test]
fn any_text_is_read_without_a_panic() {
    let pieces = [
        "\"", "\"\"\"", "\\", "/*", "*/", "//", "\n", " ", "$", "$include", "$option", "#",
        "include", "R", "(", ")", "{", "}", "[", "<", "é", "'", "..", "/", ",", "=", ":", "c",
        "val", "function", "files", "variable", "if",
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    let mut accepted = 0;
    for _ in 0..5000 {
        let text: String = (0..rng.usize(..12))
            .map(|_| pieces[rng.usize(..pieces.len())])
            .collect();
        let as_each_kind = [
            &[("a.sail", text.as_str())][..],
            &[("a.sail_project", &text)],
            &[NAMES_HEADER, ("m/c/a.h", &text)],
        ];
        accepted += as_each_kind
            .into_iter()
            .filter(|files| reach(files).is_ok())
            .count();
    }
    assert!((10_000..15_000).contains(&accepted), "{accepted}");
}

/// Returns the bundled model's files, by their path in a project that has a copy of the model.
fn bundled_model_files() -> impl Iterator<Item = (String, &'static [u8])> {
    crate::TEST_SAIL
        .model_files()
        .map(|(name, content)| (format!("sail/{name}"), content))
}
