//! `offld manual`: the man page and shell completions, made from the tables that the parsers use.

use std::fmt::Write;

use clap::{Arg, ArgAction, Command, ValueEnum, ValueHint};
use clap_complete::Shell;

use crate::arguments::manual::{self, LongOption};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// What to print
    format: ManualFormat,
}

#[derive(Clone, Copy, ValueEnum)]
enum ManualFormat {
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
        ManualFormat::Man => man_page(tools).into_bytes(),
        ManualFormat::Markdown => manual::markdown().into_bytes(),
        ManualFormat::Bash => completions(Shell::Bash, tools),
        ManualFormat::Zsh => completions(Shell::Zsh, tools),
        ManualFormat::Fish => completions(Shell::Fish, tools),
    }
}

fn completions(shell: Shell, tools: Command) -> Vec<u8> {
    let mut command = tools.disable_help_flag(true);
    for LongOption { name, needs_value, help } in manual::long_options() {
        let mut option = Arg::new(name).long(name).help(help);
        if needs_value {
            option = option.value_hint(ValueHint::AnyPath);
        } else {
            option = option.action(ArgAction::SetTrue);
        }
        command = command.arg(option);
    }
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "offld", &mut script);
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
.B OFFLD_STRICT
If it is 1, a step that is outside offld's job is an error, and does not go to the tool that offld displaced.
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
        for entry in &topic.entries {
            item(&mut page, &entry.usages.join(", "), entry.help);
        }
    }
    page + MAN_FOOT
}

fn item(page: &mut String, term: &str, text: &str) {
    let escape = |text: &str| text.replace('\\', r"\e").replace('-', r"\-");
    let _ = writeln!(page, ".TP\n\\fB{}\\fR\n\\&{}", escape(term), escape(text));
}
