//! Writes a parsed name as text.
//!
//! C++ writes a type around what it declares, as in `int (*f())[3]`, so each node has a front and a back.

use super::tree::{Node, PointerKind, Spelling, Tree};

// A short name can stand for an exponentially long text, and a template argument can refer to itself.
const MAXIMUM_STEPS: usize = 1 << 20;
const MAXIMUM_LENGTH: usize = 1 << 20;
const MAXIMUM_DEPTH: usize = 512;

pub(super) fn print(tree: &Node<'_>, spelling: Spelling) -> Option<String> {
    let is_gnu = spelling == Spelling::Gnu;
    let mut printer =
        Printer { text: String::new(), is_gnu, pack: None, is_in_lambda: false, trimmed_at: 0, steps: 0, depth: 0 };
    printer.whole(Scoped { node: tree, scope: None })?;
    Some(printer.text)
}

/// The template arguments of the function that is being written, and of those around it.
struct Scope<'t> {
    arguments: &'t [Tree<'t>],
    outer: Option<&'t Scope<'t>>,
}

#[derive(Clone, Copy)]
struct Scoped<'t> {
    node: &'t Node<'t>,
    scope: Option<&'t Scope<'t>>,
}

impl<'t> Scoped<'t> {
    fn with(self, node: &'t Node<'t>) -> Self {
        Self { node, ..self }
    }
}

/// The item of its pack that an expansion has reached.
#[derive(Clone, Copy, Default)]
struct PackPosition {
    index: usize,
    /// Known once the pattern has named a pack.
    length: Option<usize>,
}

/// What a pointer to a type must be bracketed from.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Plain,
    Array,
    Function,
}

/// A pointer after `T& &&` has become `T&`.
struct Collapsed<'t> {
    kind: &'t PointerKind<'t>,
    target: Scoped<'t>,
}

struct Printer {
    text: String,
    is_gnu: bool,
    pack: Option<PackPosition>,
    is_in_lambda: bool,
    /// The length of the text when a list last ended in an empty pack.
    trimmed_at: usize,
    steps: usize,
    depth: usize,
}

impl Printer {
    fn whole(&mut self, item: Scoped<'_>) -> Option<()> {
        self.front(item)?;
        self.back(item)
    }

    fn step(&mut self) -> Option<()> {
        self.steps += 1;
        (self.steps < MAXIMUM_STEPS && self.text.len() < MAXIMUM_LENGTH && self.depth < MAXIMUM_DEPTH).then_some(())
    }

