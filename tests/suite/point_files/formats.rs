//! Formats that are not read.

use super::{read, refusal};

#[test]
fn an_error_names_the_format_and_the_fix() {
    let cases: [(&str, &[u8], &str, &str); 14] = [
        ("a.pcd", b"VERSION 0.7\nFIELDS X Y Z\nSIZE 4 4 4\nDATA ascii\n1 2 3\n", "PCD", "convert"),
        ("a.txt", b"# .PCD v0.7\nFIELDS x y z\nDATA binary\n\0\0\x80\x3f", "PCD", "convert"),
        ("a.laz", b"LASF\0\0\0\0", "LAS or LAZ", "PDAL"),
        ("a.xyz", b"LASF\0\0\0\0", "LAS or LAZ", "PDAL"),
        ("a.e57", b"ASTM-E57\x01\0\0\0", "E57", "CloudCompare"),
        ("a.ptx", b"1\n1\n0 0 0\n1 0 0\n0 1 0\n0 0 1\n", "PTX", "CloudCompare"),
        ("a.xyz", b"2\nhydrogen chloride\nH 0 0 0\nCl 0 0 1.27\n", "chemist's XYZ", "skip_lines"),
        ("a.xyz", b"2\n\n1 0.0 0.0 0.0\n17 0.0 0.0 1.27\n", "chemist's XYZ", "skip_lines"),
        ("a.off", b"OFF\n1 0 0\n1 2 3\n", "OFF", "as PLY"),
        ("a.obj", b"v 1 2 3\n", "OBJ", "as PLY"),
        ("a.vtk", b"# vtk DataFile Version 3.0\n", "VTK", "export"),
        ("a.dump", b"ITEM: TIMESTEP\n0\n", "LAMMPS", "export"),
        ("a.npy", b"\x93NUMPY\x01\0", "NumPy", "savetxt"),
        ("a.csv.gz", b"\x1f\x8b\x08\0", "gzip", "unpack"),
    ];
    for (name, bytes, format, fix) in cases {
        let message = refusal(name, bytes);
        assert!(message.starts_with(&format!("{name}: it is a")), "{message}");
        assert!(message.contains(format) && message.contains(fix), "{message}");
    }
}

#[test]
fn tables_that_resemble_other_formats_are_read() {
    let texts = [
        "1\nelement x y z\nH 1.0 2.0 3.0\n",
        "1\n\n1 2 3 255\n",
        "LASF export of the site\n1 2 3\n",
        "ply\n1 2 3\n",
    ];
    for text in texts {
        assert_eq!(read("a.xyz", text)[0].position.to_array(), [1.0, 2.0, 3.0], "{text}");
    }
}
