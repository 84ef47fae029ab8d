//! What compilers record about each function: `.amdgpu.info` from LLVM 23 on, and `.stack_sizes` on request.
//!
//! `.amdgpu.info` is a list of records of a kind byte, a length byte and a payload. The first kind names a
//! function, and the others describe the function that was named last.

use std::collections::HashMap;

use offld_linker::Result;
use offld_linker::objects::Relocation;

use crate::code_object::descriptor::RegisterCounts;
use crate::code_object::disassembly::Callee;
use crate::code_object::object::Section;
use crate::code_object::program::{FunctionId, ObjectId, Program, SymbolId};

pub(crate) const INFO_SECTION: &[u8] = b".amdgpu.info";
pub(crate) const SIGNATURE_SECTION: &[u8] = b".amdgpu.strtab";

/// No compiler writes this kind, and every reader skips a kind that it does not know.
const IGNORED: u8 = 0;
const FUNCTION: u8 = 1;
const FLAGS: u8 = 2;
const SGPRS: u8 = 3;
const VGPRS: u8 = 4;
const AGPRS: u8 = 5;
const FRAME: u8 = 6;
const USES_LDS: u8 = 7;
const CALLS: u8 = 8;
const CALLS_INDIRECTLY: u8 = 9;
const SIGNATURE: u8 = 10;

const DYNAMIC_STACK_FLAG: u32 = 4;
/// LLVM 23 has neither of these two.
const WGP_MODE_FLAG: u32 = 8;
const WAVE32_FLAG: u32 = 16;

/// The types of a function's result and parameters. `None` matches any.
pub(super) type Signature<'a> = Option<&'a [u8]>;

/// A function's own needs, without those of its callees.
#[derive(Default)]
pub(super) struct FunctionInfo<'a> {
    pub registers: RegisterCounts,
    pub frame: u32,
    pub uses_alloca: bool,
    pub wave_size: Option<u32>,
    pub callees: Vec<Callee>,
    pub pointer_calls: Vec<Signature<'a>>,
    pub lds_variables: Vec<SymbolId>,
}

/// Another linker's `-r` makes the records of a definition that lost name the winner. So a function may be described
/// twice, and then the larger numbers count.
#[derive(Default)]
pub(super) struct CompilerRecords<'a> {
    pub infos: HashMap<FunctionId, FunctionInfo<'a>>,
    /// The signatures under which the address of a function is taken.
    pub signatures: HashMap<FunctionId, Vec<Signature<'a>>>,
    /// Frames without the padding that realigns them.
    pub stack_sizes: HashMap<FunctionId, u32>,
}

/// One record of `.amdgpu.info`.
struct InfoRecord<'s> {
    offset: usize,
    kind: u8,
    /// The payload, if that is a number.
    number: u32,
    relocation: Option<&'s Relocation>,
}

/// `None` if the last record is cut short.
fn split_records<'s>(section: &'s Section<'_>) -> Option<Vec<InfoRecord<'s>>> {
    let mut records = Vec::new();
    let mut offset = 0;
    while offset < section.bytes.len() {
        let (&[kind, length], rest) = section.bytes[offset..].split_first_chunk()?;
        let payload = rest.get(..length.into())?;
        let number = payload.first_chunk().map_or(0, |&bytes| u32::from_le_bytes(bytes));
        records.push(InfoRecord { offset, kind, number, relocation: section.relocation_at(offset as u64 + 2) });
        offset += 2 + payload.len();
    }
    Some(records)
}

/// The contents of an `.amdgpu.info` section without the numbers of definitions that lost, if it has any. They are
/// found by name, so in a relocatable output they would describe the winner.
pub(crate) fn without_records_of_losers(
    program: &Program<'_>,
    object: ObjectId,
    section: &Section<'_>,
) -> Option<Vec<u8>> {
    let mut contents = section.bytes.to_vec();
    let mut has_lost = false;
    for record in split_records(section)? {
        if record.kind == FUNCTION {
            let symbol = record.relocation.map(|relocation| SymbolId { object, index: relocation.symbol });
            has_lost = symbol.is_some_and(|symbol| program.definition(symbol) != Some(symbol));
        } else if has_lost && record.kind != SIGNATURE {
            contents[record.offset] = IGNORED;
        }
    }
    if contents == section.bytes { None } else { Some(contents) }
}

