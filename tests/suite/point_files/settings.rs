//! Settings that state what would be guessed.

use bevy::{math::DVec3, prelude::*};
use bevy_motes::{
    DecimalMark,
    PointColumn::{self, Skip, X, Y, Z},
    PointFileSettings,
    prelude::*,
};

const AT: Point = Point::new(Vec3::new(1.0, 2.0, 3.0));

fn none() -> PointFileSettings {
    PointFileSettings::default()
}

#[test]
fn what_is_stated_is_not_guessed() {
    let large = Point::new(Vec3::new(1000.0, 2_000_000.5, -3.0));
    let cases = [
        ("1,2,3,255,0,0", none().with_columns([X, Y, Z]), AT),
        ("P7,2,1,3,fence", none().with_columns([Skip, Y, X, Z]), AT),
        ("Site plan\neast north up\n1 2 3", none().with_columns([X, Y, Z]), AT),
        (
            "1\nx,z,y,stellar_mass\n1,2,3,4",
            none().with_columns([X, Y, Z, PointColumn::Mass]),
            AT.with_mass(4.0),
        ),
        ("a,b,c\n1,2,3\na,b,c\n", none().with_columns([X, Y, Z]), AT),
        ("1\nwater\nO 1 2 3", none().with_columns([Skip, X, Y, Z]).with_skip_lines(2), AT),
        ("0,1,2\n1,2,3", none().with_skip_lines(1), AT),
        ("x:y:z\n1:2:3", none().with_separator(':'), AT),
        ("1,000 2,000 3,000", none().with_decimal_mark(DecimalMark::Comma), AT),
        ("1,000 2,000,000.5 -3", none().with_decimal_mark(DecimalMark::Point), large),
        ("1.000;2.000.000,5;-3", none().with_decimal_mark(DecimalMark::Comma), large),
    ];
    for (text, settings, point) in cases {
        let cloud = PointCloud::parse_with("a.csv", text.as_bytes(), &settings).expect(text);
        assert_eq!((cloud.points(), cloud.warnings()), (&[point][..], &[][..]), "{text}");
    }
}

#[test]
fn bad_settings_and_files_that_contradict_them_are_refused() {
    let cases = [
        ("1,2,3", none().with_columns([X, Y]), "`PointFileSettings::columns` is not valid"),
        ("1,2,3,4", none().with_columns([X, Y, Z, X]), "`PointFileSettings::columns` is not valid"),
        ("1,2,3", none().with_origin(DVec3::NAN), "`PointFileSettings::origin` is not valid"),
        ("1.2.3", none().with_separator('.'), "`PointFileSettings::separator` is not valid"),
        ("-9e17,0,0", none().with_origin(DVec3::X * 9e17), "more than 1e18 from"),
        ("1,2,3", none().with_columns([X, Y, Z, PointColumn::Mass]), "3 values where"),
        ("1,oops,3\n1,2,3", none().with_columns([X, Y, Z]), ":1: `1,oops,3` is neither"),
        ("1.5 2 3", none().with_decimal_mark(DecimalMark::Comma), "`x` is `1.5`"),
        ("1 2 12,34", none().with_decimal_mark(DecimalMark::Point), "`z` is `12,34`"),
        ("1,2,3", none().with_skip_lines(usize::MAX), "no row of numbers"),
    ];
    for (text, settings, cause) in cases {
        let error = PointCloud::parse_with("a.csv", text.as_bytes(), &settings).expect_err(text);
        assert!(error.to_string().contains(cause), "{error}");
    }
}
