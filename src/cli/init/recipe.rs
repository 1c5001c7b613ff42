//! Writes a `[frontend]` table that says how to build and run a tool that the survey has found.

use std::path::Path;

use super::makefile::program_of;
use super::survey::{CodeFile, Language, ToolKind};

/// The name that a compiled tool gets in its working folder.
const EXECUTABLE: &str = "./frontend";

struct Recipe {
    inputs: Vec<String>,
    build: Vec<String>,
    /// The command that runs the tool, without the argument that names the source.
    run: Vec<String>,
}

impl ToolKind {
    /// Returns the frontend's name, the extension of its input, and the extension of its output.
    pub fn frontend(self) -> [&'static str; 3] {
        match self {
            Self::Translator => ["vm", "vm", "asm"],
            Self::Assembler => ["assembler", "asm", "hack"],
        }
    }
}

pub fn table(root: &Path, main: &CodeFile, all: &[CodeFile], kind: ToolKind) -> String {
    let Recipe {
        inputs,
        build,
        mut run,
    } = with_make(root, main).unwrap_or_else(|| by_language(root, main, all));
    run.push("{source}".into());
    // A JSON string is also a valid TOML string.
    let list = |words: &[String]| {
        words
            .iter()
            .map(|word| serde_json::json!(word).to_string())
            .collect::<Vec<_>>()
            .join(", ")
    };
    let [name, from, to] = kind.frontend();
    let build = if build.is_empty() {
        String::new()
    } else {
        format!("build = [{}]\n", list(&build))
    };
    format!(
        "[frontend.{name}]\nfrom = \"{from}\"\nto = \"{to}\"\ninputs = [{}]\n{build}run = [{}]\n\
         # If it prints its result, add: output = \"stdout\"\n\
         # If it is told which file to write, add \"{{output}}\" to `run`.\n",
        list(&inputs),
        list(&run)
    )
}

fn words<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(str::to_owned).into()
}

/// Returns a glob for the files with these extensions, at any depth in `folder`.
fn glob_below(folder: &str, extensions: &str) -> String {
    format!("{}**/*.{extensions}", globset::escape(folder))
}

/// Returns `folder` in the form in which a command takes it.
fn as_argument(folder: &str) -> &str {
    if folder.is_empty() {
        "."
    } else {
        folder.trim_end_matches('/')
    }
}

/// Looks for a file called `name` in the folder of `main`, and then in its parent. Returns the
/// folder and the text of the file.
fn nearest<'a>(root: &Path, main: &'a CodeFile, name: &str) -> Option<(&'a str, String)> {
    let folders = main
        .path
        .rmatch_indices('/')
        .map(|(at, _)| &main.path[..=at])
        .chain([""]);
    folders.take(2).find_map(|folder| {
        Some((
            folder,
            std::fs::read_to_string(root.join(folder).join(name)).ok()?,
        ))
    })
}

