use vesper_image::Binding;

/// Orders the names of one function: the least is the one that its callers write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Obscurity {
    local: bool,
    leading_underscores: usize,
    /// Only old programs can link to it.
    retired: bool,
    /// Old names, such as `bcmp` for `memcmp`, are weak.
    weak: bool,
    length: usize,
}

impl Obscurity {
    pub fn of(name: &[u8], binding: Binding, retired: bool) -> Obscurity {
        // The vDSO's short aliases would read as the C library's functions, which are their callers.
        let plain = name.strip_prefix(b"__vdso_").unwrap_or(name);
        Obscurity {
            local: binding == Binding::Local,
            leading_underscores: plain.iter().take_while(|&&byte| byte == b'_').count(),
            retired,
            weak: binding == Binding::Weak,
            length: name.len(),
        }
    }

    /// Whether nothing but their length speaks for one of the two names.
    pub fn is_on_a_par_with(self, other: Obscurity) -> bool {
        Obscurity { length: other.length, ..self } == other
    }
}

#[cfg(test)]
mod tests {
    use Binding::{Global, Local, Weak};

    use super::*;

    #[test]
    fn the_public_name_comes_first() {
        for aliases in [
            &[("malloc", Global), ("__libc_malloc", Global), ("__GI___libc_malloc", Local)][..],
            &[("puts", Weak), ("_IO_puts", Global)],
            &[("memcmp", Global), ("bcmp", Weak)],
            &[("open", Weak), ("open64", Weak)],
            &[("__vdso_time", Global), ("time", Weak)],
        ] {
            let ranks = aliases.iter().map(|(name, binding)| Obscurity::of(name.as_bytes(), *binding, false));
            assert!(ranks.is_sorted_by(|a, b| a < b), "{aliases:?}");
        }
    }
}
