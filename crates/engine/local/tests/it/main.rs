mod asking;
mod decoding;
mod encoder;
mod hub;
mod loading;
mod reference;
mod smollm;
mod tiny;
