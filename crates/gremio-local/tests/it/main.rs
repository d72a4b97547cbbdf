mod asking;
mod decoding;
mod hub;
mod loading;
mod reference;
mod smollm;
mod tiny;
