//! What a file is like, in a few hundred tokens.
