//! What detection knows about each language, as data. No build file is ever parsed: each recipe is
//! tried, and the first that works is kept.
//!
//! The commands of a recipe may use these placeholders. Paths are from the working folder.
//!
//! | placeholder | stands for |
//! |---|---|
//! | `<main>`, `<main folder>` | The file with the entry point, and its folder. |
//! | `<stem>` | That file's name without its extension. |
//! | `<class>`, `<module>` | The qualified name of that file's Java class or Python module. |
//! | `<siblings>` | That file, and the source files beside it that are not programs of their own. |
//! | `<sources>` | The same, at any depth in the working folder. |
//! | `<includes>` | The options that let the compiler find the tool's headers. |
//! | `<executable>`, `<jar>` | Each such file that the build turns out to write. |
//! | `<:>` | The separator in a list of paths. |

pub struct Language {
    pub name: &'static str,
    /// The extensions of the files that are compiled or run.
    pub sources: &'static [&'static str],
    /// Patterns for the names of the other files that a tool may need.
    pub companions: &'static [&'static str],
    /// Pieces of text that mark a file as an entry point.
    pub signs_of_main: &'static [&'static str],
    pub recipes: &'static [Recipe],
}

pub struct Recipe {
    pub start: Start,
    pub build: &'static [&'static str],
    /// The command without the arguments that name the program to translate.
    pub run: &'static [&'static str],
    /// Further inputs, as patterns from the working folder.
    pub extra_inputs: &'static [&'static str],
    /// The usual places of downloaded packages. If the tool lacks a package, the first list is
    /// added, and then the next.
    pub dependencies: &'static [&'static [&'static str]],
}

/// The folder in which the commands start.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    /// The folder of the main file.
    Main,
    /// The nearest folder, from the main file upward, that has a file with one of these names.
    Beside(&'static [&'static str]),
    /// The folder at which the path of the main file's Java package begins.
    PackageRoot,
    /// The folder of the main file, and then each folder above it in turn.
    EachAbove,
}

const fn recipe(
    start: Start,
    build: &'static [&'static str],
    run: &'static [&'static str],
) -> Recipe {
    Recipe {
        start,
        build,
        run,
        extra_inputs: &[],
        dependencies: &[],
    }
}

const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

/// The name that a compiled tool gets, unless its build system chooses a name.
const TOOL: &str = "./frontend";

const MAKE: Recipe = Recipe {
    extra_inputs: &["**/{Makefile,makefile,GNUmakefile,*.mk}"],
    ..recipe(
        Start::Beside(&["Makefile", "makefile", "GNUmakefile"]),
        &["make"],
        &["<executable>"],
    )
};

/// The first rule of a Makefile may make only an object file. The program then has a later rule,
/// which is usually named after the main file.
const MAKE_BY_NAME: Recipe = Recipe {
    build: &["make", "<stem>"],
    ..MAKE
};

/// On macOS and Fedora `/bin/sh` is Bash, and some rules rely on that.
const MAKE_WITH_BASH: Recipe = Recipe {
    build: &["make", "SHELL=bash"],
    ..MAKE
};

const CMAKE: Recipe = Recipe {
    extra_inputs: &["**/{CMakeLists.txt,*.cmake,*.in}"],
    ..recipe(
        Start::Beside(&["CMakeLists.txt"]),
        &["sh", "-c", "cmake -S . -B built && cmake --build built"],
        &["<executable>"],
    )
};

const fn maven(build: &'static [&'static str], run: &'static [&'static str]) -> Recipe {
    Recipe {
        extra_inputs: &["**/pom.xml", "src/main/resources/**"],
        dependencies: &[&["~/.m2/repository"], &["~/.m2/settings.xml"]],
        ..recipe(Start::Beside(&["pom.xml"]), build, run)
    }
}

const SIGNS_OF_MAIN_IN_C: &[&str] = &[" main(", " main (", "\tmain(", "\nmain(", "\nmain ("];

const RUN_CLASSES: &[&str] = &["java", "-cp", "classes<:>.", "<class>"];

