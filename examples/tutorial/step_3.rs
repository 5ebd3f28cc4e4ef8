mod herd;
mod load;

pub fn main() -> throng::Result<()> {
    let fox = load::load("Fox.glb")?;
    let mut herd = herd::Herd::new(&fox)?;
    for _ in 0..500 {
        herd.advance(std::time::Duration::from_millis(20))?;
    }
    println!("{} footsteps in ten seconds", herd.footsteps);
    Ok(())
}
