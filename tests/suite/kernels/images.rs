//! Storage and sampled textures, and their reads.

use bevy::{
    asset::RenderAssetUsages,
    image::ImageSampler,
    prelude::*,
    render::render_resource::{Extent3d, TextureDimension, TextureFormat, TextureUsages},
};
use bevy_motes::{ComputeError, Dispatch, ImagePart, KernelStatus, prelude::*};

use super::main_of;
use crate::rig::{Device, Rig, on_both_gpus};

fn blank(size: UVec3, dimension: TextureDimension, format: TextureFormat) -> Image {
    Image::new_uninit(
        Extent3d { width: size.x, height: size.y, depth_or_array_layers: size.z },
        dimension,
        format,
        default(),
    )
}

fn row_of(format: TextureFormat, width: u32, data: &[u8]) -> Image {
    Image {
        data: Some(data.into()),
        ..blank(UVec3::new(width, 1, 1), TextureDimension::D2, format)
    }
}

/// Paints (x/512, y/512, z, 1).
pub(super) fn gradient(rig: &Rig, shape: &str, format: &str) -> Kernel {
    let place = match shape {
        "2d" => "id.xy",
        "2d_array" => "id.xy, id.z",
        _ => "id",
    };
    let body =
        format!("textureStore(picture, {place}, vec4(vec2<f32>(id.xy) / 512.0, f32(id.z), 1.0));");
    rig.kernel(
        &main_of(&[&format!("var picture: texture_storage_{shape}<{format}, write>")], &body),
        "main",
    )
}

fn expected(from: UVec3, size: UVec3) -> Vec<Vec4> {
    let at = |i: u32| {
        (from + UVec3::new(i % size.x, i / size.x % size.y, i / size.x / size.y)).as_vec3()
    };
    (0..size.element_product())
        .map(|i| (at(i) / Vec3::new(512.0, 512.0, 1.0)).extend(1.0))
        .collect()
}

/// Reads a part as texels and as an image, blocking and not, and all must agree.
fn read(rig: &mut Rig, part: ImagePart, size: UVec3) -> Vec<Vec4> {
    let (compute, texels) = (rig.compute(), part.clone().texels::<Vec4>());
    let (values, image) =
        (compute.read_blocking(&texels).unwrap(), compute.read_blocking(&part).unwrap());
    assert!(
        *rig.finish(compute.read(&texels)).unwrap() == values
            && *rig.finish(compute.read(&part)).unwrap() == image
    );
    assert_eq!(
        image.texture_descriptor.size,
        blank(size, TextureDimension::D2, TextureFormat::R8Unorm).texture_descriptor.size
    );
    let at = |i: u32| {
        image
            .get_color_at_3d(i % size.x, i / size.x % size.y, i / size.x / size.y)
            .or_else(|_| image.get_color_at(i % size.x, i / size.x))
    };
    assert!(
        (0..size.element_product())
            .map(|i| at(i).unwrap().to_linear().to_vec4())
            .eq(values.iter().copied())
    );
    values
}

#[test]
fn a_gradient_reads_back_without_padding() {
    on_both_gpus(|rig| {
        let compute = rig.compute();
        for (name, format) in [
            ("rgba32float", TextureFormat::Rgba32Float),
            ("rgba16float", TextureFormat::Rgba16Float),
        ] {
            for size in [UVec2::splat(512), UVec2::new(333, 77), UVec2::ONE] {
                let picture = compute.storage_image(size, format).unwrap();
                compute.dispatch(&gradient(rig, "2d", name), size).bind("picture", &picture).run();
                assert!(
                    read(rig, ImagePart::of(&picture), size.extend(1))
                        == expected(UVec3::ZERO, size.extend(1)),
                    "{name} {size}"
                );
            }
        }
    });
}

#[test]
fn mip_levels_layers_volumes_and_regions_read_back() {
    on_both_gpus(|rig| {
        let compute = rig.compute();
        for (shape, dimension, level) in [
            ("2d_array", TextureDimension::D2, UVec3::new(83, 19, 12)),
            ("3d", TextureDimension::D3, UVec3::new(83, 19, 3)),
        ] {
            let mut image = blank(UVec3::new(333, 77, 12), dimension, TextureFormat::Rgba16Float);
            image.texture_descriptor.mip_level_count = 3;
            let picture = compute.image(image).unwrap();
            let mip = ImagePart::of(&picture).mip(2);
            compute
                .dispatch(&gradient(rig, shape, "rgba16float"), level)
                .bind("picture", &mip)
                .run();

            assert!(read(rig, mip.clone(), level) == expected(UVec3::ZERO, level));
            assert!(
                read(rig, mip.clone().layer(2), level.with_z(1))
                    == expected(UVec3::Z * 2, level.with_z(1))
            );
            let size = UVec3::new(7, 3, level.z);
            assert!(
                read(rig, mip.region(URect::new(70, 5, 77, 8)), size)
                    == expected(UVec3::new(70, 5, 0), size)
            );
            let untouched =
                compute.read_blocking(&ImagePart::of(&picture).mip(1).texels::<Vec4>()).unwrap();
            assert!(untouched.iter().all(|texel| *texel == Vec4::ZERO));
        }
        let layers = compute
            .image(blank(UVec3::new(5, 3, 2), TextureDimension::D2, TextureFormat::Rgba16Float))
            .unwrap();
        compute
            .dispatch(&gradient(rig, "2d", "rgba16float"), UVec2::new(5, 3))
            .bind("picture", &ImagePart::of(&layers).layer(1))
            .run();
        assert_eq!(
            read(rig, ImagePart::of(&layers), UVec3::new(5, 3, 2)),
            [vec![Vec4::ZERO; 15], expected(UVec3::ZERO, UVec3::new(5, 3, 1))].concat()
        );
    });
}

