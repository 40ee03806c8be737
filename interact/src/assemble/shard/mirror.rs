//! Converts between the types of a saved format and those that the experiments use.

use std::collections::{BTreeMap, BTreeSet};

/// A saved type that stands for `Live`.
pub trait Mirror<Live> {
    fn save(live: &Live) -> Self;
    fn load(self) -> Live;
}

/// Declares saved structs, each with the live type whose fields it has. When a live type changes, this no
/// longer compiles: write that type's [`Mirror`] by hand, and leave the saved fields as they are.
macro_rules! saved_structs {
    ($($name:ident for $live:path { $($(#[$attribute:meta])* $field:ident: $saved:ty),* $(,)? })*) => {$(
        #[derive(Serialize, Deserialize)]
        struct $name { $($(#[$attribute])* $field: $saved),* }

        impl Mirror<$live> for $name {
            fn save(live: &$live) -> Self {
                Self { $($field: Mirror::save(&live.$field)),* }
            }

            fn load(self) -> $live {
                $live { $($field: Mirror::load(self.$field)),* }
            }
        }
    )*};
}

/// As [`saved_structs`], for enums without fields.
macro_rules! saved_enums {
    ($($(#[$attribute:meta])* $name:ident for $live:ty { $($variant:ident),* $(,)? })*) => {$(
        #[derive(Serialize, Deserialize)]
        $(#[$attribute])*
        enum $name { $($variant),* }

        impl Mirror<$live> for $name {
            fn save(live: &$live) -> Self {
                type Live = $live;
                match live { $(Live::$variant => Self::$variant),* }
            }

            fn load(self) -> $live {
                match self { $(Self::$variant => <$live>::$variant),* }
            }
        }
    )*};
}

macro_rules! saved_as_they_are {
    ($($plain:ty),*) => {$(
        impl Mirror<Self> for $plain {
            fn save(live: &Self) -> Self {
                live.clone()
            }

            fn load(self) -> Self {
                self
            }
        }
    )*};
}

pub(super) use {saved_as_they_are, saved_enums, saved_structs};

saved_as_they_are!(bool, u32, u64, usize, i64, f64, String, (char, String, String));
saved_as_they_are!(BTreeSet<String>, BTreeSet<Vec<String>>);

impl<Live, Saved: Mirror<Live>> Mirror<Option<Live>> for Option<Saved> {
    fn save(live: &Option<Live>) -> Self {
        live.as_ref().map(Saved::save)
    }

    fn load(self) -> Option<Live> {
        self.map(Saved::load)
    }
}

impl<Live, Error, Saved: Mirror<Live>, SavedError: Mirror<Error>> Mirror<Result<Live, Error>>
    for Result<Saved, SavedError>
{
    fn save(live: &Result<Live, Error>) -> Self {
        live.as_ref().map(Saved::save).map_err(SavedError::save)
    }

    fn load(self) -> Result<Live, Error> {
        self.map(Saved::load).map_err(SavedError::load)
    }
}

impl<Live, Saved: Mirror<Live>> Mirror<Vec<Live>> for Vec<Saved> {
    fn save(live: &Vec<Live>) -> Self {
        live.iter().map(Saved::save).collect()
    }

    fn load(self) -> Vec<Live> {
        self.into_iter().map(Saved::load).collect()
    }
}

impl<Live: Ord, Saved: Mirror<Live>> Mirror<BTreeSet<Live>> for Vec<Saved> {
    fn save(live: &BTreeSet<Live>) -> Self {
        live.iter().map(Saved::save).collect()
    }

    fn load(self) -> BTreeSet<Live> {
        self.into_iter().map(Saved::load).collect()
    }
}

impl<Live, Saved: Mirror<Live>> Mirror<BTreeMap<String, Live>> for BTreeMap<String, Saved> {
    fn save(live: &BTreeMap<String, Live>) -> Self {
        live.iter().map(|(key, value)| (key.clone(), Saved::save(value))).collect()
    }

    fn load(self) -> BTreeMap<String, Live> {
        self.into_iter().map(|(key, value)| (key, value.load())).collect()
    }
}

/// JSON has no maps keyed by structures, so these are lists of pairs.
impl<Key: Ord, Live, SavedKey: Mirror<Key>, Saved: Mirror<Live>> Mirror<BTreeMap<Key, Live>>
    for Vec<(SavedKey, Saved)>
{
    fn save(live: &BTreeMap<Key, Live>) -> Self {
        live.iter().map(|(key, value)| (SavedKey::save(key), Saved::save(value))).collect()
    }

    fn load(self) -> BTreeMap<Key, Live> {
        self.into_iter().map(|(key, value)| (key.load(), value.load())).collect()
    }
}
