//! Prints diagnostics as lld does, and text that was asked for.

use std::fmt::{Display, Write as _};
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use offld_linker::{Diagnostics, Result, Severity};

use crate::options::MessageStyle;

/// Prints the errors of a tool, if it failed, and gives the exit status.
pub(crate) fn conclude(result: Result<()>) -> ExitCode {
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(errors) => {
            warn(&errors);
            ExitCode::FAILURE
        }
    }
}

/// Prints the diagnostics of a tool.
pub(crate) fn warn(diagnostics: &Diagnostics) {
    emit(diagnostics, MessageStyle::default());
}

/// Writes to standard output. A reader that has seen enough, as `head` does, is no error.
pub(crate) fn print(text: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostics::io("cannot write to standard output", &error))
        }
        _ => Ok(()),
    }
}

/// What another program printed, as it is.
pub(crate) fn relay(text: &str) {
    write_to_stderr(&format!("{text}\n"));
}

/// A message that is neither an error nor a warning, such as a line of `--verbose`.
pub(crate) fn log(message: impl Display) {
    write_to_stderr(&format!("offld: {message}\n"));
}

pub(crate) fn emit(diagnostics: &Diagnostics, style: MessageStyle) {
    if !diagnostics.0.is_empty() {
        let on_terminal = || io::stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        write_to_stderr(&render(diagnostics, style, style.colour.unwrap_or_else(on_terminal)));
    }
}

/// In one write, so that the messages of parallel jobs do not mix. If that fails, there is nobody left to tell.
fn write_to_stderr(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

fn render(diagnostics: &Diagnostics, style: MessageStyle, coloured: bool) -> String {
    let mut text = String::new();
    let mut errors = 0;
    let mut separator = "";
    for diagnostic in &diagnostics.0 {
        let (label, colour) = match diagnostic.severity {
            Severity::Warning if style.no_warnings => continue,
            Severity::Warning => ("warning: ", 35),
            Severity::Error => ("error: ", 31),
        };
        let label = if coloured { format!("\x1b[0;{colour}m{label}\x1b[0m") } else { label.to_owned() };
        if diagnostic.severity == Severity::Error {
            errors += 1;
        }
        if style.error_limit != 0 && errors > style.error_limit {
            let advice = "too many errors emitted, stopping now (use --error-limit=0 to see all errors)";
            let _ = writeln!(text, "{separator}offld: {label}{advice}");
            break;
        }
        let _ = writeln!(text, "{separator}offld: {label}{}", diagnostic.message);
        separator = if diagnostic.message.contains('\n') { "\n" } else { "" };
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Diagnostics {
        let mut diagnostics = Diagnostics::default();
        diagnostics.add_warning("w");
        diagnostics.add_error("a\n>>> here");
        diagnostics.add_error("b");
        diagnostics
    }

    #[test]
    fn a_blank_line_follows_a_message_of_several_lines() {
        let text = render(&sample(), MessageStyle::default(), false);
        assert_eq!(text, "offld: warning: w\noffld: error: a\n>>> here\n\noffld: error: b\n");
    }

    #[test]
    fn the_limit_counts_errors_only() {
        let text = render(&sample(), MessageStyle { error_limit: 1, no_warnings: true, colour: None }, true);
        assert!(text.starts_with("offld: \x1b[0;31merror: \x1b[0ma\n"), "{text}");
        assert!(text.ends_with("stopping now (use --error-limit=0 to see all errors)\n"), "{text}");
    }
}
