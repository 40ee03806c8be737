//! The boxes and links that a diagram is laid out from.

#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    pub width: f64,
    pub height: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub from: usize,
    pub to: usize,
    pub directed: bool,
}

/// A node or a waypoint.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub column: usize,
    pub place: Rect,
}

impl Rect {
    pub fn middle(&self) -> f64 {
        self.y + self.height / 2.0
    }
}

impl Link {
    pub(super) fn other(&self, node: usize) -> usize {
        if self.from == node { self.to } else { self.from }
    }
}

impl Slot {
    pub(super) fn new(column: usize, size: Size) -> Self {
        Self { column, place: Rect { x: 0.0, y: 0.0, width: size.width, height: size.height } }
    }
}
