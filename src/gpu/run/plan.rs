//! Chooses which commands run now, and in what order.
//!
//! Commands that share a buffer always keep the order in which they were queued. Others may pass
//! each other, which lets one slow kernel hold up nothing but its own buffers, and lets the
//! dispatches of many swarms share one compute pass.

use bevy::platform::collections::HashSet;

/// What the planner needs to know of a command.
pub(super) trait Planned {
    fn touches(&self) -> Vec<u64>;
    fn kind(&self) -> CommandKind;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CommandKind {
    Upload,
    Download,
    Other,
}

/// Splits `commands` into those to encode now and those that wait. Among the former, uploads move
/// to the front and downloads to the back where their buffers allow.
///
/// `is_ready` is asked only about commands that nothing earlier holds up.
pub(super) fn plan<C: Planned>(
    commands: Vec<C>,
    mut is_ready: impl FnMut(&mut C) -> bool,
) -> (Vec<C>, Vec<C>) {
    let (mut now, mut middle, mut waiting) = (Vec::new(), Vec::new(), Vec::new());
    // The buffers of the commands that wait, and of those in `middle`.
    let (mut held, mut touched) = (HashSet::new(), HashSet::new());
    for mut command in commands {
        let buffers = command.touches();
        if buffers.iter().any(|id| held.contains(id)) || !is_ready(&mut command) {
            held.extend(buffers);
            waiting.push(command);
        } else if command.kind() == CommandKind::Upload
            && !buffers.iter().any(|id| touched.contains(id))
        {
            now.push(command);
        } else {
            touched.extend(buffers.iter().copied());
            middle.push((command, buffers));
        }
    }

    touched.clear();
    let (mut kept, mut last) = (Vec::new(), Vec::new());
    for (command, buffers) in middle.into_iter().rev() {
        if command.kind() == CommandKind::Download && !buffers.iter().any(|id| touched.contains(id))
        {
            last.push(command);
        } else {
            touched.extend(buffers);
            kept.push(command);
        }
    }
    now.extend(kept.into_iter().rev().chain(last.into_iter().rev()));
    (now, waiting)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Clone, Debug)]
    struct Fake {
        position: usize,
        buffers: Vec<u64>,
        kind: CommandKind,
        ready: bool,
    }

    impl Planned for Fake {
        fn touches(&self) -> Vec<u64> {
            self.buffers.clone()
        }

        fn kind(&self) -> CommandKind {
            self.kind
        }
    }

    #[test]
    fn commands_that_share_a_buffer_keep_their_order() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let commands: Vec<_> = (0..random.usize(0..30))
                .map(|position| Fake {
                    position,
                    buffers: (0..random.usize(1..3)).map(|_| random.u64(0..8)).collect(),
                    kind: [CommandKind::Upload, CommandKind::Download, CommandKind::Other]
                        [random.usize(0..3)],
                    ready: random.u8(0..12) != 0,
                })
                .collect();
            let (now, waiting) = plan(commands.clone(), |command| command.ready);
            assert!(now.iter().all(|command| command.ready));
            let all: Vec<_> = now.iter().chain(&waiting).collect();
            assert_eq!(all.len(), commands.len());
            for buffer in 0..8 {
                let users = all.iter().filter(|command| command.buffers.contains(&buffer));
                assert!(users.map(|command| command.position).is_sorted());
            }
        }
    }

    #[test]
    fn independent_dispatches_end_up_side_by_side() {
        let kinds = [CommandKind::Upload, CommandKind::Other, CommandKind::Download];
        let commands = (0..6)
            .map(|position| Fake {
                position,
                buffers: vec![position as u64 / 3],
                kind: kinds[position % 3],
                ready: true,
            })
            .collect();
        let order: Vec<_> =
            plan(commands, |_| true).0.iter().map(|command| command.position).collect();
        assert_eq!(order, [0, 3, 1, 4, 2, 5]);
    }
}
