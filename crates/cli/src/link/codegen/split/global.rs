//! One function, variable or alias of a module, and the forms that it takes in a part.

use super::syntax::{self, Sigil, pieces};

const LINKAGES: [&str; 11] = [
    "private",
    "internal",
    "available_externally",
    "linkonce",
    "weak",
    "common",
    "appending",
    "extern_weak",
    "linkonce_odr",
    "weak_odr",
    "external",
];
/// With these, no other definition can take the place of this one. External definitions state no linkage.
const FINAL_LINKAGES: [&str; 5] = ["", "private", "internal", "linkonce_odr", "weak_odr"];
/// A constant of up to this many characters is shown to each part that uses it, so that loads from it can be folded.
const SMALL_CONSTANT: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Kernel,
    Function,
    Variable,
    Alias,
}

pub(super) struct Global<'t> {
    /// With its sigil.
    pub name: &'t str,
    pub kind: Kind,
    pub is_definition: bool,
    /// Empty for an external definition.
    pub linkage: &'t str,
    /// The name of its COMDAT group, without the sigil.
    pub comdat: Option<&'t str>,
    /// Its first line, as it was written.
    pub line: &'t str,
    /// The words after the linkage: up to the end of a variable's initializer, or to the start of a function's body.
    words: Vec<&'t str>,
    /// What follows a variable's initializer, such as `align 4`.
    properties: Vec<&'t str>,
    /// The lines between a function's braces.
    pub body: &'t str,
}

impl<'t> Global<'t> {
    /// Reads a line that starts with `define` or `declare`.
    pub fn function(line: &'t str, body: &'t str) -> Option<Self> {
        let (keyword, rest) = line.split_once(' ')?;
        let mut words = pieces(rest.trim_end_matches('{'), b' ');
        let linkage = take_linkage(&mut words);
        let name = syntax::names(line, Sigil::Global).next()?;
        let is_kernel = words.contains(&"amdgpu_kernel") || words.contains(&"spir_kernel");
        Some(Self {
            name,
            kind: if is_kernel { Kind::Kernel } else { Kind::Function },
            is_definition: keyword == "define",
            linkage,
            comdat: comdat_among(&words, name),
            line,
            words,
            properties: Vec::new(),
            body,
        })
    }

    /// Reads a line that starts with `@`. `None` for an IFUNC.
    pub fn variable(line: &'t str) -> Option<Self> {
        let (name, rest) = line.split_at(syntax::end_of_name(line.as_bytes(), 1));
        let mut properties = pieces(rest.strip_prefix(" = ")?, b',').into_iter();
        let mut words = pieces(properties.next()?, b' ');
        let properties: Vec<_> = properties.collect();
        let linkage = take_linkage(&mut words);
        let keyword = words.iter().find(|word| ["global", "constant", "alias"].contains(word))?;
        Some(Self {
            name,
            kind: if *keyword == "alias" { Kind::Alias } else { Kind::Variable },
            is_definition: linkage != "external" && linkage != "extern_weak",
            linkage,
            comdat: comdat_among(&properties, name),
            line,
            words,
            properties,
            body: "",
        })
    }

    pub fn is_code(&self) -> bool {
        matches!(self.kind, Kind::Kernel | Kind::Function)
    }

    pub fn is_local(&self) -> bool {
        self.linkage == "private" || self.linkage == "internal"
    }

    pub fn is_lds(&self) -> bool {
        self.kind == Kind::Variable && self.qualifiers().contains(&"addrspace(3)")
    }

    /// Whether LLVM has given this LDS variable its address.
    pub fn is_placed(&self) -> bool {
        self.properties.iter().any(|property| property.starts_with("!absolute_symbol"))
    }

    /// Whether it only lists what must be kept.
    pub fn is_used_list(&self) -> bool {
        self.name == "@llvm.used" || self.name == "@llvm.compiler.used"
    }

    /// Whether it is a table in which functions look up the addresses of LDS variables.
    pub fn is_lds_table(&self) -> bool {
        self.kind == Kind::Variable && self.name.starts_with("@llvm.amdgcn.") && !self.is_lds()
    }

    /// Whether it is a small constant with no symbol and no identity, such as a string.
    pub fn is_literal(&self) -> bool {
        self.is_small_constant()
            && self.linkage == "private"
            && self.qualifiers().contains(&"unnamed_addr")
            && self.properties.iter().all(|property| property.starts_with("align "))
    }