fn by_language(root: &Path, main: &CodeFile, all: &[CodeFile]) -> Recipe {
    let folder = main.folder();
    let path = main.path.as_str();
    let is_part = |file: &&CodeFile| {
        file.folder() == folder && file.language == main.language && !file.is_main()
    };
    let parts = all
        .iter()
        .filter(is_part)
        .filter(|file| !file.stem().ends_with("_test"))
        .map(|file| file.path.clone());
    let is_included = |path: &String| {
        all.iter().any(|file| {
            file.text
                .contains(&format!("#include \"{}\"", &path[folder.len()..]))
        })
    };
    let parts = parts.filter(|path| !is_included(path));
    let sources: Vec<_> = [main.path.clone()].into_iter().chain(parts).collect();
    let compiled = |extensions, compiler: Vec<String>| Recipe {
        inputs: vec![glob_below(folder, extensions)],
        build: compiler,
        run: words([EXECUTABLE]),
    };
    let interpreted = |extensions, program| Recipe {
        inputs: vec![glob_below(folder, extensions)],
        build: Vec::new(),
        run: words([program, path]),
    };
    match main.language {
        Language::Python => interpreted("py", if cfg!(windows) { "python" } else { "python3" }),
        Language::JavaScript => interpreted("{js,cjs,mjs,json}", "node"),
        Language::Java => java(main),
        Language::C => compiled(
            "{c,h}",
            [words(["cc", "-o", EXECUTABLE]), sources, words(["-lm"])].concat(),
        ),
        Language::Cpp => compiled(
            "{cc,cpp,cxx,h,hh,hpp}",
            [words(["c++", "-std=c++20", "-o", EXECUTABLE]), sources].concat(),
        ),
        Language::Go => match nearest(root, main, "go.mod") {
            Some((module, _)) => Recipe {
                inputs: vec![glob_below(module, "{go,mod,sum}")],
                build: words([
                    "sh",
                    "-c",
                    "cd \"$0\" && go build -o \"$OLDPWD/frontend\"",
                    as_argument(folder),
                ]),
                run: words([EXECUTABLE]),
            },
            None => compiled(
                "go",
                [words(["go", "build", "-o", EXECUTABLE]), sources].concat(),
            ),
        },
        Language::Rust => with_cargo(root, main).unwrap_or_else(|| {
            compiled(
                "rs",
                words(["rustc", "--edition=2021", "-o", EXECUTABLE, path]),
            )
        }),
    }
}

fn java(main: &CodeFile) -> Recipe {
    let package = main
        .text
        .lines()
        .find_map(|line| line.trim().strip_prefix("package ")?.split(';').next())
        .map(str::trim);
    let class = package.map_or(main.stem().into(), |package| {
        format!("{package}.{}", main.stem())
    });
    let package_path = package
        .map(|package| package.replace('.', "/") + "/")
        .unwrap_or_default();
    let top = main
        .folder()
        .strip_suffix(&package_path)
        .unwrap_or(main.folder());
    Recipe {
        inputs: vec![glob_below(top, "java")],
        build: words([
            "javac",
            "-d",
            "classes",
            "-sourcepath",
            as_argument(top),
            &main.path,
        ]),
        run: words(["java", "-cp", "classes", &class]),
    }
}

fn with_cargo(root: &Path, main: &CodeFile) -> Option<Recipe> {
    let (folder, manifest) = nearest(root, main, "Cargo.toml")?;
    let manifest: toml::Table = manifest.parse().ok()?;
    let name = manifest
        .get("bin")
        .and_then(|programs| programs.get(0))
        .or(manifest.get("package"))?
        .get("name")?
        .as_str()?;
    Some(Recipe {
        inputs: vec![glob_below(folder, "{rs,toml,lock}")],
        build: words([
            "cargo",
            "install",
            "--quiet",
            "--offline",
            "--debug",
            "--path",
            as_argument(folder),
            "--root",
            "built",
        ]),
        run: vec![format!("built/bin/{name}")],
    })
}

/// Builds the tool with its Makefile. This is done for C and C++, whose flags only the Makefile
/// knows, and for any language if the Makefile names a script that starts the tool.
fn with_make(root: &Path, main: &CodeFile) -> Option<Recipe> {
    let found = ["Makefile", "makefile"]
        .into_iter()
        .find_map(|name| Some((name, nearest(root, main, name)?)));
    let (name, (folder, makefile)) = found?;
    let mut inputs = vec![
        format!("{}{name}", globset::escape(folder)),
        glob_below(folder, "{c,cc,cpp,cxx,go,h,hh,hpp,java,js,mk,py,rs}"),
    ];
    let program = program_of(&makefile)?;
    let path = format!("{folder}{program}");
    if std::fs::read(root.join(&path)).is_ok_and(|bytes| bytes.starts_with(b"#!")) {
        // Such a script expects to be started in its own folder.
        if !folder.is_empty() {
            return None;
        }
        inputs.push(globset::escape(&path));
    } else if !matches!(main.language, Language::C | Language::Cpp) {
        return None;
    }
    Some(Recipe {
        inputs,
        build: words(["make", "-C", as_argument(folder)]),
        run: vec![format!("./{path}")],
    })
}
