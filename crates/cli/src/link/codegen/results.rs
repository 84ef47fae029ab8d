//! What a link makes of a job's outcome: inputs, warnings and errors.

use std::io;

use offld_linker::{DiagnosticKind, Diagnostics, Input, Result, Store, SymbolResolution, TypedDiagnostics};

use super::groups;
use super::job::{Generated, Job, Route};

/// How many modules one error names.
const NAMED_MODULES: usize = 3;

impl Job<'_> {
    /// The objects of this job as inputs of the link.
    pub fn inputs<'s>(
        &self,
        generated: Generated,
        store: &'s Store,
        warnings: &mut Diagnostics,
    ) -> Result<Vec<Input<'s>>> {
        self.pass_on_warnings(&generated, warnings);
        let source = match &self.modules[..] {
            [only] => &only.name,
            _ => "ld-temp",
        };
        let mut inputs = Vec::new();
        for object in generated.objects.into_iter().filter(|object| !object.is_empty()) {
            let name = match inputs.len() {
                0 => format!("{source}.lto.o"),
                index => format!("{source}.lto.{index}.o"),
            };
            inputs.push(Input::new(name, store.keep(object)));
        }
        if self.recipe.is_final || self.recipe.route == Route::GccPlugin {
            return Ok(inputs);
        }
        groups::keep_distinct(&inputs, store)
    }

    pub fn pass_on_warnings(&self, generated: &Generated, warnings: &mut Diagnostics) {
        if !generated.warnings.is_empty() {
            warnings.add_warning(format!("code generation for {}: {}", self.label, quoted(&generated.warnings)));
        }
    }

    /// The error for a generator that failed.
    pub(super) fn failure(&self, cause: &io::Error) -> Diagnostics {
        let names: Vec<_> = self.modules.iter().take(NAMED_MODULES).map(|module| &module.name[..]).collect();
        let mut inputs = names.join(", ");
        if self.modules.len() > names.len() {
            inputs += &format!(" and {} more", self.modules.len() - names.len());
        }
        Diagnostics::error(format!(
            "code generation for {} failed in {}: {}\n>>> while compiling {inputs}",
            self.label,
            self.recipe.program.display(),
            quoted(&cause.to_string())
        ))
    }

    /// Adds to each error about an undefined symbol the bitcode files that use it, which the objects do not tell.
    pub fn explain(&self, errors: &mut TypedDiagnostics) {
        // The object of a single module is named after it.
        if self.modules.len() <= 1 {
            return;
        }
        for (kind, error) in errors.iter_mut() {
            let DiagnosticKind::UndefinedSymbol { name } = kind else { continue };
            let users =
                self.modules.iter().filter(|module| module.symbols.contains(&(name, SymbolResolution::Undefined)));
            for module in users.take(NAMED_MODULES) {
                error.message += &format!("\n>>> referenced by the bitcode of {}", module.name);
            }
        }
    }
}

/// Marks the lines after the first as part of one message.
fn quoted(text: &str) -> String {
    text.trim_end().replace('\n', "\n>>> ")
}
