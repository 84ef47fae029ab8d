//! What each function needs for itself. The compiler's records count where there are any, and decoding fills in
//! the rest. What neither can tell is a doubt.

use std::collections::BTreeSet;

use bitflags::bitflags;
use object::elf;
use offld_linker::objects::SymbolSection;
use rayon::prelude::*;

use super::hidden_argument_use::HiddenArgumentUse;
use super::info::{CompilerRecords, FunctionInfo, Signature};
use crate::code_object::decode::{ArgumentPointer, DecodedFunction};
use crate::code_object::descriptor::RegisterCounts;
use crate::code_object::disassembly::{Callee, Disassembly};
use crate::code_object::lds_symbols;
use crate::code_object::program::{FunctionId, ObjectId, Program, SymbolId};
use crate::options::settings::LinkSettings;
use crate::passes::note::LinkMetadata;
use crate::target::processor::Processor;

bitflags! {
    /// Why a sum over the call graph may be less than what is needed.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub(super) struct Doubts: u16 {
        /// A call through a pointer, which may lead into another code object.
        const POINTER_CALL = 1;
        /// A callee that is not in the link.
        const UNDEFINED = 1 << 1;
        /// A callee that a later link may define or replace.
        const REPLACEABLE = 1 << 2;
        /// Instructions that the decoder does not know.
        const UNDECODED = 1 << 3;
        /// A frame of a fixed size that nothing states.
        const UNKNOWN_FRAME = 1 << 4;
        /// The same, behind a pointer, where even the compiler that knew the size left it out.
        const UNCOUNTED_FRAME = 1 << 5;
        const ALLOCA = 1 << 6;
        const RECURSION = 1 << 7;

        /// Code may run of which nothing is known.
        const UNSEEN_CODE =
            Self::POINTER_CALL.bits() | Self::UNDEFINED.bits() | Self::REPLACEABLE.bits() | Self::UNDECODED.bits();
        /// The stack grows by an amount that only the program knows.
        const GROWING_STACK = Self::ALLOCA.bits() | Self::RECURSION.bits();
    }
}

/// A function's own needs, without those of its callees.
#[derive(Default)]
pub(super) struct FunctionUsage {
    pub registers: RegisterCounts,
    /// A bound on the vector registers that it may use beyond those.
    pub unnamed_vgprs: u32,
    /// Bytes for each work-item.
    pub frame: u32,
    /// Whether `frame` is only its furthest access, which leaves out the stack arguments that it does not read.
    pub is_frame_inferred: bool,
    pub doubts: Doubts,
    pub wave_size: Option<u32>,
    pub hidden_arguments: HiddenArgumentUse,
    /// Whether the compiler left the sum over its callees to the linker, or did not see one of them. That holds even
    /// if `--wrap` or `--defsym` leads the call back into the same object.
    pub has_unseen_callees: bool,
    /// Whether its object was joined from several, so that a callee in it need not have been compiled with it.
    pub is_in_joined_object: bool,
    /// Whether it is a kernel that no compiler wrote.
    pub is_hand_written: bool,
    /// The LDS variables that are left for the linker to place.
    pub lds_variables: Vec<SymbolId>,
    /// If it accesses LDS at addresses that the compiler chose, a size that those lie within.
    pub fixed_lds: Option<u32>,
    /// Whether its code could hold an LDS address as a constant.
    pub may_hold_lds_address: bool,
}

/// A function before its calls are turned into edges.
#[derive(Default)]
pub(super) struct ExaminedFunction<'a> {
    pub usage: FunctionUsage,
    pub called: Vec<Callee>,
    pub address_taken: Vec<Callee>,
    pub pointer_calls: Vec<Signature<'a>>,
    /// The end of the arguments that it stores in the frames of its callees, if that is known.
    pub outgoing_arguments: Option<u32>,
}

/// What holds for all the code of one object.
#[derive(Clone, Copy)]
struct ObjectMode {
    wave_size: Option<u32>,
    /// What the stack pointer advances by for each byte of a frame.
    stack_scale: u32,
    /// The most LDS that one of its kernels has.
    largest_lds: u32,
    /// Whether the compiler has placed LDS variables in it.
    has_placed_lds: bool,
    is_joined: bool,
    is_compiled: bool,
    has_printf_formats: bool,
}

pub(super) struct FunctionExaminer<'p, 'a> {
    pub program: &'p Program<'a>,
    pub processor: &'p Processor,
    pub code: &'p Disassembly<'p, 'a>,
    pub metadata: &'p LinkMetadata<'a>,
    pub settings: &'p LinkSettings,
    pub records: &'p CompilerRecords<'a>,
}

