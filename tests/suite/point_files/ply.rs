//! PLY files, written here byte by byte.

use bevy::{math::DVec3, prelude::*};
use bevy_motes::{
    PointColumn::{Skip, X, Y, Z},
    PointFileSettings,
    prelude::*,
};
use fastrand::Rng;

use super::{cloud, read, refusal};

const FORMATS: [&str; 3] = ["ascii", "binary_little_endian", "binary_big_endian"];
const TYPES: [&str; 8] = ["uchar", "char", "ushort", "short", "uint", "int", "float", "double"];
const XYZ: &str = "property float x\nproperty float y\nproperty float z\n";

/// A file with these declarations, and rows of values that each come with their type.
fn ply(format: &str, declarations: &str, rows: &[Vec<(&str, f64)>]) -> Vec<u8> {
    let mut file = format!("ply\nformat {format} 1.0\n{declarations}end_header\n").into_bytes();
    for row in rows {
        for &(kind, value) in row {
            let mut bytes = match kind {
                _ if format == "ascii" => format!("{value} ").into_bytes(),
                "char" | "uchar" => (value as i64).to_le_bytes()[..1].to_vec(),
                "short" | "ushort" => (value as i64).to_le_bytes()[..2].to_vec(),
                "int" | "uint" => (value as i64).to_le_bytes()[..4].to_vec(),
                "float" => (value as f32).to_le_bytes().to_vec(),
                _ => value.to_le_bytes().to_vec(),
            };
            if format == "binary_big_endian" {
                bytes.reverse();
            }
            file.extend(bytes);
        }
        file.extend((format == "ascii").then_some(b'\n'));
    }
    file
}

/// A mesh of random types, order and format, and its points.
fn random_mesh(random: &mut Rng) -> (Vec<u8>, Vec<Point>) {
    let mut names = ["x", "y", "z", "vx", "vy", "vz", "mass", "red", "list"];
    random.shuffle(&mut names);
    let properties = names.map(|name| (name, TYPES[random.usize(..TYPES.len())]));
    let count = random.usize(1..5);
    let mut vertices = format!("element vertex {count}\n");
    for (name, kind) in properties {
        let list = if name == "list" { "list uchar " } else { "" };
        vertices += &format!("property {list}{kind} {name}\n");
    }

    let (mut rows, mut points) = (Vec::new(), Vec::new());
    for _ in 0..count {
        let values = properties.map(|(name, kind)| match kind {
            _ if name == "mass" || kind.starts_with('u') => f64::from(random.u8(..128)),
            "float" | "double" => f64::from(random.i16(..)) / 64.0,
            _ => f64::from(random.i8(..)),
        });
        let mut row = Vec::new();
        for ((name, kind), value) in properties.into_iter().zip(values) {
            row.extend(if name == "list" { vec![("uchar", 2.0), (kind, value)] } else { vec![] });
            row.push((kind, value));
        }
        rows.push(row);
        let get = |name| values[names.iter().position(|&other| other == name).unwrap()] as f32;
        let velocity = Vec3::from(["vx", "vy", "vz"].map(get));
        let point = Point::new(["x", "y", "z"].map(get).into());
        points.push(point.with_velocity(velocity).with_mass(get("mass")));
    }

    let faces = "element face 1\nproperty list uchar int vertex_indices\n";
    let faces_first = random.bool();
    rows.insert(if faces_first { 0 } else { count }, vec![("uchar", 1.0), ("int", 0.0)]);
    let declarations = if faces_first { faces.to_owned() + &vertices } else { vertices + faces };
    (ply(FORMATS[random.usize(..3)], &declarations, &rows), points)
}

#[test]
fn every_type_order_and_format_gives_the_vertices() {
    let mut random = Rng::with_seed(5);
    for _ in 0..500 {
        let (file, points) = random_mesh(&mut random);
        assert_eq!(read("a.ply", file), points);
    }
}

#[test]
fn a_cut_file_is_refused_and_a_damaged_one_gives_no_bad_point() {
    let mut random = Rng::with_seed(6);
    for _ in 0..2_000 {
        let (mut file, _) = random_mesh(&mut random);
        // Text that is cut within its last line may still be valid.
        let last_line = file[..file.len() - 1].iter().rposition(|&byte| byte == b'\n').unwrap();
        let end = if file.starts_with(b"ply\nformat ascii") { last_line } else { file.len() };
        let message = refusal("a.ply", &file[..random.usize(..end)]);
        assert!(message.contains("PLY") || message.contains("not a number"), "{message}");

        for _ in 0..3 {
            let place = random.usize(..file.len());
            file[place] = random.u8(..);
        }
        if let Ok(cloud) = PointCloud::parse("a.ply", &file) {
            let is_valid = |point: &Point| point.position.is_finite() && point.mass >= 0.0;
            assert!(cloud.points().iter().all(is_valid));
        }
    }
}

