//! Prints the shape of a path: `cargo run --example shape -- PATH`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("give the path of a file or a folder")?;
    println!("{}", gremio_shape::shape(path.as_ref(), &|_| true)?);
    Ok(())
}
