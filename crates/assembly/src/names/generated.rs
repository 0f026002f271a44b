/// A name that the C# compiler made up: `<origin>kind__detail`, such as `<Main>g__Add|0_1`.
#[derive(Clone, Copy)]
pub(super) struct Generated<'a> {
    /// The member in whose source it arose, which may be made up too. Empty for a closure's class.
    pub origin: &'a str,
    /// `b` lambda, `g` local function, `c` closure, `d` state machine, `F` file-local type, `$` a member that the
    /// source implies. NUL where nothing follows the origin.
    pub kind: char,
    pub detail: &'a str,
}

impl<'a> Generated<'a> {
    pub fn read(name: &'a str) -> Option<Generated<'a>> {
        let inner = name.strip_prefix('<')?;
        let mut depth = 1usize;
        let (origin, rest) = inner.split_once(|next| {
            depth = (depth + usize::from(next == '<')).saturating_sub(usize::from(next == '>'));
            depth == 0
        })?;
        let detail = rest.split_once("__").map_or("", |(_, detail)| detail);
        Some(Generated { origin, kind: rest.chars().next().unwrap_or('\0'), detail })
    }

    /// A lambda's place, from 1, among the lambdas and local functions of its method.
    pub fn ordinal(self) -> u32 {
        let last = self.detail.rsplit('_').next().and_then(|number| number.parse::<u32>().ok());
        last.unwrap_or(0).saturating_add(1)
    }

    pub fn is_anonymous_type(self) -> bool {
        self.detail.starts_with("AnonymousType")
    }

    pub fn local_name(self) -> &'a str {
        self.detail.split('|').next().unwrap_or(self.detail)
    }
}
