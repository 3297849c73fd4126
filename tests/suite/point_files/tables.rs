//! Tables of text, as people save them.

use bevy::prelude::*;
use bevy_motes::prelude::*;
use fastrand::Rng;

use super::{cloud, read, refusal};

const CLEAN: &str = "x,y,z,vx,vy,vz,mass\n1.5,-2.25,3,0.5,0,-1e-3,2\n4,5.125,-6.5,1,2,3,0.25\n";

fn expected() -> [Point; 2] {
    [
        Point::new(Vec3::new(1.5, -2.25, 3.0))
            .with_velocity(Vec3::new(0.5, 0.0, -1e-3))
            .with_mass(2.0),
        Point::new(Vec3::new(4.0, 5.125, -6.5))
            .with_velocity(Vec3::new(1.0, 2.0, 3.0))
            .with_mass(0.25),
    ]
}

#[test]
fn every_mix_of_habits_reads_as_the_clean_file_does() {
    let mut random = Rng::with_seed(1);
    for _ in 0..3_000 {
        let mut rows: Vec<Vec<String>> =
            CLEAN.lines().map(|line| line.split(',').map(String::from).collect()).collect();
        let separator = [",", ";", "\t", " ", "   ", ", ", "; "][random.usize(0..7)];
        let (quoted, has_header) = (random.u8(0..4) == 0, random.u8(0..4) != 0);
        if random.bool() && (quoted || !separator.contains(',')) {
            rows.iter_mut().flatten().for_each(|field| *field = field.replace('.', ","));
        }
        if has_header {
            if random.bool() {
                rows[0].iter_mut().for_each(|name| *name = name.to_uppercase());
            }
            for extra in [["id", "7", "8"], ["note", "\"a, b; c\"", "d"]]
                .into_iter()
                .filter(|_| random.bool())
            {
                rows.iter_mut().zip(extra).for_each(|(row, field)| row.push(field.into()));
            }
            let seed = random.u64(..);
            rows.iter_mut().for_each(|row| Rng::with_seed(seed).shuffle(row));
        } else {
            rows.remove(0);
        }
        let quote = |field: &String| {
            if quoted && !field.starts_with('"') { format!("\"{field}\"") } else { field.clone() }
        };
        let mut lines: Vec<_> = rows
            .iter()
            .map(|row| row.iter().map(quote).collect::<Vec<_>>().join(separator))
            .collect();
        if has_header && random.bool() {
            lines.insert(
                0,
                ["Run 12, saved 2024-01-02", "Positions in x, y, z", "2"][random.usize(0..3)]
                    .into(),
            );
        }
        for filler in ["", "  ", "# 1, 2, 3", "// it's \"fine", &separator.repeat(6)] {
            if random.bool() {
                lines.insert(random.usize(0..=lines.len()), filler.into());
            }
        }
        let mark = if random.bool() { "\u{feff}" } else { "" };
        let text = format!("{mark}{}", lines.join(["\n", "\r\n", "\r"][random.usize(0..3)]));
        assert_eq!(read("a.csv", &text), expected(), "{text}");
    }
}

