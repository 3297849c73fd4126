// Converts between distances and the squared distances that searches compare.
//
// A distance is the correctly rounded root of its square, and a point is within a radius exactly if
// that distance is. A GPU's own square root is not that exact, and neither is a rounded square.
#define_import_path bevy_motes::query_reach

// A distance beyond that of any two points, whose square is finite.
const FAR: f32 = 4e18;
// Below this distance, squares are subnormal, and a GPU may take them for zero.
const TINY: f32 = 1.1e-19;

// The largest squared distance whose root rounds to no more than `radius`, as in `probe.rs`. It is
// negative for a negative radius.
fn squared_reach(radius: f32) -> f32 {
    if radius < TINY {
        return select(radius * radius, -1.0, radius < 0.0);
    }
    // With a mantissa m, roots round down below m + 1/2. So the result is m * (m + 1), cut to 24 bits.
    // That product has 48 bits, and is made from halves of 12.
    let bits = bitcast<u32>(min(radius, FAR));
    let mantissa = (bits & 0x7fffffu) | 0x800000u;
    let high = mantissa >> 12u;
    let low = mantissa & 0xfffu;
    let top = 2u * high * high + ((2u * high * low + ((low * low + mantissa) >> 12u)) >> 11u);
    let carry = top >> 24u;
    let exponent = 2u * (bits >> 23u) - 127u + carry;
    return bitcast<f32>((exponent << 23u) | ((top >> carry) & 0x7fffffu));
}

// The smallest radius that reaches a squared distance.
fn rounded_root(square: f32) -> f32 {
    let root = sqrt(square);
    if !(root >= 2.0 * TINY && root < 0.999 * FAR) {
        return root;
    }
    var bits = bitcast<u32>(root);
    while squared_reach(bitcast<f32>(bits)) < square {
        bits++;
    }
    while squared_reach(bitcast<f32>(bits - 1u)) >= square {
        bits--;
    }
    return bitcast<f32>(bits);
}
