//! A map as HTML and SVG.
