//! A stream fetches only what it needs: each rank its own shards, and a resumed pass those that
//! have more to give.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use feedline::{
    Augment, Checkpoint, Dataset, Device, ErrorKind, FeedOptions, Fields, Iter, Mark, Sample,
    ShardPolicy, Shards,
};
use tempfile::TempDir;

use super::support::{endpoint, requests};
use crate::builders::tar;
use crate::common::{all, assert_refused, assert_says, first_error, png, write};
use crate::harness::{Suite, tests};
use crate::http_server::{Reply, Server};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        ranks_open_only_their_own_shards_which_are_dealt_anew,
        ranks_that_do_not_divide_the_shards_get_each_record_once,
        shards_with_fewer_records_than_there_are_ranks_are_divided_fairly,
        unequal_shards_are_cut_or_padded_to_one_length,
        no_record_is_left_out_in_every_epoch,
        a_wrong_number_of_records_gets_a_warning,
        a_rank_without_records_and_wrong_arguments_are_errors,
        one_ranks_checkpoint_serves_all_ranks_of_as_many,
        the_mean_of_a_ranks_stream_is_that_of_all_records,
        a_resumed_stream_opens_only_the_shards_that_have_more,
        a_resumed_buffer_opens_only_the_shards_that_it_holds,
        resumed_ranks_and_rounds_open_only_the_shards_that_have_more,
        resumed_joins_open_only_the_shards_that_have_more,
        resumed_training_opens_only_the_shards_that_have_more,
        stages_that_look_at_records_before_a_buffer_resume_exactly,
        empty_shards_and_bad_records_resume_exactly,
        a_checkpoint_without_a_shortcut_resumes_and_gains_one,
        a_shard_of_another_length_ends_a_resumed_pass,
        a_checkpoint_stays_small_over_many_shards,
    );
}

const EPOCH: u64 = 3;
const CYCLE: usize = 3;
/// How many records each of some shards has.
const UNEQUAL: [usize; 14] = [3, 5, 1, 4, 2, 6, 3, 1, 1, 4, 5, 2, 3, 4];

type Records = Dataset<Sample<Fields>>;

/// The same shards in a folder and on a server. Record 2 of shard 7 is named `7-2`.
struct Store {
    folder: TempDir,
    server: Server,
    bodies: Arc<Mutex<Vec<Vec<u8>>>>,
    visits: AtomicUsize,
}

impl Store {
    fn of(lengths: &[usize]) -> Self {
        let shards = lengths.iter().enumerate();
        let bodies: Vec<_> = shards.map(|(shard, &len)| shard_of(shard, len)).collect();
        let folder = tempfile::tempdir().unwrap();
        for (shard, body) in bodies.iter().enumerate() {
            write(folder.path().join(format!("{shard}.tar")), body);
        }
        let bodies = Arc::new(Mutex::new(bodies));
        let served = bodies.clone();
        let server = Server::start(move |request, _| {
            let (_, shard) = visit_and_shard(&request.path);
            Reply::Whole(served.lock().unwrap()[shard].clone())
        });
        Self {
            folder,
            server,
            bodies,
            visits: AtomicUsize::new(0),
        }
    }

    fn shards_in(&self, folder: &str) -> Shards {
        let last = self.bodies.lock().unwrap().len() - 1;
        let shards = Shards::webdataset(format!("{folder}/{{0..{last}}}.tar"));
        shards.unwrap().interleave(CYCLE, CYCLE)
    }

    fn local(&self) -> Shards {
        self.shards_in(self.folder.path().to_str().unwrap())
    }

    /// Returns what `read` makes of the remote shards, and those that it asks for, in order of
    /// their numbers. Each visit has URLs of its own, so no other's request counts.
    fn visit<R>(&self, read: impl FnOnce(&Shards) -> R) -> (R, Vec<usize>) {
        let visit = self.visits.fetch_add(1, SeqCst);
        let result = read(&self.shards_in(&format!("{}/{visit}", endpoint(&self.server))));
        let mut fetched: Vec<_> = requests(&self.server)
            .iter()
            .filter(|request| !request.is_head)
            .map(|request| visit_and_shard(&request.path))
            .filter(|(other, _)| *other == visit)
            .map(|(_, shard)| shard)
            .collect();
        fetched.sort_unstable();
        (result, fetched)
    }
}

