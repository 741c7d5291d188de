//! Finding a directory's absolute path in text, such as a command line or a tool's output.

use bstr::ByteSlice;

/// The text between the mentions of `place`. `web/src` and `/src2` do not mention `/src`.
pub fn split_at_place<'a>(text: &'a [u8], place: &[u8]) -> Vec<&'a [u8]> {
    // Setting up a search costs more than hashing a short word.
    if text.len() < place.len() {
        return vec![text];
    }
    let (mut pieces, mut start) = (Vec::new(), 0);
    for at in text.find_iter(place) {
        let end = at + place.len();
        if can_start_a_path(&text[..at]) && ends_a_name(&text[end..]) {
            pieces.push(&text[start..at]);
            start = end;
        }
    }
    pieces.push(&text[start..]);
    pieces
}

fn can_start_a_path(before: &[u8]) -> bool {
    match before {
        // A line break or tab in a JSON string.
        [.., b'\\', b'n' | b'r' | b't'] => true,
        // A flag with its value attached, as in `-I/src`.
        [b'-', _] | [.., b' ', b'-', _] => true,
        [colour @ .., b'm'] => {
            colour.trim_end_with(|it| it.is_ascii_digit() || it == ';').ends_with(b"[")
        }
        [.., last] => !is_in_a_name(*last) && !b".*".contains(last),
        [] => true,
    }
}

fn ends_a_name(after: &[u8]) -> bool {
    match after {
        [b'.', next, ..] | [next, ..] => !is_in_a_name(*next),
        [] => true,
    }
}

fn is_in_a_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-".contains(&byte)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(text: &str) -> String {
        String::from_utf8(split_at_place(text.as_bytes(), b"/src").join(&b'@')).unwrap()
    }

    #[test]
    fn a_place_is_found_wherever_a_path_can_start() {
        for text in [
            "@",
            "@/a.ts:1 and @/b.ts",
            "in @.",
            "/bin:@/bin",
            "file://@/a.ts",
            "cc -I@/include",
            r#"{"out":"one\n@/a.ts"}"#,
            "\x1b[1;4m@/a.ts\x1b[0m",
            "‘@’",
        ] {
            assert_eq!(marked(&text.replace('@', "/src")), text);
        }
    }

    #[test]
    fn a_part_of_another_path_is_left() {
        for text in ["web/src/a.ts", "wasm/src", "./src", "**/src", "/src2", "/src-old", "/src.bak"]
        {
            assert_eq!(marked(text), text);
        }
        assert_eq!(marked("/src/web/src/a.ts"), "@/web/src/a.ts");
    }
}
