//! Words the errors that are found while the output is written. Most are values that do not fit their fields.

use std::cmp::Reverse;

use super::outcome::{ApplyError, WriteError};
use crate::base::diagnostics::Diagnostics;
use crate::base::elf::{Rela, RelocationFields, show};
use crate::base::ids::SectionId;
use crate::layout::Image;
use crate::output_sections::MemberSource;
use crate::sections::{
    HIP_FAT_BINARY, SectionRole, SymbolDescription, TAIL_NAMES, defined_in, describe, relocation_name,
};

const SECTIONS_NAMED: usize = 4;

pub(super) fn report_write_errors(
    image: &Image<'_, '_>,
    errors: impl Iterator<Item = WriteError>,
    diagnostics: &mut Diagnostics,
) {
    for error in errors {
        match error {
            WriteError::Other(message) => diagnostics.add_error(message),
            WriteError::OutOfReach { what, from, to } => diagnostics
                .add(image.plan.link.options.checks.error_policy(), what + &explain_distance(image, from, to)),
            WriteError::Relocation { section, relocation, cause } => {
                let message = relocation_message(image, section, &relocation, &cause);
                diagnostics.add(image.plan.link.options.checks.error_policy(), message);
            }
        }
    }
}

fn relocation_message(image: &Image<'_, '_>, section: SectionId, relocation: &Rela, cause: &ApplyError) -> String {
    let plan = image.plan;
    let link = plan.link;
    let location = link.location(section, relocation.offset());
    let kind = relocation_name(plan.target, relocation.kind());
    let target = plan.scanner().in_file(section.file).target_of(relocation.symbol());
    let description = target.map(|target| describe(link, target.symbol));
    let symbol = description.as_ref().map_or_else(|| "an invalid symbol".to_owned(), ToString::to_string);
    let what = match *cause {
        ApplyError::Overflow { value, least, greatest, from, to } => {
            let referenced = match description {
                Some(SymbolDescription::Named(name)) => format!("'{name}'"),
                _ => symbol,
            };
            let mut text = format!("out of range: {value} is not in [{least}, {greatest}]; references {referenced}");
            text += &location.lines("referenced by", true);
            if let Some(target) = target {
                text += &defined_in(link, target.symbol);
            }
            if plan.sections[section].role.contains(SectionRole::ALLOCATED) {
                text += &explain_distance(image, from, to);
            } else {
                text += "\n>>> the debug information is too large for 32-bit offsets: compile with -gdwarf64 or -gsplit-dwarf";
            }
            text
        }
        ApplyError::OutsideSection => {
            format!("against {symbol} is outside its section; the file is damaged, so rebuild it")
        }
        ApplyError::OutsideTarget => format!("against {symbol}: offset is outside the section"),
        ApplyError::NotRelative => format!("cannot be used against {symbol} in an unwind record; recompile with -fPIC"),
        ApplyError::Unsupported => format!("against {symbol} cannot be used in a section that is not loaded"),
    };
    format!("{}: relocation {kind} {what}", location.heading())
}

/// The lines that name the largest sections between two addresses, and say what to do.
fn explain_distance(image: &Image<'_, '_>, from: u64, to: u64) -> String {
    let outputs = image.outputs;
    let low = from.min(to);
    let high = from.max(to);
    let mut between = Vec::new();
    for id in outputs.allocated() {
        let extent = &image.layout.extents[id];
        let size = extent.end().min(high).saturating_sub(extent.address.max(low));
        if size > 0 && size >= (high - low) / 100 {
            between.push((size, id));
        }
    }
    between.sort_by_key(|&(size, _)| Reverse(size));
    let Some(&(_, largest)) = between.first() else { return "\n>>> compile with -fPIC or -mcmodel=large".to_owned() };

    let mut text = format!("\n>>> the distance of {} is made up of:", amount(high - low));
    for &(size, id) in between.iter().take(SECTIONS_NAMED) {
        let output = &outputs.list[id];
        text += &format!("\n>>>   {} of {}", amount(size), show(&output.name));
        let inputs = output
            .members()
            .filter(|member| matches!(member.source, MemberSource::Section(_) | MemberSource::Payload(_)));
        if let Some(member) = inputs.max_by_key(|member| member.size)
            && let Some(section) = member.source.section(image.plan)
        {
            text += &format!(
                ", where the largest input is {} with {}",
                image.plan.link.describe(section),
                amount(member.size)
            );
        }
    }
    let name = &outputs.list[largest].name[..];
    let or_shrink = if name == HIP_FAT_BINARY { ", or shrink it with --offload-compress" } else { "" };
    let remedy = if !TAIL_NAMES.contains(&name) {
        "compile the files with large data with -mcmodel=medium, or split the output".to_owned()
    } else if outputs.tail.contains(&largest) {
        format!("refer to the fat binary through a 64-bit pointer{or_shrink}")
    } else {
        format!("let {} go last: remove it from the linker script{or_shrink}", show(name))
    };
    format!("{text}\n>>> {remedy}")
}

fn amount(bytes: u64) -> String {
    for (unit, name) in [(1_u64 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")] {
        if bytes >= unit {
            return format!("{:.1} {name}", bytes as f64 / unit as f64);
        }
    }
    format!("{bytes} bytes")
}