fn visit_and_shard(path: &str) -> (usize, usize) {
    let (visit, shard) = path[1..].trim_end_matches(".tar").split_once('/').unwrap();
    (visit.parse().unwrap(), shard.parse().unwrap())
}

fn shard_of(shard: usize, len: usize) -> Vec<u8> {
    let image = png(10 * shard as u8);
    let names: Vec<_> = (0..len).map(|nth| format!("{shard}-{nth}.png")).collect();
    let members: Vec<_> = names.iter().map(|name| (&**name, &image)).collect();
    tar(&members)
}

/// What a test sees of an element: its records' names, and something that depends on their draws.
#[derive(Clone, Debug, PartialEq)]
struct Seen {
    names: Vec<String>,
    draws: Vec<u64>,
}

fn seen(records: &Records) -> Dataset<Seen> {
    records.map_random(|sample, rng| Seen {
        names: vec![sample.name().to_owned()],
        draws: vec![rng.next_u64()],
    })
}

/// A bad sample is `None`.
fn items<T: Send + 'static>(pass: Iter<T>) -> Vec<Option<T>> {
    let item = |item: feedline::Result<T>| {
        item.inspect_err(|error| assert!(!error.ends_pass(), "{error}"))
            .ok()
    };
    pass.map(item).collect()
}

fn names_in(items: &[Option<Seen>]) -> Vec<String> {
    let good = items.iter().flatten();
    good.flat_map(|seen| seen.names.clone()).collect()
}

fn shards_in(items: &[Option<Seen>]) -> Vec<usize> {
    let shard = |name: &String| name.split_once('-').unwrap().0.parse().unwrap();
    let shards: BTreeSet<_> = names_in(items).iter().map(shard).collect();
    shards.into_iter().collect()
}

/// Runs a pass. Returns its items, and the checkpoint before each and after the last.
fn with_checkpoints<T: Send + 'static>(mut pass: Iter<T>) -> (Vec<Option<T>>, Vec<String>) {
    let mut items = Vec::new();
    let mut saved = vec![pass.checkpoint().to_json()];
    while let Some(item) = pass.next() {
        let item = item.inspect_err(|error| assert!(!error.ends_pass(), "{error}"));
        items.push(item.ok());
        saved.push(pass.checkpoint().to_json());
    }
    (items, saved)
}

fn resume<T: Send + 'static>(dataset: &Dataset<T>, json: &str) -> Iter<T> {
    let checkpoint = Checkpoint::from_json(json).unwrap();
    dataset.resume(&checkpoint).unwrap()
}

/// Resumes every `step`th checkpoint of a local pass on the server. That must give the same items,
/// and fetch exactly the shards that those are of.
#[track_caller]
fn assert_fetches_only_the_rest(
    store: &Store,
    step: usize,
    build: impl Fn(&Shards) -> Dataset<Seen>,
) {
    assert_fetches_the_rest_and(0, store, step, build);
}

/// Does the same, but allows some `others`. A rank's stream ends with its first shards, of which it
/// opens those that it interleaves, and as many ahead.
#[track_caller]
fn assert_fetches_the_rest_and(
    others: usize,
    store: &Store,
    step: usize,
    build: impl Fn(&Shards) -> Dataset<Seen>,
) {
    let (whole, saved) = with_checkpoints(build(&store.local()).epoch(EPOCH));
    assert!(whole.len() > 3);
    for (done, json) in saved.iter().enumerate().step_by(step) {
        let (rest, mut fetched) = store.visit(|shards| items(resume(&build(shards), json)));
        assert_eq!(rest, whole[done..], "after {done}");
        fetched.dedup();
        let needless = fetched.len() - shards_in(&rest).len();
        assert!(needless <= others, "after {done}: {fetched:?}");
    }
}

/// Resumes a pass after each of its items, each time from the checkpoint of the resumed pass
/// before, and now and then runs one to its end.
#[track_caller]
fn assert_resumes_exactly<T: Debug + PartialEq + Send + 'static>(dataset: &Dataset<T>) {
    let whole = items(dataset.epoch(EPOCH));
    assert!(whole.len() > 3);
    let mut json = dataset.epoch(EPOCH).checkpoint().to_json();
    for (done, item) in whole.iter().enumerate() {
        let mut pass = resume(dataset, &json);
        assert_eq!(&pass.next().unwrap().ok(), item, "after {done}");
        json = pass.checkpoint().to_json();
        if done % 4 == 0 {
            assert_eq!(items(pass), whole[done + 1..], "after {done}");
        }
    }
    assert_eq!(resume(dataset, &json).count(), 0);
}

