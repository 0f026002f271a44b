use std::io::{self, Read};

/// Set in a kind that a reader must understand, because the figures would be wrong without it.
pub const REQUIRED: u32 = 1 << 31;
pub const UPDATE: u32 = REQUIRED | 1;
pub const END: u32 = REQUIRED | 2;
pub const NEXT_RUN: u32 = REQUIRED | 3;

/// The largest payload, both as stored and unpacked.
pub const MAX_PAYLOAD: u32 = 256 << 20;

const HEADER_LENGTH: usize = 16;
const CHECKED_LENGTH: usize = 12;

pub struct Chunk {
    pub kind: u32,
    pub payload: Vec<u8>,
}

pub enum Next {
    Chunk(Chunk),
    /// The input ends before a whole chunk.
    Cut,
    Corrupt(&'static str),
}

impl Chunk {
    pub fn encode(&self, sequence: u32) -> Vec<u8> {
        let mut bytes = [self.kind, self.payload.len() as u32, sequence].map(u32::to_le_bytes).concat();
        bytes.extend(checksum(&bytes, &self.payload).to_le_bytes());
        bytes.extend(&self.payload);
        bytes
    }

    pub fn read(input: &mut impl Read, expected_sequence: u32) -> io::Result<Next> {
        let Some(header) = read_whole(input, HEADER_LENGTH)? else { return Ok(Next::Cut) };
        let fields = header.as_chunks().0;
        let [kind, length, sequence, stored_checksum] = [0, 1, 2, 3].map(|i| u32::from_le_bytes(fields[i]));
        if length > MAX_PAYLOAD {
            return Ok(Next::Corrupt("its length is past the limit of 256 MiB"));
        }
        let Some(payload) = read_whole(input, length as usize)? else { return Ok(Next::Cut) };
        Ok(if checksum(&header[..CHECKED_LENGTH], &payload) != stored_checksum {
            Next::Corrupt("its checksum is wrong")
        } else if sequence != expected_sequence {
            Next::Corrupt("it is out of sequence")
        } else {
            Next::Chunk(Chunk { kind, payload })
        })
    }
}

/// Grows with what is really there, so a false length allocates nothing.
pub fn read_whole(input: &mut impl Read, length: usize) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    input.take(length as u64).read_to_end(&mut bytes)?;
    Ok((bytes.len() == length).then_some(bytes))
}

fn checksum(header: &[u8], payload: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(header);
    hasher.update(payload);
    hasher.finalize()
}
