use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use derive_more::{AsRef, Deref, Display, From};
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A path, argument or variable, byte for byte. Stored as a string, or as a list of bytes when it
/// is not UTF-8.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, AsRef, Deref, Display, From)]
#[as_ref(OsStr)]
#[deref(forward)]
#[display("{}", _0.display())]
#[from(&str)]
pub struct OsText(OsString);

impl OsText {
    pub fn new(text: impl Into<OsString>) -> Self {
        Self(text.into())
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self::new(OsStr::from_bytes(bytes))
    }

    pub fn bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    pub fn path(&self) -> &Path {
        Path::new(&self.0)
    }

    /// The last component, or nothing if that is not UTF-8.
    pub fn file_name(&self) -> &str {
        self.path().file_name().and_then(OsStr::to_str).unwrap_or_default()
    }
}

impl PartialEq<str> for OsText {
    fn eq(&self, other: &str) -> bool {
        self.0 == other
    }
}

impl PartialEq<&str> for OsText {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}

impl fmt::Debug for OsText {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for OsText {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.to_str() {
            Some(text) => serializer.serialize_str(text),
            None => serializer.collect_seq(self.bytes()),
        }
    }
}

impl<'de> Deserialize<'de> for OsText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OsTextVisitor)
    }
}

struct OsTextVisitor;

impl<'de> Visitor<'de> for OsTextVisitor {
    type Value = OsText;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<OsText, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, bytes: A) -> Result<OsText, A::Error> {
        let bytes = Vec::deserialize(de::value::SeqAccessDeserializer::new(bytes))?;
        Ok(OsText(OsString::from_vec(bytes)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive_json() {
        for bytes in [&b""[..], "日本\t\n\"".as_bytes(), b"caf\xe9"] {
            let json = serde_json::to_string(&OsText::from_bytes(bytes)).unwrap();
            assert_eq!(serde_json::from_str::<OsText>(&json).unwrap().bytes(), bytes);
        }
    }
}