#[test]
fn the_usual_formats_read_as_typed_values() {
    use TextureFormat::*;
    let rig = Rig::new(Device::WebGpu);
    let compute = rig.compute();
    macro_rules! check {
        ($format:expr, $bytes:expr, $expected:expr) => {
            let image = compute
                .image(row_of($format, $expected.len() as u32, bytemuck::cast_slice(&$bytes)))
                .unwrap();
            assert_eq!(
                compute.read_blocking(&ImagePart::of(&image).texels()),
                Ok($expected.to_vec())
            );
        };
    }
    check!(R8Unorm, [0_u8, 51, 255], [0.0_f32, 0.2, 1.0]);
    check!(R8Uint, [1_u8, 2, 3], [1_u8, 2, 3]);
    check!(Rg8Snorm, [-128_i8, 127], [Vec2::new(-1.0, 1.0)]);
    check!(Rgba8UnormSrgb, [1_u8, 2, 3, 4], [[1_u8, 2, 3, 4]]);
    check!(Bgra8UnormSrgb, [1_u8, 2, 3, 4], [[3_u8, 2, 1, 4]]);
    check!(R16Float, [0x3c00_u16, 0xc100], [1.0_f32, -2.5]);
    check!(Rg16Sint, [-300_i16, 7], [IVec2::new(-300, 7)]);
    check!(Rgba16Uint, [1_u16, 2, 3, 65_535], [UVec4::new(1, 2, 3, 65_535)]);
    check!(R32Uint, [u32::MAX], [u32::MAX]);
    check!(Rg32Float, [0.1_f32, 1e30], [[0.1_f32, 1e30]]);
    let packed = compute.image(row_of(Rgb10a2Unorm, 1, &[1, 2, 3, 4])).unwrap();
    assert_eq!(compute.read_blocking(&packed).unwrap().data, Some(vec![1, 2, 3, 4]));
}

#[test]
fn a_kernel_samples_an_asset_and_follows_its_edits() {
    let mut rig = Rig::new(Device::WebGpu);
    let compute = rig.compute();
    let declarations = [
        "var colours: texture_2d<f32>",
        "var blend: sampler",
        "var<storage, read_write> middle: f32",
    ];
    let kernel = rig.kernel(
        &main_of(&declarations, "middle = textureSampleLevel(colours, blend, vec2(0.5), 0.0).x;"),
        "main",
    );
    let ramp = || Image {
        sampler: ImageSampler::linear(),
        ..row_of(TextureFormat::R16Float, 2, bytemuck::cast_slice(&[0x3c00_u16, 0x4200]))
    };
    let (added, made) =
        (rig.world().resource_mut::<Assets<Image>>().add(ramp()), compute.image(ramp()).unwrap());
    assert!(matches!(compute.read_blocking(&added), Err(ComputeError::NotReady { .. })));

    for image in [added, made] {
        let middle = compute.value(0_f32).unwrap();
        let sample = |rig: &mut Rig| {
            compute
                .dispatch(&kernel, 1)
                .bind("colours", &image)
                .bind("blend", &image)
                .bind("middle", &middle)
                .run();
            *rig.finish(compute.read(&middle)).unwrap()
        };
        assert_eq!(sample(&mut rig), 2.0);
        let wider = row_of(TextureFormat::R16Float, 3, bytemuck::cast_slice(&[0_u16, 0x4500, 0]));
        rig.world().resource_mut::<Assets<Image>>().insert(&image, wider).unwrap();
        assert_eq!(sample(&mut rig), 5.0);
    }
}

