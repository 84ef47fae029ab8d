//! A mangled name once it is parsed. The parser turns all that it can into text; what is left depends on its context.

use std::borrow::Cow;
use std::rc::Rc;

/// Whose demangler to agree with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spelling {
    Gnu,
    Llvm,
}

/// A mangled name refers back to its earlier parts, so they are shared.
pub(super) type Tree<'n> = Rc<Node<'n>>;

pub(super) enum Node<'n> {
    Text(Cow<'n, str>),
    /// Parts with nothing between them.
    Sequence(Vec<Tree<'n>>),
    /// Items with commas between them.
    List(Vec<Tree<'n>>),
    /// `scope::name`.
    Nested {
        scope: Tree<'n>,
        name: Tree<'n>,
    },
    /// `name<arguments>`.
    Template {
        name: Tree<'n>,
        arguments: Vec<Tree<'n>>,
    },
    /// A template argument that is a list of them.
    Pack(Vec<Tree<'n>>),
    /// A pattern, to be repeated for each item of the pack in it.
    Expansion(Tree<'n>),
    /// GNU's `sizeof...`.
    PackLength(Tree<'n>),
    /// A template parameter. `bound` is the argument that it stood for where it was first written.
    Parameter {
        index: usize,
        bound: Option<Tree<'n>>,
    },
    /// In these, GNU spells a template parameter `auto:1`.
    LambdaParameters(Tree<'n>),
    /// `qualifiers` starts with a space.
    Qualified {
        inner: Tree<'n>,
        qualifiers: Cow<'n, str>,
    },
    Pointer {
        inner: Tree<'n>,
        kind: PointerKind<'n>,
    },
    Array {
        element: Tree<'n>,
        length: Tree<'n>,
    },
    /// A function, or without a name its type.
    Function {
        name: Option<Tree<'n>>,
        result: Option<Tree<'n>>,
        parameters: Tree<'n>,
        suffix: Tree<'n>,
    },
}

pub(super) enum PointerKind<'n> {
    Plain,
    Reference,
    RvalueReference,
    MemberOf(Tree<'n>),
}

pub(super) fn text<'n>(text: impl Into<Cow<'n, str>>) -> Tree<'n> {
    Rc::new(Node::Text(text.into()))
}

pub(super) fn sequence<'n>(parts: impl Into<Vec<Tree<'n>>>) -> Tree<'n> {
    Rc::new(Node::Sequence(parts.into()))
}

pub(super) fn list(items: Vec<Tree<'_>>) -> Tree<'_> {
    Rc::new(Node::List(items))
}

pub(super) fn between<'n>(before: &'n str, inner: Tree<'n>, after: &'n str) -> Tree<'n> {
    sequence([text(before), inner, text(after)])
}

pub(super) fn nested<'n>(scope: Tree<'n>, name: Tree<'n>) -> Tree<'n> {
    Rc::new(Node::Nested { scope, name })
}

impl<'n> Node<'n> {
    /// The template arguments that a name ends with.
    pub fn arguments(&self) -> Option<&[Tree<'n>]> {
        match self {
            Self::Template { arguments, .. } => Some(arguments),
            Self::Nested { name, .. } => name.arguments(),
            _ => None,
        }
    }
}
