//! `--help`: the commands by who needs them, which clap lists under one heading only, and each with its useful options.

use clap::{Arg, Command};

const GROUPS: [(&str, &[&str]); 5] = [
    (
        "Writing programs",
        &["init", "watch", "test", "run", "play", "assemble", "list"],
    ),
    ("Teaching", &["grade"]),
    ("Editing the model", &["check", "explain", "graph"]),
    ("Started by editors", &["lsp", "dap"]),
    (
        "Upkeep",
        &["clean", "cache", "toolchain", "completions", "man"],
    ),
];

/// Options that these commands accept as every building command does, and have no use for.
const IDLE_OPTIONS: [(&str, &[&str]); 2] = [
    (
        "assemble",
        &["quick", "fail-fast", "jobs", "timeout", "remote-"],
    ),
    (
        "check",
        &["quick", "comments", "max-steps", "require-assertions"],
    ),
];

pub fn grouped(mut root: Command) -> Command {
    for (name, starts) in IDLE_OPTIONS {
        let hide_if_idle = |option: Arg| {
            let is_idle = option
                .get_long()
                .is_some_and(|long| starts.iter().any(|start| long.starts_with(start)));
            if is_idle { option.hide(true) } else { option }
        };
        root = root.mut_subcommand(name, |command| command.mut_args(hide_if_idle));
    }
    let (heading, literal) = (
        root.get_styles().get_header(),
        root.get_styles().get_literal(),
    );
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for (group, names) in GROUPS {
        template += &format!("\n{heading}{group}:{heading:#}\n");
        for name in names {
            let about = root
                .find_subcommand(name)
                .and_then(Command::get_about)
                .expect("each has a line of help");
            template += &format!("  {literal}{name:11}{literal:#}  {about}\n");
        }
    }
    template += &format!("\n{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    root.help_template(template)
}

#[test]
fn every_command_is_in_a_group() {
    let root = <super::Cli as clap::CommandFactory>::command();
    let listed: Vec<_> = GROUPS.iter().flat_map(|(_, names)| *names).collect();
    assert!(
        root.get_subcommands()
            .all(|command| listed.contains(&&command.get_name()))
    );
}