    /// What a template parameter stands for. LLVM goes by where it was first written, and GNU by where it is used,
    /// unless it `keeps_meaning`. Any other node, and a parameter with no argument to show, stands for itself.
    fn resolve<'t>(&mut self, mut item: Scoped<'t>, keeps_meaning: bool) -> Option<Scoped<'t>> {
        while let Node::Parameter { index, bound } = item.node {
            self.step()?;
            let argument = match (bound, item.scope) {
                _ if self.is_in_lambda => break,
                (Some(bound), _) if !self.is_gnu || keeps_meaning => item.with(bound),
                (_, Some(scope)) => Scoped { node: scope.arguments.get(*index)?, scope: scope.outer },
                (_, None) => return None,
            };
            let Node::Pack(items) = argument.node else {
                item = argument;
                continue;
            };
            let Some(position) = &mut self.pack else { return Some(argument) };
            position.length.get_or_insert(items.len());
            let Some(chosen) = items.get(position.index) else { break };
            item = argument.with(chosen);
        }
        Some(item)
    }

    /// The type under any qualifiers.
    fn unqualified<'t>(&mut self, mut item: Scoped<'t>) -> Option<Scoped<'t>> {
        loop {
            item = self.resolve(item, false)?;
            let Node::Qualified { inner, .. } = item.node else { return Some(item) };
            item = item.with(inner);
        }
    }

    fn shape(&mut self, item: Scoped<'_>) -> Option<Shape> {
        Some(match self.unqualified(item)?.node {
            Node::Array { .. } => Shape::Array,
            Node::Function { .. } => Shape::Function,
            _ => Shape::Plain,
        })
    }

    fn has_back(&mut self, mut item: Scoped<'_>) -> Option<bool> {
        loop {
            item = self.unqualified(item)?;
            let Node::Pointer { inner, .. } = item.node else { return Some(self.shape(item)? != Shape::Plain) };
            item = item.with(inner);
        }
    }

    fn collapse<'t>(&mut self, mut kind: &'t PointerKind<'t>, mut target: Scoped<'t>) -> Option<Collapsed<'t>> {
        let is_reference =
            |kind: &PointerKind<'_>| matches!(kind, PointerKind::Reference | PointerKind::RvalueReference);
        loop {
            target = self.resolve(target, is_reference(kind))?;
            match target.node {
                Node::Pointer { inner, kind: inner_kind } if is_reference(kind) && is_reference(inner_kind) => {
                    if matches!(inner_kind, PointerKind::Reference) {
                        kind = inner_kind;
                    }
                    target = target.with(inner);
                }
                _ => return Some(Collapsed { kind, target }),
            }
        }
    }

    fn front(&mut self, item: Scoped<'_>) -> Option<()> {
        self.step()?;
        self.depth += 1;
        let item = self.resolve(item, false)?;
        match item.node {
            Node::Text(text) => self.text += text,
            Node::Sequence(parts) => parts.iter().try_for_each(|part| self.whole(item.with(part)))?,
            Node::List(items) | Node::Pack(items) => self.list(item, items)?,
            Node::Nested { scope, name } => {
                self.whole(item.with(scope))?;
                self.text += "::";
                self.whole(item.with(name))?;
            }
            Node::Template { name, arguments } => self.template(item.with(name), arguments)?,
            Node::Expansion(pattern) => self.expansion(item.with(pattern))?,
            Node::PackLength(pack) => {
                let start = self.text.len();
                let length = self.pack_item(item.with(pack), 0)?.unwrap_or(0);
                self.text.truncate(start);
                self.text += &length.to_string();
            }
            Node::Parameter { index, .. } if self.is_in_lambda => self.text += &format!("auto:{}", index + 1),
            Node::Parameter { .. } => {}
            Node::LambdaParameters(parameters) => {
                let was_in_lambda = std::mem::replace(&mut self.is_in_lambda, self.is_gnu);
                self.whole(item.with(parameters))?;
                self.is_in_lambda = was_in_lambda;
            }
            Node::Qualified { inner, qualifiers } => {
                self.front(item.with(inner))?;
                if !self.is_gnu || !self.text.ends_with(&**qualifiers) {
                    self.text += qualifiers;
                }
            }
            Node::Pointer { inner, kind } => {
                let pointer = self.collapse(kind, item.with(inner))?;
                self.pointer_front(item, &pointer)?;
            }
            Node::Array { element, .. } => self.front(item.with(element))?,
            Node::Function { name: Some(name), .. } => self.function(item, name)?,
            Node::Function { .. } => self.result_front(item)?,
        }
        self.depth -= 1;
        Some(())
    }

    fn back(&mut self, item: Scoped<'_>) -> Option<()> {
        self.step()?;
        self.depth += 1;
        let item = self.resolve(item, false)?;
        match item.node {
            Node::Qualified { inner, .. } => self.back(item.with(inner))?,
            Node::Pointer { inner, kind } => {
                let target = self.collapse(kind, item.with(inner))?.target;
                if self.shape(target)? != Shape::Plain {
                    self.text += ")";
                }
                self.back(target)?;
            }
            Node::Array { element, length } => {
                self.text += if self.text.ends_with(']') { "[" } else { " [" };
                self.whole(item.with(length))?;
                self.text += "]";
                self.back(item.with(element))?;
            }
            Node::Function { name: None, .. } => self.signature(item)?,
            _ => {}
        }
        self.depth -= 1;
        Some(())
    }

    fn pointer_front(&mut self, item: Scoped<'_>, pointer: &Collapsed<'_>) -> Option<()> {
        self.front(pointer.target)?;
        let is_member = matches!(pointer.kind, PointerKind::MemberOf(_));
        let shape = self.shape(pointer.target)?;
        self.text += match shape {
            Shape::Plain if is_member => " ",
            Shape::Plain => "",
            Shape::Array if self.is_gnu || !is_member => " (",
            Shape::Array | Shape::Function => "(",
        };
        match pointer.kind {
            PointerKind::Plain => self.text += "*",
            PointerKind::Reference => self.text += "&",
            PointerKind::RvalueReference => self.text += "&&",
            PointerKind::MemberOf(class) => {
                self.whole(Scoped { node: class, scope: item.scope })?;
                self.text += "::*";
            }
        }
        Some(())
    }

    fn function(&mut self, item: Scoped<'_>, name: &Node<'_>) -> Option<()> {
        let scope = name.arguments().map(|arguments| Scope { arguments, outer: item.scope });
        let inside = Scoped { node: item.node, scope: scope.as_ref().or(item.scope) };
        let outer_pack = self.pack.take();
        self.result_front(inside)?;
        self.whole(inside.with(name))?;
        self.signature(inside)?;
        self.pack = outer_pack;
        Some(())
    }

    fn result_front(&mut self, function: Scoped<'_>) -> Option<()> {
        let Node::Function { name, result: Some(result), .. } = function.node else { return Some(()) };
        self.front(function.with(result))?;
        if !self.has_back(function.with(result))? || (name.is_none() && !self.is_gnu) {
            self.text += " ";
        }
        Some(())
    }

    fn signature(&mut self, function: Scoped<'_>) -> Option<()> {
        let Node::Function { result, parameters, suffix, .. } = function.node else { return None };
        self.text += "(";
        self.whole(function.with(parameters))?;
        self.text += ")";
        if self.is_gnu {
            self.whole(function.with(suffix))?;
        }
        if let Some(result) = result {
            self.back(function.with(result))?;
        }
        if !self.is_gnu {
            self.whole(function.with(suffix))?;
        }
        Some(())
    }

    fn template<'t>(&mut self, name: Scoped<'t>, arguments: &'t [Tree<'t>]) -> Option<()> {
        self.whole(name)?;
        self.text += if self.is_gnu && self.text.ends_with('<') { " <" } else { "<" };
        self.list(name, arguments)?;
        // GNU keeps two `>` apart, except where an empty pack is between them.
        let needs_space = self.is_gnu && self.text.ends_with('>') && self.trimmed_at != self.text.len();
        self.text += if needs_space { " >" } else { ">" };
        Some(())
    }

    /// An empty pack has no comma, but GNU leaves that out only at the end of the list.
    fn list<'t>(&mut self, context: Scoped<'t>, items: &'t [Tree<'t>]) -> Option<()> {
        let start = self.text.len();
        let mut end = start;
        for (index, item) in items.iter().enumerate() {
            if !self.is_gnu {
                self.text.truncate(end);
            }
            if self.text.len() > start || (self.is_gnu && index > 0) {
                self.text += ", ";
            }
            let before = self.text.len();
            self.whole(context.with(item))?;
            if self.text.len() > before {
                end = self.text.len();
            }
        }
        if self.text.len() > end {
            self.text.truncate(end);
            self.trimmed_at = end;
        }
        Some(())
    }

    /// Writes a pattern for one item of its pack. Gives the length of the pack, if it has one.
    fn pack_item(&mut self, pattern: Scoped<'_>, index: usize) -> Option<Option<usize>> {
        let outer = self.pack.replace(PackPosition { index, length: None });
        self.whole(pattern)?;
        Some(std::mem::replace(&mut self.pack, outer)?.length)
    }

    fn expansion(&mut self, pattern: Scoped<'_>) -> Option<()> {
        let start = self.text.len();
        let trimmed_at = self.trimmed_at;
        match self.pack_item(pattern, 0)? {
            None if self.is_gnu && !matches!(pattern.node, Node::Text(_) | Node::Nested { .. }) => {
                self.text.insert(start, '(');
                self.text += ")...";
            }
            None => self.text += "...",
            Some(0) => {
                self.text.truncate(start);
                self.trimmed_at = trimmed_at;
            }
            Some(length) => {
                for index in 1..length {
                    self.text += ", ";
                    self.pack_item(pattern, index)?;
                }
            }
        }
        Some(())
    }
}
