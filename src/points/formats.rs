//! Tells the format of a file, so that one that is not read can be named.

use std::path::Path;

use super::{
    error::Cause,
    fields::Separator,
    names::{Header, column_names},
    number::is_number,
    settings::PointFileSettings,
    text::{NumberedLines, trim},
};

pub(super) enum Format {
    Ply,
    /// Text with a point on each line.
    Table(TableKind),
}

/// What the extension of a table says about its columns, if it has no header.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TableKind {
    /// Columns after the position are a velocity or a mass.
    Csv,
    /// Columns after the position are an intensity, a colour or a normal.
    Scan,
    /// Columns after the position could be either.
    Unknown,
}

/// A format that is not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct OtherFormat {
    /// It follows "it is".
    pub name: &'static str,
    pub fix: &'static str,
}

const SCAN_EXTENSIONS: [&str; 7] = ["xyz", "pts", "asc", "xyzi", "xyzn", "xyzrgb", "xyzrgba"];

const CONVERT_SCAN: &str = "convert it to PLY or CSV, as CloudCompare and PDAL can";
const CONVERT_MESH: &str = "export its vertices as PLY, as Blender and MeshLab can";
const EXPORT: &str = "export the points as CSV or PLY";
const UNPACK: &str = "it is not text until it is unpacked, so unpack it or export it as CSV";

const PCD: OtherFormat =
    OtherFormat { name: "a PCD file of the Point Cloud Library", fix: CONVERT_SCAN };
const OFF: OtherFormat = OtherFormat { name: "an OFF mesh", fix: CONVERT_MESH };
const MOLECULE: OtherFormat = OtherFormat {
    name: "a chemist's XYZ file of atoms",
    fix: "for the positions of one frame, give `PointFileSettings` the `columns` Skip, X, Y, Z \
          and a `skip_lines` of 2",
};

/// The bytes that a binary format starts with, its name and the fix.
const BINARY_SIGNATURES: [(&[u8], &str, &str); 10] = [
    (b"LASF", "a LAS or LAZ file", CONVERT_SCAN),
    (b"ASTM-E57", "an E57 file", CONVERT_SCAN),
    (b"glTF", "a glTF scene", "load its mesh with Bevy, and use `Shape::mesh`"),
    (b"DRACO", "a Draco file", "decode it to PLY"),
    (b"\x93NUMPY", "a NumPy array", "save it as CSV with `numpy.savetxt`"),
    (b"\x89HDF", "an HDF5 file", EXPORT),
    (b"PAR1", "a Parquet file", EXPORT),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook", "save it as CSV"),
    (b"PK\x03\x04", "a ZIP archive or a workbook", UNPACK),
    (b"\x1f\x8b", "a gzip archive", UNPACK),
];

/// The words that a text format starts with, its name and the fix.
const TEXT_SIGNATURES: [(&str, &str, &str); 4] = [
    ("# vtk DataFile", "a VTK file", EXPORT),
    ("<VTKFile", "a VTK file", EXPORT),
    ("<?xml", "an XML file", EXPORT),
    ("ITEM: TIME", "a LAMMPS dump", EXPORT),
];

/// The extension of a format that has no signature, its name and the fix.
const EXTENSIONS: [(&str, &str, &str); 7] = [
    ("ptx", "a PTX scan", CONVERT_SCAN),
    ("obj", "an OBJ mesh", CONVERT_MESH),
    ("stl", "an STL mesh", CONVERT_MESH),
    ("pdb", "a PDB file of atoms", EXPORT),
    ("gro", "a GROMACS file of atoms", EXPORT),
    ("json", "a JSON file", EXPORT),
    ("geojson", "a GeoJSON file", EXPORT),
];

pub(super) fn detect(
    path: &Path,
    bytes: &[u8],
    settings: &PointFileSettings,
) -> Result<Format, Cause> {
    const HEAD_BYTES: usize = 1 << 13;
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let head = &bytes[..bytes.len().min(HEAD_BYTES)];
    let (text, _, _) = encoding_rs::UTF_8.decode(head);
    let mut lines: Vec<_> = NumberedLines::new(&text).map(|(_, line)| trim(line)).collect();
    if head.len() < bytes.len() {
        // It may be cut short.
        lines.pop();
    }

    // Whoever states the columns of a text knows better what it is.
    let is_binary = text.contains('\0');
    if (is_binary || settings.columns.is_none())
        && let Some(format) = other_format(&extension, is_binary.then_some(head), &lines)
    {
        return Err(Cause::OtherFormat(format));
    }
    let is_ply =
        lines.first() == Some(&"ply") && lines.iter().any(|line| line.starts_with("format"));
    Ok(match extension.as_str() {
        _ if is_ply => Format::Ply,
        "ply" => Format::Ply,
        "csv" => Format::Table(TableKind::Csv),
        extension if SCAN_EXTENSIONS.contains(&extension) => Format::Table(TableKind::Scan),
        _ => Format::Table(TableKind::Unknown),
    })
}

/// `lines` are the first of the file, and `binary` its first bytes if it is not text.
fn other_format(extension: &str, binary: Option<&[u8]>, lines: &[&str]) -> Option<OtherFormat> {
    let first = lines.first().copied().unwrap_or_default();
    let has_keyword = |keyword| lines.iter().any(|line| line.starts_with(keyword));
    if has_keyword("FIELDS ") && has_keyword("DATA ") {
        return Some(PCD);
    }
    if ["OFF", "COFF", "NOFF"].contains(&first) {
        return Some(OFF);
    }
    if is_molecule(extension, lines) {
        return Some(MOLECULE);
    }
    let binary = (BINARY_SIGNATURES.iter())
        .find(|(start, ..)| binary.is_some_and(|bytes| bytes.starts_with(start)))
        .map(|&(_, name, fix)| OtherFormat { name, fix });
    let by_text = TEXT_SIGNATURES.iter().find(|(start, ..)| first.starts_with(start));
    let by_extension = EXTENSIONS.iter().find(|(known, ..)| *known == extension);
    binary.or(by_text.or(by_extension).map(|&(_, name, fix)| OtherFormat { name, fix }))
}

/// Whether the lines are a count, a title, and then atoms: each an element and a position.
fn is_molecule(extension: &str, lines: &[&str]) -> bool {
    let [count, title, atoms @ ..] = lines else { return false };
    let Ok(count @ 1..) = count.parse::<usize>() else { return false };
    let is_atom = |line: &&str| {
        let words: Vec<_> = line.split_whitespace().collect();
        let Some((element, position)) = words.get(..4).and_then(<[_]>::split_first) else {
            return false;
        };
        let is_symbol = element.len() <= 4 && element.starts_with(char::is_alphabetic);
        // Among whole coordinates, a small whole number is just an x.
        let is_atomic_number = extension == "xyz"
            && matches!(element.parse(), Ok(1..=118_u8))
            && position.iter().all(|word| word.contains('.'));
        (is_symbol || is_atomic_number) && position.iter().all(|word| is_number(word))
    };
    let is_row = title.split_whitespace().take(3).filter(|word| is_number(word)).count() == 3;
    let is_header = (Separator::ALL.into_iter())
        .any(|separator| Header::new(column_names(title, separator)).is_some());
    !atoms.is_empty() && !is_row && !is_header && atoms.iter().take(count).all(is_atom)
}
