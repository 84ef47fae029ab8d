//! Reads which kernels and variables an old-driver constructor registers.
//!
//! The constructor is straight-line code: load a host address, load a name, call the runtime, and again. So the
//! relocations between two calls tell what the second registers. Whatever does not fit that pattern is left alone,
//! and every string that it mentions counts as registered for good.

use std::ops::Range;

use object::elf;
use object::read::elf::SectionHeader;
use offld_linker::Result;
use offld_linker::objects::{ElfObject, Relocation, Symbol, SymbolSection};

use super::entries::string_at;
use super::symbols::HANDLE_SYMBOL;
use crate::support::elf::LE;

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
    pub section: usize,
    /// Leads to the host's stand-in.
    pub address: Relocation,
    /// A table entry has none.
    pub call: Option<RegistrationCall>,
}

/// The instruction that calls the runtime.
pub(super) struct RegistrationCall {
    /// Where it is in its section.
    pub instruction: Range<usize>,
    pub relocation: Relocation,
}

/// What one object registers.
#[derive(Default)]
pub(super) struct Registrations<'a> {
    pub removable: Vec<Registration<'a>>,
    /// Names that may be registered in a way that cannot be undone.
    pub fixed: Vec<&'a [u8]>,
}

pub(super) fn read<'a>(object: &ElfObject<'a>, found: &mut Registrations<'a>) -> Result<()> {
    if !object.has_symbol_with_prefix(REGISTER) {
        return Ok(());
    }
    let symbols = object.symbols()?;
    for table in object.relocation_tables().filter(|table| table.kind == elf::SHT_RELA) {
        let section = table.relocated_section;
        let mut relocations = object.relocations(table.index)?;
        relocations.sort_by_key(|relocation| relocation.offset);
        let mut rest = &relocations[..];
        while let Some(first) = rest.iter().find(|relocation| symbols[relocation.symbol].name.starts_with(REGISTER)) {
            let extent = function_around(&symbols, section, first.offset);
            let start = rest.partition_point(|relocation| relocation.offset < extent.start);
            let end = rest.partition_point(|relocation| relocation.offset <= first.offset.max(extent.end - 1));
            read_function(object, section, &rest[start..end], found)?;
            rest = &rest[end..];
        }
    }
    Ok(())
}

fn read_function<'a>(
    object: &ElfObject<'a>,
    section: usize,
    relocations: &[Relocation],
    found: &mut Registrations<'a>,
) -> Result<()> {
    let code = object.contents(object.section(section)?)?;
    let is_call = |relocation: &Relocation| symbol_name(object, relocation).starts_with(REGISTER);
    // An address that is loaded once may be called many times, unseen.
    let is_plain =
        relocations.iter().filter(|relocation| is_call(relocation)).all(|call| call_instruction(code, call).is_some());
    for group in relocations.split_inclusive(is_call) {
        let registration = if is_plain { recognize(object, section, code, group)? } else { None };
        if let Some(registration) = registration {
            found.removable.push(registration);
            continue;
        }
        for &relocation in group {
            found.fixed.extend(string_at(object, relocation)?);
        }
    }
    Ok(())
}

/// `group` ends with a call. Before it there must be one name and one address, and nothing else but the handle.
fn recognize<'a>(
    object: &ElfObject<'a>,
    section: usize,
    code: &[u8],
    group: &[Relocation],
) -> Result<Option<Registration<'a>>> {
    let Some((call, operands)) = group.split_last() else { return Ok(None) };
    let callee = symbol_name(object, call);
    if !REMOVABLE.contains(&callee) {
        return Ok(None);
    }
    let mut names = Vec::new();
    let mut addresses = Vec::new();
    for &operand in operands {
        let symbol = object.symbol(operand.symbol)?;
        if symbol.name.starts_with(HANDLE_SYMBOL) {
            continue;
        }
        if let Some(index) = symbol.section.index()
            && object.section(index)?.sh_flags(LE).contains(elf::SHF_STRINGS)
        {
            names.push(string_at(object, operand)?);
        } else {
            addresses.push(operand);
        }
    }
    names.dedup();
    let [Some(name)] = names[..] else { return Ok(None) };
    let [address] = addresses[..] else { return Ok(None) };
    let Some(instruction) = call_instruction(code, call) else { return Ok(None) };
    let call = RegistrationCall { instruction, relocation: *call };
    Ok(Some(Registration { name, is_kernel: callee == REGISTER_KERNEL, section, address, call: Some(call) }))
}

/// Where the call is that `relocation` belongs to, if it belongs to one.
fn call_instruction(code: &[u8], relocation: &Relocation) -> Option<Range<usize>> {
    let opcode = match elf::RelocationType(relocation.kind) {
        elf::R_X86_64_PLT32 | elf::R_X86_64_PC32 => DIRECT_CALL,
        elf::R_X86_64_GOTPCRELX | elf::R_X86_64_GOTPCREL => CALL_THROUGH_GOT,
        _ => return None,
    };
    let start = (relocation.offset as usize).checked_sub(opcode.len())?;
    let instruction = code.get(start..)?.get(..opcode.len() + 4)?;
    if instruction.starts_with(opcode) { Some(start..start + instruction.len()) } else { None }
}

/// The extent of the function at an offset; without a symbol, of the whole section.
fn function_around(symbols: &[Symbol<'_>], section: usize, offset: u64) -> Range<u64> {
    for symbol in symbols {
        let extent = symbol.value..symbol.value.saturating_add(symbol.size);
        if symbol.kind == elf::STT_FUNC && symbol.section == SymbolSection::Index(section) && extent.contains(&offset) {
            return extent;
        }
    }
    0..u64::MAX
}

fn symbol_name<'a>(object: &ElfObject<'a>, relocation: &Relocation) -> &'a [u8] {
    object.symbol(relocation.symbol).map_or(&[], |symbol| symbol.name)
}
