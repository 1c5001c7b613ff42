//! Groups the commands in `--help` by who needs them. By itself, clap lists all commands under one
//! heading.

use clap::Command;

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

/// Replaces the list of commands in the help of `root` with one list for each group.
pub fn grouped(root: Command) -> Command {
    let heading = root.get_styles().get_header();
    let literal = root.get_styles().get_literal();
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for (group, names) in GROUPS {
        template += &format!("\n{heading}{group}:{heading:#}\n");
        for name in names {
            let about = root
                .find_subcommand(name)
                .and_then(Command::get_about)
                .expect("each command has a line of help");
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
