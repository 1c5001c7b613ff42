//! How a program that the survey found is built and run, as a `[frontend]` table.

use std::path::Path;

use super::makefile::program_of;
use super::survey::{CodeFile, Job, Language};

/// What a compiled tool is called in its working folder.
const EXECUTABLE: &str = "./frontend";

struct Recipe {
    inputs: Vec<String>,
    build: Vec<String>,
    /// Without the source.
    run: Vec<String>,
}

impl Job {
    /// The frontend's name, and the extensions that it leads from and to.
    pub fn frontend(self) -> [&'static str; 3] {
        match self {
            Self::Translator => ["vm", "vm", "asm"],
            Self::Assembler => ["assembler", "asm", "hack"],
        }
    }
}

pub fn table(root: &Path, main: &CodeFile, all: &[CodeFile], job: Job) -> String {
    let Recipe {
        inputs,
        build,
        mut run,
    } = with_make(root, main).unwrap_or_else(|| by_language(root, main, all));
    run.push("{source}".into());
    // A string in JSON is one in TOML too.
    let list = |words: &[String]| {
        words
            .iter()
            .map(|word| serde_json::json!(word).to_string())
            .collect::<Vec<_>>()
            .join(", ")
    };
    let [name, from, to] = job.frontend();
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

/// The files with these extensions, at any depth in `folder`.
fn below(folder: &str, extensions: &str) -> String {
    format!("{}**/*.{extensions}", globset::escape(folder))
}

/// `folder`, as an argument.
fn named(folder: &str) -> &str {
    if folder.is_empty() {
        "."
    } else {
        folder.trim_end_matches('/')
    }
}

/// The nearest folder, from that of `main` upward, that holds a file called `name`. With the file's text.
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
    let (folder, path) = (main.folder(), main.path.as_str());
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
        inputs: vec![below(folder, extensions)],
        build: compiler,
        run: words([EXECUTABLE]),
    };
    let interpreted = |extensions, program| Recipe {
        inputs: vec![below(folder, extensions)],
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
                inputs: vec![below(module, "{go,mod,sum}")],
                build: words([
                    "sh",
                    "-c",
                    "cd \"$0\" && go build -o \"$OLDPWD/frontend\"",
                    named(folder),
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
    let way = package
        .map(|package| package.replace('.', "/") + "/")
        .unwrap_or_default();
    let top = main.folder().strip_suffix(&way).unwrap_or(main.folder());
    Recipe {
        inputs: vec![below(top, "java")],
        build: words([
            "javac",
            "-d",
            "classes",
            "-sourcepath",
            named(top),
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
        inputs: vec![below(folder, "{rs,toml,lock}")],
        build: words([
            "cargo",
            "install",
            "--quiet",
            "--offline",
            "--debug",
            "--path",
            named(folder),
            "--root",
            "built",
        ]),
        run: vec![format!("built/bin/{name}")],
    })
}

/// For C and C++, whose flags only the Makefile knows; and wherever a script beside it starts the program.
fn with_make(root: &Path, main: &CodeFile) -> Option<Recipe> {
    let found = ["Makefile", "makefile"]
        .into_iter()
        .find_map(|name| Some((name, nearest(root, main, name)?)));
    let (name, (folder, makefile)) = found?;
    let mut inputs = vec![
        format!("{}{name}", globset::escape(folder)),
        below(folder, "{c,cc,cpp,cxx,go,h,hh,hpp,java,js,mk,py,rs}"),
    ];
    let program = program_of(&makefile)?;
    let path = format!("{folder}{program}");
    if std::fs::read(root.join(&path)).is_ok_and(|bytes| bytes.starts_with(b"#!")) {
        // Such a script expects to be started in its own folder.
        folder
            .is_empty()
            .then(|| inputs.push(globset::escape(&path)))?;
    } else if !matches!(main.language, Language::C | Language::Cpp) {
        return None;
    }
    Some(Recipe {
        inputs,
        build: words(["make", "-C", named(folder)]),
        run: vec![format!("./{path}")],
    })
}