#[test]
fn other_tools_files_read_the_same() {
    let rows = CLEAN.split_once('\n').unwrap().1;
    let files = [
        format!("# x y z vx vy vz mass\n{}", rows.replace(',', " ")),
        format!("//X,Y,Z,Vx,Vy,Vz,Mass\n{rows}"),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        format!("x (m),y (m),z [m],v_x,V y,vz (m/s),Mass (kg)\n{rows}"),
        format!("x (m) y (m) z (m) vx vy vz mass\n{}", rows.replace(',', " ")),
        format!("Star cluster\n{rows}"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace(",2\n", ",2 # the heavy one\n"),
        CLEAN.replace('-', "\u{2212}"),
        CLEAN.replace(",2\n", ",2\nx,y,z,vx,vy,vz,mass\n"),
        CLEAN.replace(",2\n", ",2\n\u{feff}x,y,z,vx,vy,vz,mass\n"),
        CLEAN.replace("mass\n", "mass,note\n").replace(",2\n", ",2,\"two\nlines\"\n"),
        format!(
            "#,x,y,z,vx,vy,vz,mass\n{}",
            rows.lines().map(|row| format!("#1,{row}\n")).collect::<String>()
        ),
    ];
    for file in files {
        assert_eq!(read("a.csv", file), expected());
    }
    for bytes_of in [u16::to_le_bytes, u16::to_be_bytes] {
        let utf16: Vec<_> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(bytes_of).collect();
        assert_eq!(read("a.csv", utf16), expected());
    }
    assert_eq!(read("a.csv", [b"Donn\xe9es\n", CLEAN.as_bytes()].concat()), expected());
}

#[test]
fn columns_mean_what_their_names_or_their_number_say() {
    let at = Point::new(Vec3::new(1.0, 2.0, 3.0));
    let moving = at.with_velocity(Vec3::new(4.0, 5.0, 6.0));
    let cases = [
        ("a.csv", "1,2,3", at),
        ("a.csv", "1,2,3,4", at.with_mass(4.0)),
        ("a.csv", "1,2,3,4,5,6", moving),
        ("a.csv", "1,2,3,4,5,6,7", moving.with_mass(7.0)),
        ("a.xyz", "1 2 3 4", at),
        ("a.XYZ", "1\n1,2,3,255,0,0,red", at),
        ("a.xyz", "1,0 2,0 3,0", at),
        ("a.xyz", "mass z y x\n4 3 2 1", at.with_mass(4.0)),
        ("a.csv", "vy,x,y,z\n5,1,2,3", at.with_velocity(Vec3::Y * 5.0)),
        ("a.csv", "# x y z are in metres\n1 2 3 4", at.with_mass(4.0)),
        ("a.xyz", "1,000 2,000 3,0", at),
        ("a.xyz", "1,000;2,000;3,000", at),
    ];
    for (name, text, point) in cases {
        assert_eq!(read(name, text), [point], "{text}");
    }
    assert!(read("a.csv", "x,y,z\n").is_empty());
}

#[test]
fn bad_and_ambiguous_files_name_the_line_and_cause() {
    let cases = [
        ("x,y,z\n1,2,3\n\n1,abc,3", 4, "`y` is `abc`, which is not a number"),
        ("x,y,z\n1,abc,3\nx,y,z\n4,5,6", 2, "`y` is `abc`"),
        ("x,y,z\r\n1,2,NaN", 2, "not finite"),
        ("x,y,z\n-inf,2,3", 2, "not finite"),
        ("x,y,z\n1e39,2,3", 2, "not finite"),
        ("x,y,z\n1e19,2,3", 2, "beyond the limit"),
        ("x,y,z\n1,,3", 2, "`y` is empty"),
        ("x,y,z,mass\n1,2,3,", 2, "`mass` is empty"),
        ("x,y,z\n1,2,3\n#N/A,2,3", 3, "not a number"),
        ("x,y,z,mass\n1,2,3,-1", 2, "negative"),
        ("x,y,z\n1,2", 2, "2 values where line 1 has 3"),
        ("x,y,z\n1,5,2,5,3,5", 2, "6 values where line 1 has 3"),
        ("x,y,z,id\n1,2,3,4\n1,2,5", 3, "3 values where line 1 has 4"),
        ("1,2,3\n1,2,3,4", 2, "4 values where line 1 has 3"),
        ("1,2,3,4,5", 1, "there are 5"),
        ("1,5, 2,5, 3,5", 1, "separators or decimal marks"),
        ("x,y,X,z\n1,2,3,4", 1, "`x` twice"),
        ("x,y,mass\n1,2,3", 1, "neither a row of numbers nor a header"),
        ("east north up\n1 2 3", 1, "neither a row of numbers nor a header"),
        ("1,oops,3\n1,2,3", 1, "neither a row of numbers nor a header"),
        ("1,2\n1,2,3", 1, "neither a row of numbers nor a header"),
        ("1,2,3\nx,y,z\n1,2,3", 1, "above the header on line 2"),
        ("x;y;z\n1.5;2;3\n1,5;2;3", 3, "line 2 has the other decimal mark"),
        ("x\ty\tz\n1,234\t5\t6", 2, "thousands separator"),
        ("1,000 2,000 3,000", 1, "thousands separator"),
        ("x y z\n1,234 5000 6", 2, "thousands separator"),
        ("x;y;z\n1.234,5;2;3", 2, "not a number"),
        ("x,y,z\n1,2,1D-3", 2, "`z` is `1D-3`, which is not a number"),
        ("x,y,z\n1,2,3\n\x1a", 3, "1 values where line 1 has 3"),
        ("x,y,z,note\n1,2,3,\"open\n4,5,6,a\n7,8,9,\"", 2, "never closed"),
        ("3\n1 2 3\n4 5 6", 1, "count of 3 points, but 2 follow"),
        ("\n# nothing\n", 1, "no header"),
    ];
    for (text, line, cause) in cases {
        let error = PointCloud::parse("dir/a.csv", text.as_bytes()).expect_err(text);
        let message = error.to_string();
        assert!(
            message.starts_with(&format!("dir/a.csv:{line}: ")) && message.contains(cause),
            "{message}\n{text}"
        );
        assert_eq!(error.line(), Some(line));
    }
    assert!(
        PointCloud::parse("a.csv", b"PK\x03\x04\0\0").unwrap_err().to_string().contains("not text")
    );
    assert!(
        PointCloud::parse("a.csv", &vec![b'1'; 2 << 20]).unwrap_err().to_string().contains("1 MiB")
    );
}

#[test]
fn a_file_over_the_limit_is_refused_unread() {
    let path = std::env::temp_dir().join(format!("bevy_motes_{}.csv", std::process::id()));
    std::fs::File::create(&path).unwrap().set_len(PointCloud::MAX_FILE_BYTES + 1).unwrap();
    let result = PointCloud::read(&path);
    std::fs::remove_file(&path).unwrap();
    assert!(result.unwrap_err().to_string().contains("1 GiB"));
    assert!(PointCloud::read(&path).unwrap_err().to_string().contains("cannot be read"));
}

#[test]
fn every_digit_of_an_f32_survives() {
    let mut random = Rng::with_seed(2);
    let floats = std::iter::repeat_with(|| f32::from_bits(random.u32(..)))
        .filter(|value| value.abs() <= 1e18);
    let points: Vec<_> =
        floats.take(5_000).map(|value| Point::new(Vec3::new(value, -value, 0.0))).collect();
    let text: String = points
        .iter()
        .map(|point| format!("{} {:e} 0\n", point.position.x, point.position.y))
        .collect();
    assert!(read("a.xyz", text) == points);
}

#[test]
fn damaged_files_give_points_or_an_error() {
    let mut random = Rng::with_seed(3);
    let pieces =
        ["\"", ",", ";", "\n", "\r", " ", "\t", "#", "//", "é", "\u{feff}", "x", "-", "e99", "."];
    for _ in 0..20_000 {
        let mut text: Vec<_> = CLEAN.split("").collect();
        for _ in 0..random.usize(1..8) {
            let place = random.usize(..text.len());
            text.splice(
                place..(place + random.usize(0..3)).min(text.len()),
                [pieces[random.usize(..pieces.len())]],
            );
        }
        match PointCloud::parse("a.csv", text.concat().as_bytes()) {
            Ok(cloud) => assert!(
                cloud.points().iter().all(|point| point.position.is_finite() && point.mass >= 0.0)
            ),
            Err(error) => assert!(error.line().is_some()),
        }
    }
}

#[test]
fn a_coordinate_is_rounded_once() {
    // Just above the midpoint of 1 and the next `f32`. As an `f64` it is the midpoint, which rounds down.
    let points = read("a.xyz", "1.00000005960464477539062500000001 0 0");
    assert_eq!(points[0].position.x, 1.0 + f32::EPSILON);
}

#[test]
fn a_scanners_intensity_and_colour_are_no_mass_or_velocity() {
    let at = [Vec3::new(1.5, 2.5, 3.5), Vec3::new(4.5, 5.5, 6.5)].map(Point::new);
    for extra in ["-900", "900", "10 20 30", "-900 10 20 30"] {
        let rows = format!("1.5 2.5 3.5 {extra}\n4.5 5.5 6.5 {extra}\n");
        for name in ["a.pts", "a.PTS", "a.asc", "a.xyzrgb"] {
            assert_eq!(read(name, format!("2\n{rows}")), at);
            assert_eq!(cloud(name, &rows).warnings(), [""; 0]);
        }
        for name in ["a.txt", "a.dat", "a"] {
            assert!(refusal(name, &rows).contains("could be a colour"));
        }
    }
    assert_eq!(read("a.txt", "1.5 2.5 3.5\n4.5 5.5 6.5"), at);
}

#[test]
fn each_scan_of_a_pts_file_has_its_count() {
    let xs = |text| read("a.pts", text).iter().map(|point| point.position.x).collect::<Vec<_>>();
    assert_eq!(xs("2\n1 0 0 9\n2 0 0 9\n1\n3 0 0 9\n"), [1.0, 2.0, 3.0]);
    assert!(
        refusal("a.pts", "2\n1 0 0 9\n1\n3 0 0 9\n").starts_with("a.pts:1: it gives a count of 2")
    );
    assert!(
        refusal("a.pts", "1\n1 0 0 9\n2\n3 0 0 9\n").starts_with("a.pts:3: it gives a count of 2")
    );
}

#[test]
fn a_guess_that_could_be_wrong_is_told() {
    let cases = [
        ("a.csv", "1,2,3,255,0,0", "read as x, y, z, vx, vy, vz,"),
        ("a.csv", "1,2,3,4", "read as x, y, z, mass,"),
        ("a.xyz", "1 2 3 9 9\n1 3 9 9", "line 2 has another number of values than line 1"),
        ("a.xyz", "# id x y z\n7 1 2 3 9", "comment on line 1"),
    ];
    for (name, text, warning) in cases {
        let cloud = cloud(name, text);
        let [told] = cloud.warnings() else { panic!("{text}: {:?}", cloud.warnings()) };
        assert!(told.starts_with(name) && told.contains(warning), "{told}");
    }
    assert_eq!(cloud("a.csv", CLEAN).warnings(), [""; 0]);
}
