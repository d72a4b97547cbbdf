//! Asks your own model about the project in the current folder, and prints its answer as it comes.
//!
//! Run it with `cargo run --example ask`.

use gremio::{Delta, Session, Update};

#[tokio::main(flavor = "current_thread")]
pub async fn main() -> Result<(), Box<dyn std::error::Error>> {
    // The agent `plan` can read the project, and cannot change it.
    let mut session = Session::builder().agent("plan").build().await?;
    let mut turn = session.send("What does this project do? Answer in three sentences.").await?;
    while let Some(update) = turn.next().await {
        if let Update::Delta { delta: Delta::Text(text), .. } = update {
            print!("{text}");
        }
    }
    let outcome = turn.outcome().await?;
    session.close().await;
    if let Some(error) = outcome.error {
        return Err(error.into());
    }
    println!("\n\nThread {} used {}.", session.id(), outcome.usage);
    Ok(())
}