fn shuffled(shards: &Shards) -> Records {
    shards.read(&shards.files().shuffle())
}

fn ranks_open_only_their_own_shards_which_are_dealt_anew() {
    let store = Store::of(&[3; 12]);
    let deal = |epoch| {
        let mut hands = Vec::new();
        for rank in 0..3 {
            let build = |shards: &Shards| seen(&shards.stream_for_rank(36, rank, 3)).seed(5);
            let (ours, mut fetched) = store.visit(|shards| items(build(shards).epoch(epoch)));
            fetched.dedup();
            assert_eq!(ours, items(build(&store.local()).epoch(epoch)));
            assert_eq!(ours.len(), 12);
            assert_eq!(fetched, shards_in(&ours));
            hands.push(fetched);
        }
        let mut all_fetched = hands.concat();
        all_fetched.sort_unstable();
        assert!(all_fetched.into_iter().eq(0..12));
        hands
    };
    assert_ne!(deal(0), deal(1));
}

fn ranks_that_do_not_divide_the_shards_get_each_record_once() {
    for (count, world) in [(5, 3), (6, 4), (2, 3), (1, 4), (3, 1)] {
        let store = Store::of(&vec![12; count]);
        let mut together = Vec::new();
        let mut fetches = 0;
        for rank in 0..world {
            let (ours, mut fetched) = store.visit(|shards| {
                let ours = seen(&shards.stream_for_rank(12 * count, rank, world));
                assert_eq!(ours.len(), Some(12 * count / world));
                all(&ours)
            });
            assert_eq!(ours.len(), 12 * count / world);
            fetched.dedup();
            fetches += fetched.len();
            together.extend(ours);
        }
        // Only a shard between two ranks is fetched once more.
        assert!(fetches < count + world, "{fetches} fetches");
        // A record's draws do not depend on the rank that gets it.
        let mut alone = all(&seen(&store.local().stream_for_rank(12 * count, 0, 1)));
        alone.sort_by_key(|seen| seen.names.clone());
        alone.dedup_by_key(|seen| seen.names.clone());
        together.sort_by_key(|seen| seen.names.clone());
        assert_eq!(together, alone);
    }
}

fn shards_with_fewer_records_than_there_are_ranks_are_divided_fairly() {
    let store = Store::of(&[40; 5]);
    let mut names = BTreeSet::new();
    for rank in 0..64 {
        let ours = seen(&store.local().stream_for_rank(200, rank, 64));
        let ours = names_in(&items(ours.epoch(0)));
        assert_eq!(ours.len(), 4);
        assert!(BTreeSet::from_iter(&ours).len() >= 2, "{ours:?}");
        names.extend(ours);
    }
    assert!(names.len() >= 195, "{} records", names.len());
}

fn unequal_shards_are_cut_or_padded_to_one_length() {
    let store = Store::of(&[2, 9]);
    let mut shares = Vec::new();
    for rank in 0..2 {
        let (ours, mut fetched) =
            store.visit(|shards| items(seen(&shards.stream_for_rank(11, rank, 2)).epoch(0)));
        fetched.dedup();
        assert_eq!(fetched, shards_in(&ours));
        let draws: BTreeSet<_> = ours.iter().flatten().map(|seen| seen.draws[0]).collect();
        assert_eq!(draws.len(), 6);

        let samples = store.local().stream_for_rank(11, rank, 2).decode();
        let batches = samples.batch(6).augment_on(&Device::cpu(), &Augment::new());
        let batch = all(&batches).remove(0);
        let padded = batch.marks().iter().filter(|&&mark| mark == Mark::Padded);
        shares.push((names_in(&ours).join(" "), padded.count()));
    }
    shares.sort();
    let [(short, short_padded), (long, long_padded)] = &shares[..] else {
        panic!("there are two ranks");
    };
    assert!(["0-0 0-1 0-0 0-1 0-0 0-1", "0-1 0-0 0-0 0-1 0-0 0-1"].contains(&&**short));
    assert!(("1-0 1-1 1-2 1-3 1-4 1-5 1-6 1-7 1-8 ".repeat(2)).contains(long));
    assert_eq!([*short_padded, *long_padded], [4, 0]);
}

