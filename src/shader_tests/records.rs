//! Compares the layout of each record in Rust with that of its struct in WGSL.

use std::sync::Arc;

use bevy::prelude::*;

use super::VARIANTS;
use crate::gpu::{
    kernel::{
        compose::{EmbeddedShader, compose},
        reflect::layout_of,
    },
    layout::Layout,
};

/// How a record differs from the struct that a shader knows by its name.
fn difference(shader: &'static EmbeddedShader, record: &Layout) -> Option<String> {
    let mut files = shader.with_imports();
    let own = files.pop().unwrap();
    let text = format!("{}\nvar<workgroup> checked_record: {};", own.source.as_str(), record.name);
    files.push(Arc::new(Shader::from_wgsl(text, shader.path)));
    let module = compose(&files, &[], &[]).unwrap_or_else(|error| panic!("{error}"));
    let mut globals = module.global_variables.iter().map(|(_, global)| global);
    let checked = globals.find(|global| global.name.as_deref() == Some("checked_record")).unwrap();
    let in_wgsl = layout_of(&module, checked.ty, 0);
    // The checker lets users name their fields differently. Ours are read by name, on both sides.
    let mut pairs = record.fields.iter().zip(&in_wgsl.fields);
    let renamed = pairs.find(|(rust, wgsl)| rust.path != wgsl.path);
    (record.difference(&in_wgsl, false))
        .or(renamed.map(|(rust, wgsl)| format!("Rust has {rust} where WGSL has {wgsl}")))
}

#[test]
fn every_record_has_the_layout_of_its_wgsl_struct() {
    // Listing the variants uses every shader.
    assert!(!VARIANTS.is_empty());
    let mut checked = 0;
    for shader in EmbeddedShader::all_used() {
        for record in shader.generated().records {
            assert_eq!(difference(shader, &record), None, "`{}` in {}", record.name, shader.path);
            checked += 1;
        }
    }
    assert!(checked >= 20, "only {checked} records were found");
}

#[test]
fn swapped_fields_and_missing_padding_are_found() {
    use crate::simulation::data::spawn::SPAWN;
    let records = SPAWN.generated().records;
    let point = records.iter().find(|record| record.name == "ShapePoint").unwrap();

    let mut swapped = point.clone();
    (swapped.fields[0].path, swapped.fields[3].path) = (".velocity.x".into(), ".position.x".into());
    assert!(difference(&SPAWN, &swapped).is_some_and(|text| text.contains("velocity.x")));

    let mut unpadded = point.clone();
    unpadded.fields[3..].iter_mut().for_each(|field| field.offset -= 4);
    assert!(difference(&SPAWN, &unpadded).is_some_and(|text| text.contains("at byte 12")));
}