#[test]
fn the_habits_of_other_programs_are_accepted() {
    let header =
        b"ply\r\nformat ascii 1.0\r\ncomment caf\xe9\r\nobj_info a\r\nelement vertex 1\r\n";
    let rest = "property float nx\nelement face 0\nend_header\r\n1 2. .3e1 nan";
    let file = [header, XYZ.as_bytes(), rest.as_bytes()].concat();
    assert_eq!(read("misnamed.xyz", file), [Point::new(Vec3::new(1.0, 2.0, 3.0))]);
}

#[test]
fn a_survey_keeps_its_digits() {
    let place = DVec3::new(665_187.522_077, 5_648_349.895_035, 241.75);
    // Text holds more digits than its `float` declares.
    for (format, kind) in FORMATS.into_iter().zip(["float", "double", "double"]) {
        let declarations = format!("element vertex 1\n{}", XYZ.replace("float", kind));
        let row = place.to_array().map(|value| (kind, value)).to_vec();
        let survey = cloud("a.ply", ply(format, &declarations, &[row]));
        assert!(
            (survey.origin() + survey.points()[0].position.as_dvec3()).abs_diff_eq(place, 1e-6)
        );
    }
}

#[test]
fn stated_columns_pick_the_properties() {
    let row = vec![("float", 1.0), ("float", 2.0), ("float", 3.0)];
    let file = ply(FORMATS[1], &format!("element vertex 1\n{XYZ}"), &[row]);
    let parse = |settings| PointCloud::parse_with("a.ply", &file, &settings);
    let swapped = parse(PointFileSettings::default().with_columns([X, Z, Y])).unwrap();
    assert_eq!(swapped.points()[0].position, Vec3::new(1.0, 3.0, 2.0));
    let error = parse(PointFileSettings::default().with_columns([Skip, X, Y, Z])).unwrap_err();
    assert!(error.to_string().contains("where `z` should be"), "{error}");
}

#[test]
fn bad_files_name_the_cause() {
    let floats = |values: &[f64]| values.iter().map(|&value| ("float", value)).collect::<Vec<_>>();
    let one = format!("element vertex 1\n{XYZ}");
    let good = || vec![floats(&[1.0, 2.0, 3.0])];
    let cases = [
        (format!("element vertex 4000000000\n{XYZ}"), good(), "before the 4000000000 of `vertex`"),
        (format!("element vertex -1\n{XYZ}"), good(), "header is not valid"),
        (format!("element void {}\n{one}", usize::MAX), good(), "`void` no properties"),
        (format!("{one}{one}"), good(), "2 elements named `vertex`"),
        (one.replace("vertex", "edge"), good(), "0 elements named `vertex`"),
        (one.replace(" z", " w"), good(), "no x, y and z"),
        (format!("{one}property float x\n"), good(), "`x` twice"),
        (one.replace("float y", "list uchar float y"), good(), "where `y` should be"),
        (one.clone(), [good(), good()].concat(), "more data than"),
        (one.clone(), vec![floats(&[1.0, f64::NAN, 3.0])], "`y` is `NaN`"),
    ];
    for format in FORMATS {
        for (declarations, rows, cause) in &cases {
            let message = refusal("a.ply", ply(format, declarations, rows));
            assert!(message.contains(cause), "{format}: {message}");
        }
    }

    let uneven = [floats(&[1.0, 2.0]), floats(&[3.0, 4.0, 5.0, 6.0])];
    let message = refusal("a.ply", ply("ascii", &one.replace('1', "2"), &uneven));
    assert!(message.starts_with("a.ply:8: the row does not have"), "{message}");
    let endless = format!("{one}element face 1\nproperty list uint double vertex_indices\n");
    let rows = [good(), vec![vec![("uint", 4e9)]]].concat();
    assert!(refusal("a.ply", ply(FORMATS[1], &endless, &rows)).contains("before the 1 of `face`"));
}
