//! Target ids such as `gfx90a:sramecc+:xnack-`.

use std::fmt;

use super::processor::Processor;

/// A processor and the modes that code for it requires.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TargetId {
    pub(crate) processor: &'static Processor,
    /// `None` if the code runs in either mode, or the processor has no such mode.
    pub sramecc: Option<bool>,
    /// Likewise.
    pub xnack: Option<bool>,
}

impl TargetId {
    /// Reads a target id. `None` if the processor is unknown or lacks a feature that the text names.
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split(':');
        let processor = Processor::named(parts.next()?)?;
        let mut target = Self { processor, sramecc: None, xnack: None };
        for part in parts {
            match part {
                "xnack+" | "xnack-" if processor.has_xnack() => target.xnack = Some(part.ends_with('+')),
                "xnack+" if processor.always_has_xnack() => {}
                "sramecc+" | "sramecc-" if processor.has_sramecc() => target.sramecc = Some(part.ends_with('+')),
                _ => return None,
            }
        }
        Some(target)
    }

    /// The processor's name, such as `gfx90a` or `gfx11-generic`.
    pub fn processor(&self) -> &'static str {
        self.processor.name
    }

    /// Whether code for the two can be linked together.
    pub(crate) fn can_join(self, other: Self) -> bool {
        let agree = |left: Option<bool>, right| left.zip(right).is_none_or(|(left, right)| left == right);
        self.processor == other.processor && agree(self.xnack, other.xnack) && agree(self.sramecc, other.sramecc)
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.processor.name)?;
        for (feature, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            if let Some(on) = setting {
                write!(formatter, ":{feature}{}", if on { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_put_in_the_order_that_the_runtime_needs() {
        assert_eq!(TargetId::parse("gfx942:xnack+:sramecc-").unwrap().to_string(), "gfx942:sramecc-:xnack+");
        for bad in ["", "gfx9", "gfx1100:xnack+", "gfx90a:xnack", "gfx90a:"] {
            assert_eq!(TargetId::parse(bad), None, "{bad}");
        }
    }
}