fn no_record_is_left_out_in_every_epoch() {
    let store = Store::of(&[10, 10, 10, 2]);
    let mut names = BTreeSet::new();
    for rank in 0..4 {
        let ours = seen(&store.local().stream_for_rank(32, rank, 4));
        for epoch in 0..10 {
            names.extend(names_in(&items(ours.epoch(epoch))));
        }
        assert_resumes_exactly(&ours);
    }
    assert_eq!(names.len(), 32);
}

fn a_wrong_number_of_records_gets_a_warning() {
    let store = Store::of(&[12; 4]);
    for world in [1, 2] {
        for (samples, said) in [(48, None), (20, Some("leaves")), (96, Some("repeats"))] {
            let ours = store.local().stream_for_rank(samples, 0, world);
            assert_eq!(all(&ours).len(), samples / world);
            let warnings: Vec<_> = ours.warnings().iter().map(ToString::to_string).collect();
            assert_eq!(warnings.len(), usize::from(said.is_some()), "{warnings:?}");
            assert!(said.is_none_or(|word| warnings[0].contains(word)));
        }
    }
}

fn a_rank_without_records_and_wrong_arguments_are_errors() {
    let store = Store::of(&[2]);
    let shards = store.local();
    let starved = first_error(&shards.stream_for_rank(2, 2, 3));
    assert!(starved.ends_pass());
    assert_says(&starved, &["this rank's shards have no records"]);

    let check = |samples, rank, world| shards.stream_for_rank(samples, rank, world).check();
    assert_refused(check(2, 2, 2), &["stream_for_rank", "rank 2 is not below"]);
    assert_refused(check(2, 0, 0), &["rank 0 is not below"]);
    assert_refused(check(0, 0, 2), &["at least 1"]);
    let out_of_step = shards.stream_for_rank(2, 0, 2).skip_errors(1);
    assert_refused(out_of_step.check(), &["use replace_errors"]);
    let ours = shards.stream_for_rank(2, 0, 1);
    assert_refused(ours.split(0.5, 0), &["stream_for_rank", "other shards"]);
    let evaluated = ours.for_evaluation(&Augment::new(), 2);
    assert_refused(evaluated.check(), &["not be exact", "stream()"]);
}

fn one_ranks_checkpoint_serves_all_ranks_of_as_many() {
    let store = Store::of(&UNEQUAL);
    let build = |rank, world| {
        let ours = store.local().stream_for_rank(50, rank, world);
        seen(&ours.shuffle_buffer(4)).batch(2)
    };
    let (_, saved) = with_checkpoints(build(0, 3).epoch(EPOCH));
    for rank in 0..3 {
        let whole = items(build(rank, 3).epoch(EPOCH));
        assert_eq!(whole.len(), 9);
        for (done, json) in saved.iter().enumerate() {
            assert_eq!(items(resume(&build(rank, 3), json)), whole[done..]);
        }
    }

    let within = Checkpoint::from_json(&saved[4]).unwrap();
    assert_refused(build(0, 2).resume(&within), &["as many ranks as before"]);
    assert_eq!(resume(&build(0, 2), &saved[0]).count(), 13);
    assert_eq!(resume(&build(0, 2), &saved[9]).count(), 0);
}

fn the_mean_of_a_ranks_stream_is_that_of_all_records() {
    let store = Store::of(&[1, 2, 1]);
    let ours = store.local().stream_for_rank(4, 1, 3).decode();
    let (mean, _) = ours.mean_and_std().unwrap();
    assert!((mean[0] * 255.0 - 10.0).abs() < 1e-3, "{mean:?}");
}

fn a_resumed_stream_opens_only_the_shards_that_have_more() {
    let store = Store::of(&UNEQUAL);
    assert_fetches_only_the_rest(&store, 4, |shards| seen(&shuffled(shards)));
    assert_resumes_exactly(&seen(&store.local().stream()));
}

fn a_resumed_buffer_opens_only_the_shards_that_it_holds() {
    let store = Store::of(&UNEQUAL);
    for (size, step) in [(1, 14), (6, 4), (100, 20)] {
        let build = |shards: &Shards| seen(&shuffled(shards).shuffle_buffer(size));
        assert_fetches_only_the_rest(&store, step, build);
        assert_resumes_exactly(&build(&store.local()));
    }

    let twice = |shards: &Shards| seen(&shuffled(shards).shuffle_buffer(5).shuffle_buffer(4));
    assert_fetches_only_the_rest(&store, 9, twice);
    assert_resumes_exactly(&twice(&store.local()));

    // However many of a shard's records the buffer holds, they come from one request.
    let all_held = |shards: &Shards| shards.stream().shuffle_buffer(100);
    let (_, saved) = with_checkpoints(all_held(&store.local()).epoch(0));
    let (_, fetched) = store.visit(|shards| resume(&all_held(shards), &saved[1]).count());
    assert!(fetched.len() > 10 && fetched.is_sorted_by(|one, next| one < next));
}

