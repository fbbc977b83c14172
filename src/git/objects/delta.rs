//! Applies a delta, as gitformat-pack(5) describes it, and tells which bytes it copied.

use super::inflate::{Inflate, MAX_DECODED_BYTES};

/// A delta starts with two sizes of up to 64 bits, stored at seven bits a byte.
const MAX_HEADER_BYTES: usize = 20;

/// Bytes of the result that come unchanged from the base.
#[derive(Clone, Copy)]
pub(in crate::git) struct Copied {
    pub from: usize,
    pub to: usize,
    pub length: usize,
}

/// The size of the object that a compressed delta gives, which its first bytes state.
pub(in crate::git) fn result_size(compressed: &[u8], zlib: &mut Inflate) -> Option<u64> {
    let start = zlib.start(compressed, MAX_HEADER_BYTES)?;
    sizes(&mut &start[..]).map(|(_, size)| size)
}

/// Takes the sizes of the base and of the result from the start of a delta.
fn sizes(delta: &mut &[u8]) -> Option<(u64, u64)> {
    Some((size(delta)?, size(delta)?))
}

fn size(delta: &mut &[u8]) -> Option<u64> {
    let mut size = 0;
    for shift in (0..64).step_by(7) {
        let byte = *delta.split_off_first()?;
        size |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Some(size);
        }
    }
    None
}

/// Takes a number from the delta. Only the bytes named by the bits of `present` are stored, and the
/// others are zero.
fn sparse_number(delta: &mut &[u8], present: u8) -> Option<usize> {
    let mut number = 0;
    for byte in (0..4).filter(|byte| present >> byte & 1 == 1) {
        number |= usize::from(*delta.split_off_first()?) << (8 * byte);
    }
    Some(number)
}

/// What one instruction adds to the result.
enum Instruction<'a> {
    New(&'a [u8]),
    OfBase { from: usize, length: usize },
}

fn take_instruction<'a>(delta: &mut &'a [u8]) -> Option<Instruction<'a>> {
    Some(match *delta.split_off_first()? {
        0 => return None,
        length @ 1..0x80 => Instruction::New(delta.split_off(..usize::from(length))?),
        present => Instruction::OfBase {
            from: sparse_number(delta, present & 0xf)?,
            length: match sparse_number(delta, present >> 4 & 7)? {
                0 => 0x10000,
                length => length,
            },
        },
    })
}

/// Applies `delta` to `base`, and lists in `copies` what came from the base. `None` if the delta is
/// malformed, or its result is too large.
pub(in crate::git) fn apply(
    base: &[u8],
    mut delta: &[u8],
    copies: &mut Vec<Copied>,
) -> Option<Vec<u8>> {
    let (base_size, size) = sizes(&mut delta)?;
    if base_size != base.len() as u64 || size > MAX_DECODED_BYTES {
        return None;
    }
    let size = size as usize;
    let mut result = Vec::with_capacity(size);
    copies.clear();
    while !delta.is_empty() {
        let bytes = match take_instruction(&mut delta)? {
            Instruction::New(bytes) => bytes,
            Instruction::OfBase { from, length } => {
                let to = result.len();
                copies.push(Copied { from, to, length });
                base.get(from..)?.get(..length)?
            }
        };
        if bytes.len() > size - result.len() {
            return None;
        }
        result.extend_from_slice(bytes);
    }
    (result.len() == size).then_some(result)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delta_gives_exactly_what_it_states_or_nothing() {
        let applied = |delta: &[u8]| apply(b"abcdef", delta, &mut Vec::new());
        let good = [6, 4, 0x91, 2, 3, 1, b'!'];
        assert_eq!(applied(&good).unwrap(), b"cde!");
        for end in 0..good.len() {
            assert_eq!(applied(&good[..end]), None);
        }
        for (at, wrong) in [(0, 5), (1, 3), (1, 5), (3, 4), (5, 0), (5, 2)] {
            let mut delta = good;
            delta[at] = wrong;
            assert_eq!(applied(&delta), None, "{delta:?}");
        }
    }
}
