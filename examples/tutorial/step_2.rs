mod load;

pub fn main() -> throng::Result<()> {
    let fox = load::load("Fox.glb")?;
    println!("{} joints, in {} bytes", fox.bank.slot_size().joints, fox.bank.size_in_bytes());
    Ok(())
}