fn resumed_ranks_and_rounds_open_only_the_shards_that_have_more() {
    let equal = Store::of(&[4; 15]);
    assert_fetches_the_rest_and(2 * CYCLE, &Store::of(&[4; 25]), 10, |shards| {
        seen(&shards.stream_for_rank(100, 1, 2).shuffle_buffer(5))
    });
    assert_fetches_only_the_rest(&equal, 8, |shards| {
        let ours = shards.files().shuffle().shard(1, 3, ShardPolicy::Uneven);
        let rounds = shards.read(&ours).repeat_forever().take(40);
        seen(&rounds.shuffle_buffer(6))
    });
    assert_fetches_only_the_rest(&equal, 35, |shards| {
        seen(
            &shuffled(shards)
                .shuffle_buffer(6)
                .repeat_forever()
                .take(120),
        )
    });

    let padded = equal.local().stream_for_rank(100, 2, 4);
    assert_resumes_exactly(&seen(&padded.shuffle_buffer(7)));

    // Where the records are sharded, all ranks read the same, so any one's checkpoint will do.
    let by_record = |shards: &Shards, rank| {
        let mixed = shuffled(shards).shuffle_buffer(5);
        seen(&mixed.shard(rank, 2, ShardPolicy::Pad))
    };
    let (first, saved) = with_checkpoints(by_record(&equal.local(), 0).epoch(EPOCH));
    let second = items(by_record(&equal.local(), 1).epoch(EPOCH));
    let (rest, fetched) = equal.visit(|shards| items(resume(&by_record(shards, 1), &saved[22])));
    assert_eq!(rest, second[22..]);
    let unfinished = shards_in(&[&first[22..], &second[22..]].concat());
    assert!(fetched.iter().all(|shard| unfinished.contains(shard)));
}

fn resumed_joins_open_only_the_shards_that_have_more() {
    let store = Store::of(&UNEQUAL);
    assert_fetches_only_the_rest(&store, 3, |shards| {
        // Either half has 22 records.
        let left = shards.read(&shards.files().select([0, 1, 2, 3, 4, 5, 7]));
        let right = shards.read(&shards.files().select([6, 8, 9, 10, 11, 12, 13]));
        let pairs = seen(&left).zip(&seen(&right)).shuffle_buffer(4);
        pairs.map(|(left, right)| Seen {
            names: [left.names, right.names].concat(),
            draws: [left.draws, right.draws].concat(),
        })
    });

    // The shards of both parts have the same names, and other lengths.
    let first = Store::of(&[2, 5, 1, 3]);
    let second = Store::of(&[4, 1, 3, 2]);
    let joined = first.local().stream().concat(&second.local().stream());
    assert_resumes_exactly(&seen(&joined.shuffle_buffer(8)));
}

fn resumed_training_opens_only_the_shards_that_have_more() {
    let recipe = Augment::imagenet_train(2);
    let options = FeedOptions::new().device(&Device::cpu()).bad_files(1);
    assert_fetches_the_rest_and(2 * CYCLE, &Store::of(&[2; 24]), 1, |shards| {
        let samples = shards.stream_for_rank(48, 0, 2).map_label(|_| 0);
        let drawn = samples.map_random(|sample, rng| sample.map_label(|_| rng.next_u64()));
        let batches = drawn.for_training_with(&recipe, 4, &options);
        batches.map(|batch| Seen {
            names: batch.names().to_vec(),
            draws: batch.labels().to_vec(),
        })
    });
}

fn stages_that_look_at_records_before_a_buffer_resume_exactly() {
    let store = Store::of(&UNEQUAL);
    let records = store.local().stream();
    let filtered = |records: &Records| records.filter(|sample| !sample.name().ends_with('1'));
    let (kept, _) = records.split(0.3, 1).unwrap();
    for input in [
        filtered(&records),
        filtered(&records.shuffle_buffer(3)),
        records.prefetch(2),
        records.batch(3).unbatch(),
        records.cache(),
        records.skip(5).shard(1, 3, ShardPolicy::Pad),
        kept,
    ] {
        assert_resumes_exactly(&seen(&input.shuffle_buffer(5)));
    }

    // They go back no further than the oldest record in the buffer.
    let build = |shards: &Shards| filtered(&shards.stream()).shuffle_buffer(2);
    let (_, saved) = with_checkpoints(build(&store.local()).epoch(0));
    let (_, fetched) = store.visit(|shards| resume(&build(shards), &saved[30]).count());
    assert!(fetched[0] > 4, "{fetched:?}");
}