#[test]
fn what_cannot_be_read_says_why() {
    let mut rig = Rig::new(Device::Native);
    let compute = rig.compute();
    let of =
        |format| compute.image(blank(UVec3::new(8, 8, 1), TextureDimension::D2, format)).unwrap();
    let plain = ImagePart::of(&of(TextureFormat::Rgba8Unorm));
    let mut sealed = row_of(TextureFormat::R8Unorm, 1, &[0]);
    sealed.texture_descriptor.usage = TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST;
    let absent = Image { asset_usage: RenderAssetUsages::MAIN_WORLD, ..sealed.clone() };
    let [sealed, absent] =
        [sealed, absent].map(|image| rig.world().resource_mut::<Assets<Image>>().add(image));
    let cases = [
        (ImagePart::of(&of(TextureFormat::Bc1RgbaUnorm)), "`Bc1RgbaUnorm` is compressed"),
        (ImagePart::of(&of(TextureFormat::Depth32Float)), "not a plain colour format"),
        (plain.clone().mip(1), "no mip level 1"),
        (plain.clone().layer(1), "no layer 1"),
        (plain.clone().region(URect::new(4, 4, 9, 5)), "out of bounds"),
        (ImagePart::of(&sealed), "lacks `COPY_SRC`"),
        (ImagePart::of(&absent), "`RENDER_WORLD`"),
        (
            ImagePart::of(&rig.world().resource::<AssetServer>().load("absent.png")),
            "`absent.png` never arrived",
        ),
    ];
    for (part, cause) in &cases {
        let error = rig.finish(compute.read(part)).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    rig.frame();
    assert_eq!(rig.take_errors().len(), cases.len());
    assert!(
        compute
            .read_blocking(&plain.clone().texels::<Vec2>())
            .unwrap_err()
            .to_string()
            .contains("4 channels")
    );
    assert!(matches!(
        compute.read_blocking(&plain.texels::<IVec4>()),
        Err(ComputeError::Unreadable { .. })
    ));

    let message = |result: Result<Handle<Image>, ComputeError>| result.unwrap_err().to_string();
    assert!(
        message(compute.storage_image(UVec2::X, TextureFormat::R32Uint))
            .contains("at least one texel")
    );
    assert!(
        message(compute.storage_image(UVec2::ONE, TextureFormat::Depth32Float))
            .contains("cannot write")
    );
    assert!(
        message(compute.image(row_of(TextureFormat::R32Uint, 2, &[0; 7]))).contains("has 7 bytes")
    );
}

#[test]
fn an_image_that_does_not_fit_its_binding_is_named() {
    let mut rig = Rig::new(Device::WebGpu);
    let compute = rig.compute();
    let make = |depth, dimension, format| {
        compute.image(blank(UVec3::new(4, 4, depth), dimension, format)).unwrap()
    };
    let [output, input] =
        [(); 2].map(|()| make(1, TextureDimension::D2, TextureFormat::Rgba8Unorm));
    let declarations = [
        "var input: texture_2d<f32>",
        "var blend: sampler",
        "var output: texture_storage_2d<rgba8unorm, write>",
    ];
    let kernel = rig.kernel(
        &main_of(
            &declarations,
            "textureStore(output, id.xy, textureSampleLevel(input, blend, vec2(0.0), 0.0));",
        ),
        "main",
    );
    rig.until("the kernel", |_| (kernel.status() == KernelStatus::Ready).then_some(()));
    let ordinary = rig.world().resource_mut::<Assets<Image>>().add(row_of(
        TextureFormat::Rgba8Unorm,
        1,
        &[0; 4],
    ));
    let cases: [(&dyn Fn(Dispatch) -> Dispatch, &str); 7] = [
        (&|d| d.bind("input", &output).bind("output", &output), "same memory"),
        (&|d| d.bind("input", &input).bind("output", &ordinary), "STORAGE_BINDING"),
        (
            &|d| {
                d.bind("input", &input)
                    .bind("output", &make(1, TextureDimension::D2, TextureFormat::R32Float))
            },
            "the image is `R32Float`",
        ),
        (
            &|d| {
                d.bind("input", &make(1, TextureDimension::D2, TextureFormat::R32Uint))
                    .bind("output", &output)
            },
            "a texture of f32",
        ),
        (
            &|d| {
                d.bind("input", &make(1, TextureDimension::D2, TextureFormat::R32Float))
                    .bind("output", &output)
            },
            "cannot filter",
        ),
        (
            &|d| {
                d.bind("input", &make(2, TextureDimension::D2, TextureFormat::R8Unorm))
                    .bind("output", &output)
            },
            "has 2 layers",
        ),
        (
            &|d| {
                d.bind("input", &make(2, TextureDimension::D3, TextureFormat::R8Unorm))
                    .bind("output", &output)
            },
            "the image is D3",
        ),
    ];
    for (bind, cause) in cases {
        bind(compute.dispatch(&kernel, 1).bind("blend", &input)).run();
        rig.frames(2);
        let errors = rig.take_errors();
        assert!(
            matches!(&errors[..], [error @ ComputeError::Binding { .. }] if error.to_string().contains(cause)),
            "{errors:?}"
        );
    }
}
