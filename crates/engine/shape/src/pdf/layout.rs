//! Joins glyphs into words and lines. A PDF seldom holds spaces or line ends, only positions.

/// The gaps between glyphs that mean something, in units of the font's size.
const WORD_GAP: f32 = 0.15;
const COLUMN_GAP: f32 = 2.0;
const LINE_GAP: f32 = 0.6;
const PARAGRAPH_GAP: f32 = 1.9;

/// A transformation of the plane, in the order in which a PDF writes its six numbers.
#[derive(Clone, Copy)]
pub(super) struct Matrix(pub [f32; 6]);

impl Matrix {
    pub const IDENTITY: Self = Self([1.0, 0.0, 0.0, 1.0, 0.0, 0.0]);

    /// This transformation, and then `outer`.
    pub fn then(self, outer: Self) -> Self {
        let [xx, xy, yx, yy, x, y] = self.0;
        let (xx, xy) = outer.turn(xx, xy);
        let (yx, yy) = outer.turn(yx, yy);
        let (x, y) = outer.turn(x, y);
        Self([xx, xy, yx, yy, x + outer.0[4], y + outer.0[5]])
    }

    /// The same, with its origin moved in its own units.
    pub fn moved(self, x: f32, y: f32) -> Self {
        Self([1.0, 0.0, 0.0, 1.0, x, y]).then(self)
    }

    fn turn(self, x: f32, y: f32) -> (f32, f32) {
        let [xx, xy, yx, yy, ..] = self.0;
        (x * xx + y * yx, x * xy + y * yy)
    }
}

/// Where the last glyph ended.
struct Pen {
    x: f32,
    y: f32,
    size: f32,
}

#[derive(Default)]
pub(super) struct Layout {
    pub text: String,
    pen: Option<Pen>,
}

impl Layout {
    /// Adds a glyph at the origin of `place`, in whose units its `size` and `width` are.
    pub fn add(&mut self, glyph: &str, place: Matrix, size: f32, width: f32) {
        let [xx, xy, yx, yy, x, y] = place.0;
        let size = size.abs() * yx.hypot(yy);
        if let Some(pen) = &self.pen {
            let unit = xx.hypot(xy) * size.max(pen.size);
            let along = ((x - pen.x) * xx + (y - pen.y) * xy) / unit;
            let across = ((y - pen.y) * xx - (x - pen.x) * xy).abs() / unit;
            let has_space = self.text.ends_with(' ') || glyph == " ";
            if across > PARAGRAPH_GAP {
                self.text += "\n\n";
            } else if across > LINE_GAP {
                self.text.push('\n');
            } else if along.abs() > COLUMN_GAP {
                self.text.push('\t');
            } else if along > WORD_GAP && !has_space {
                self.text.push(' ');
            }
        }
        for character in glyph.chars() {
            match character {
                'ﬀ' => self.text += "ff",
                'ﬁ' => self.text += "fi",
                'ﬂ' => self.text += "fl",
                'ﬃ' => self.text += "ffi",
                'ﬄ' => self.text += "ffl",
                _ if character.is_control() => self.text.push(' '),
                _ => self.text.push(character),
            }
        }
        let [.., x, y] = place.moved(width, 0.0).0;
        self.pen = Some(Pen { x, y, size });
    }
}
