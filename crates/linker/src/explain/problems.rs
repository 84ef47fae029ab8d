//! What goes wrong while the output is written. Most of all, values that do not fit their fields.

use super::{Site, defined_in, describe, relocation_name};
use crate::diagnostics::Diagnostics;
use crate::elf::{Rela, RelocationFields, show};
use crate::ids::{OutputId, SectionId};
use crate::image::Image;
use crate::outputs::Source;
use crate::sections::{Role, TAIL_NAME};
use crate::target::Unstorable;

const SECTIONS_NAMED: usize = 4;

pub(crate) enum Problem {
    Relocation {
        section: SectionId,
        relocation: Rela,
        cause: Cause,
    },
    /// One of the linker's own 32-bit offsets does not span two addresses.
    OutOfReach {
        what: String,
        from: u64,
        to: u64,
    },
    Other(String),
}

pub(crate) enum Cause {
    Overflow { value: i64, least: i64, greatest: i64, from: u64, to: u64 },
    OutsideSection,
    OutsideTarget,
    NotRelative,
    Unsupported,
}

impl Cause {
    pub fn from_store(cause: Unstorable, from: u64, to: u64) -> Self {
        match cause {
            Unstorable::OutOfRange(value, least, greatest) => Self::Overflow { value, least, greatest, from, to },
            Unstorable::OutsideSection => Self::OutsideSection,
        }
    }
}

pub(crate) fn report_problems(image: &Image<'_, '_>, problems: impl Iterator<Item = Problem>, found: &mut Diagnostics) {
    for problem in problems {
        match problem {
            Problem::Other(message) => found.add_error(message),
            Problem::OutOfReach { what, from, to } => found.add_error(what + &distance(image, from, to)),
            Problem::Relocation { section, relocation, cause } => {
                found.add(
                    image.plan.link.options.checks.error_policy(),
                    relocation_problem(image, section, &relocation, &cause),
                );
            }
        }
    }
}

fn relocation_problem(image: &Image<'_, '_>, section: SectionId, relocation: &Rela, cause: &Cause) -> String {
    let (plan, link) = (image.plan, image.plan.link);
    let (site, kind) = (Site::new(link, section, relocation.offset()), relocation_name(plan.target, relocation.kind()));
    let referent = plan.rules().in_file(section.file).referent(relocation.symbol());
    let symbol = referent.map_or_else(|| "an invalid symbol".to_owned(), |referent| describe(link, referent.symbol));
    let what = match *cause {
        Cause::Overflow { value, least, greatest, from, to } => {
            let advice = if plan.sections[section].role.contains(Role::ALLOCATED) {
                distance(image, from, to)
            } else {
                "\n>>> the debug information is too large for 32-bit offsets: compile with -gdwarf64 or -gsplit-dwarf"
                    .to_owned()
            };
            let lines = site.lines("referenced by", true)
                + &referent.map_or_else(String::new, |it| defined_in(link, it.symbol));
            format!(
                "out of range: {value} is not in [{least}, {greatest}]; references {}{lines}{advice}",
                symbol.trim_start_matches("symbol ")
            )
        }
        Cause::OutsideSection => format!("against {symbol} is outside its section; the file is damaged, so rebuild it"),
        Cause::OutsideTarget => format!("against {symbol}: offset is outside the section"),
        Cause::NotRelative => format!("cannot be used against {symbol} in an unwind record; recompile with -fPIC"),
        Cause::Unsupported => format!("against {symbol} cannot be used in a section that is not loaded"),
    };
    format!("{}: relocation {kind} {what}", site.heading())
}

/// The lines that name the largest sections between two addresses, and say what to do.
fn distance(image: &Image<'_, '_>, from: u64, to: u64) -> String {
    let (low, high, outputs) = (from.min(to), from.max(to), image.outputs);
    let share = |id: OutputId| {
        (image.layout.extents[id].end().min(high).saturating_sub(image.layout.extents[id].address.max(low)), id)
    };
    let mut between: Vec<(u64, OutputId)> =
        outputs.allocated().map(share).filter(|&(size, _)| size > 0 && size >= (high - low) / 100).collect();
    between.sort_by_key(|&(size, _)| std::cmp::Reverse(size));
    let Some(&(_, largest)) = between.first() else { return "\n>>> compile with -fPIC or -mcmodel=large".to_owned() };
    let line = |&(size, id): &(u64, OutputId)| {
        let members = outputs.list[id]
            .members()
            .filter(|member| matches!(member.source, Source::Section(_) | Source::Payload(_)));
        let most = members
            .max_by_key(|member| member.size)
            .and_then(|member| Some((member.size, member.source.section(image.plan)?)));
        let most = most.map_or_else(String::new, |(size, it)| {
            format!(", where the largest input is {} with {}", image.plan.link.describe(it), amount(size))
        });
        format!("\n>>>   {} of {}{most}", amount(size), show(&outputs.list[id].name))
    };
    let remedy = match outputs.list[largest].name[..] == *TAIL_NAME {
        true if outputs.tail == Some(largest) => {
            "refer to the fat binary through a 64-bit pointer, or shrink it with --offload-compress"
        }
        true => "let .hip_fatbin go last: remove it from the linker script, or shrink it with --offload-compress",
        false => "compile the files with large data with -mcmodel=medium, or split the output",
    };
    let lines: String = between.iter().take(SECTIONS_NAMED).map(line).collect();
    format!("\n>>> the distance of {} is made up of:{lines}\n>>> {remedy}", amount(high - low))
}

fn amount(bytes: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    let unit = units.into_iter().find(|(bits, _)| bytes >> bits > 0);
    unit.map_or_else(
        || format!("{bytes} bytes"),
        |(bits, name)| format!("{:.1} {name}", bytes as f64 / (1_u64 << bits) as f64),
    )
}
