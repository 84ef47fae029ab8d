//! An optimized module as LLVM prints it, cut into its top-level entities.

use std::collections::HashMap;

use super::global::Global;
use super::syntax::{self, Sigil};

/// The place of a global in its module.
pub(super) type GlobalId = usize;

/// Why a module is not split. It ends the sentence of a warning.
pub(super) type Obstacle = String;

/// Attributes of functions for which LLVM's code generator changes the module as a whole.
const WHOLE_MODULE_ATTRIBUTES: [(&str, &str); 2] =
    [("\"enqueued-block\"", "it enqueues OpenCL blocks"), (" sanitize_address", "it uses AddressSanitizer")];
const PRINTF_OBSTACLE: &str = "it has buffered printf, whose formats LLVM lists for a module as a whole";

/// Each table leads from a name with its sigil to what follows the `=`.
#[derive(Default)]
pub(super) struct IrModule<'t> {
    /// The source's name and the target.
    pub header: Vec<&'t str>,
    /// The lines of types such as `%0`. Their names cannot be told from those of values, so every part has them all.
    pub numbered_types: Vec<&'t str>,
    pub types: HashMap<&'t str, &'t str>,
    /// By name without the sigil.
    pub comdats: HashMap<&'t str, &'t str>,
    pub globals: Vec<Global<'t>>,
    pub ids: HashMap<&'t str, GlobalId>,
    pub attributes: HashMap<&'t str, &'t str>,
    pub metadata: HashMap<&'t str, &'t str>,
    pub named_metadata: Vec<NamedMetadata<'t>>,
}

pub(super) struct NamedMetadata<'t> {
    pub name: &'t str,
    pub nodes: Vec<&'t str>,
}

impl<'t> IrModule<'t> {
    /// `text` is LLVM assembly, or machine IR, whose first YAML document is that.
    pub fn read(text: &'t str) -> Result<Self, Obstacle> {
        let mut module = Self::default();
        let mut rest = text.strip_prefix("--- |\n").unwrap_or(text);
        while !rest.is_empty() && !rest.starts_with("...") {
            let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
            rest = after;
            let entity = line.trim_start();
            let mut body = "";
            if entity.starts_with("define ") {
                let end = format!("\n{}}}\n", &line[..line.len() - entity.len()]);
                let length = memchr::memmem::find(rest.as_bytes(), end.as_bytes()).ok_or_else(|| unknown(entity))?;
                body = &rest[..length];
                rest = &rest[length + end.len()..];
            }
            module.add(entity, body).ok_or_else(|| unknown(entity))?;
        }
        module.ids = module.globals.iter().enumerate().map(|(id, global)| (global.name, id)).collect();
        module.obstacle().map_or(Ok(module), Err)
    }

    fn add(&mut self, line: &'t str, body: &'t str) -> Option<()> {
        let Some(first) = line.bytes().next() else { return Some(()) };
        let name_and_value = |line: &'t str| {
            let (name, rest) = line.split_at_checked(syntax::end_of_name(line.as_bytes(), 1))?;
            Some((name, rest.strip_prefix(" = ")?))
        };
        let is_numbered = line.as_bytes().get(1).is_some_and(u8::is_ascii_digit);
        match first {
            b';' => {}
            b'@' => self.globals.push(Global::variable(line)?),
            b'%' if is_numbered => self.numbered_types.push(line),
            b'%' => self.types.extend([name_and_value(line)?]),
            b'$' => self.comdats.extend([(&name_and_value(line)?.0[1..], line)]),
            b'!' if is_numbered => self.metadata.extend([name_and_value(line)?]),
            b'!' => {
                let (name, nodes) = name_and_value(line)?;
                self.named_metadata.push(NamedMetadata { name, nodes: syntax::items(nodes, '{', '}') });
            }
            _ => match line.split_once(' ')? {
                ("define" | "declare", _) => self.globals.push(Global::function(line, body)?),
                ("attributes", group) => self.attributes.extend([name_and_value(group)?]),
                ("source_filename" | "target", _) => self.header.push(line),
                // These order the uses of a constant in all functions, and a part has only some of those.
                ("uselistorder", _) => {}
                _ => return None,
            },
        }
        Some(())
    }

    fn obstacle(&self) -> Option<Obstacle> {
        let has_formats = self.named_metadata.iter().any(|list| list.name == "!llvm.printf.fmts");
        if has_formats || self.ids.get("@printf").is_some_and(|&id| !self.globals[id].is_definition) {
            return Some(PRINTF_OBSTACLE.to_owned());
        }
        for (attribute, obstacle) in WHOLE_MODULE_ATTRIBUTES {
            if self.attributes.values().any(|group| group.contains(attribute)) {
                return Some(obstacle.to_owned());
            }
        }
        let borrowed = self.globals.iter().find(|global| global.linkage == "available_externally")?;
        Some(format!("{} is defined only for inlining", syntax::bare(borrowed.name)))
    }

    /// The globals that `text` mentions, with repeats.
    pub fn globals_in(&self, text: &str) -> impl Iterator<Item = GlobalId> {
        syntax::names(text, Sigil::Global).filter_map(|name| self.ids.get(name).copied())
    }

    pub fn has_attribute(&self, function: GlobalId, attribute: &str) -> bool {
        let group = self.globals[function].attributes().and_then(|name| self.attributes.get(name));
        group.is_some_and(|group| group.split(' ').any(|word| word == attribute))
    }
}

fn unknown(line: &str) -> Obstacle {
    if line.starts_with("module asm") {
        return "it has assembly outside of functions".to_owned();
    }
    let start: String = line.chars().take(60).collect();
    format!("offld cannot split a module that has `{start}`")
}
