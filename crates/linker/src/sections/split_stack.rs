//! `-fsplit-stack`. A function that calls code without split stacks must first get a stack that is large enough for it.
//!
//! Its prologue is changed to ask for more, and to ask `__morestack_non_split`. GCC's wiki page "SplitStacks" has the design.

use hashbrown::HashMap;

use super::input_section::SectionRole;
use super::mark::LiveMarks;
use super::scanner::{FileScanner, RelocationScanner, RelocationTarget};
use crate::base::diagnostics::Diagnostics;
use crate::base::elf::{self, RelocationFields, SymbolFields};
use crate::base::ids::{FileId, NameId, SectionId, SymbolId};
use crate::resolve::SymbolFlags;
use crate::target::x86_64::split_stack::{self, PrologueEdit};

const DEFAULT_MARGIN: u32 = 16 << 10;

/// The changes to each section, which are made after it is relocated.
pub(crate) type SplitStackEdits = HashMap<SectionId, Vec<SplitStackEdit>>;

pub(crate) enum SplitStackEdit {
    /// With the offset of the function.
    Prologue(u64, PrologueEdit),
    /// A relocation, by its index, that is to lead to this symbol.
    Redirect(usize, NameId),
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Function {
    section: usize,
    start: u64,
    end: u64,
    symbol: usize,
}

pub(crate) fn run(
    scanner: RelocationScanner<'_, '_>,
    marks: &LiveMarks,
    diagnostics: &mut Diagnostics,
) -> SplitStackEdits {
    let link = scanner.link;
    let splits = |file: &FileId| scanner.sections.of_file[*file].splits_stack;
    let mut planner = EditPlanner { scanner, marks, diagnostics, edits: SplitStackEdits::new() };
    let Some(&first) = link.resolution.objects.iter().find(|file| splits(file)) else { return planner.edits };
    for file in &link.resolution.objects {
        if !link.options.is_relocatable() {
            if splits(file) {
                planner.plan_file(&scanner.in_file(*file));
            }
        } else if !splits(file) {
            planner.diagnostics.add_error(format!(
                "cannot mix split-stack and non-split-stack in a relocatable link\n>>> {} has -fsplit-stack, and {} does not",
                link.files[first].input.name, link.files[*file].input.name
            ));
        }
    }
    planner.edits
}

struct EditPlanner<'r, 'a> {
    scanner: RelocationScanner<'r, 'a>,
    marks: &'r LiveMarks,
    diagnostics: &'r mut Diagnostics,
    edits: SplitStackEdits,
}

impl EditPlanner<'_, '_> {
    fn plan_file(&mut self, file: &FileScanner<'_, '_>) {
        let mut functions = Vec::new();
        for (index, symbol) in file.object.symbols.iter().enumerate() {
            let section = file.object.section_of(index, symbol);
            let is_code = file.sections.sections[section].role.contains(SectionRole::CODE);
            if symbol.kind() == elf::STT_FUNC
                && symbol.size() > 0
                && is_code
                && self.marks.is_live(SectionId::new(file.file, section))
            {
                let end = symbol.value().saturating_add(symbol.size());
                functions.push(Function { section, start: symbol.value(), end, symbol: index });
            }
        }
        functions.sort_unstable();
        functions.dedup_by_key(|function| (function.section, function.start));
        for in_section in functions.chunk_by(|one, next| one.section == next.section) {
            self.plan_section(file, in_section);
        }
    }

    /// `functions` are those of one section, in order.
    fn plan_section(&mut self, file: &FileScanner<'_, '_>, functions: &[Function]) {
        let link = self.scanner.link;
        let mut leaves_split_code = vec![false; functions.len()];
        let mut morestack_calls = vec![Vec::new(); functions.len()];
        for (index, relocation) in file.relocations(functions[0].section as u32).iter().enumerate() {
            let offset = relocation.offset();
            let Some(function) = functions.partition_point(|function| function.start <= offset).checked_sub(1) else {
                continue;
            };
            let Some(target) = file.target_of(relocation.symbol()) else { continue };
            let SymbolId::Global(name) = target.symbol else { continue };
            if offset >= functions[function].end {
                continue;
            }
            if link.names.text[name] == b"__morestack" {
                morestack_calls[function].push(index);
            } else if !link.names.text[name].starts_with(b"__morestack") {
                leaves_split_code[function] |= self.is_unsplit_function(target);
            }
        }
        for (index, function) in functions.iter().enumerate() {
            if leaves_split_code[index] {
                self.plan_function(file, function, &morestack_calls[index]);
            }
        }
    }

    fn is_unsplit_function(&self, target: RelocationTarget) -> bool {
        // What a library defines is taken not to split its stack.
        let splits = target.section.is_some() && self.scanner.sections.of_file[target.section.file].splits_stack;
        target.flags.contains(SymbolFlags::FUNCTION) && !splits
    }

    fn plan_function(&mut self, file: &FileScanner<'_, '_>, function: &Function, morestack_calls: &[usize]) {
        let link = self.scanner.link;
        let policy = link.options.checks.error_policy();
        let section = SectionId::new(file.file, function.section);
        let culprit = || {
            let name = link.spell(file.object.symbol_name(&file.object.symbols[function.symbol]));
            format!("{}: {name} (with -fsplit-stack) calls a function without -fsplit-stack", link.describe(section))
        };
        let code = file.object.raw_contents(link.header(section)).get(function.start as usize..).unwrap_or_default();
        let margin = link.options.sections.split_stack_margin.unwrap_or(DEFAULT_MARGIN);
        let Some(prologue) = split_stack::widen_prologue(code, margin) else {
            if !file.sections.has_unsplit_functions {
                self.diagnostics.add(policy, format!("{}, but its prologue is of no known form", culprit()));
            }
            return;
        };
        self.edits.entry(section).or_default().push(SplitStackEdit::Prologue(function.start, prologue));
        if morestack_calls.is_empty() {
            return;
        }
        let is_in_output = |&name: &NameId| {
            let section = link.bindings.of_name[name].section;
            section.is_none() || self.marks.is_live(section)
        };
        let Some(helper) = link.find_defined(b"__morestack_non_split").filter(is_in_output) else {
            return self
                .diagnostics
                .add(policy, format!("{}, which needs __morestack_non_split; link with libgcc.a", culprit()));
        };
        let redirects = morestack_calls.iter().map(|&relocation| SplitStackEdit::Redirect(relocation, helper));
        self.edits.entry(section).or_default().extend(redirects);
    }
}