fn empty_shards_and_bad_records_resume_exactly() {
    let lengths = [0, 3, 0, 0, 4, 2, 0, 5, 3, 0];
    let store = Store::of(&lengths);
    let build = |shards: &Shards| seen(&shards.clone().allow_missing().stream().shuffle_buffer(4));
    assert_resumes_exactly(&build(&store.local()));

    // A checksum spoils one record of a TFRecord, which then has another id than a sound one.
    let folder = tempfile::tempdir().unwrap();
    let sound = Store::of(&[3; 8]);
    let samples = sound.local().stream().map_label(|_| 0);
    let writer = feedline::TfRecordWriter::new(folder.path().join("a"));
    let paths = writer.samples_per_shard(3).write(samples.epoch(0)).unwrap();
    for path in paths.iter().step_by(2) {
        let mut bytes = std::fs::read(path).unwrap();
        bytes[20] ^= 1;
        write(path, bytes);
    }
    let shards = Shards::tfrecord(folder.path().join("a-*")).unwrap();
    let damaged = shards.interleave(2, 2).stream();
    assert_eq!(damaged.epoch(0).filter(Result::is_err).count(), 4);
    let (kept, _) = damaged.split(0.4, 2).unwrap();
    assert_resumes_exactly(&seen(&kept.shuffle_buffer(6)));
    assert_resumes_exactly(&seen(&damaged.shuffle_buffer(6).replace_errors(4)));
    assert_resumes_exactly(&seen(&damaged.shuffle_buffer(6)).batch(3));
}

fn a_checkpoint_without_a_shortcut_resumes_and_gains_one() {
    let store = Store::of(&UNEQUAL);
    for size in [None, Some(5)] {
        let build = |shards: &Shards| match size {
            Some(size) => seen(&shuffled(shards).shuffle_buffer(size)),
            None => seen(&shuffled(shards)),
        };
        let dataset = build(&store.local());
        let (whole, saved) = with_checkpoints(dataset.epoch(EPOCH));
        let (start, rest) = saved[30].split_once(" shortcut=").unwrap();
        let end = &rest[rest.find("\",\"epoch\"").unwrap()..];
        for word in ["", " shortcut=unreadable"] {
            let (items, later) = with_checkpoints(resume(&dataset, &[start, word, end].concat()));
            assert_eq!(items, whole[30..]);
            assert_eq!(later[1..], saved[31..]);
        }
    }
}

fn a_shard_of_another_length_ends_a_resumed_pass() {
    for (buffer, len) in [(1, 1), (100, 1), (100, 7)] {
        let store = Store::of(&[6, 6]);
        let build = |shards: &Shards| shards.stream().shuffle_buffer(buffer);
        let (_, saved) = with_checkpoints(build(&store.local()).epoch(0));
        store.bodies.lock().unwrap()[1] = shard_of(1, len);
        let (error, _) = store.visit(|shards| {
            let mut pass = resume(&build(shards), &saved[4]);
            pass.find_map(Result::err).unwrap()
        });
        assert!(error.ends_pass() && error.kind() == ErrorKind::Checkpoint);
        assert_says(&error, &["1.tar", "another number of records"]);
    }
}

fn a_checkpoint_stays_small_over_many_shards() {
    let store = Store::of(&UNEQUAL);
    let shards = store.local();
    let many = shards.read(&shards.files().repeat(100).shuffle());
    // The larger buffer holds all 1,400 shards, which are more than a checkpoint has lengths for.
    for (buffer, done, most_bytes) in [(10, 4300, 1000), (5000, 10, 8000)] {
        let mixed = seen(&many.shuffle_buffer(buffer)).take(done + 100);
        let mut pass = mixed.epoch(0);
        pass.nth(done).unwrap().unwrap();
        let json = pass.checkpoint().to_json();
        assert!(json.len() < most_bytes, "{} bytes", json.len());
        assert_eq!(items(resume(&mixed, &json)), items(pass));
    }
}
