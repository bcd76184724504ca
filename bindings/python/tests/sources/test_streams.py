"""A stream fetches only its rank's shards, and on a resume those that have more."""

import io
import pickle
import tarfile

import pytest
from conftest import png
from loopback import QuietHandler, serving

import feedline
from feedline import Augment, Device, Shards

SHARDS = 12
RECORDS = 4
SAMPLES = SHARDS * RECORDS
RECIPE = Augment().brightness((-0.2, 0.2))


class Store:
    """The same shards in a folder and on a server. Record 2 of shard 7 is `7-2`."""

    def __init__(self, folder):
        self.folder = folder
        self.url = None
        self.paths = []
        self.visits = 0

    def local(self):
        return self._shards(self.folder)

    def remote(self):
        """Gives the shards new URLs, whose requests `fetched` tells."""
        self.visits += 1
        return self._shards(f"{self.url}/{self.visits}")

    def fetched(self):
        parts = [path.removesuffix(".tar").split("/") for path in self.paths]
        return sorted({int(n) for _, visit, n in parts if int(visit) == self.visits})

    def _shards(self, folder):
        return Shards.webdataset(f"{folder}/{{0..{SHARDS - 1}}}.tar").interleave(2)


def write_shard(path, shard):
    with tarfile.open(path, "w") as archive:
        for nth in range(RECORDS):
            for extension, body in [("png", png(9 * shard + 50)), ("cls", b"1")]:
                member = tarfile.TarInfo(f"{shard}-{nth}.{extension}")
                member.size = len(body)
                archive.addfile(member, io.BytesIO(body))


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path)
    for shard in range(SHARDS):
        write_shard(tmp_path / f"{shard}.tar", shard)

    class Handler(QuietHandler):
        def do_GET(self):
            store.paths.append(self.path)
            body = (tmp_path / self.path.split("/")[-1]).read_bytes()
            self.reply(200, body)

    with serving(Handler) as store.url:
        yield store


def for_training(samples):
    return samples.label("cls").for_training(RECIPE, 3, seed=1, device=Device.cpu())


def seen(batch):
    return list(batch.names), batch.images.tobytes()


def shards_in(batches):
    return sorted({int(name.split("-")[0]) for names, _ in batches for name in names})


def test_each_rank_fetches_its_own_shards_though_it_is_told_late(store, monkeypatch):
    fetched = []
    for rank in range(3):
        with monkeypatch.context() as launcher:
            batches = for_training(store.remote().stream_for_rank(SAMPLES))
            launcher.setenv("RANK", str(rank))
            launcher.setenv("WORLD_SIZE", "3")
            assert len(batches) == 6
            ours = [seen(batch) for batch in batches]
            assert store.fetched() == shards_in(ours)
            fetched += store.fetched()
        told = for_training(store.local().stream_for_rank(SAMPLES, rank, 3))
        assert ours == [seen(batch) for batch in pickle.loads(pickle.dumps(told))]
    assert sorted(fetched) == list(range(SHARDS))


def test_a_ranks_stream_is_not_for_evaluation(store):
    with pytest.raises(feedline.InvalidError, match=r"not be exact.*stream\(\)"):
        store.local().stream_for_rank(SAMPLES).label("cls").for_evaluation(RECIPE, 3)


def test_a_rank_that_is_not_known_is_an_error(store, monkeypatch):
    with pytest.raises(feedline.InvalidError, match="both rank and world"):
        store.local().stream_for_rank(SAMPLES, rank=1)
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(feedline.InvalidError, match="stream_for_rank: WORLD_SIZE is 2"):
        iter(store.local().stream_for_rank(SAMPLES))


@pytest.mark.parametrize(
    "stream",
    [
        lambda shards: shards.stream_for_rank(SAMPLES, 0, 1),
        lambda shards: shards.read(shards.files().shuffle()),
    ],
)
def test_a_loaded_state_fetches_only_the_shards_that_have_more(store, stream):
    def build(shards):
        samples = stream(shards).label("cls").shuffle_buffer(5).decode()
        return samples.batch(3).augment_on(Device.cpu(), RECIPE).prefetch()

    unbroken = build(store.local())
    steps = [(seen(batch), unbroken.state_dict()) for batch in unbroken]
    for done, (_, state) in enumerate(steps, 1):
        resumed = build(store.remote())
        resumed.load_state_dict(state)
        rest = [seen(batch) for batch in resumed.epoch(0)]
        assert rest == [batch for batch, _ in steps[done:]]
        assert store.fetched() == shards_in(rest)


def test_the_torch_loader_has_a_length_and_one_state_serves_all_ranks(store):
    pytest.importorskip("torch")
    from feedline.torch import DataLoader

    def loader(rank):
        samples = store.local().stream_for_rank(SAMPLES, rank, 5)
        return DataLoader(for_training(samples))

    first = loader(0)
    assert (len(first), len(first.dataset)) == (4, SAMPLES)
    states = [first.state_dict() for _ in first]
    for rank in range(5):
        whole = [images.tolist() for images, _ in loader(rank)]
        assert [len(images) for images in whole] == [3, 3, 3, 1]
        resumed = loader(rank)
        resumed.load_state_dict(states[1])
        assert [images.tolist() for images, _ in resumed] == whole[2:]
