//! The styles that everything is drawn in.

use ratatui_core::style::{Color, Style};

/// What is known about the terminal's background.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shade {
    /// The background is unknown, so only the terminal's own palette is used, and no backgrounds.
    #[default]
    Auto,
    Dark,
    Light,
    /// No colour is used at all, as `NO_COLOR` asks.
    Plain,
}

/// The style for each role that text can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Theme {
    pub text: Style,
    pub dim: Style,
    pub bold: Style,
    pub accent: Style,
    pub good: Style,
    pub bad: Style,
    pub warning: Style,
    pub code: Style,
    pub selected: Style,
    /// The style of a line that a diff adds.
    pub added: Style,
    /// The style of a line that a diff removes.
    pub removed: Style,
    /// Foregrounds for a stacked meter. Under [`Shade::Plain`] only neighbours differ, so a
    /// meter needs labels or glyphs of its own too.
    pub series: [Style; 9],
    pub(crate) syntax: Syntax,
}

/// The styles of highlighted code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Syntax {
    pub comment: Style,
    pub keyword: Style,
    pub string: Style,
    pub constant: Style,
    pub function: Style,
    /// The style of a type's name.
    pub kind: Style,
}

const NONE: Style = Style::new();

impl Theme {
    pub fn new(shade: Shade) -> Self {
        use Color::*;
        match shade {
            Shade::Auto => Self::coloured(
                [Red, Green, Yellow, Blue, Magenta, Cyan],
                [Blue, Green, Magenta, Yellow, Cyan, Red, LightBlue, LightMagenta, DarkGray],
            ),
            Shade::Dark => Self::coloured(
                [210, 114, 179, 111, 176, 80].map(Indexed),
                [75, 114, 176, 221, 80, 203, 141, 215, 247].map(Indexed),
            )
            .with_grey_and_backgrounds(246, 22, 52),
            Shade::Light => Self::coloured(
                [124, 28, 130, 25, 90, 30].map(Indexed),
                [26, 28, 127, 136, 30, 160, 56, 166, 242].map(Indexed),
            )
            .with_grey_and_backgrounds(242, 194, 224),
            Shade::Plain => Self::plain(),
        }
    }

    /// A theme of these colours. `hues` are red, green, yellow, blue, magenta and cyan.
    fn coloured(hues: [Color; 6], series: [Color; 9]) -> Self {
        let [red, green, yellow, blue, magenta, cyan] = hues.map(|hue| NONE.fg(hue));
        Self {
            accent: cyan,
            good: green,
            bad: red,
            warning: yellow,
            code: cyan,
            added: green,
            removed: red,
            series: series.map(|hue| NONE.fg(hue)),
            syntax: Syntax {
                comment: NONE.dim().italic(),
                keyword: magenta,
                string: green,
                constant: yellow,
                function: blue,
                kind: cyan,
            },
            ..Self::plain()
        }
    }

    /// Sets the grey of dim text and the backgrounds of diffs, as indices of the 256 colours.
    fn with_grey_and_backgrounds(mut self, grey: u8, added: u8, removed: u8) -> Self {
        self.dim = NONE.fg(Color::Indexed(grey));
        self.syntax.comment = self.dim.italic();
        self.added = self.added.bg(Color::Indexed(added));
        self.removed = self.removed.bg(Color::Indexed(removed));
        self
    }

    fn plain() -> Self {
        Self {
            text: NONE,
            dim: NONE.dim(),
            bold: NONE.bold(),
            accent: NONE.bold(),
            good: NONE,
            bad: NONE.bold(),
            warning: NONE.bold(),
            code: NONE,
            selected: NONE.reversed(),
            added: NONE.bold(),
            removed: NONE.dim(),
            series: std::array::from_fn(|index| [NONE.bold(), NONE.dim(), NONE][index % 3]),
            syntax: Syntax {
                comment: NONE.dim().italic(),
                keyword: NONE.bold(),
                string: NONE,
                constant: NONE,
                function: NONE,
                kind: NONE,
            },
        }
    }
}
