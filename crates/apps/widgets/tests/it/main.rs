//! Tests of the widgets through their public interface.

mod code;
mod editor;
mod markdown;
mod notation;
mod samples;
mod text;