impl<'a> FunctionExaminer<'_, 'a> {
    /// By function.
    pub fn examine_all(&self) -> Vec<ExaminedFunction<'a>> {
        let program = self.program;
        let objects = (0..program.objects.len()).into_par_iter().map(ObjectId);
        let modes: Vec<_> = objects.map(|object| self.mode_of(object)).collect();
        let mut kernel_wave_sizes = vec![None; program.functions.len()];
        for kernel in program.kernels.iter().filter(|kernel| kernel.prevails) {
            if let Some(entry) = kernel.entry {
                kernel_wave_sizes[entry.0] = Some(kernel.descriptor.wave_size());
            }
        }
        let functions = kernel_wave_sizes.into_par_iter().enumerate().map(|(index, kernel_wave_size)| {
            let id = FunctionId(index);
            let mode = modes[program[id].location.object.0];
            let mut function = self.examine(id, mode);
            match kernel_wave_size {
                Some(wave_size) => self.adjust_kernel(&mut function, id, wave_size, mode),
                None => self.adjust_callee(&mut function, id, mode),
            }
            function
        });
        functions.collect()
    }

    fn mode_of(&self, object: ObjectId) -> ObjectMode {
        let program = self.program;
        let functions: Vec<_> = program.functions_in(object).collect();
        let decoded: Vec<_> = functions.par_iter().filter_map(|&id| self.code.decoded(id)).collect();
        let kernels: Vec<_> = program.kernels_in(object).map(|kernel| &program[kernel]).collect();

        // Code that never changes the execution mask shows no wave size, and takes the one of its neighbours.
        let mut wave_sizes: BTreeSet<_> = decoded.iter().filter_map(|decoded| decoded.wave_size).collect();
        wave_sizes.extend(kernels.iter().map(|kernel| kernel.descriptor.wave_size()));
        let wave_size = if !self.processor.has_two_wave_sizes() {
            Some(64)
        } else if wave_sizes.len() == 1 {
            wave_sizes.first().copied()
        } else {
            None
        };

        let sets_stack = |entry| self.code.decoded(entry).is_some_and(|decoded| decoded.stack.advance > Some(0));
        let is_flat = self.processor.has_flat_stack()
            || decoded.iter().any(|decoded| decoded.stack.is_flat)
            || kernels
                .iter()
                .any(|kernel| !kernel.descriptor.has_scratch_buffer() && kernel.entry.is_some_and(sets_stack));

        let largest_lds = kernels.iter().map(|kernel| kernel.descriptor.lds()).max().unwrap_or(0);
        let has_lds_table = program[object].symbols.iter().any(|symbol| lds_symbols::is_offset_table(symbol.name));
        ObjectMode {
            wave_size,
            // In doubt, the smaller wave gives the larger frame.
            stack_scale: if is_flat { 1 } else { wave_size.unwrap_or(32) },
            largest_lds,
            has_placed_lds: largest_lds > 0 || has_lds_table,
            is_joined: !self.metadata.is_from_one_compilation(object),
            // LLVM writes these of its own accord, and an assembler only if it is told to.
            is_compiled: program[object].has_section(b".comment") || program[object].has_section(b".note.GNU-stack"),
            has_printf_formats: self.metadata.has_printf_formats(object),
        }
    }

    fn examine(&self, id: FunctionId, mode: ObjectMode) -> ExaminedFunction<'a> {
        let mut function = match self.code.decoded(id) {
            Some(decoded) => self.read_instructions(id, decoded, mode),
            None => self.read_relocations(id, mode),
        };
        let usage = &mut function.usage;
        usage.wave_size = usage.wave_size.or(mode.wave_size);
        usage.is_in_joined_object = mode.is_joined;

        let program = self.program;
        for relocation in program.relocations_of(&program[id]) {
            let symbol = SymbolId { object: program[id].location.object, index: relocation.symbol };
            let Some(definition) = program.definition(symbol) else { continue };
            let is_code =
                program.location_of(definition).is_some_and(|location| program.section_at(location).is_code());
            usage.has_unseen_callees |= is_code && program[symbol].section == SymbolSection::Undefined;
            usage.lds_variables.push(definition);
        }
        if let Some(info) = self.records.infos.get(&id) {
            apply_info(&mut function, info);
        }
        let usage = &mut function.usage;
        usage.lds_variables.retain(|&symbol| lds_symbols::is_variable(&program[symbol]));
        usage.lds_variables.sort_unstable();
        usage.lds_variables.dedup();
        if !usage.lds_variables.is_empty() {
            usage.fixed_lds = None;
        }
        function
    }

    fn read_instructions(
        &self,
        id: FunctionId,
        decoded: &DecodedFunction<Callee>,
        mode: ObjectMode,
    ) -> ExaminedFunction<'a> {
        let DecodedFunction { calls, stack, lds, .. } = decoded;
        let mut usage = FunctionUsage {
            registers: decoded.registers,
            unnamed_vgprs: decoded.unnamed_vgprs,
            wave_size: decoded.wave_size,
            may_hold_lds_address: lds.reads_aperture || lds.has_instructions,
            ..FunctionUsage::default()
        };
        // An atomic operation tests whether its pointer is into LDS, and then uses an LDS instruction. That shows no
        // variable, unless the object has some.
        let is_atomic_only = lds.reads_aperture && !mode.has_placed_lds;
        if lds.makes_pointer || lds.has_instructions && !is_atomic_only {
            usage.fixed_lds = Some(mode.largest_lds);
        }

        usage.doubts.set(Doubts::ALLOCA, stack.is_dynamic);
        let stated_frame = self.records.stack_sizes.get(&id).copied();
        let advance = stack.advance.map(|advance| advance.div_ceil(mode.stack_scale));
        match stated_frame.max(advance) {
            Some(frame) => usage.frame = frame,
            None => {
                usage.frame = stack.extent;
                usage.is_frame_inferred = true;
                usage.doubts.set(Doubts::UNKNOWN_FRAME, stack.computes_addresses);
            }
        }
        let callees =
            |addresses: &BTreeSet<_>| addresses.iter().map(|&address| self.code.callee_at(id, address)).collect();
        ExaminedFunction {
            usage,
            called: callees(&calls.called),
            address_taken: callees(&calls.taken),
            pointer_calls: if calls.is_indirect { vec![None] } else { Vec::new() },
            // `alloca` computes addresses from the stack pointer too, and its stack is dynamic anyway.
            outgoing_arguments: if stack.is_dynamic { Some(0) } else { stack.outgoing_arguments },
        }
    }

    /// Code that cannot be decoded may call, and take the address of, whatever it refers to.
    fn read_relocations(&self, id: FunctionId, mode: ObjectMode) -> ExaminedFunction<'a> {
        let referenced: Vec<_> =
            self.code.references(id).into_iter().filter_map(|reference| reference.target).collect();
        let usage = FunctionUsage {
            frame: self.records.stack_sizes.get(&id).copied().unwrap_or(0),
            doubts: Doubts::UNDECODED,
            fixed_lds: if mode.has_placed_lds { Some(mode.largest_lds) } else { None },
            may_hold_lds_address: true,
            ..FunctionUsage::default()
        };
        ExaminedFunction {
            usage,
            called: referenced.clone(),
            address_taken: referenced,
            pointer_calls: vec![None],
            outgoing_arguments: None,
        }
    }

    /// A hand-written kernel need not follow the calling convention. What looks like a stack access or a call through
    /// a pointer may be anything, so only its calls through relocations count.
    fn adjust_kernel(&self, kernel: &mut ExaminedFunction<'a>, id: FunctionId, wave_size: u32, mode: ObjectMode) {
        kernel.usage.wave_size = Some(wave_size);
        let has_size = self.program[self.program[id].symbol].size > 0;
        if self.records.infos.contains_key(&id) || (mode.is_compiled && has_size) {
            return;
        }
        let referenced: BTreeSet<_> =
            self.code.references(id).into_iter().filter_map(|reference| reference.target).collect();
        kernel.called.retain(|callee| referenced.contains(callee));
        kernel.pointer_calls.clear();
        kernel.outgoing_arguments.get_or_insert(0);
        let usage = &mut kernel.usage;
        usage.is_hand_written = true;
        usage.registers = RegisterCounts::default();
        usage.unnamed_vgprs = 0;
        usage.doubts = Doubts::empty();
        if usage.is_frame_inferred {
            usage.frame = 0;
        }
    }

    fn adjust_callee(&self, function: &mut ExaminedFunction<'a>, id: FunctionId, mode: ObjectMode) {
        let program = self.program;
        let symbol = &program[program[id].symbol];
        let stays_global = !self.settings.internalizes() || self.settings.exports(symbol.name);
        if self.settings.is_relocatable() && symbol.binding == elf::STB_WEAK && stays_global {
            function.usage.doubts |= Doubts::REPLACEABLE;
        }
        // The kernels of a single compilation have the hidden arguments that they need.
        if program.objects.len() > 1 || mode.is_joined || self.records.infos.contains_key(&id) {
            let reads = self.code.hidden_reads(id, ArgumentPointer::OF_FUNCTION);
            function.usage.hidden_arguments = HiddenArgumentUse::new(reads, program.header, mode.has_printf_formats);
        }
    }
}

fn apply_info<'a>(function: &mut ExaminedFunction<'a>, info: &FunctionInfo<'a>) {
    let decoded = std::mem::take(&mut function.usage);
    function.usage = FunctionUsage {
        registers: info.registers,
        frame: info.frame,
        doubts: if info.uses_alloca { Doubts::ALLOCA } else { Doubts::empty() },
        wave_size: info.wave_size.or(decoded.wave_size),
        has_unseen_callees: true,
        lds_variables: [decoded.lds_variables, info.lds_variables.clone()].concat(),
        ..FunctionUsage::default()
    };
    function.called.clone_from(&info.callees);
    function.pointer_calls.clone_from(&info.pointer_calls);
}
