//! The rules that need the whole command line: which options exclude each other, and what they mean together.

use offld_linker::options::{Flavor, Icf, Policy, Strip};
use offld_linker::{Diagnostics, Options, OutputKind};

use super::state::{ParseState, PendingOptions, StackWarning};

const DEFAULT_PAGE_SIZE: u64 = 4096;

pub(super) fn finish(state: &mut ParseState) {
    if let Some(emulation) = &state.settings.other_emulation {
        let message = format!("unknown emulation: {emulation}\n>>> offld links elf_x86_64 and elf64_amdgpu");
        state.diagnostics.add_error(message);
    }
    check_combinations(&state.pending, &state.command.options, &mut state.diagnostics);
    check_page_sizes(&state.command.options, &mut state.diagnostics);
    apply_pending(state);
    set_hardening_checks(&state.pending, &mut state.command.options);
}

fn check_combinations(pending: &PendingOptions, options: &Options, diagnostics: &mut Diagnostics) {
    let PendingOptions { shared, pie, relocatable, .. } = *pending;
    let Options { symbols, sections, layout, dynamic, .. } = options;
    let is_lld = options.flavor == Flavor::Lld;
    let mut refuse_if = |are_both_given: bool, names: &str| {
        if are_both_given {
            diagnostics.add_error(format!("{names} may not be used together"));
        }
    };
    refuse_if(shared && pie, "-shared and -pie");
    if relocatable {
        refuse_if(shared, "-r and -shared");
        refuse_if(pie, "-r and -pie");
        refuse_if(sections.gdb_index, "-r and --gdb-index");
        refuse_if(sections.icf != Icf::None, "-r and --icf");
        refuse_if(symbols.export_dynamic && is_lld, "-r and --export-dynamic");
        refuse_if(layout.no_section_headers, "-r and -z nosectionheader");
    } else {
        refuse_if(sections.strip == Strip::All && sections.emit_relocations, "--strip-all and --emit-relocs");
    }
    if !shared && !dynamic.filters.is_empty() {
        diagnostics.add_error("-F may not be used without -shared");
    }
    if !shared && !dynamic.auxiliary.is_empty() {
        diagnostics.add_error("-f may not be used without -shared");
    }
}

fn check_page_sizes(options: &Options, diagnostics: &mut Diagnostics) {
    let layout = &options.layout;
    if layout.nmagic || layout.omagic {
        for (size, name) in [(layout.max_page_size, "max-page-size"), (layout.common_page_size, "common-page-size")] {
            if size.is_some_and(|size| size != DEFAULT_PAGE_SIZE) {
                diagnostics.add_warning(format!("-z {name} set, but paging disabled by omagic or nmagic"));
            }
        }
        return;
    }
    let page_size = layout.max_page_size.unwrap_or(DEFAULT_PAGE_SIZE).max(1);
    if let Some(base) = layout.image_base
        && base % page_size != 0
    {
        diagnostics.add_warning(format!("--image-base: address isn't multiple of page size: {base:#x}"));
    }
}

fn apply_pending(state: &mut ParseState) {
    let ParseState { command, settings, position, pending, .. } = state;
    command.ends_in_whole_archive = position.flags.whole_archive;
    let options = &mut command.options;
    options.kind = output_kind(pending);
    if pending.relocatable {
        options.sections.strip = Strip::None;
        for request in &mut command.requests {
            request.static_only = true;
        }
    } else if options.layout.no_section_headers {
        options.sections.strip = Strip::All;
    }
    if options.layout.omagic {
        options.layout.no_relro = true;
    }
    options.dynamic.pack_relative = pending.relr || options.dynamic.require_relr_version;
    if settings.style.no_warnings {
        options.checks.fatal_warnings = false;
        command.lto.no_warnings = true;
    }
    options.checks.undefined = undefined_policy(pending, pending.report_in_objects);
    options.checks.undefined_in_libraries = undefined_policy(pending, pending.report_in_libraries);
}

/// A warning that lld would not give must not fail a link that lld makes, so `--fatal-warnings` silences it.
fn set_hardening_checks(pending: &PendingOptions, options: &mut Options) {
    let may_warn = options.flavor == Flavor::Gnu && !options.checks.fatal_warnings;
    let warning = if may_warn { Policy::Warn } else { Policy::Ignore };
    let checks = &mut options.checks;
    if pending.stack_warning != StackWarning::Never {
        checks.requested_stack = if pending.stack_is_error { Policy::Error } else { Policy::Warn };
    }
    if pending.stack_warning == StackWarning::Always {
        checks.stated_stack = if pending.stack_is_error { Policy::Error } else { warning };
    }
    checks.writable_code = match pending.warn_writable_code {
        Some(false) => Policy::Ignore,
        _ if pending.writable_code_is_error => Policy::Error,
        Some(true) => warning,
        None => Policy::Ignore,
    };
}

fn output_kind(pending: &PendingOptions) -> OutputKind {
    if pending.relocatable {
        OutputKind::Relocatable
    } else if pending.shared {
        OutputKind::Shared
    } else if pending.pie {
        OutputKind::PositionIndependent
    } else {
        OutputKind::Executable
    }
}

/// `None` if no option is about undefined symbols, which leaves the choice to the engine.
fn undefined_policy(pending: &PendingOptions, report: Option<bool>) -> Option<Policy> {
    let is_reported = match report {
        Some(is_reported) => is_reported,
        None if pending.warn_unresolved => !pending.shared,
        None => return None,
    };
    if !is_reported {
        Some(Policy::Ignore)
    } else if pending.warn_unresolved {
        Some(Policy::Warn)
    } else {
        Some(Policy::Error)
    }
}
