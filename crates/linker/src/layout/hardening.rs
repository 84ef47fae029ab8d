//! Reports memory that can be both written and run: the stack, a segment, or code that the loader must relocate.

use super::placement::Layout;
use super::segments::stack_requester;
use crate::base::diagnostics::Diagnostics;
use crate::base::elf::{self, PF_W, PF_X, show};
use crate::options::Stack;
use crate::output_sections::OutputSections;
use crate::plan::Plan;

impl Layout {
    /// The segments must be complete.
    pub fn check_hardening(&self, plan: &Plan<'_>, outputs: &OutputSections<'_>, diagnostics: &mut Diagnostics) {
        let options = plan.link.options;
        if options.is_relocatable() {
            return;
        }
        if let Some(file) = stack_requester(plan) {
            let message = format!(
                "{}: requires executable stack (because the .note.GNU-stack section is executable)\n\
                 >>> pass -z execstack if it does run code there, and -z noexecstack if not",
                plan.link.files[file].input.name
            );
            diagnostics.add(options.checks.requested_stack, message);
        } else if options.layout.stack == Stack::Executable {
            diagnostics.add(options.checks.stated_stack, "creating an executable stack because of -z execstack");
        }
        for segment in &self.segments {
            let Some(&first) = segment.outputs.first() else { continue };
            let problem = match segment.kind {
                elf::PT_LOAD if segment.flags.contains(PF_W | PF_X) => "a LOAD segment with RWX permissions",
                elf::PT_TLS if segment.flags.contains(PF_X) => "a TLS segment with execute permission",
                _ => continue,
            };
            let section = show(&outputs.list[first].name);
            let message =
                format!("the output has {problem}, from {section} on; keep code and data in separate sections");
            diagnostics.add(options.checks.writable_code, message);
        }
        let is_unasked = options.dynamic.text_relocations_if_needed && !options.layout.omagic;
        if is_unasked && plan.marks.scan.has_text_relocations {
            diagnostics.add_warning(
                "creating DT_TEXTREL: the loader must write to a read-only segment\n\
                 >>> -z text lists the places; recompile those with -fPIC, or pass -z notext",
            );
        }
    }
}
