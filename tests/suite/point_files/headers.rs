//! The names that programs give to columns.

use bevy::prelude::*;
use bevy_motes::prelude::*;

use super::{cloud, read, refusal};

const AT: Point = Point::new(Vec3::new(1.0, 2.0, 3.0));

/// A file with this header, and one row that counts from 1.
fn file(header: &str) -> String {
    let row: Vec<_> = (1..=header.split(',').count()).map(|value| value.to_string()).collect();
    format!("{header}\n{}\n", row.join(","))
}

#[test]
fn the_usual_names_are_understood() {
    let positions = [
        "pos_x,pos_y,pos_z",
        "\"Points:0\",\"Points:1\",\"Points:2\"",
        "Points_0,Points_1,Points_2",
        "Position.X,Position.Y,Position.Z",
        "pos[0],pos[1],pos[2]",
        "pos(1),pos(2),pos(3)",
        "xPos,yPos,zPos",
        "X Coordinate (m),Y Coordinate (m),Z Coordinate (m)",
        "x_kpc,y_kpc,z_kpc",
        "x/m,y/m,z/m",
        "px,py,pz",
        "Easting,Northing,Elevation",
        "easting,northing,height",
    ];
    let velocities = [
        "vel_x,vel_y,vel_z",
        "Velocity:0,Velocity:1,Velocity:2",
        "x-velocity,y-velocity,z-velocity",
        "v.x,v.y,v.z",
        "vx_km_s,vy_km_s,vz_km_s",
        "VelX m/s,VelY m/s,VelZ m/s",
    ];
    let whole = AT.with_velocity(Vec3::new(4.0, 5.0, 6.0)).with_mass(7.0);
    for position in positions {
        for velocity in velocities {
            for mass in ["m", "M (kg)", "mass_kg", "m_Msun", "Masses"] {
                let header = format!("{position},{velocity},{mass}");
                let cloud = cloud("a.csv", file(&header));
                assert_eq!((cloud.points(), cloud.warnings()), (&[whole][..], &[][..]), "{header}");
            }
        }
    }
    assert_eq!(read("a.xyz", "# columns: m x y z\n4 1 2 3"), [AT.with_mass(4.0)]);
}

#[test]
fn standard_names_win_and_harmless_columns_pass_quietly() {
    let cases = [
        ("x,y,z,pos_x,pos_y,pos_z", AT),
        ("pos_x,pos_y,pos_z,rx,ry,rz", AT),
        ("x,y,z,elevation,height,nx,ny,nz,u,v,level,intensity", AT),
        ("x,y,z,mass,m,mass_error", AT.with_mass(4.0)),
        ("x,y,z,vx,vy,vz,speed,vx_error", AT.with_velocity(Vec3::new(4.0, 5.0, 6.0))),
    ];
    for (header, point) in cases {
        let cloud = cloud("a.csv", file(header));
        assert_eq!((cloud.points(), cloud.warnings()), (&[point][..], &[][..]), "{header}");
    }
}

#[test]
fn a_sentence_in_a_comment_is_no_header() {
    for comment in [
        "coordinates x y and z",
        "x y z in m",
        "Scan 12: x, y, z.",
        "easting northing and elevation (m) only",
    ] {
        assert_eq!(read("a.xyz", format!("# {comment}\n1 2 3 4 5")), [AT], "{comment}");
    }
}

#[test]
fn a_half_understood_header_is_refused() {
    let cases = [
        ("x,y,z,stellar_mass", "`stellar_mass` may or may not be `mass`"),
        ("x,y,z,vx0,vy0,vz0", "`vx0` may or may not be `vx`"),
        ("x,y,z,vx,vy,initialVelocityZ", "`initialVelocityZ` may or may not be `vz`"),
        ("pos_x,pos_y,pos_z,point_x", "`x` twice"),
        ("x,y,pz", "nor a header"),
        ("x,y,width,height", "nor a header"),
        ("pos0,pos1,pos2,pos3", "nor a header"),
    ];
    for (header, cause) in cases {
        let message = refusal("a.csv", file(header));
        assert!(message.starts_with("a.csv:1: ") && message.contains(cause), "{message}");
    }
}

#[test]
fn a_skipped_column_that_could_be_a_velocity_or_a_mass_is_told() {
    for extra in
        ["u,v,w", "U:0,U:1,U:2", "V1,V2,V3", "px,py,pz", "velocity", "vzz", "weight", "m_g"]
    {
        let cloud = cloud("a.csv", file(&format!("x,y,z,{extra}")));
        assert_eq!(cloud.points(), [AT]);
        assert_eq!(cloud.warnings().len(), extra.split(',').count(), "{extra}");
        for (warning, name) in cloud.warnings().iter().zip(extra.split(',')) {
            assert!(warning.contains(&format!("`{name}` is skipped")), "{warning}");
        }
    }
}
