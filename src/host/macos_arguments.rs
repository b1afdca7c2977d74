//! The arguments and environment of a process, as macOS's `KERN_PROCARGS2` gives them.

/// The two lists, with every empty argument in its place.
#[derive(Debug, Default, PartialEq)]
pub struct Arguments<'a> {
    pub argv: Vec<&'a [u8]>,
    pub env: Vec<&'a [u8]>,
}

/// Parses the number of arguments, the program's path, padding, and then NUL-terminated strings.
pub fn parse(bytes: &[u8]) -> Option<Arguments<'_>> {
    let (count, rest) = bytes.split_first_chunk()?;
    let count = usize::try_from(i32::from_ne_bytes(*count)).ok()?;
    let mut strings = rest.split(|&byte| byte == 0).skip(1).skip_while(|word| word.is_empty());
    let argv: Vec<_> = strings.by_ref().take(count).collect();
    if argv.len() < count {
        return None;
    }
    Some(Arguments { argv, env: strings.take_while(|entry| !entry.is_empty()).collect() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_argument_keeps_its_place_and_no_variable_becomes_an_argument() {
        let strings = b"/bin/claude\0\0\0\0\0claude\0--tools\0\0\0KEY=secret\0\0\0ptr_munge=\0";
        let bytes = [&4i32.to_ne_bytes()[..], strings].concat();
        let argv = vec![&b"claude"[..], b"--tools", b"", b""];
        assert_eq!(parse(&bytes), Some(Arguments { argv, env: vec![b"KEY=secret"] }));
        assert_eq!(parse(&bytes[..24]), None);
    }
}
