//! Reads which kernels and variables an old-driver constructor registers.
//!
//! The constructor is straight-line code: load a host address, load a name, call the runtime, and again. So the
//! relocations between two calls tell what the second registers. Whatever does not fit that pattern is left alone,
//! and every string that it mentions counts as registered for good.

use std::ops::Range;

use object::read::elf::SectionHeader;
use object::{SectionIndex, elf};
use offld_linker::Result;

use super::entries::string_at;
use super::symbols::HANDLE_SYMBOL;
use crate::support::elf::{LE, Object, Relocation};

const REGISTER: &[u8] = b"__hipRegister";
const REGISTER_KERNEL: &[u8] = b"__hipRegisterFunction";
/// Managed variables, textures and surfaces are never dropped: registering them has effects of its own.
const REMOVABLE: [&[u8]; 2] = [REGISTER_KERNEL, b"__hipRegisterVar"];
const DIRECT_CALL: &[u8] = &[0xe8];
const CALL_THROUGH_GOT: &[u8] = &[0xff, 0x15];

/// The registration of one kernel or variable.
pub(super) struct Registration<'a> {
    /// The name in device code.
    pub name: &'a [u8],
    pub is_kernel: bool,
    /// The section that the relocations are for.
    pub section: SectionIndex,
    /// Leads to the host's stand-in.
    pub address: &'a Relocation,
    /// The call instruction and its relocation. A table entry has none.
    pub call: Option<(&'a [u8], &'a Relocation)>,
}

/// What one object registers.
#[derive(Default)]
pub(super) struct Registrations<'a> {
    pub removable: Vec<Registration<'a>>,
    /// Names that may be registered in a way that cannot be undone.
    pub fixed: Vec<&'a [u8]>,
}

pub(super) fn read<'a>(object: &Object<'a>, found: &mut Registrations<'a>) -> Result<()> {
    if !object.symbols.iter().any(|symbol| object.symbol_name(symbol).starts_with(REGISTER)) {
        return Ok(());
    }
    for (section, relocations) in object.relocated_sections()? {
        let mut relocations: Vec<_> = relocations.iter().collect();
        relocations.sort_by_key(|relocation| offset(relocation));
        let mut rest = &relocations[..];
        while let Some(first) = rest.iter().find(|relocation| callee(object, relocation).starts_with(REGISTER)) {
            let extent = function_around(object, section, offset(first));
            let start = rest.partition_point(|relocation| offset(relocation) < extent.start);
            let end = rest.partition_point(|relocation| offset(relocation) <= offset(first).max(extent.end - 1));
            read_function(object, section, &rest[start..end], found)?;
            rest = &rest[end..];
        }
    }
    Ok(())
}

fn read_function<'a>(
    object: &Object<'a>,
    section: SectionIndex,
    relocations: &[&'a Relocation],
    found: &mut Registrations<'a>,
) -> Result<()> {
    let code = object.contents(object.section(section)?)?;
    let is_call = |relocation: &&Relocation| callee(object, relocation).starts_with(REGISTER);
    // An address that is loaded once may be called many times, unseen.
    let is_plain = relocations.iter().copied().filter(is_call).all(|call| call_instruction(code, call).is_some());
    for group in relocations.split_inclusive(is_call) {
        let registration = if is_plain { recognize(object, section, code, group)? } else { None };
        if let Some(registration) = registration {
            found.removable.push(registration);
            continue;
        }
        for relocation in group {
            found.fixed.extend(string_at(object, relocation)?);
        }
    }
    Ok(())
}

/// `group` ends with a call. Before it there must be one name and one address, and nothing else but the handle.
fn recognize<'a>(
    object: &Object<'a>,
    section: SectionIndex,
    code: &'a [u8],
    group: &[&'a Relocation],
) -> Result<Option<Registration<'a>>> {
    let Some((call, operands)) = group.split_last().filter(|(call, _)| REMOVABLE.contains(&callee(object, call)))
    else {
        return Ok(None);
    };
    let (mut names, mut addresses) = (Vec::new(), Vec::new());
    for operand in operands.iter().filter(|operand| !callee(object, operand).starts_with(HANDLE_SYMBOL)) {
        let target = object.target(operand)?.1.map(|index| object.section(index)).transpose()?;
        if target.is_some_and(|target| target.sh_flags(LE).contains(elf::SHF_STRINGS)) {
            names.push(string_at(object, operand)?);
        } else {
            addresses.push(*operand);
        }
    }
    names.dedup();
    let ([Some(name)], [address]) = (&names[..], &addresses[..]) else { return Ok(None) };
    let is_kernel = callee(object, call) == REGISTER_KERNEL;
    Ok(call_instruction(code, call).map(|bytes| Registration {
        name,
        is_kernel,
        section,
        address,
        call: Some((bytes, call)),
    }))
}

fn call_instruction<'a>(code: &'a [u8], relocation: &Relocation) -> Option<&'a [u8]> {
    let opcode = match relocation.r_type(LE, false) {
        elf::R_X86_64_PLT32 | elf::R_X86_64_PC32 => DIRECT_CALL,
        elf::R_X86_64_GOTPCRELX | elf::R_X86_64_GOTPCREL => CALL_THROUGH_GOT,
        _ => return None,
    };
    let start = (offset(relocation) as usize).checked_sub(opcode.len())?;
    code.get(start..)?.get(..opcode.len() + 4).filter(|instruction| instruction.starts_with(opcode))
}

/// The extent of the function at an offset; without a symbol, of the whole section.
fn function_around(object: &Object<'_>, section: SectionIndex, offset: u64) -> Range<u64> {
    let functions = object.symbols.enumerate().filter(|(index, symbol)| {
        symbol.st_type() == elf::STT_FUNC && object.symbol(index.0).is_ok_and(|(_, defined)| defined == Some(section))
    });
    let mut extents =
        functions.map(|(_, it)| it.st_value.get(LE)..it.st_value.get(LE).saturating_add(it.st_size.get(LE)));
    extents.find(|extent| extent.contains(&offset)).unwrap_or(0..u64::MAX)
}

fn callee<'a>(object: &Object<'a>, relocation: &Relocation) -> &'a [u8] {
    object.target(relocation).map_or(&[], |(symbol, _)| object.symbol_name(symbol))
}

fn offset(relocation: &Relocation) -> u64 {
    relocation.r_offset.get(LE)
}
