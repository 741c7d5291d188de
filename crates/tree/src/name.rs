//! The name of an entry. A short one lies in the entry itself, so that a pass over the tree reads
//! memory in order, and loading the tree allocates little.

use std::cmp::Ordering;
use std::ops::Deref;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// With its length and tag, as large as the other variant.
const SHORT: usize = 22;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Name {
    Short(u8, [u8; SHORT]),
    Long(Box<[u8]>),
}

impl Name {
    /// A search's comparison with `name`. Most of its steps need no `memcmp`.
    pub fn order_against(name: &[u8]) -> impl Fn(&Self) -> Ordering {
        // No name holds a zero byte, so padding with them keeps the order.
        let head = |bytes: &[u8]| match bytes.first_chunk() {
            Some(head) => u64::from_be_bytes(*head),
            None => u64::from_be_bytes(std::array::from_fn(|at| *bytes.get(at).unwrap_or(&0))),
        };
        let wanted = head(name);
        move |own| {
            let own_head = match own {
                Self::Short(_, padded) => head(padded),
                Self::Long(bytes) => head(bytes),
            };
            own_head.cmp(&wanted).then_with(|| (**own).cmp(name))
        }
    }
}

impl From<&[u8]> for Name {
    fn from(name: &[u8]) -> Self {
        let mut bytes = [0; SHORT];
        let Some(start) = bytes.get_mut(..name.len()) else { return Self::Long(name.into()) };
        start.copy_from_slice(name);
        Self::Short(name.len() as u8, bytes)
    }
}

impl Deref for Name {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Short(length, bytes) => &bytes[..usize::from(*length)],
            Self::Long(bytes) => bytes,
        }
    }
}

impl AsRef<[u8]> for Name {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self)
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer).map(Self::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_ordered_as_their_bytes() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut name =
            || Vec::from_iter((0..random.usize(..30)).map(|_| [1, 255][random.usize(..9) / 8]));
        for (one, other) in (0..5_000).map(|_| (name(), name())) {
            assert_eq!(Name::order_against(&other)(&one[..].into()), one.cmp(&other));
        }
    }

    #[test]
    fn a_name_of_any_length_comes_back_as_it_was() {
        for length in 0..=255 {
            let name = Vec::from_iter((0..length).rev());
            let stored = postcard::to_stdvec(&Name::from(&name[..])).unwrap();
            assert_eq!(*postcard::from_bytes::<Name>(&stored).unwrap(), name[..]);
        }
    }
}
