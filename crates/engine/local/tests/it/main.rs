//! Models on disk and on a hub, through the public interface.

mod asking;
mod decoding;
mod encoder;
mod hub;
mod loading;
mod reference;
mod smollm;
mod tiny;
