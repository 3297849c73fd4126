//! Brings back what kernels have recorded under [`CheckBounds`](crate::CheckBounds).

use bevy::prelude::*;

use super::ring::Taints;
use crate::gpu::{
    command::Origin, context::Compute, image::part::ImagePart, journal::Journal,
    kernel::overrun::Overruns,
};

pub(super) fn request(compute: Res<Compute>) {
    let overruns = compute.module_state::<Overruns>();
    let Some(image) = overruns.take_due() else {
        return;
    };
    compute.ring().read(
        vec![Origin::Image(ImagePart::of(&image))],
        Taints::Ignore,
        move |world, readback| {
            let errors = readback
                .map_or_else(|error| vec![error], |readback| overruns.decode(readback.bytes[0]));
            errors.into_iter().for_each(|error| world.resource::<Journal>().report(error));
        },
    );
}
