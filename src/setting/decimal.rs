//! Finding short decimals for a file that read back as exactly the same number.

/// The digits that tell any two `f32`s apart.
const F32_DIGITS: usize = 9;

/// Rounds to this many significant digits.
pub(crate) fn rounded(number: f64, digits: usize) -> f64 {
    format!("{number:.*e}", digits - 1).parse().unwrap_or(number)
}

/// Whether it has more digits than an `f32` needs. Such angles and directions are converted without rounding on the
/// way, which lets a file state every value that Rust can.
pub(crate) fn is_long(number: f64) -> bool {
    rounded(number, F32_DIGITS) != number
}

/// Decimals near a number, about in the order of their lengths. They include the `f32`s on either side of it.
pub(crate) fn near(number: f64) -> impl Iterator<Item = f64> {
    let single = number as f32;
    let (up, down) = (single.next_up(), single.next_down());
    let neighbours = [single, up, down, up.next_up(), down.next_down()]
        .into_iter()
        .filter_map(|neighbour| neighbour.to_string().parse().ok());
    let with = move |digits| rounded(number, digits);
    (1..=7).map(with).chain(neighbours).chain((F32_DIGITS + 1..=17).map(with))
}

/// Converts an angle of a file.
pub(crate) fn radians(degrees: f64) -> f32 {
    if is_long(degrees) { degrees.to_radians() as f32 } else { (degrees as f32).to_radians() }
}

/// The shortest decimal that [`radians`] converts to this angle.
pub(crate) fn degrees(angle: f32) -> f64 {
    let exact = f64::from(angle).to_degrees();
    near(exact).find(|&degrees| radians(degrees) == angle).unwrap_or(exact)
}