    /// The group of attributes of a function.
    pub fn attributes(&self) -> Option<&'t str> {
        self.words.iter().copied().find(|word| word.starts_with('#'))
    }

    /// The items of an array that initializes a variable.
    pub fn elements(&self) -> Vec<&'t str> {
        self.words.last().map_or_else(Vec::new, |array| syntax::items(array, '[', ']'))
    }

    /// A used list with only these of its elements.
    pub fn list_of(&self, elements: &[&str]) -> Option<String> {
        let qualifiers = self.qualifiers();
        let (_, element_type) = self.words.get(qualifiers.len())?.split_once(" x ")?;
        let array = format!("[{} x {element_type} [{}]", elements.len(), elements.join(", "));
        Some(format!("{} = appending {} {array}, {}", self.name, qualifiers.join(" "), self.properties.join(", ")))
    }

    /// The first line of its definition. If `is_promoted`, a local one becomes hidden, so that other parts can use it.
    pub fn definition(&self, is_promoted: bool) -> String {
        let linkage = if is_promoted { "hidden" } else { self.linkage };
        // A local symbol may be in several parts, and the link keeps only one group of a name.
        let stays = |word: &&str| !self.is_local() || !is_comdat(word);
        if self.is_code() {
            let words: Vec<_> = self.words.iter().copied().filter(stays).collect();
            return format!("define {linkage} {} {{", words.join(" "));
        }
        let mut line = format!("{} = {linkage} {}", self.name, self.words.join(" "));
        for property in self.properties.iter().copied().filter(stays) {
            line.extend([", ", property]);
        }
        line
    }

    /// The line of one that the module only declares. If it lost to a definition in machine code, it may still name its
    /// COMDAT group, which LLVM takes in bitcode and refuses in text.
    pub fn without_comdat(&self) -> String {
        let separator = if self.is_code() { b' ' } else { b',' };
        let mut items = pieces(self.line, separator);
        items.retain(|item| !is_comdat(item));
        items.join(if self.is_code() { " " } else { ", " })
    }

    /// What stands for a definition in the other parts. `None` for an alias.
    pub fn declaration(&self) -> Option<String> {
        let visibility = if self.is_local() { "hidden" } else { "" };
        if self.kind == Kind::Alias {
            return None;
        }
        if self.is_code() {
            let signature = self.words.iter().position(|word| word.starts_with('@'))? + 1;
            let (start, rest) = self.words.split_at(signature);
            let matters = |word: &&str| word.starts_with('#') || word.starts_with("addrspace(");
            let rest: Vec<_> = rest.iter().copied().filter(matters).collect();
            return Some(format!("declare {visibility} {} {}", start.join(" "), rest.join(" ")));
        }
        let shows_value = self.is_small_constant()
            && FINAL_LINKAGES.contains(&self.linkage)
            && syntax::names(self.line, Sigil::Global).count() == 1;
        let mut line = if shows_value {
            format!("{} = available_externally {visibility} {}", self.name, self.words.join(" "))
        } else {
            format!("{} = external {visibility} {}", self.name, self.words.get(..self.end_of_type())?.join(" "))
        };
        for alignment in self.properties.iter().filter(|property| property.starts_with("align ")) {
            line.extend([", ", alignment]);
        }
        Some(line)
    }

    fn is_small_constant(&self) -> bool {
        self.kind == Kind::Variable && self.line.len() <= SMALL_CONSTANT && self.qualifiers().ends_with(&["constant"])
    }

    /// A variable's words before its type.
    fn qualifiers(&self) -> &[&'t str] {
        let keyword = self.words.iter().position(|word| *word == "global" || *word == "constant");
        &self.words[..keyword.map_or(0, |position| position + 1)]
    }

    /// A type is one word, but for a pointer's address space and the parameters of a function that it points to.
    fn end_of_type(&self) -> usize {
        let first = self.qualifiers().len() + 1;
        let continues = |word: &&&str| word.starts_with("addrspace(") || word.starts_with('(');
        first + self.words.iter().skip(first).take_while(continues).count()
    }
}

fn take_linkage<'t>(words: &mut Vec<&'t str>) -> &'t str {
    if words.first().is_some_and(|word| LINKAGES.contains(word)) { words.remove(0) } else { "" }
}

fn is_comdat(word: &str) -> bool {
    word == "comdat" || word.starts_with("comdat(")
}

/// A group that is not named has the name of its member.
fn comdat_among<'t>(words: &[&'t str], member: &'t str) -> Option<&'t str> {
    let word = words.iter().find(|word| is_comdat(word))?;
    Some(word.strip_prefix("comdat($").and_then(|name| name.strip_suffix(')')).unwrap_or(&member[1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declaration_is_in_no_group() {
        let variable = Global::variable("@v = external addrspace(3) global { i32, i8 }, comdat, align 4").unwrap();
        assert_eq!(variable.without_comdat(), "@v = external addrspace(3) global { i32, i8 }, align 4");
        let function = Global::function("declare i32 @f(i32, i8) #3 comdat($c)", "").unwrap();
        assert_eq!(function.without_comdat(), "declare i32 @f(i32, i8) #3");
    }

    #[test]
    fn a_declaration_keeps_what_decides_the_code_of_its_users() {
        let line = "@v = internal addrspace(1) global ptr addrspace(4) null, comdat($c), align 8, !dbg !1";
        let variable = Global::variable(line).unwrap();
        assert_eq!(variable.comdat, Some("c"));
        assert_eq!(
            variable.declaration().unwrap(),
            "@v = external hidden addrspace(1) global ptr addrspace(4), align 8"
        );
        let function = Global::function("define internal fastcc i32 @f(i32 %0) #3 comdat !dbg !2 {", "").unwrap();
        assert_eq!(function.declaration().unwrap(), "declare hidden fastcc i32 @f(i32 %0) #3");
        assert_eq!(function.definition(true), "define hidden fastcc i32 @f(i32 %0) #3 !dbg !2 {");
    }
}
