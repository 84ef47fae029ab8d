//! What the symbol table of a bitcode file leaves out: which functions are kernels, and the processor.
//! Only the module's own records and its attributes are read. Code, constants and metadata are skipped.

use std::collections::HashMap;
use std::ops::Range;

use offld_linker::bitstream::{Block, Entry, Record};

use super::codes::{FUNCTION_RECORD, MODULE_BLOCK, STRING_TABLE_BLOCK, VARIABLE_RECORD};
use crate::target::target_id::TargetId;

const ATTRIBUTE_GROUP_BLOCK: u64 = 10;
/// The calling conventions `spir_kernel` and `amdgpu_kernel`.
const KERNEL_CONVENTIONS: [u64; 2] = [76, 91];
const LDS_ADDRESS_SPACE: u64 = 3;

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GlobalKind {
    Kernel,
    Function,
    Variable,
    LdsVariable,
}

#[derive(Default)]
pub(crate) struct ModuleOutline<'a> {
    /// Functions that are defined, and variables that are defined or declared. Aliases are absent.
    pub kinds: HashMap<&'a [u8], GlobalKind>,
    /// What its functions were compiled for, without repeats. Empty for code that suits any processor.
    pub targets: Vec<TargetId>,
    /// Whether any of its functions was compiled for waves of 64.
    pub has_wave64: bool,
}

/// A record that names a value, before the string table has been seen.
struct GlobalDeclaration {
    /// Where its name is in that table.
    name: Range<usize>,
    kind: GlobalKind,
}

impl<'a> ModuleOutline<'a> {
    /// `None` if `bytes` is not sound bitcode.
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let mut outline = Self::default();
        let mut declarations = Vec::new();
        let mut file = Block::of_file(bytes)?;
        while let Entry::Block(id, mut block) = file.next_entry()? {
            if id == MODULE_BLOCK {
                outline.read_module(block, &mut declarations)?;
            } else if id == STRING_TABLE_BLOCK {
                let Entry::Record(strings) = block.next_entry()? else { return None };
                for GlobalDeclaration { name, kind } in declarations.drain(..) {
                    outline.kinds.insert(strings.blob.get(name)?, kind);
                }
                // Archives pad their members, so what follows the last table need not be an entry.
                if !matches!(file.clone().next_entry(), Some(Entry::Block(..))) {
                    break;
                }
            }
        }
        Some(outline)
    }

    fn read_module(&mut self, mut module: Block<'_>, declarations: &mut Vec<GlobalDeclaration>) -> Option<()> {
        loop {
            match module.next_entry()? {
                Entry::Block(ATTRIBUTE_GROUP_BLOCK, mut groups) => {
                    while let Entry::Record(group) = groups.next_entry()? {
                        if let Some(target) = target_of(&group)
                            && !self.targets.contains(&target)
                        {
                            self.targets.push(target);
                        }
                        let text: Vec<u8> = group.bytes().collect();
                        self.has_wave64 |= memchr::memmem::find(&text, b"+wavefrontsize64").is_some();
                    }
                }
                Entry::Block(..) => {}
                Entry::Record(record) => declarations.extend(declaration_of(&record)),
                Entry::End => return Some(()),
            }
        }
    }
}

fn declaration_of(record: &Record<'_>) -> Option<GlobalDeclaration> {
    let &[start, length, _type, detail, is_declaration, ..] = &record.operands[..] else { return None };
    let kind = match record.code {
        FUNCTION_RECORD if is_declaration != 0 => return None,
        FUNCTION_RECORD if KERNEL_CONVENTIONS.contains(&detail) => GlobalKind::Kernel,
        FUNCTION_RECORD => GlobalKind::Function,
        VARIABLE_RECORD if detail >> 2 == LDS_ADDRESS_SPACE => GlobalKind::LdsVariable,
        VARIABLE_RECORD => GlobalKind::Variable,
        _ => return None,
    };
    Some(GlobalDeclaration { name: start as usize..start.saturating_add(length) as usize, kind })
}

/// An attribute with a text is the number 4, its key and its value, each of which ends with a zero.
fn target_of(group: &Record<'_>) -> Option<TargetId> {
    let text: String = group.operands.iter().map(|&operand| char::from(operand.min(127) as u8)).collect();
    let value = |key: &str| text.split_once(&format!("\x04{key}\0"))?.1.split('\0').next();
    let mut target = TargetId::parse(value("target-cpu")?)?;
    for feature in value("target-features").unwrap_or("").split(',') {
        match feature {
            "+xnack" | "-xnack" if target.processor.has_xnack() => target.xnack = Some(feature == "+xnack"),
            "+sramecc" | "-sramecc" if target.processor.has_sramecc() => target.sramecc = Some(feature == "+sramecc"),
            _ => {}
        }
    }
    Some(target)
}

/// Whether a bitcode file has both LDS variables and functions that a kernel in another file might call. Before
/// LLVM 23, the compiler can place such variables only when it sees all the files at once.
pub fn bitcode_shares_lds(bytes: &[u8]) -> bool {
    let Some(outline) = ModuleOutline::read(bytes) else { return true };
    let has = |wanted| outline.kinds.values().any(|&kind| kind == wanted);
    has(GlobalKind::LdsVariable) && has(GlobalKind::Function)
}
