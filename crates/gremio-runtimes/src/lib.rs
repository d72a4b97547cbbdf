//! Gives each skill's scripts the interpreter and packages that they declare.
