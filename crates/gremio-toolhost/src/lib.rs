//! Runs custom tools, written in TypeScript or any other language, outside the main process.
