//! Markdown as a list of parts, from which the page builds elements and text nodes.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde::{Serialize, Serializer};

/// How much of an answer a card shows, in bytes.
const BEGINNING: usize = 600;
/// Elements deeper than this are left out, and their text kept.
const DEEPEST: usize = 24;

#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Part {
    Text(String),
    Open {
        tag: &'static str,
        /// A link's address, or the first number of a list.
        #[serde(skip_serializing_if = "Option::is_none")]
        value: Option<String>,
    },
    /// Ends the element that was opened last. It is `null` in JSON.
    Close,
}

pub fn parse(text: &str) -> Vec<Part> {
    // What each open tag adds at its end.
    let (mut parts, mut endings) = (Vec::new(), Vec::new());
    let open = |tag| Part::Open { tag, value: None };
    for event in Parser::new_ext(text, Options::ENABLE_TABLES) {
        match event {
            Event::Start(tag) => endings.push(match element(&tag) {
                _ if endings.len() >= DEEPEST => None,
                Ok(element) => {
                    parts.push(element);
                    Some(Part::Close)
                }
                Err(address) => Some(Part::Text(format!(" ({address})"))),
            }),
            Event::End(_) => parts.extend(endings.pop().flatten()),
            Event::Code(code) => {
                parts.extend([open("code"), Part::Text(code.into_string()), Part::Close])
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                parts.push(Part::Text(text.into_string()))
            }
            Event::SoftBreak | Event::HardBreak => parts.extend([open("br"), Part::Close]),
            Event::Rule => parts.extend([open("hr"), Part::Close]),
            // The options for the rest are off.
            _ => {}
        }
    }
    parts
}

/// An error is an address that is only shown: an image's, or one that is not on the web.
fn element<'a>(tag: &'a Tag) -> Result<Part, &'a str> {
    let is_on_web = |url: &str| {
        ["http://", "https://"].iter().any(|start| url.to_ascii_lowercase().starts_with(start))
    };
    let (tag, value) = match tag {
        Tag::Link { dest_url, .. } if is_on_web(dest_url) => ("a", Some(dest_url.to_string())),
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => return Err(dest_url),
        Tag::List(Some(first)) => ("ol", Some(first.to_string())),
        Tag::List(None) => ("ul", None),
        Tag::Item => ("li", None),
        Tag::Heading { .. } => ("h4", None),
        Tag::BlockQuote(_) => ("blockquote", None),
        Tag::CodeBlock(_) | Tag::HtmlBlock => ("pre", None),
        Tag::Table(_) => ("table", None),
        Tag::TableHead | Tag::TableRow => ("tr", None),
        Tag::TableCell => ("td", None),
        Tag::Emphasis => ("em", None),
        Tag::Strong => ("strong", None),
        _ => ("p", None),
    };
    Ok(Part::Open { tag, value })
}

pub fn serialize_beginning<S: Serializer>(
    text: &Option<String>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let beginning = |text: &String| match text.floor_char_boundary(BEGINNING) {
        end if end < text.len() => parse(&format!("{}…", &text[..end])),
        _ => parse(text),
    };
    text.as_ref().map(beginning).serialize(serializer)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn code_is_kept_letter_for_letter() {
        let code = "# comment\nbase ** n + 2 ** jitter\nrm -rf build/**/tmp/**/cache `x`\n";
        assert_eq!(json!(parse(&format!("```sh\n{code}```"))), json!([{"tag": "pre"}, code, null]));
    }

    #[test]
    fn only_an_address_on_the_web_becomes_a_link() {
        let link =
            json!([{"tag": "p"}, {"tag": "a", "value": "https://a.example"}, "x", null, null]);
        assert_eq!(json!(parse("[x](https://a.example)")), link);
        for (mark, address) in
            [("", "javascript:go"), ("", "//a.example"), ("!", "https://a.example")]
        {
            let text = json!([{"tag": "p"}, "x", format!(" ({address})"), null]);
            assert_eq!(json!(parse(&format!("{mark}[x]({address})"))), text);
        }
    }

    #[test]
    fn deep_nesting_keeps_its_text() {
        let parts = parse(&format!("{} deep", ">".repeat(5000)));
        assert!(parts.len() == 2 * DEEPEST + 1 && parts.contains(&Part::Text("deep".into())));
    }
}
