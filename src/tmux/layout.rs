//! A window's layout, read from any of the forms in which tmux prints it.
//!
//! Up to 3.6 that is text such as `f91d,120x40,0,0{60x40,0,0,0,59x40,61,0,1}`. 3.7 adds floating
//! panes to it, in a form that `select-layout` refuses. From 3.8 on it is JSON.

use serde::Deserialize;

use crate::model::PaneId;

const MAX_DEPTH: usize = 100;
/// tmux's own limit on a window's width and height.
const MAX_SIZE: u32 = 10_000;

/// A pane, or a row or column of cells. The short names are those of tmux's JSON.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Cell {
    #[serde(rename = "w")]
    pub width: u32,
    #[serde(rename = "h")]
    pub height: u32,
    pub x: i32,
    pub y: i32,
    #[serde(rename = "t")]
    kind: Kind,
    #[serde(rename = "c", default)]
    children: Vec<Cell>,
    #[serde(rename = "I", default)]
    pane: PaneId,
    /// Only a floating pane has one.
    #[serde(rename = "z")]
    stacking: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
enum Kind {
    #[default]
    #[serde(rename = "p")]
    Pane,
    #[serde(rename = "h")]
    Row,
    #[serde(rename = "v")]
    Column,
}

#[derive(Debug)]
pub struct Layout {
    tiled: Cell,
    floating: Vec<Cell>,
}

impl Layout {
    /// The width and height of a window with this layout.
    pub fn size_of(layout: &str) -> Option<(u32, u32)> {
        Self::parse(layout)?.size()
    }

    /// Nothing if it is damaged, or has no tiled pane.
    pub fn parse(layout: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Json {
            #[serde(rename = "L")]
            root: Cell,
        }
        let mut floating = Vec::new();
        let root = if layout.starts_with('{') {
            serde_json::from_str::<Json>(layout).ok()?.root
        } else {
            let mut rest = layout.split_once(',')?.1;
            let root = read_cell(&mut rest, 0)?;
            if skip(&mut rest, '<') {
                floating = read_cells(&mut rest, '>', 0)?;
            }
            root
        };
        Some(Self { tiled: without_floating(root, &mut floating)?, floating })
    }

    /// The window's width and height.
    pub fn size(&self) -> Option<(u32, u32)> {
        let Cell { width, height, .. } = self.tiled;
        (width.min(height) > 0 && width.max(height) <= MAX_SIZE).then_some((width, height))
    }

    /// Where a pane floats, if it does.
    pub fn floating(&self, pane: &PaneId) -> Option<&Cell> {
        self.floating.iter().find(|cell| cell.pane == *pane)
    }

    pub(super) fn has_floating(&self) -> bool {
        !self.floating.is_empty()
    }

    /// The tiled panes alone, as the text that every version takes.
    pub(super) fn tiled_text(&self) -> String {
        let text = write_cell(&self.tiled);
        let sum =
            text.bytes().fold(0u16, |sum, byte| sum.rotate_right(1).wrapping_add(byte.into()));
        format!("{sum:04x},{text}")
    }
}

/// Takes the floating panes out of a cell, and adds those that are marked in it to `floating`.
fn without_floating(mut cell: Cell, floating: &mut Vec<Cell>) -> Option<Cell> {
    if cell.stacking.is_some() {
        floating.push(cell);
        return None;
    }
    if cell.kind == Kind::Pane {
        return floating.iter().all(|other| other.pane != cell.pane).then_some(cell);
    }
    let children = std::mem::take(&mut cell.children).into_iter();
    cell.children = children.filter_map(|child| without_floating(child, floating)).collect();
    if cell.children.len() > 1 { Some(cell) } else { cell.children.pop() }
}

fn skip(rest: &mut &str, mark: char) -> bool {
    rest.strip_prefix(mark).map(|after| *rest = after).is_some()
}

fn read_number<N: std::str::FromStr>(rest: &mut &str, before: &str) -> Option<N> {
    let text = rest.strip_prefix(before)?;
    *rest = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-');
    text[..text.len() - rest.len()].parse().ok()
}

fn read_cell(rest: &mut &str, depth: usize) -> Option<Cell> {
    let mut cell = Cell {
        width: read_number(rest, "")?,
        height: read_number(rest, "x")?,
        x: read_number(rest, ",")?,
        y: read_number(rest, ",")?,
        ..Cell::default()
    };
    if skip(rest, '{') {
        (cell.kind, cell.children) = (Kind::Row, read_cells(rest, '}', depth)?);
    } else if skip(rest, '[') {
        (cell.kind, cell.children) = (Kind::Column, read_cells(rest, ']', depth)?);
    } else {
        cell.pane = format!("%{}", read_number::<u32>(rest, ",")?).into();
    }
    Some(cell)
}

fn read_cells(rest: &mut &str, end: char, depth: usize) -> Option<Vec<Cell>> {
    let mut cells = Vec::new();
    while depth < MAX_DEPTH && (cells.is_empty() || skip(rest, ',')) {
        cells.push(read_cell(rest, depth + 1)?);
    }
    skip(rest, end).then_some(cells)
}

fn write_cell(cell: &Cell) -> String {
    let place = format!("{}x{},{},{}", cell.width, cell.height, cell.x, cell.y);
    let children = cell.children.iter().map(write_cell).collect::<Vec<_>>().join(",");
    match cell.kind {
        Kind::Pane => format!("{place},{}", cell.pane.strip_prefix('%').unwrap_or("0")),
        Kind::Row => format!("{place}{{{children}}}"),
        Kind::Column => format!("{place}[{children}]"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TILED: &str = "f91d,120x40,0,0{60x40,0,0,0,59x40,61,0,1}";

    #[test]
    fn every_form_gives_the_same_tiled_panes() {
        let text = "e741,120x40,0,0{60x40,0,0,0,59x40,61,0,1,28x8,-2,11,2}<28x8,-2,11,2>";
        let json = r#"{"V":2,"L":{"t":"h","w":120,"h":40,"x":0,"y":0,"c":[
            {"t":"p","w":60,"h":40,"x":0,"y":0,"a":true,"i":0,"I":"%0"},
            {"t":"v","w":59,"h":40,"x":61,"y":0,"c":[
                {"t":"p","w":59,"h":40,"x":61,"y":0,"i":1,"I":"%1"},
                {"t":"p","w":28,"h":8,"x":-2,"y":11,"i":2,"z":0,"I":"%2"}]}]}}"#;
        assert_eq!(Layout::parse(TILED).unwrap().tiled_text(), TILED);
        for form in [text, json] {
            let layout = Layout::parse(form).unwrap();
            assert_eq!((layout.tiled_text().as_str(), layout.size()), (TILED, Some((120, 40))));
            assert_eq!(layout.floating(&"%1".into()), None);
            let cell = layout.floating(&"%2".into()).unwrap();
            assert_eq!((cell.width, cell.height, cell.x, cell.y), (28, 8, -2, 11));
        }
    }

    #[test]
    fn a_damaged_layout_is_none() {
        for end in 0..TILED.len() {
            assert!(Layout::parse(&TILED[..end]).is_none(), "{}", &TILED[..end]);
        }
        assert!(Layout::parse(&format!("0,{}", "1x1,0,0{".repeat(100_000))).is_none());
        assert_eq!(Layout::parse("0,99999x1,0,0,1").unwrap().size(), None);
    }
}
