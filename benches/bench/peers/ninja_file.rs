//! Writes the `build.ninja` for hackbuild's graph. Each rule's description is its name, so that its runs can be counted.

use anyhow::Result;

use super::driver;
use super::tools::{C_FLAGS, RUNTIME, SAIL_ENVIRONMENT};
use crate::hackbuild::EXECUTABLE;
use crate::lab::Lab;
use crate::programs::{self, PROFILES};

#[derive(Clone, Copy, PartialEq)]
pub enum Compiler {
    /// Compiles and links in one call, as hackbuild does.
    Direct,
    /// Compiles through ccache, and then links: ccache does not cache a call that does both.
    Ccache,
}

pub fn text(lab: &Lab, count: usize, compiler: Compiler) -> Result<String> {
    let mut text = rules(lab, compiler)?;
    let model = |is_header: bool| {
        let files = lab
            .model()
            .iter()
            .map(|(path, _)| path.as_str())
            .filter(|path| path.starts_with("sail/"));
        files.filter(move |path| path.ends_with(".h") == is_header)
    };
    let headers = model(true).collect::<Vec<_>>().join(" ");
    let objects = RUNTIME
        .map(|(unit, _)| format!("out/runtime/{unit}.o"))
        .join(" ");
    // Everything waits for this edge, so it comes first: ninja starts edges in the order of the file.
    text += &format!(
        "build out/base/memo/sail_smt_cache: base-memo {0}.driver.sail\n  profile = {0}\n",
        PROFILES[0]
    );
    text += "  dir = out/base/memo\n";
    for (unit, level) in RUNTIME {
        text +=
            &format!("build out/runtime/{unit}.o: runtime $library/{unit}.c\n  level = {level}\n");
    }
    let mut drivers = String::new();
    for profile in PROFILES {
        let is_reached = |path: &&str| {
            PROFILES
                .iter()
                .all(|other| *other == profile || !path.contains(other))
        };
        let sources = model(false)
            .filter(is_reached)
            .collect::<Vec<_>>()
            .join(" ");
        let memo = format!("out/{profile}/memo/sail_smt_cache");
        text += &format!(
            "build {memo}: memo {profile}.driver.sail | {sources} || out/base/memo/sail_smt_cache\n  \
             profile = {profile}\n  dir = out/{profile}/memo\n"
        );
        let mut verdicts = String::new();
        for index in 0..count {
            let (source, dir) = (
                programs::path(index),
                format!("out/{profile}/{}", programs::name(index)),
            );
            let (c, h) = (format!("{dir}/c/program.c"), format!("{dir}/c/program.h"));
            text += &format!(
                "build {dir}/image.hack: assemble {source}\n  profile = {profile}\n\
                 build {dir}/driver.sail: driver {profile}.driver.sail {dir}/image.hack\n\
                 build {c} {h}: sail {dir}/driver.sail | {sources} || {memo}\n  profile = {profile}\n  dir = {dir}\n"
            );
            text += &match compiler {
                Compiler::Direct => {
                    format!("build {dir}/program: cc {c} {objects} | {h} {headers}\n")
                }
                Compiler::Ccache => format!(
                    "build {dir}/program.o: cc {c} | {h} {headers}\nbuild {dir}/program: link {dir}/program.o {objects}\n"
                ),
            };
            text += &format!("build {dir}/verdict: run {dir}/program\n");
            drivers += &format!(" {dir}/driver.sail");
            verdicts += &format!(" {dir}/verdict");
        }
        text += &format!("build {profile}: phony{verdicts}\n");
    }
    text +=
        &format!("build without-model: phony out/base/memo/sail_smt_cache {objects}{drivers}\n");
    Ok(text + &format!("default {}\n", PROFILES.join(" ")))
}

fn rules(lab: &Lab, compiler: Compiler) -> Result<String> {
    let word = |path: &str| anyhow::Ok(shlex::try_quote(path)?.replace('$', "$$"));
    let (tools, generator) = (&lab.tools, std::env::current_exe()?);
    let (hackbuild, generator) = (word(EXECUTABLE)?, word(&generator.to_string_lossy())?);
    let cc = format!(
        "{} {C_FLAGS} -I{}",
        word(&tools.cc)?,
        word(&tools.sail_library)?
    );
    // Sail runs in a folder of its own, with a copy of the memo, since it rewrites that file.
    let sail = |copied: &str| {
        anyhow::Ok(format!(
            "cp $profile.main.sail_project {copied} $dir && cd $dir && {SAIL_ENVIRONMENT} {} {} \
             --project ../../../sail/$profile.sail_project --project $profile.main.sail_project",
            word(&tools.sail)?,
            tools.sail_flags
        ))
    };
    let replace = |new: &str, old: &str| format!(" && {{ cmp -s {new} {old} || mv {new} {old}; }}");
    let replace_out = replace("$out.new", "$out");
    let link = |start: &str| {
        format!(
            "{start} $in {} -lgmp -o $out.new{replace_out}",
            tools.link_flags
        )
    };
    let assemble = "assemble $in --profile $profile --comments none -o $out.new";
    let replace_c = replace("program.c", "c/program.c") + &replace("program.h", "c/program.h");
    let rules = [
        (
            "runtime",
            format!("{cc} $level -ffunction-sections -c $in -o $out"),
        ),
        (
            "base-memo",
            format!(
                "cp $in $dir/driver.sail && {}",
                sail("known/sail_smt_cache")?
            ),
        ),
        (
            "memo",
            format!(
                "cp $in $dir/driver.sail && {}",
                sail("out/base/memo/sail_smt_cache")?
            ),
        ),
        ("assemble", format!("{hackbuild} {assemble}{replace_out}")),
        ("driver", format!("{generator} {} $in $out", driver::FLAG)),
        (
            "sail",
            sail("out/$profile/memo/sail_smt_cache")? + &replace_c,
        ),
        match compiler {
            Compiler::Direct => ("cc", link(&format!("{cc} -O0 -Isail"))),
            Compiler::Ccache => (
                "cc",
                format!("ccache {cc} -O0 -Isail -c $in -o $out.new{replace_out}"),
            ),
        },
        ("link", link(&cc)),
        ("run", "$in >$out 2>&1".into()),
    ];
    let mut text = format!(
        "builddir = out\nlibrary = {}\n",
        tools.sail_library.replace('$', "$$")
    );
    for (name, command) in rules {
        text +=
            &format!("rule {name}\n  command = {command}\n  description = {name}\n  restat = 1\n");
    }
    Ok(text)
}
