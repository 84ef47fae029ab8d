//! What compilers record about each function: `.amdgpu.info` from LLVM 23 on, and `.stack_sizes` on request.
//!
//! `.amdgpu.info` is a list of records of a kind byte, a length byte and a payload. The first kind names a
//! function, and the others describe the function that was named last.

use std::collections::HashMap;

use offld_linker::Result;

use super::code::Callee;
use crate::decode::Registers;
use crate::elf::{Relocation, Section};
use crate::program::{FunctionId, ObjectId, Program, SymbolId};

pub(crate) const INFO_SECTION: &[u8] = b".amdgpu.info";
pub(crate) const SIGNATURE_SECTION: &[u8] = b".amdgpu.strtab";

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

/// The types of a function's result and parameters. `None` matches any.
pub(super) type Signature<'a> = Option<&'a [u8]>;

/// A function's own needs, without those of its callees.
#[derive(Default)]
pub(super) struct Info<'a> {
    pub registers: Registers,
    pub frame: u32,
    pub is_dynamic: bool,
    pub callees: Vec<Callee>,
    pub indirect_calls: Vec<Signature<'a>>,
    pub lds_variables: Vec<SymbolId>,
}

#[derive(Default)]
pub(super) struct Records<'a> {
    pub infos: HashMap<FunctionId, Info<'a>>,
    /// The signatures under which the address of a function is taken.
    pub signatures: HashMap<FunctionId, Vec<Signature<'a>>>,
    /// Frames without the padding that realigns them.
    pub stack_sizes: HashMap<FunctionId, u32>,
}

impl<'a> Records<'a> {
    /// Signatures are offsets with no relocation, so they mean nothing once objects have been joined.
    pub fn read(program: &Program<'a>, has_signatures: impl Fn(ObjectId) -> bool) -> Result<Self> {
        let mut records = Self::default();
        for object in program.object_ids() {
            let strings = program[object].sections_named(SIGNATURE_SECTION).next().filter(|_| has_signatures(object));
            for (_, section) in program[object].sections_named(INFO_SECTION) {
                let read = records.read_info(program, object, section, strings.map_or(&[], |(_, it)| it.bytes));
                read.ok_or_else(|| program[object].malformed("a record of .amdgpu.info is cut short"))?;
            }
            for (_, section) in program[object].sections_named(b".stack_sizes") {
                records.stack_sizes.extend(section.relocations.iter().filter_map(|relocation| {
                    let size = read_uleb(section.bytes.get(relocation.offset as usize..)?.get(8..)?)?;
                    Some((described_function(program, object, section, relocation)?, size))
                }));
            }
        }
        Ok(records)
    }

    fn read_info(
        &mut self,
        program: &Program<'a>,
        object: ObjectId,
        section: &Section<'a>,
        strings: &'a [u8],
    ) -> Option<()> {
        let mut rest = section.bytes;
        // The subject may be only declared here, or defined here by a copy that lost.
        let (mut described, mut resolved) = (None, None);
        while let Some((&[kind, length], after)) = rest.split_first_chunk() {
            let relocation = section.relocation_at((section.bytes.len() - after.len()) as u64);
            let payload;
            (payload, rest) = after.split_at_checked(length.into())?;
            let number = payload.first_chunk().map_or(0, |&bytes| u32::from_le_bytes(bytes));
            let signature =
                || strings.get(number as usize..)?.split(|&byte| byte == 0).next().filter(|it| !it.is_empty());
            let callee = || relocation.and_then(|relocation| Callee::of(program, object, section, relocation));
            match (kind, described) {
                (FUNCTION, _) => {
                    described = relocation.and_then(|it| described_function(program, object, section, it));
                    resolved = callee().and_then(Callee::function);
                }
                (SIGNATURE, _) => {
                    resolved.into_iter().for_each(|it| self.signatures.entry(it).or_default().push(signature()));
                }
                (FLAGS..=CALLS_INDIRECTLY, Some(function)) => {
                    let info = self.infos.entry(function).or_default();
                    let symbol = relocation.and_then(|it| program.definition(SymbolId { object, index: it.symbol }));
                    match kind {
                        FLAGS => info.is_dynamic |= number & DYNAMIC_STACK_FLAG != 0,
                        SGPRS => info.registers.sgprs = number,
                        VGPRS => info.registers.vgprs = number,
                        AGPRS => info.registers.agprs = number,
                        FRAME => info.frame = number,
                        USES_LDS => info.lds_variables.extend(symbol),
                        CALLS => info.callees.extend(callee()),
                        _ => info.indirect_calls.push(signature()),
                    }
                }
                _ => {}
            }
        }
        rest.is_empty().then_some(())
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
    let place = if program[symbol].is_local() {
        program.target_of(object, section, relocation)
    } else {
        program.place_of(symbol)
    };
    program.function_at(place?)
}

fn read_uleb(bytes: &[u8]) -> Option<u32> {
    let length = bytes.iter().take(5).position(|&byte| byte < 0x80)? + 1;
    u32::try_from(bytes[..length].iter().rev().fold(0, |value, &byte| value << 7 | u64::from(byte & 0x7f))).ok()
}
