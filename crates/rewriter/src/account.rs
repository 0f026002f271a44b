use prost::Message;
use vesper_image::Image;
use vesper_protocol::Plain;
use vesper_protocol::probes::{INTERFACE_VERSION, ModuleHeader, PT_VESPER};

/// What the rewriter did with each function. An instrumented file carries it.
#[derive(Clone, PartialEq, Message)]
pub struct Account {
    #[prost(uint32, tag = "1")]
    pub first_key: u32,
    /// The original address of each probed function, in order. They have the first keys.
    #[prost(uint64, repeated, tag = "2")]
    pub probed: Vec<u64>,
    /// They have the keys that follow.
    #[prost(message, repeated, tag = "3")]
    pub imports: Vec<Import>,
    /// Functions left out for being small.
    #[prost(uint32, tag = "4")]
    pub small: u32,
    /// Functions left out by name.
    #[prost(uint32, tag = "5")]
    pub excluded: u32,
    #[prost(message, repeated, tag = "6")]
    pub unprobed: Vec<Unprobed>,
    /// The plan's. It ties a file that was instrumented on disk to its backup.
    #[prost(fixed64, tag = "20")]
    pub seed: u64,
    /// The address of each function that `small` counts.
    #[prost(uint64, repeated, tag = "21")]
    pub small_at: Vec<u64>,
    /// The address of each function that `excluded` counts.
    #[prost(uint64, repeated, tag = "22")]
    pub excluded_at: Vec<u64>,
    /// The place in `probed` of each function that can end by jumping to another.
    #[prost(uint32, repeated, tag = "23")]
    pub tail_callers: Vec<u32>,
}

/// A function of another module, with probes around the calls to it.
#[derive(Clone, PartialEq, Message)]
pub struct Import {
    #[prost(bytes = "vec", tag = "1")]
    pub symbol: Vec<u8>,
    /// The address of a GOT slot that it is called through.
    #[prost(uint64, tag = "2")]
    pub slot: u64,
}

/// A function that was selected, but is not safe to rewrite.
#[derive(Clone, PartialEq, Message)]
pub struct Unprobed {
    #[prost(uint64, tag = "1")]
    pub address: u64,
    /// A phrase that can follow "because".
    #[prost(string, tag = "2")]
    pub reason: String,
}

impl Account {
    pub fn is_in(image: &Image) -> bool {
        image.segment_address(PT_VESPER).is_some()
    }

    /// `None` unless the image is instrumented, for this version of the probe interface.
    pub fn read(image: &Image) -> Option<Account> {
        let header = image.read(image.segment_address(PT_VESPER)?, size_of::<ModuleHeader>());
        let (header, _) =
            ModuleHeader::split_from(&header).filter(|(of, _)| of.version == INTERFACE_VERSION)?;
        let bytes = image.read(vesper_image::ImageAddress(header.account), header.account_size as usize);
        Account::decode(&*bytes).ok()
    }
}
