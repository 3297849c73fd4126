//! Reads the vertices of a PLY file as points.

mod ascii;
mod binary;

use std::io::Read;

use serde_ply::{ElementDef, PlyFormat, PlyHeader, PlyReader, PropertyType};

use super::{
    PointCloud,
    builder::CloudBuilder,
    error::{Cause, Excerpt, ReadError},
    names::{ColumnName, FieldIndices, Header, NAMES},
    settings::PointFileSettings,
    text::trim,
};

const MAX_HEADER_BYTES: usize = 1 << 20;

pub(super) fn read(bytes: &[u8], settings: &PointFileSettings) -> Result<CloudBuilder, ReadError> {
    let (header_text, mut body) = split_header(bytes)?;
    let body_bytes = body.len();
    let mut reader =
        PlyReader::from_reader(header_text.as_bytes().chain(&mut body)).map_err(|error| {
            Cause::PlyHeader(format!(
                "is not valid: {}",
                Excerpt::from(error.0.to_string().as_str())
            ))
        })?;
    let header = reader.header().clone();
    let vertices = vertex_element(&header, body_bytes)?;

    let mut cloud = CloudBuilder::default();
    let field_indices = field_indices(vertices, settings, &mut cloud)?;
    if header.format == PlyFormat::Ascii {
        let header_lines = header_text.lines().count();
        ascii::read(body, header_lines, &header, field_indices, settings.decimal_mark, &mut cloud)?;
    } else {
        binary::read(&mut reader, &header, field_indices, &mut cloud)?;
        // Bytes left over mean that the header is wrong, and so the values may be.
        if !body.trim_ascii().is_empty() {
            return Err(Cause::PlySurplus.into());
        }
    }
    Ok(cloud)
}

/// The header as UTF-8, which comments in a file need not be, and the bytes after it.
fn split_header(bytes: &[u8]) -> Result<(String, &[u8]), Cause> {
    let (mut header, mut length) = (String::new(), 0);
    for line in bytes[..bytes.len().min(MAX_HEADER_BYTES)].split_inclusive(|&byte| byte == b'\n') {
        let text = String::from_utf8_lossy(line);
        let text = trim(&text);
        if length == 0 && text != "ply" {
            return Err(Cause::PlyHeader("does not start with a line `ply`".into()));
        }
        length += line.len();
        header.extend([text, "\n"]);
        if text == "end_header" {
            return Ok((header, &bytes[length..]));
        }
    }
    Err(Cause::PlyHeader("has no line `end_header` within 1 MiB".into()))
}

fn is_vertex(element: &ElementDef) -> bool {
    element.name.eq_ignore_ascii_case("vertex")
}

fn truncated(element: &ElementDef) -> Cause {
    Cause::PlyTruncated(element.name.as_str().into(), element.count)
}

/// Finds the vertices, and refuses counts that `body_bytes` cannot hold before any work is done.
fn vertex_element(header: &PlyHeader, body_bytes: usize) -> Result<&ElementDef, Cause> {
    for element in &header.elem_defs {
        if element.count > 0 && element.properties.is_empty() {
            let name = Excerpt::from(element.name.as_str());
            return Err(Cause::PlyHeader(format!("gives the element {name} no properties")));
        }
        // A value takes a byte at least.
        if element.count.saturating_mul(element.properties.len()) > body_bytes {
            return Err(truncated(element));
        }
    }
    let found: Vec<_> = header.elem_defs.iter().filter(|element| is_vertex(element)).collect();
    match found[..] {
        [vertices] if vertices.count > PointCloud::MAX_FILE_POINTS => Err(Cause::TooManyPoints),
        [vertices] => Ok(vertices),
        _ => Err(Cause::PlyHeader(format!("has {} elements named `vertex`, not one", found.len()))),
    }
}

/// Which property of a vertex holds which value.
fn field_indices(
    vertices: &ElementDef,
    settings: &PointFileSettings,
    cloud: &mut CloudBuilder,
) -> Result<FieldIndices, Cause> {
    let properties = &vertices.properties;
    let field_indices = match settings.field_indices() {
        Some(stated) => stated,
        None => {
            let names = properties.iter().map(|property| ColumnName::new(&property.name));
            let header = Header::new(names.collect()).ok_or(Cause::PlyWithoutPosition)?;
            header.check(&mut cloud.warnings)?;
            header.field_indices
        }
    };
    for (name, index) in NAMES.into_iter().zip(field_indices) {
        let kind = index.map(|index| properties.get(index).map(|property| &property.property_type));
        if matches!(kind, Some(None | Some(PropertyType::List { .. }))) {
            return Err(Cause::PlyNotScalar(name));
        }
    }
    Ok(field_indices)
}
