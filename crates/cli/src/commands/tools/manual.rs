//! `offld manual`: the man page and shell completions, made from the tables that the parsers use.

use std::fmt::Write;

use clap::{Arg, ArgAction, Command, ValueEnum, ValueHint};
use clap_complete::Shell;

use crate::arguments::manual;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// What to print
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// The man page
    Man,
    /// The linker's options as tables
    Markdown,
    /// Completions for bash
    Bash,
    /// Completions for zsh
    Zsh,
    /// Completions for fish
    Fish,
}

pub(super) fn render(arguments: &Arguments, tools: Command) -> Vec<u8> {
    match arguments.format {
        Format::Man => man_page(tools).into_bytes(),
        Format::Markdown => manual::markdown().into_bytes(),
        Format::Bash => completions(Shell::Bash, tools),
        Format::Zsh => completions(Shell::Zsh, tools),
        Format::Fish => completions(Shell::Fish, tools),
    }
}

fn completions(shell: Shell, tools: Command) -> Vec<u8> {
    let options = manual::long_options().map(|(name, takes_value, help)| {
        let option = Arg::new(name).long(name).help(help);
        if takes_value { option.value_hint(ValueHint::AnyPath) } else { option.action(ArgAction::SetTrue) }
    });
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut tools.disable_help_flag(true).args(options), "offld", &mut script);
    script
}

const MAN_HEAD: &str = concat!(
    r#".TH OFFLD 1 "" "offld "#,
    env!("CARGO_PKG_VERSION"),
    r#"" "User Commands"
.nh
.ad l
.SH NAME
offld, ld.offld \- the linker for AMD ROCm libraries
.SH SYNOPSIS
.B offld
[\fIoption\fR | \fIfile\fR | @\fIfile\fR]...
.br
.B offld
.I tool
\&...
.SH DESCRIPTION
.B offld
links x86\-64 host code and AMDGPU device code in one process, and puts the fat binary at the end of the output.
It takes the command line of
.BR ld.lld (1).
Started as
.B clang\-offload\-bundler
or
.BR clang\-linker\-wrapper ,
it acts as that tool.
"#
);

const MAN_FOOT: &str = r".SH ENVIRONMENT
.TP
.B OFFLD_FLAGS
Options that are added to the end of every link, quoted as in a response file.
.TP
.B LLD_REPRODUCE
The default for \fB\-\-reproduce\fR.
.TP
.B MAKEFLAGS
The jobserver that it names bounds threads and code generators.
.SH EXIT STATUS
0 for success, 1 for a refused input or a failed link, and 2 for wrong use of a tool.
";

fn man_page(mut tools: Command) -> String {
    let mut page = format!("{MAN_HEAD}.SH TOOLS\n");
    tools.build();
    for tool in tools.get_subcommands_mut().filter(|tool| tool.get_name() != "help") {
        let usage = tool.render_usage().to_string();
        item(&mut page, usage.trim_start_matches("Usage: "), &tool.get_about().unwrap_or_default().to_string());
        page.push_str(".RS\n");
        for argument in tool.get_arguments().filter(|argument| argument.get_id() != "help") {
            item(&mut page, &argument.to_string(), &argument.get_help().unwrap_or_default().to_string());
        }
        page.push_str(".RE\n");
    }
    page.push_str(".SH OPTIONS\n");
    for topic in manual::topics() {
        let _ = writeln!(page, ".SS {}", topic.title);
        topic.entries.iter().for_each(|entry| item(&mut page, &entry.usages.join(", "), entry.help));
    }
    page + MAN_FOOT
}

fn item(page: &mut String, term: &str, text: &str) {
    let escape = |text: &str| text.replace('\\', r"\e").replace('-', r"\-");
    let _ = writeln!(page, ".TP\n\\fB{}\\fR\n\\&{}", escape(term), escape(text));
}
