//! Finds the punctuation between nodes, which the parser's spans leave out.
//!
//! Each function starts from an offset between tokens, where the text can only hold blanks, comments and punctuation.

pub const BOM: char = '\u{feff}';

fn is_break(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// Whether a byte is one of those that most keys and values consist of, and that mean nothing to YAML inside one.
pub fn is_of_a_name(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0_u8);
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'/' | b'_');
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

/// How many bytes come before the first colon, space or control character.
#[inline]
pub fn word_length(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    const HIGH_BITS: u64 = ONES << 7;
    // Eight bytes at a time. The lowest bit that this sets is in the first byte below `bound`.
    let below = |eight: u64, bound: u8| eight.wrapping_sub(ONES * u64::from(bound)) & !eight & HIGH_BITS;
    let mut length = 0;
    for eight in bytes.as_chunks().0.iter().map(|eight| u64::from_le_bytes(*eight)) {
        let with_colons_as_zeros = eight ^ (ONES * u64::from(b':'));
        let stops = below(eight, b' ' + 1) | below(with_colons_as_zeros, 1);
        if stops != 0 {
            return length + stops.trailing_zeros() as usize / 8;
        }
        length += 8;
    }
    length + bytes[length..].iter().take_while(|&&byte| byte > b' ' && byte != b':').count()
}

pub fn byte_at(text: &str, at: usize) -> Option<u8> {
    text.as_bytes().get(at).copied()
}

/// The offset of the line break that ends the line at `at`, or the end of the text.
pub fn line_end(text: &str, at: usize) -> usize {
    let rest = text.as_bytes().get(at..).unwrap_or_default();
    rest.iter().position(|&byte| is_break(byte)).map_or(text.len(), |length| at + length)
}

pub fn line_start(text: &str, at: usize) -> usize {
    text.as_bytes()[..at].iter().rposition(|&byte| is_break(byte)).map_or(0, |before| before + 1)
}

/// The offset of the line break before the line at `at`.
pub fn previous_line_end(text: &str, at: usize) -> usize {
    let before = &text[..line_start(text, at)];
    before.strip_suffix("\r\n").or_else(|| before.strip_suffix(['\n', '\r'])).unwrap_or(before).len()
}

pub fn column(text: &str, at: usize) -> usize {
    at - line_start(text, at)
}

/// The first offset from `at` that is neither blank nor in a comment.
pub fn next_token(text: &str, mut at: usize) -> usize {
    loop {
        match byte_at(text, at) {
            Some(b' ' | b'\t' | b'\n' | b'\r') => at += 1,
            Some(b'#') => at = line_end(text, at),
            _ => return at,
        }
    }
}

/// Like [`next_token`], passing over anchors and tags too.
pub fn next_content(text: &str, at: usize) -> usize {
    let mut at = next_token(text, at);
    while matches!(byte_at(text, at), Some(b'&' | b'!')) {
        let length = text[at..].find([' ', '\t', '\n', '\r']).unwrap_or(text.len() - at);
        at = next_token(text, at + length);
    }
    at
}

/// The offset just past the next token, if that is `mark`.
pub fn past(text: &str, at: usize, mark: u8) -> Option<usize> {
    let token = next_token(text, at);
    (byte_at(text, token) == Some(mark)).then_some(token + 1)
}

/// The comments in a stretch of text that holds no scalar.
pub fn comments(gap: &str) -> impl Iterator<Item = &str> {
    gap.split(['\n', '\r']).filter_map(|line| {
        let starts_comment = |&at: &usize| at == 0 || line[..at].ends_with([' ', '\t']);
        line.match_indices('#').map(|(at, _)| at).find(starts_comment).map(|at| &line[at..])
    })
}

/// The end of the line at `at`, or of the last comment after it that is indented deeper than `column`.
///
/// Such comments belong to the entry above them, as in `resources: {}` followed by an indented `# limits:`.
pub fn entry_end(text: &str, at: usize, column: usize) -> usize {
    let mut end = line_end(text, at);
    loop {
        let next = text.len() - text[end..].trim_ascii_start().len();
        if byte_at(text, next) != Some(b'#') || self::column(text, next) <= column {
            return end;
        }
        end = line_end(text, next);
    }
}

/// Where a block scalar with this `content` ends, given the offset of the token after it.
pub fn block_scalar_end(text: &str, next_token: usize, content: &str) -> usize {
    if !text[line_start(text, next_token)..next_token].trim_ascii().is_empty() {
        return next_token;
    }
    let lines = &text[..previous_line_end(text, next_token)];
    let keeps_empty_lines = content.ends_with("\n\n") || content == "\n";
    if keeps_empty_lines { lines.len() } else { lines.trim_end_matches(['\n', '\r']).len() }
}

/// Whether `line` starts with the document marker `marker`, which is `---` or `...`.
pub fn is_marker(line: &str, marker: &str) -> bool {
    line.strip_prefix(marker).is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t', '\n', '\r']))
}

/// Whether the text of a document opens with `---`. For kubectl and Helm, a comment may follow with no space.
pub fn has_start_marker(text: &str) -> bool {
    is_marker(text, "---") || text.starts_with("---#")
}

/// The line break that `text` uses.
pub fn line_break(text: &str) -> &'static str {
    if text[line_end(text, 0)..].starts_with("\r\n") { "\r\n" } else { "\n" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_ends_at_its_first_stop_wherever_that_stands() {
        for (filler, other) in (0..=u8::MAX).flat_map(|other| [(b'a', other), (b'!', other), (0xff, other)]) {
            for at in 0..19 {
                let mut bytes = [filler; 19];
                bytes[at] = other;
                let expected = if other <= b' ' || other == b':' { at } else { bytes.len() };
                assert_eq!(word_length(&bytes), expected, "{bytes:?}");
            }
        }
    }
}
