use proptest::prelude::*;
use vesper_profile::Wait;

use super::*;
use crate::{Caveat, FaultKind};

const CONDITION: &str = "pool@3;libc!pthread_cond_wait;[waiting for another thread]";
const JOIN: &str = "main@1;libc!pthread_join;[waiting for another thread]";
const SLEEP: &str = "tidy@4;libc!usleep;[sleeping]";

/// The first stack is the main thread's, and each other has a thread of its own.
fn threads(stacks: &[(&str, u64)]) -> Profile {
    let main = Sketch::launch("/src/app").samples(stacks[0].0, stacks[0].1);
    let add = |sketch: Sketch, &(stack, count)| sketch.thread("other").samples(stack, count);
    stacks[1..].iter().fold(main, add).in_wall_time().finish()
}

/// The first of the user's functions, and what was set aside.
fn story(stacks: &[(&str, u64)]) -> String {
    whole(&threads(stacks), |selection| {
        let summary = selection.summary(None, None).unwrap();
        let aside = summary.caveats.iter().flat_map(|caveat| match caveat {
            Caveat::SetAside { waits, .. } => &waits[..],
            _ => &[],
        });
        let aside: String = aside.map(|share| format!(", {} {}", share.wait.key(), share.weight)).collect();
        format!("{}{aside}", summary.own_code[0].row.function.name)
    })
}

#[test]
fn names_tell_apart_the_waits_that_look_alike() {
    for (callers, wait) in [
        ("libc!pthread_rwlock_rdlock", Wait::Lock),
        ("std!<std::sys::sync::mutex::futex::Mutex>::lock_contended;libc!syscall", Wait::Lock),
        ("libpython!take_gil;libc!pthread_cond_timedwait", Wait::Lock),
        ("libstdc++!std::thread::join();libc!libc+0x40", Wait::Join),
        ("libc!pthread_cond_wait;libc!libc+0x40", Wait::Condition),
        ("libc!pthread_mutex_lock;handler@2;libc!syscall", Wait::Thread),
    ] {
        let profile = threads(&[(&format!("main@1;{callers};[waiting for another thread]"), 10)]);
        whole(&profile, |selection| {
            assert_eq!(selection.wait_shares()[0].wait, wait, "{callers}");
            assert_eq!(selection.all_functions()[0].function.wait(), Some(wait));
        });
    }
}

#[test]
fn what_is_left_explains_the_run() {
    let query = "query@2;libc!recv;[waiting for a socket]";
    assert_eq!(story(&[(JOIN, 110), ("work@2", 100), (CONDITION, 100)]), "work, join 110, condition 100");
    assert_eq!(story(&[("work@2", 100), (SLEEP, 101)]), "work, sleep 101");
    assert_eq!(story(&[(JOIN, 101), (query, 100)]), "query, join 101");
    assert_eq!(
        story(&[(JOIN, 101), (query, 99), ("librt!poll;[waiting for a pipe]", 100)]),
        "query, join 101, pipe 100"
    );
    assert_eq!(story(&[(JOIN, 100), (CONDITION, 101)]), "main, condition 101");
    assert_eq!(story(&[("work@2", 100), ("add@5;[waiting for a lock]", 101)]), "add");
    assert_eq!(
        story(&[("work@2", 100), ("serve@5;libc!accept4;[waiting for a socket]", 50)]),
        "work, socket 50"
    );
    assert_eq!(story(&[(JOIN, 100)]), "main");
}

#[test]
fn a_wait_for_a_child_is_idle_only_if_the_child_was_sampled() {
    let wait = "main@1;libc!wait4;[waiting for a child]";
    assert_eq!(story(&[(wait, 110), ("work@2", 100)]), "main");
    let family = Sketch::launch("/src/app").samples(wait, 110).spawn(0, "/src/app").samples("work@2", 100);
    assert_eq!(whole(&family.in_wall_time().finish(), |selection| selection.without_idle().total()), 100);
}

fn findings(profile: &Profile) -> Vec<String> {
    let name = |kind: &FaultKind| format!("{kind:?}").split(' ').next().unwrap().to_owned();
    whole(profile, |selection| {
        selection.summary(None, None).unwrap().findings.iter().map(|it| name(&it.kind)).collect()
    })
}

#[test]
fn the_three_largest_causes_are_found_and_each_sample_counts_once() {
    let profile = app(&[
        ("main@1;libc!malloc;[kernel]", 400),
        ("main@1;libc!pthread_mutex_unlock;[kernel]", 150),
        ("main@1;libstdc++!__cxa_throw;libc!malloc", 300),
        ("main@1;[JIT compilation]", 120),
    ]);
    assert_eq!(findings(&profile), ["Allocator", "Exceptions", "Contention"]);
    assert!(findings(&app(&[("main@1;libc!pthread_mutex_lock", 500), ("Pool::free()@2", 500)])).is_empty());
    assert_eq!(
        findings(&app(&[("main@1", 700), ("main@1;[garbage collection]", 250), ("[JIT compilation]", 50)])),
        ["Collector"]
    );
    assert_eq!(findings(&threads(&[("main@1;[waiting for a page]", 200)])), ["PagingIn"]);
}

#[test]
fn one_thread_alone_is_a_finding_only_in_a_long_run() {
    assert!(findings(&app(&[("main@1", 1_000)])).is_empty());
    assert_eq!(findings(&app(&[("main@1", 3_000)])), ["OneThread"]);
}

#[test]
fn reads_from_disk_explain_waiting_only_when_they_are_many() {
    let mut profile = Sketch::launch("/src/app").samples("main@1", 200).spend(800, 0, 0).finish();
    profile.run.user_ns = Some(200 * crate::sketch::MS);
    for (faults, finding) in [(50, "Waiting"), (5_000, "PagingIn")] {
        profile.run.major_faults = Some(faults);
        assert_eq!(findings(&profile), [finding]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(9), ..Default::default() })]

    #[test]
    fn setting_aside_loses_no_sample_and_takes_no_work(picks in prop::collection::vec((0..4usize, 1..300u64), 1..8)) {
        let stacks: Vec<_> = picks.iter().map(|&(kind, count)| (["work@2", CONDITION, JOIN, SLEEP][kind], count)).collect();
        let work: u64 = picks.iter().filter(|(kind, _)| *kind == 0).map(|(_, count)| count).sum();
        whole(&threads(&stacks), |selection| {
            let active = selection.without_idle();
            let waiting: u64 = active.wait_shares().iter().map(|share| share.weight).sum();
            assert_eq!(active.total() + active.set_aside.as_ref().map_or(0, |it| it.weight()), selection.total());
            assert!(active.total() > 0 && active.total() - waiting == work);
        });
    }
}
