//! A row of the option table.
//!
//! A row's usage lists its names, and after `/` those that switch it off. The last name on each side shows the value:
//! `=X` is required and may be the next word, `[=X]` is optional, and `<X>` follows the name directly.
//! A reproducer relocates the values called `FILE`, `DIR` and `OUTPUT`.

use crate::arguments::argument::Argument;
use crate::arguments::spelling::Spelling;
use crate::arguments::state::ParseState;

/// A name, and the row that lists it.
#[derive(Clone, Copy)]
pub(crate) struct RowSpelling {
    pub row: &'static OptionRow,
    pub spelling: Spelling,
}

/// Options on one topic.
pub(crate) struct OptionGroup {
    pub title: &'static str,
    pub options: &'static [OptionRow],
    /// What follows `-z`.
    pub keywords: &'static [OptionRow],
}

pub(crate) struct OptionRow {
    usage: &'static str,
    /// What the option does, why ignoring it is harmless, or why it is refused.
    pub help: &'static str,
    effect: Effect,
}

enum Effect {
    Apply(fn(&mut ParseState, &Argument<'_>)),
    Ignore,
    Refuse,
}

pub(super) const fn option(
    usage: &'static str,
    help: &'static str,
    apply: fn(&mut ParseState, &Argument<'_>),
) -> OptionRow {
    OptionRow { usage, help, effect: Effect::Apply(apply) }
}

pub(super) const fn harmless(usage: &'static str, reason: &'static str) -> OptionRow {
    OptionRow { usage, help: reason, effect: Effect::Ignore }
}

pub(super) const fn refused(usage: &'static str, reason: &'static str) -> OptionRow {
    OptionRow { usage, help: reason, effect: Effect::Refuse }
}

impl OptionRow {
    pub fn apply(&self, state: &mut ParseState, argument: &Argument<'_>) {
        match self.effect {
            Effect::Apply(apply) => apply(state, argument),
            Effect::Ignore => {}
            Effect::Refuse => argument.reject(format!("{} is not supported: {}", argument.spelling, self.help)),
        }
    }

    pub fn has_effect(&self) -> bool {
        matches!(self.effect, Effect::Apply(_))
    }

    pub fn is_refused(&self) -> bool {
        matches!(self.effect, Effect::Refuse)
    }

    pub fn add_spellings(&'static self, is_keyword: bool, spellings: &mut Vec<RowSpelling>) {
        let (positive, negative) = self.usage.split_once('/').unwrap_or((self.usage, ""));
        for (side, on) in [(positive, true), (negative, false)] {
            let Some(last) = side.split_ascii_whitespace().next_back() else { continue };
            let (_, last_placeholder) = split_placeholder(last);
            for word in side.split_ascii_whitespace() {
                let (written, own_placeholder) = split_placeholder(word);
                // A row without effect lists unrelated names, so each shows its own value.
                let placeholder = if self.has_effect() { last_placeholder } else { own_placeholder };
                spellings
                    .push(RowSpelling { row: self, spelling: Spelling::new(written, placeholder, on, is_keyword) });
            }
        }
    }
}

fn split_placeholder(word: &str) -> (&str, &str) {
    word.split_at(word.bytes().position(|byte| matches!(byte, b'=' | b'[' | b'<')).unwrap_or(word.len()))
}
