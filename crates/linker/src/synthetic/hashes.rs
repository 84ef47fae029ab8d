//! The hash function of `.gnu.hash`, and the sizes of that section and of `.hash`.

/// The GNU hash, eight bytes at a step so that the multiplications do not wait for each other.
#[inline]
pub(super) fn gnu(name: &[u8]) -> u32 {
    const POWERS_OF_33: [u32; 9] = {
        let mut powers = [1_u32; 9];
        let mut index = 1;
        while index < 9 {
            powers[index] = powers[index - 1].wrapping_mul(33);
            index += 1;
        }
        powers
    };
    let (steps, rest) = name.as_chunks::<8>();
    let mut hash = 5381_u32;
    for bytes in steps {
        let mut sum = 0_u32;
        for (index, &byte) in bytes.iter().enumerate() {
            sum = sum.wrapping_add(u32::from(byte).wrapping_mul(POWERS_OF_33[7 - index]));
        }
        hash = hash.wrapping_mul(POWERS_OF_33[8]).wrapping_add(sum);
    }
    for &byte in rest {
        hash = hash.wrapping_mul(33).wrapping_add(byte.into());
    }
    hash
}

pub(crate) fn bucket_count(symbols: usize) -> u32 {
    (symbols / 4).max(1) as u32
}

/// About 12 bits for each symbol.
pub(crate) fn bloom_words(symbols: usize) -> usize {
    (symbols * 12 / 64 + 1).next_power_of_two()
}

pub(super) fn gnu_size(symbols: usize) -> usize {
    16 + 8 * bloom_words(symbols) + 4 * (bucket_count(symbols) as usize + symbols)
}

pub(super) fn sysv_size(symbols: usize) -> usize {
    8 + 8 * (1 + symbols)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_gnu_hash_is_the_plain_one_at_every_length() {
        let name = b"_ZN4llvm3sys\xff\xfe4path6appendERNS_15Small";
        for length in 0..name.len() {
            assert_eq!(super::gnu(&name[..length]), object::elf::gnu_hash(&name[..length]));
        }
    }
}
