//! Checking the values of a file by building them, and finding which one is at fault.

use super::{EffectFile, MAX_INLINE, MAX_INLINE_DEPTH, outline::Node};
use crate::{
    effect::{Effect, layer::Inherited},
    setting::file::Paths,
};

/// What is wrong with a value.
pub(super) struct Fault {
    path: Vec<String>,
    /// It is a whole effect, whose settings contradict each other.
    is_of_effect: bool,
    pub cause: String,
}

impl Fault {
    fn of_effect(cause: impl ToString) -> Self {
        Self { path: Vec::new(), is_of_effect: true, cause: cause.to_string() }
    }

    fn of_field(field: &str, index: Option<usize>, cause: impl ToString) -> Self {
        let path = [field.into()].into_iter().chain(index.map(|index| index.to_string()));
        Self { path: path.collect(), is_of_effect: false, cause: cause.to_string() }
    }

    /// Where it is in the text: at the start of an effect, or as with `ron`'s own errors, at the end of a value.
    pub fn offset(&self, root: &Node) -> usize {
        let span = &root.nearest(&self.path).0.span;
        match self.is_of_effect {
            true if self.path.is_empty() => 0,
            true => span.start,
            false => span.end,
        }
    }
}

/// Checks a file and all its inline effects, each of them once.
pub(super) fn whole(file: &EffectFile) -> Result<(), Fault> {
    with_children(file, &Inherited::default(), 0, &mut 0)
}

fn with_children(
    file: &EffectFile,
    inherited: &Inherited,
    depth: usize,
    inline_so_far: &mut usize,
) -> Result<(), Fault> {
    if depth > MAX_INLINE_DEPTH || *inline_so_far > MAX_INLINE {
        return Err(Fault::of_effect(
            "a file may have 1,024 inline effects, up to 8 deep; move some into files of their own",
        ));
    }
    each_field(file)?;
    let effect = file.build_alone(&mut Paths::default());
    effect.check_as_child().map_err(Fault::of_effect)?;
    let effect = effect.resolved(inherited);
    effect.check_drives().map_err(|error| Fault::of_field("driven", None, error))?;
    file.inline_children().try_for_each(|child| {
        *inline_so_far += 1;
        let inherited = effect.inheritance(child.index);
        with_children(child.file, &inherited, depth + 1, inline_so_far).map_err(|mut fault| {
            fault.path.splice(..0, [child.list.into(), child.index.to_string(), "effect".into()]);
            fault
        })
    })
}

/// Checks each field in an effect that has no other. A list is checked after each item, and no valid one is long.
fn each_field(file: &EffectFile) -> Result<(), Fault> {
    file.settings().chunk_by(|one, next| one.field == next.field).try_for_each(|field| {
        let mut effect = Effect::new(1);
        field.iter().try_for_each(|setting| {
            (setting.add)(&mut effect, &mut Paths::default());
            effect
                .check_each()
                .map_err(|error| Fault::of_field(setting.field, setting.index, error))
        })
    })
}