/// `dotnet build` needs the shared `/tmp`, which the sandbox does not open. This script calls the
/// SDK's compiler directly, with the namespaces that a project of the SDK imports by default.
const DOTNET_BUILD: &str = r#"set -e
sdk=$(dotnet --list-sdks | tail -n 1 | sed 's/\(.*\) \[\(.*\)\]/\2\/\1/')
for pack in "$sdk"/../../packs/Microsoft.NETCore.App.Ref/*/ref/*; do :; done
printf -- '-r:"%s"\n' "$pack"/*.dll >references.rsp
printf 'global using System%s;\n' '' .Collections.Generic .IO .Linq .Threading.Tasks >usings.g.cs
dotnet "$sdk/Roslyn/bincore/csc.dll" -nologo -warn:0 -out:frontend.dll @references.rsp usings.g.cs "$@"
cp "$sdk/Roslyn/bincore/csc.runtimeconfig.json" frontend.runtimeconfig.json
"#;

pub static LANGUAGES: [Language; 8] = [
    Language {
        name: "Python",
        sources: &["py"],
        companions: &[],
        signs_of_main: &[
            "argv",
            "argparse",
            "__main__",
            "input(",
            "fileinput",
            "sys.stdin",
        ],
        recipes: &[
            Recipe {
                dependencies: &[&["~/.local/lib"]],
                ..recipe(Start::Main, &[], &[PYTHON, "<main>"])
            },
            recipe(Start::EachAbove, &[], &[PYTHON, "-m", "<module>"]),
            recipe(Start::Main, &[], &["python2", "<main>"]),
        ],
    },
    Language {
        name: "Java",
        sources: &["java"],
        companions: &[],
        signs_of_main: &["void main(", "void main ("],
        recipes: &[
            // Gradle needs sockets, and Maven is slow, so their layout is first tried with `javac`.
            Recipe {
                extra_inputs: &["src/main/resources/**"],
                ..recipe(
                    Start::Beside(&["pom.xml", "build.gradle", "build.gradle.kts"]),
                    &[
                        "javac",
                        "-d",
                        "classes",
                        "-sourcepath",
                        "src/main/java",
                        "<main>",
                    ],
                    &["java", "-cp", "classes<:>src/main/resources", "<class>"],
                )
            },
            recipe(
                Start::PackageRoot,
                &["javac", "-d", "classes", "-sourcepath", ".", "<main>"],
                RUN_CLASSES,
            ),
            maven(
                &["mvn", "--offline", "--quiet", "--batch-mode", "compile"],
                &["java", "-cp", "target/classes", "<class>"],
            ),
            maven(
                &[
                    "mvn",
                    "--offline",
                    "--quiet",
                    "--batch-mode",
                    "compile",
                    "dependency:copy-dependencies",
                ],
                &[
                    "java",
                    "-cp",
                    "target/classes<:>target/dependency/*",
                    "<class>",
                ],
            ),
            maven(
                &[
                    "mvn",
                    "--offline",
                    "--quiet",
                    "--batch-mode",
                    "-Dmaven.test.skip",
                    "package",
                ],
                &["java", "-jar", "<jar>"],
            ),
            // This takes packages that do not match their folders, and comments in any encoding.
            Recipe {
                extra_inputs: &["lib/*.jar"],
                ..recipe(
                    Start::EachAbove,
                    &[
                        "javac",
                        "-d",
                        "classes",
                        "-encoding",
                        "ISO-8859-1",
                        "-cp",
                        "lib/*",
                        "<sources>",
                    ],
                    &["java", "-cp", "classes<:>.<:>lib/*", "<class>"],
                )
            },
        ],
    },
    Language {
        name: "C",
        sources: &["c"],
        companions: &["*.h", "*.def", "*.inc", "*.l", "*.y"],
        signs_of_main: SIGNS_OF_MAIN_IN_C,
        recipes: &[
            MAKE,
            MAKE_BY_NAME,
            MAKE_WITH_BASH,
            CMAKE,
            // Before GCC 10, `-fcommon` was the default, and many headers rely on it.
            recipe(
                Start::EachAbove,
                &[
                    "cc",
                    "-fcommon",
                    "-o",
                    TOOL,
                    "<includes>",
                    "<sources>",
                    "-lm",
                ],
                &[TOOL],
            ),
            recipe(
                Start::Main,
                &["cc", "-fcommon", "-o", TOOL, "<siblings>", "-lm"],
                &[TOOL],
            ),
        ],
    },
    Language {
        name: "C++",
        sources: &["cc", "cpp", "cxx"],
        companions: &["*.c", "*.h", "*.hh", "*.hpp", "*.hxx", "*.inc", "*.tpp"],
        signs_of_main: SIGNS_OF_MAIN_IN_C,
        recipes: &[
            MAKE,
            MAKE_BY_NAME,
            MAKE_WITH_BASH,
            CMAKE,
            recipe(
                Start::EachAbove,
                &["c++", "-std=c++20", "-o", TOOL, "<includes>", "<sources>"],
                &[TOOL],
            ),
            recipe(
                Start::Main,
                &["c++", "-std=c++17", "-o", TOOL, "<siblings>"],
                &[TOOL],
            ),
        ],
    },
    Language {
        name: "C#",
        sources: &["cs"],
        companions: &[],
        signs_of_main: &[" Main(", " Main (", "args[0]", "args.Length"],
        recipes: &[
            recipe(
                Start::EachAbove,
                &["sh", "-c", DOTNET_BUILD, "dotnet", "<sources>"],
                &["dotnet", "frontend.dll"],
            ),
            recipe(
                Start::EachAbove,
                &[
                    "mcs",
                    "-langversion:latest",
                    "-out:frontend.exe",
                    "<sources>",
                ],
                &["mono", "frontend.exe"],
            ),
        ],
    },
    Language {
        name: "Go",
        sources: &["go"],
        companions: &[],
        signs_of_main: &["func main("],
        recipes: &[
            Recipe {
                extra_inputs: &["**/go.{mod,sum}", "vendor/modules.tx[t]"],
                dependencies: &[&["~/go/pkg/mod"]],
                ..recipe(
                    Start::Beside(&["go.mod"]),
                    &["go", "build", "-o", TOOL, "./<main folder>"],
                    &[TOOL],
                )
            },
            recipe(
                Start::Main,
                &["go", "build", "-o", TOOL, "<siblings>"],
                &[TOOL],
            ),
            // Code from before modules may import a package by a relative path.
            recipe(
                Start::Main,
                &[
                    "env",
                    "GO111MODULE=off",
                    "go",
                    "build",
                    "-o",
                    TOOL,
                    "<siblings>",
                ],
                &[TOOL],
            ),
        ],
    },
    Language {
        name: "Rust",
        sources: &["rs"],
        companions: &["Cargo.lock", "Cargo.toml"],
        signs_of_main: &["fn main("],
        recipes: &[
            Recipe {
                dependencies: &[
                    &["~/.cargo/registry", "~/.cargo/git"],
                    &["~/.cargo/config.toml"],
                ],
                ..recipe(
                    Start::Beside(&["Cargo.toml"]),
                    &["cargo", "build", "--quiet"],
                    &["<executable>"],
                )
            },
            recipe(
                Start::Main,
                &["rustc", "--edition=2021", "-o", TOOL, "<main>"],
                &[TOOL],
            ),
        ],
    },
    Language {
        name: "JavaScript",
        sources: &["cjs", "js", "mjs"],
        companions: &["*.json"],
        signs_of_main: &["process.argv", "process.stdin", "commander", "yargs"],
        recipes: &[
            recipe(Start::Main, &[], &["node", "<main>"]),
            Recipe {
                extra_inputs: &["node_modules/**/*.{cjs,js,json,mjs}"],
                ..recipe(Start::Beside(&["package.json"]), &[], &["node", "<main>"])
            },
        ],
    },
];

impl Language {
    pub fn of(path: &str) -> Option<&'static Self> {
        let (_, extension) = path.rsplit_once('.')?;
        LANGUAGES
            .iter()
            .find(|language| language.sources.contains(&extension))
    }
}
