//! Single values with a rule of their own. Their doc comments go into the JSON Schema.

use checkride_model::{DataFormat, Order, Pack};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::suggest::hint;

#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, extend("minLength" = 1))]
pub struct Text(pub String);

impl TryFrom<String> for Text {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.trim().is_empty() {
            return Err("this string is empty; fill it in or remove it");
        }
        Ok(Self(text))
    }
}

impl Text {
    pub fn one(text: Option<Self>) -> Option<String> {
        text.map(|text| text.0)
    }

    pub fn many(texts: Option<Vec<Self>>) -> Option<Vec<String>> {
        texts.map(|texts| texts.into_iter().map(|text| text.0).collect())
    }
}

/// Seconds. 0 is no limit.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(extend("minimum" = 0, "maximum" = u32::MAX))]
pub struct Seconds(pub f64);

impl TryFrom<f64> for Seconds {
    type Error = String;

    fn try_from(seconds: f64) -> Result<Self, String> {
        if !(0.0..=u32::MAX.into()).contains(&seconds) {
            return Err(format!("a timeout is 0 to {} seconds, and 0 is no limit", u32::MAX));
        }
        Ok(Self(seconds.abs()))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(inline, with = "std::num::NonZeroU8")]
pub struct ExitCode(pub u8);

impl TryFrom<f64> for ExitCode {
    type Error = &'static str;

    fn try_from(code: f64) -> Result<Self, Self::Error> {
        if code.fract() != 0.0 || !(1.0..=255.0).contains(&code) {
            return Err("expected a whole number from 1 to 255; 77 is the usual one");
        }
        Ok(Self(code as u8))
    }
}

#[derive(PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("enum" = Pack::LANGUAGES))]
pub struct Language(pub Pack);

impl TryFrom<String> for Language {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let pack = Pack::LANGUAGES.into_iter().find(|pack| pack.name() == name);
        pack.map(Self).ok_or_else(|| {
            format!(
                "{name:?} is not a language pack; {}",
                hint(&name, Pack::LANGUAGES.map(Pack::name))
            )
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("enum" = DataFormat::NAMED.map(|(name, _)| name)))]
pub struct Format(#[schemars(with = "String")] pub DataFormat);

impl TryFrom<String> for Format {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let named = DataFormat::NAMED.into_iter().find(|format| format.0 == name);
        named.map(|(_, format)| Self(format)).ok_or_else(|| {
            format!("{name:?} is not a format; {}", hint(&name, DataFormat::NAMED.map(|it| it.0)))
        })
    }
}

const WAVES: [(&str, Order); 5] = [
    ("first", Order::First),
    ("any", Order::ANY),
    ("middle", Order::ANY),
    ("single", Order::Single),
    ("last", Order::Last),
];

/// `first`, then numbers ascending (`any` and `middle` are 0), then `single`, then `last`.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(extend("anyOf" = [{ "type": "number" }, { "enum": WAVES.map(|(name, _)| name) }]))]
pub struct Wave(#[schemars(with = "Value")] pub Order);

impl TryFrom<Value> for Wave {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let name = value.as_str().unwrap_or_default();
        let named = WAVES.into_iter().find(|wave| wave.0 == name).map(|(_, order)| order);
        value.as_f64().map(Order::Wave).or(named).map(Self).ok_or_else(|| {
            format!("an order is a number or a keyword; {}", hint(name, WAVES.map(|wave| wave.0)))
        })
    }
}

const UNITS: [(&str, f64); 9] = [
    ("b", 1.0),
    ("kb", 1e3),
    ("mb", 1e6),
    ("gb", 1e9),
    ("tb", 1e12),
    ("kib", (1u64 << 10) as f64),
    ("mib", (1u64 << 20) as f64),
    ("gib", (1u64 << 30) as f64),
    ("tib", (1u64 << 40) as f64),
];

/// Bytes, or a size with a unit, such as `"2GB"` or `"512 MiB"`.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(extend("type" = ["number", "string"], "minimum" = 1))]
pub struct Size(pub u64);

impl TryFrom<Value> for Size {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let with_unit = |text: &str| {
            let (number, unit) = text.split_at(text.find(char::is_alphabetic)?);
            let (_, bytes) =
                UNITS.iter().find(|known| known.0.eq_ignore_ascii_case(unit.trim()))?;
            Some(number.trim().parse::<f64>().ok()? * bytes)
        };
        let bytes = value.as_f64().or_else(|| with_unit(value.as_str()?));
        bytes
            .filter(|bytes| *bytes >= 1.0)
            .map(|bytes| Self(bytes as u64))
            .ok_or(r#"expected a number of bytes above 0, or a size such as "2GB" or "512MiB""#)
    }
}

/// A file name, or null for none.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(extend("type" = ["string", "null"], "minLength" = 1))]
pub struct OutputFile(pub Option<String>);

impl TryFrom<Value> for OutputFile {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::Null => Ok(Self(None)),
            Value::String(name) => match unfit_as_file(&name, "") {
                Some(flaw) => Err(format!("{name:?} {flaw}; give a plain file name")),
                None => Ok(Self(Some(name))),
            },
            _ => Err("expected a file name or null".to_owned()),
        }
    }
}

/// Why `name` plus `extension` cannot be a check's file in the output directory.
pub fn unfit_as_file(name: &str, extension: &str) -> Option<&'static str> {
    // Case does not tell files apart on macOS.
    let file = name.to_lowercase() + extension;
    let flaws = [
        (name.is_empty() || name == ".", "is not a name"),
        (name.trim() != name, "starts or ends with a space"),
        (name.contains(['/', ',']) || name.contains(".."), r#"holds "/", "," or "..""#),
        (name.contains(char::is_control), "holds a control character"),
        (name.len() > 200, "is longer than 200 bytes"),
        (file == "summary.json" || file == "digest.md", "would overwrite the run's own report"),
    ];
    flaws.into_iter().find(|(applies, _)| *applies).map(|(_, flaw)| flaw)
}

/// A preset, or several.
#[derive(JsonSchema)]
#[schemars(extend("type" = ["string", "array"], "items" = { "type": "string" }), with = "Value")]
pub struct Presets;
