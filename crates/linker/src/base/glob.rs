//! Shell-style patterns over names. Names are not paths, so `/` and a leading `.` are ordinary bytes.

/// A shell-style pattern over names: `*`, `?`, `[a-z]`, `[!a-z]` and `\` escapes.
#[derive(Clone, Debug)]
pub struct Glob {
    /// The leading plain bytes, which reject most names at once.
    prefix: Vec<u8>,
    rest: Vec<GlobToken>,
}

#[derive(Clone, Debug)]
enum GlobToken {
    Byte(u8),
    Set(Box<[bool; 256]>),
    Star,
}

impl Glob {
    /// Compiles a pattern. A `[` that is never closed stands for itself.
    pub fn new(mut pattern: &[u8]) -> Self {
        let mut glob = Self::literal(b"");
        while let Some((token, rest)) = next_token(pattern) {
            match token {
                GlobToken::Byte(byte) if glob.rest.is_empty() => glob.prefix.push(byte),
                token => glob.rest.push(token),
            }
            pattern = rest;
        }
        glob
    }

    pub(crate) fn literal(name: &[u8]) -> Self {
        Self { prefix: name.to_vec(), rest: Vec::new() }
    }

    /// The one name that matches, if there is no wildcard.
    pub(crate) fn as_literal(&self) -> Option<&[u8]> {
        if self.rest.is_empty() { Some(&self.prefix) } else { None }
    }

    pub(crate) fn matches_everything(&self) -> bool {
        self.prefix.is_empty() && matches!(self.rest[..], [GlobToken::Star])
    }

    /// The runs of plain bytes. A name that matches holds each of them.
    pub(crate) fn literal_runs(&self) -> Vec<Vec<u8>> {
        let mut runs = Vec::new();
        let mut run = self.prefix.clone();
        for token in &self.rest {
            match token {
                GlobToken::Byte(byte) => run.push(*byte),
                _ => runs.push(std::mem::take(&mut run)),
            }
        }
        runs.push(run);
        runs.retain(|run| !run.is_empty());
        runs
    }

    /// Whether all of `name` matches.
    pub fn matches(&self, name: &[u8]) -> bool {
        let Some(name) = name.strip_prefix(&self.prefix[..]) else { return false };
        // Only the latest star is ever retried, so the time is at most the product of the two lengths.
        let mut token = 0;
        let mut position = 0;
        let mut retry = None;
        loop {
            let matched = match (self.rest.get(token), name.get(position)) {
                (None, None) => return true,
                (Some(GlobToken::Star), _) if token + 1 == self.rest.len() => return true,
                (Some(GlobToken::Star), _) => {
                    token += 1;
                    retry = Some((token, position));
                    continue;
                }
                (Some(GlobToken::Byte(wanted)), Some(byte)) => wanted == byte,
                (Some(GlobToken::Set(set)), Some(&byte)) => set[usize::from(byte)],
                _ => false,
            };
            if matched {
                token += 1;
                position += 1;
            } else if let Some((after_star, start)) = &mut retry
                && *start < name.len()
            {
                // The star takes one more byte.
                *start += 1;
                token = *after_star;
                position = *start;
            } else {
                return false;
            }
        }
    }
}

fn next_token(pattern: &[u8]) -> Option<(GlobToken, &[u8])> {
    Some(match pattern {
        [] => return None,
        [b'*', rest @ ..] => (GlobToken::Star, rest),
        [b'?', rest @ ..] => (GlobToken::Set(Box::new([true; 256])), rest),
        [b'\\', byte, rest @ ..] => (GlobToken::Byte(*byte), rest),
        [b'[', rest @ ..] => parse_set(rest).unwrap_or((GlobToken::Byte(b'['), rest)),
        [byte, rest @ ..] => (GlobToken::Byte(*byte), rest),
    })
}

fn parse_set(pattern: &[u8]) -> Option<(GlobToken, &[u8])> {
    let negated = matches!(pattern.first()?, b'!' | b'^');
    let pattern = &pattern[usize::from(negated)..];
    // A `]` in first place is a member.
    let end = 1 + memchr::memchr(b']', pattern.get(1..)?)?;
    let mut members = &pattern[..end];
    let mut set = Box::new([negated; 256]);
    while let [low, rest @ ..] = members {
        let (high, rest) = if let [b'-', high, rest @ ..] = rest { (high, rest) } else { (low, rest) };
        for byte in *low..=*high {
            set[usize::from(byte)] = !negated;
        }
        members = rest;
    }
    Some((GlobToken::Set(set), &pattern[end + 1..]))
}

#[cfg(test)]
mod tests {
    use super::Glob;

    #[test]
    fn matches_as_a_shell_does() {
        for (pattern, yes, no) in [
            ("foo", "foo", "food"),
            ("f*o*r", "foo/bar", "foobaz"),
            ("*.o", ".a.o", "a.oo"),
            ("a?c", "abc", "ac"),
            ("[a-c]x[!0-9]", "bxy", "bx1"),
            ("[]-]", "-", "a"),
            (r"a\*", "a*", "ab"),
            ("op[", "op[", "op"),
        ] {
            let glob = Glob::new(pattern.as_bytes());
            assert!(glob.matches(yes.as_bytes()) && !glob.matches(no.as_bytes()), "{pattern}");
        }
    }
}
