/// A structure that is sent and stored as its bytes. This crate is built for targets without Cargo, so it
/// can use no other.
///
/// # Safety
/// The type has no padding, and any bytes are a value of it.
pub unsafe trait Plain: Copy {
    fn as_bytes(&self) -> &[u8] {
        // SAFETY: with no padding, every byte is initialised.
        unsafe { core::slice::from_raw_parts((self as *const Self).cast(), size_of::<Self>()) }
    }

    /// The value at the start of `bytes`, and the rest.
    fn split_from(bytes: &[u8]) -> Option<(Self, &[u8])> {
        let (value, rest) = bytes.split_at_checked(size_of::<Self>())?;
        // SAFETY: there are enough bytes, and any will do.
        Some((unsafe { value.as_ptr().cast::<Self>().read_unaligned() }, rest))
    }
}
