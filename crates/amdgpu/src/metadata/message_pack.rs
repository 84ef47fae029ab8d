//! Reads MessagePack in place. A value is a slice of its encoding, so that it can be copied as it is.

use rmp::{Marker, decode, encode};

/// The bytes are not the MessagePack that was expected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Malformed;

/// The encoding of exactly one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct EncodedValue<'a>(pub &'a [u8]);

impl<'a> EncodedValue<'a> {
    /// Takes one value off the front of `rest`. A count of values still owed stands in for a stack, so that
    /// nesting costs nothing and needs no limit.
    pub fn take(rest: &mut &'a [u8]) -> Result<Self, Malformed> {
        let start = *rest;
        let mut owed = 1u64;
        while owed > 0 {
            let payload = take_head(rest)?;
            *rest = rest.get(payload.bytes as usize..).ok_or(Malformed)?;
            owed = owed - 1 + payload.values;
            if owed > rest.len() as u64 {
                return Err(Malformed);
            }
        }
        Ok(Self(&start[..start.len() - rest.len()]))
    }

    pub fn text(self) -> Option<&'a [u8]> {
        let mut rest = self.0;
        decode::read_str_len(&mut rest).ok()?;
        Some(rest)
    }

    pub fn number(self) -> Option<u64> {
        let mut rest = self.0;
        decode::read_int(&mut rest).ok()
    }

    pub fn boolean(self) -> Option<bool> {
        let mut rest = self.0;
        decode::read_bool(&mut rest).ok()
    }

    pub fn items(self) -> Result<Vec<Self>, Malformed> {
        let mut rest = self.0;
        let count = decode::read_array_len(&mut rest).map_err(|_| Malformed)?;
        (0..count).map(|_| Self::take(&mut rest)).collect()
    }

    /// The entries of a map whose keys are strings.
    pub fn entries(self) -> Result<Vec<(&'a [u8], Self)>, Malformed> {
        let mut rest = self.0;
        let count = decode::read_map_len(&mut rest).map_err(|_| Malformed)?;
        let mut entries = Vec::new();
        for _ in 0..count {
            let key = Self::take(&mut rest)?.text().ok_or(Malformed)?;
            entries.push((key, Self::take(&mut rest)?));
        }
        Ok(entries)
    }
}

/// What follows a marker and its length field, and belongs to it.
struct MarkerPayload {
    bytes: u64,
    values: u64,
}

/// Takes a marker and its length field.
fn take_head(rest: &mut &[u8]) -> Result<MarkerPayload, Malformed> {
    let marker = Marker::from_u8(*rest.split_off_first().ok_or(Malformed)?);
    let mut length = |width: usize| {
        let field = rest.split_off(..width).ok_or(Malformed)?;
        Ok(field.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    };
    let bytes = |bytes| MarkerPayload { bytes, values: 0 };
    let values = |values| MarkerPayload { bytes: 0, values };
    Ok(match marker {
        Marker::FixPos(_) | Marker::FixNeg(_) | Marker::Null | Marker::True | Marker::False => bytes(0),
        Marker::U8 | Marker::I8 => bytes(1),
        Marker::U16 | Marker::I16 | Marker::FixExt1 => bytes(2),
        Marker::FixExt2 => bytes(3),
        Marker::U32 | Marker::I32 | Marker::F32 => bytes(4),
        Marker::FixExt4 => bytes(5),
        Marker::U64 | Marker::I64 | Marker::F64 => bytes(8),
        Marker::FixExt8 => bytes(9),
        Marker::FixExt16 => bytes(17),
        Marker::FixStr(size) => bytes(size.into()),
        Marker::Str8 | Marker::Bin8 => bytes(length(1)?),
        Marker::Str16 | Marker::Bin16 => bytes(length(2)?),
        Marker::Str32 | Marker::Bin32 => bytes(length(4)?),
        Marker::Ext8 => bytes(length(1)? + 1),
        Marker::Ext16 => bytes(length(2)? + 1),
        Marker::Ext32 => bytes(length(4)? + 1),
        Marker::FixArray(items) => values(items.into()),
        Marker::Array16 => values(length(2)?),
        Marker::Array32 => values(length(4)?),
        Marker::FixMap(entries) => values(2 * u64::from(entries)),
        Marker::Map16 => values(2 * length(2)?),
        Marker::Map32 => values(2 * length(4)?),
        Marker::Reserved => return Err(Malformed),
    })
}

// The writers below drop the results of `rmp`, because writing to a vector cannot fail.

pub(crate) fn encode_number(number: u64) -> Vec<u8> {
    let mut output = Vec::new();
    let _ = encode::write_uint(&mut output, number);
    output
}

pub(crate) fn encode_boolean(value: bool) -> Vec<u8> {
    vec![if value { Marker::True } else { Marker::False }.to_u8()]
}

pub(crate) fn encode_text(text: &[u8]) -> Vec<u8> {
    let mut output = Vec::new();
    let _ = encode::write_str_len(&mut output, text.len() as u32);
    output.extend_from_slice(text);
    output
}

/// An array of values that are encoded already.
pub(crate) fn encode_array(items: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let mut output = Vec::new();
    let _ = encode::write_array_len(&mut output, items.len() as u32);
    for item in items {
        output.extend_from_slice(item.as_ref());
    }
    output
}

/// A map from strings to values that are encoded already.
pub(crate) fn encode_map(entries: &[(&[u8], impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut output = Vec::new();
    let _ = encode::write_map_len(&mut output, entries.len() as u32);
    for (key, value) in entries {
        output.extend(encode_text(key));
        output.extend_from_slice(value.as_ref());
    }
    output
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_is_read_back() {
        let list = encode_array(&[encode_number(70_000), encode_boolean(true), encode_text(&[b'x'; 300])]);
        let map = encode_map(&[(b"list", list)]);
        let entries = EncodedValue::take(&mut &map[..]).unwrap().entries().unwrap();
        let items = entries[0].1.items().unwrap();
        assert_eq!(entries[0].0, b"list");
        assert_eq!((items[0].number(), items[1].boolean()), (Some(70_000), Some(true)));
        assert_eq!(items[2].text().unwrap(), [b'x'; 300]);
        for cut in 0..map.len() {
            assert_eq!(EncodedValue::take(&mut &map[..cut]), Err(Malformed));
        }
    }

    #[test]
    fn deep_nesting_needs_no_stack_and_huge_counts_no_memory() {
        let mut nested = vec![0x91; 5_000_000];
        nested.push(0);
        assert_eq!(EncodedValue::take(&mut &nested[..]).unwrap().0.len(), nested.len());
        assert_eq!(EncodedValue::take(&mut &[0xdd, 0xff, 0xff, 0xff, 0xff, 0][..]), Err(Malformed));
    }
}
