//! Damage that leaves Protocol Buffers well formed. A changed byte seldom makes a large number, since the lengths of
//! all the messages around it would have to change too.

use prost::encoding::{WireType, decode_key, decode_varint, encode_key, encode_varint};

use crate::damage::Random;

const TEXTS: [&str; 14] = [
    "",
    "wall",
    "cpu",
    "samples",
    "events",
    "calls",
    "elapsed",
    "untimed",
    "[truncated]",
    "[kernel]",
    "/",
    "a::<(é.計{[",
    "\x1b\n\t \"\\",
    "dotnet",
];

#[derive(Clone)]
pub enum Value {
    Number(u64),
    Bytes(Vec<u8>),
}

/// `None` unless it is a message.
pub fn fields(mut bytes: &[u8]) -> Option<Vec<(u32, Value)>> {
    let mut fields = Vec::new();
    while !bytes.is_empty() {
        let ((tag, kind), number) = (decode_key(&mut bytes).ok()?, decode_varint(&mut bytes).ok()?);
        fields.push(match kind {
            WireType::Varint => (tag, Value::Number(number)),
            WireType::LengthDelimited => (tag, Value::Bytes(bytes.split_off(..number as usize)?.to_vec())),
            _ => return None,
        });
    }
    Some(fields)
}

pub fn message(fields: impl IntoIterator<Item = (u32, Value)>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (tag, value) in fields {
        let (kind, number, content) = match value {
            Value::Number(number) => (WireType::Varint, number, Vec::new()),
            Value::Bytes(content) => (WireType::LengthDelimited, content.len() as u64, content),
        };
        encode_key(tag, kind, &mut bytes);
        encode_varint(number, &mut bytes);
        bytes.extend(content);
    }
    bytes
}

/// A copy with one to three fields changed, added, repeated or left out.
pub fn damaged(original: &[u8], seed: u64) -> Vec<u8> {
    let mut random = Random(seed);
    (0..=random.below(3)).fold(original.to_vec(), |bytes, _| edited(&bytes, &mut random))
}

fn edited(bytes: &[u8], random: &mut Random) -> Vec<u8> {
    let Some(mut fields) = fields(bytes).filter(|fields| !fields.is_empty()) else {
        return edited_leaf(bytes, random);
    };
    let at = random.below(fields.len());
    match (random.below(24), &mut fields[at].1) {
        (0, _) => drop(fields.remove(at)),
        (1, _) => fields.insert(at, fields[at].clone()),
        (2, _) => {
            let other = random.below(fields.len());
            fields.swap(at, other);
        }
        // A field that is zero is not stored, and so has to be added.
        (3..6, _) => {
            let most_tags = [8, 20, 70][random.below(3)];
            fields.push((1 + random.below(most_tags) as u32, Value::Number(random.extreme())));
        }
        (_, Value::Number(number)) => *number = random.extreme(),
        (_, Value::Bytes(content)) => *content = edited(content, random),
    }
    message(fields)
}

/// Text, or a list of numbers.
fn edited_leaf(mut bytes: &[u8], random: &mut Random) -> Vec<u8> {
    if bytes.iter().all(|byte| (b' '..=b'~').contains(byte)) {
        return TEXTS[random.below(TEXTS.len())].into();
    }
    let mut numbers = Vec::from_iter(std::iter::from_fn(|| decode_varint(&mut bytes).ok()));
    let at = random.below(numbers.len());
    numbers.get_mut(at).into_iter().for_each(|number| *number = random.extreme());
    let mut edited = Vec::new();
    numbers.into_iter().for_each(|number| encode_varint(number, &mut edited));
    edited
}

/// For libFuzzer, whose own `plain` mutations get a quarter of the turns. A `.vsp` file, as a seed is, becomes its updates.
pub fn mutate(
    buffer: &mut [u8],
    length: usize,
    room: usize,
    seed: u32,
    plain: fn(&mut [u8], usize, usize) -> usize,
) -> usize {
    let old = &buffer[..length];
    let new = match crate::updates_of_file(old) {
        Some(updates) => damaged(&updates, seed.into()),
        None if seed.is_multiple_of(4) => return plain(buffer, length, room),
        None => damaged(old, seed.into()),
    };
    buffer.iter_mut().take(room).zip(new).map(|(old, new)| *old = new).count()
}
