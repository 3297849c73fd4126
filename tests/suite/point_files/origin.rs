//! Coordinates that `f32` cannot hold.

use bevy::math::{DVec3, I64Vec3, Vec3};
use bevy_motes::{PointFileSettings, prelude::*};
use fastrand::Rng;

use super::cloud;

fn rows(places: impl IntoIterator<Item = DVec3>) -> String {
    places.into_iter().map(|DVec3 { x, y, z }| format!("{x} {y} {z}\n")).collect()
}

fn in_file(cloud: &PointCloud, index: usize) -> DVec3 {
    cloud.origin() + cloud.points()[index].position.as_dvec3()
}

#[test]
fn every_millimetre_of_a_survey_survives() {
    let mut random = Rng::with_seed(4);
    for _ in 0..200 {
        let mut within = |size: i64| I64Vec3::from_array([0; 3].map(|_| random.i64(-size..size)));
        let (corner, size) = (within(10_000_000_000), 10 + within(2_000_000).x.abs());
        let millimetres: Vec<_> = (0..20).map(|_| corner + within(size)).collect();
        let survey = cloud("a.xyz", rows(millimetres.iter().map(|place| place.as_dvec3() / 1e3)));
        for (index, &place) in millimetres.iter().enumerate() {
            assert_eq!((in_file(&survey, index) * 1e3).round().as_i64vec3(), place);
        }
    }
}

#[test]
fn the_origin_is_a_round_place_on_the_axes_that_need_one() {
    let survey = cloud("a.csv", "X,Y,Z\n289814.15,4320978.61,170.76\n289838.5,4321200.59,170.58");
    assert_eq!(survey.origin(), DVec3::new(289_830.0, 4_321_100.0, 0.0));
    assert_eq!(survey.points()[0].position, Vec3::new(-15.85, -121.39, 170.76));
}

#[test]
fn the_origin_is_zero_where_another_would_gain_little() {
    let near_zero = ["16383.123456", "16383.654321"];
    let exact_in_f32 = ["5000000", "5000001.5"];
    let around_zero = ["-1.495978707e11", "2.279392e11"];
    let wide = ["5.79090501e10", "4.4983964e12"];
    for xs in [near_zero, exact_in_f32, around_zero, wide] {
        let cloud = cloud("a.xyz", format!("{} 0 0\n{} 0 0", xs[0], xs[1]));
        assert_eq!(cloud.origin(), DVec3::ZERO);
        for (point, x) in cloud.points().iter().zip(xs) {
            assert_eq!(Ok(point.position.x), x.parse());
        }
    }
}

#[test]
fn stray_points_and_missing_returns_do_not_cost_the_others_their_digits() {
    let places: Vec<_> = (0..200).map(|i| DVec3::splat(5e6 + 0.01 * f64::from(i))).collect();
    let strays = [DVec3::splat(-9999.0), DVec3::splat(1e9)].into_iter().chain([DVec3::ZERO; 300]);
    let survey = cloud("a.xyz", rows(places.iter().copied().chain(strays)));
    for (index, &place) in places.iter().enumerate() {
        assert!(in_file(&survey, index).abs_diff_eq(place, 1e-6));
    }
}

#[test]
fn a_stated_origin_lines_tiles_up_and_zero_keeps_the_coordinates() {
    let position = |text: &str, origin| {
        let settings = PointFileSettings::default().with_origin(origin);
        let tile = PointCloud::parse_with("a.xyz", text.as_bytes(), &settings).unwrap();
        assert_eq!(tile.origin(), origin);
        tile.points()[0].position
    };
    let origin = DVec3::new(665_000.0, 5_648_000.0, 200.0);
    let west = "665100.01 5648050.02 241.5\n665000.5 5648000.5 240";
    let east = "665100.01 5648050.02 241.5\n665199.5 5648099.5 240";
    for tile in [west, east] {
        assert_eq!(position(tile, origin), Vec3::new(100.01, 50.02, 41.5));
    }
    assert_eq!(position(west, DVec3::ZERO), Vec3::new(665_100.0, 5_648_050.0, 241.5));
}
