//! Options that name input files, say where to find them, or apply to the files that follow.

use offld_linker::Source;

use super::output;
use super::row::{OptionGroup, OptionRow, option};
use crate::arguments::argument::Argument;
use crate::arguments::state::{ParseState, PushedState, TextKind};

pub(super) const GROUP: OptionGroup = OptionGroup { title: "Input", options: OPTIONS, keywords: &[] };

#[rustfmt::skip]
const OPTIONS: &[OptionRow] = &[
    option("-l --library=NAME", "Link libNAME.so or libNAME.a; with :NAME, the file of that name",
        |link, given| link.request(Source::Library(given.word()))),
    option("-L --library-path=DIR", "Look for libraries here",
        |link, given| link.command.search.directories.push(given.path())),
    option("-T --script=FILE", "Read a linker script",
        |link, given| link.request(Source::Script(given.path()))),
    option("-dT --default-script=FILE", "Read this linker script if there is no -T",
        |link, given| link.request(Source::DefaultScript(given.path()))),
    option("--just-symbols=FILE", "Take the symbols of a file, at their addresses, and nothing else",
        just_symbols),
    option("-b --format=FORMAT", "Read the files that follow as elf or as binary data",
        |link, given| link.position.binary = output::is_binary(given)),
    option("-Bstatic -static -dn -non_shared / -Bdynamic -dy -call_shared", "Let the -l that follow find only archives",
        |link, given| link.position.static_only = given.on),
    option("--as-needed / --no-as-needed", "Depend on the shared libraries that follow only if they are used",
        |link, given| link.position.flags.as_needed = given.on),
    option("--whole-archive / --no-whole-archive", "Load all members of the archives that follow",
        |link, given| link.position.flags.whole_archive = given.on),
    option("--push-state / --pop-state", "Save and restore --as-needed, -Bstatic and --whole-archive",
        |link, given| if given.on { push_state(link) } else { pop_state(link, given) }),
    option("--start-group -( / --end-group -)", "Let archives refer to each other without --warn-backrefs objecting",
        |link, given| if given.on { start_group(link, given) } else { end_group(link, given) }),
    option("--start-lib / --end-lib", "Treat the objects between as the members of an archive",
        |link, given| if given.on { start_lib(link, given) } else { end_lib(link, given) }),
    option("--sysroot=DIR", "The root for paths that start with = and for the scripts below it",
        |link, given| link.command.search.sysroot = given.path_if_any()),
    option("--chroot=DIR", "Put DIR before every absolute input path",
        |link, given| link.command.search.chroot = Some(given.path())),
    option("-nostdlib", "Look for libraries only in the folders of -L",
        |link, _| link.command.search.fixed_directories = true),
    option("--dependent-libraries / --no-dependent-libraries", "Link the libraries that objects ask for (default)",
        |link, given| link.command.search.no_dependent_libraries = !given.on),
    option("--remap-inputs=GLOB=PATH", "Read PATH in place of the inputs that match",
        |link, given| link.remap(given.bytes(), "--remap-inputs")),
    option("--remap-inputs-file=FILE", "Read such rules from a file, one on each line",
        |link, given| link.request_text(TextKind::Remappings, given.path())),
];

pub(super) fn just_symbols(link: &mut ParseState, given: &Argument<'_>) {
    link.position.flags.just_symbols = true;
    link.request(Source::File(given.path()));
    link.position.flags.just_symbols = false;
}

fn push_state(link: &mut ParseState) {
    let position = &mut link.position;
    position.pushed.push(PushedState {
        as_needed: position.flags.as_needed,
        copy_needed: position.flags.copy_needed,
        whole_archive: position.flags.whole_archive,
        static_only: position.static_only,
    });
}

fn pop_state(link: &mut ParseState, given: &Argument<'_>) {
    let position = &mut link.position;
    let Some(pushed) = position.pushed.pop() else {
        return given.reject("unbalanced --push-state/--pop-state");
    };
    position.flags.as_needed = pushed.as_needed;
    position.flags.copy_needed = pushed.copy_needed;
    position.flags.whole_archive = pushed.whole_archive;
    position.static_only = pushed.static_only;
}

fn start_group(link: &mut ParseState, given: &Argument<'_>) {
    if link.position.in_group && link.is_gnu() {
        link.position.inner_groups += 1;
        return;
    }
    if link.position.in_group {
        return given.reject("nested --start-group");
    }
    link.position.in_group = true;
    link.position.flags.group += 1;
}

fn end_group(link: &mut ParseState, given: &Argument<'_>) {
    if link.position.inner_groups > 0 {
        link.position.inner_groups -= 1;
        return;
    }
    if !link.position.in_group || link.position.flags.lazy {
        return given.reject("stray --end-group");
    }
    link.position.in_group = false;
    link.position.flags.group += 1;
}

/// The objects of `--start-lib` are a group too.
fn start_lib(link: &mut ParseState, given: &Argument<'_>) {
    if link.position.flags.lazy {
        return given.reject("nested --start-lib");
    }
    if link.position.in_group && !link.is_gnu() {
        return given.reject("may not nest --start-lib in --start-group");
    }
    start_group(link, given);
    link.position.flags.lazy = true;
}

fn end_lib(link: &mut ParseState, given: &Argument<'_>) {
    if !link.position.flags.lazy {
        return given.reject("stray --end-lib");
    }
    link.position.flags.lazy = false;
    end_group(link, given);
}
