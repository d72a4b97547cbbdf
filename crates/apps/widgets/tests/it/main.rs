mod code;
mod editor;
mod markdown;
mod notation;
mod samples;
mod text;