impl<'a> CompilerRecords<'a> {
    /// Signatures are offsets with no relocation, so they mean nothing once objects have been joined.
    pub fn read(program: &Program<'a>, has_signatures: impl Fn(ObjectId) -> bool) -> Result<Self> {
        let mut records = Self::default();
        for object in program.object_ids() {
            let strings = match program[object].sections_named(SIGNATURE_SECTION).next() {
                Some((_, section)) if has_signatures(object) => section.bytes,
                _ => &[],
            };
            for (_, section) in program[object].sections_named(INFO_SECTION) {
                let read = records.read_info(program, object, section, strings);
                read.ok_or_else(|| program[object].malformed("a record of .amdgpu.info is cut short"))?;
            }
            for (_, section) in program[object].sections_named(b".stack_sizes") {
                records.read_stack_sizes(program, object, section);
            }
        }
        Ok(records)
    }

    /// Each entry is an address and a size.
    fn read_stack_sizes(&mut self, program: &Program<'a>, object: ObjectId, section: &Section<'a>) {
        for relocation in &section.relocations {
            let entry = section.bytes.get(relocation.offset as usize..).unwrap_or_default();
            let Some(size) = entry.get(8..).and_then(read_uleb) else { continue };
            if let Some(function) = described_function(program, object, section, relocation) {
                let largest = self.stack_sizes.entry(function).or_default();
                *largest = size.max(*largest);
            }
        }
    }

    fn read_info(
        &mut self,
        program: &Program<'a>,
        object: ObjectId,
        section: &Section<'a>,
        strings: &'a [u8],
    ) -> Option<()> {
        // The subject may be only declared here, or defined here by a copy that lost.
        let mut described = None;
        let mut resolved = None;
        for InfoRecord { kind, number, relocation, .. } in split_records(section)? {
            let signature =
                || strings.get(number as usize..)?.split(|&byte| byte == 0).next().filter(|text| !text.is_empty());
            let callee = || relocation.and_then(|relocation| Callee::of(program, object, section, relocation));
            match (kind, described, resolved) {
                (FUNCTION, ..) => {
                    described =
                        relocation.and_then(|relocation| described_function(program, object, section, relocation));
                    resolved = callee().and_then(Callee::function);
                }
                (SIGNATURE, _, Some(function)) => self.signatures.entry(function).or_default().push(signature()),
                (FLAGS..=CALLS_INDIRECTLY, Some(function), _) => {
                    let info = self.infos.entry(function).or_default();
                    let symbol = relocation
                        .and_then(|relocation| program.definition(SymbolId { object, index: relocation.symbol }));
                    match kind {
                        FLAGS => info.apply_flags(number),
                        SGPRS => info.registers.sgprs = info.registers.sgprs.max(number),
                        VGPRS => info.registers.vgprs = info.registers.vgprs.max(number),
                        AGPRS => info.registers.agprs = info.registers.agprs.max(number),
                        FRAME => info.frame = info.frame.max(number),
                        USES_LDS => info.lds_variables.extend(symbol),
                        CALLS => info.callees.extend(callee()),
                        _ => info.pointer_calls.push(signature()),
                    }
                }
                _ => {}
            }
        }
        Some(())
    }
}

impl FunctionInfo<'_> {
    fn apply_flags(&mut self, flags: u32) {
        self.uses_alloca |= flags & DYNAMIC_STACK_FLAG != 0;
        if flags & WAVE32_FLAG != 0 {
            self.wave_size = Some(32);
        } else if flags & WGP_MODE_FLAG != 0 {
            self.wave_size = Some(64);
        }
    }
}

/// The function of `object` itself that a relocation refers to, whichever definition of its name won.
fn described_function(
    program: &Program<'_>,
    object: ObjectId,
    section: &Section<'_>,
    relocation: &Relocation,
) -> Option<FunctionId> {
    let symbol = SymbolId { object, index: relocation.symbol };
    let location = if program[symbol].is_local() {
        program.target_of(object, section, relocation)
    } else {
        program.location_of(symbol)
    };
    program.function_at(location?)
}

fn read_uleb(bytes: &[u8]) -> Option<u32> {
    let mut value = 0u64;
    for (index, &byte) in bytes.iter().take(5).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            return u32::try_from(value).ok();
        }
    }
    None
}
