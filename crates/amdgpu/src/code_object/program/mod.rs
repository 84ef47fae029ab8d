//! The machine code of a link after resolution: its objects, functions and kernels, and what each symbol means.
//! Every later pass reads this and none changes it. All lists are in link order.

mod functions;
mod ids;
mod kernels;
mod tables;

use offld_linker::{FileView, Resolved, Result};

pub(crate) use self::ids::{FunctionId, KernelId, ObjectId, SectionLocation, SymbolId};
pub(crate) use self::kernels::DESCRIPTOR_SUFFIX;
pub(crate) use self::tables::{Division, GeneratedCode, Kernel, Program};
use crate::target::header::TargetHeader;

impl<'a> Program<'a> {
    /// `files` are the loaded objects of `resolved`, and `header` is merged from theirs.
    pub fn read(
        resolved: &Resolved<'a>,
        files: &[&FileView<'a>],
        header: TargetHeader,
        generated: &'a GeneratedCode,
    ) -> Result<Self> {
        let mut program = Self::read_objects(resolved, files, header, generated)?;
        program.functions = functions::find(&program);
        if program.has_metadata() {
            program.kernels = kernels::find(&program)?;
        }
        Ok(program)
    }
}
