//! Narrow and wide strings, as UTF-8 of a limited number of characters.

/// A `char` of UTF-8, or a `wchar_t`.
pub trait Unit: Copy + Into<u32> {
    fn starts_character(self) -> bool;

    fn encode(self, room: &mut [u8; 4]) -> &[u8];
}

impl Unit for u8 {
    fn starts_character(self) -> bool {
        self & 0xc0 != 0x80
    }

    fn encode(self, room: &mut [u8; 4]) -> &[u8] {
        room[0] = self;
        &room[..1]
    }
}

impl Unit for u32 {
    fn starts_character(self) -> bool {
        true
    }

    fn encode(self, room: &mut [u8; 4]) -> &[u8] {
        char::from_u32(self).unwrap_or(char::REPLACEMENT_CHARACTER).encode_utf8(room).as_bytes()
    }
}

/// # Safety
/// `start` is null, or a string that ends in a zero and outlives the iterator.
pub unsafe fn units<U: Unit>(start: *const U) -> impl Iterator<Item = U> + Clone {
    // SAFETY: the caller's promise. Nothing is read past the zero.
    let read = move |index| (!start.is_null()).then(|| unsafe { start.add(index).read() });
    (0..usize::MAX).map_while(move |index| read(index).filter(|&unit| unit.into() != 0))
}

pub struct Text<const ROOM: usize> {
    bytes: [u8; ROOM],
    pub was_cut: bool,
}

impl<const ROOM: usize> Text<ROOM> {
    pub fn new(units: impl Iterator<Item = impl Unit>, most_characters: usize) -> Self {
        let mut text = Text { bytes: [0; ROOM], was_cut: false };
        let (mut places, mut characters) = (text.bytes.iter_mut().take(ROOM - 1), 0);
        for unit in units {
            let room = &mut [0; 4];
            let encoded = unit.encode(room);
            characters += usize::from(unit.starts_character());
            if characters > most_characters || encoded.len() > places.len() {
                text.was_cut = true;
                break;
            }
            encoded.iter().zip(&mut places).for_each(|(byte, place)| *place = *byte);
        }
        text
    }

    /// To a string that ends in a zero.
    pub fn as_ptr(&self) -> *const core::ffi::c_char {
        self.bytes.as_ptr().cast()
    }
}
