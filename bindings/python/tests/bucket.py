"""A server on loopback that answers as S3 does, and counts what it sends."""

import hashlib
import io
import random
import tarfile
import threading
from collections import Counter
from http.server import ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape

from loopback import QuietHandler

from feedline import Remote

KEY_ID = "dummy-key-id"
SECRET = "dummy-s3same"
MIB = 1 << 20


def tar_of(shard, records, record_bytes=100, seed=0):
    """Returns a WebDataset shard. Its images are noise, and are never decoded."""
    draws = random.Random(f"{shard} {seed}")
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for number in range(records):
            fields = {"jpg": draws.randbytes(record_bytes), "cls": b"%d" % (number % 3)}
            for field, data in fields.items():
                member = tarfile.TarInfo(f"{shard}_{number}.{field}")
                member.size = len(data)
                tar.addfile(member, io.BytesIO(data))
    return file.getvalue()


class Bucket(ThreadingHTTPServer):
    """Serves `objects` as the bucket "data", which is also a web server's /data/."""

    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.objects = {}
        self.sent = Counter()
        self.requests = []
        self.sends_ranges = True
        self.validators = {"ETag", "Last-Modified"}
        self.page_size = 1000
        # The status with which a listing of each of these prefixes is refused.
        self.refused_listings = {}
        # It is called before each download, with the key and the first byte. It may
        # wait, or return a status to refuse with.
        self.before_get = lambda key, start: None
        self.lock = threading.Lock()
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def remote(self, pattern, **settings):
        options = {
            "endpoint": self.endpoint,
            "region": "us-east-1",
            "access_key_id": KEY_ID,
            "secret_access_key": SECRET,
        }
        return Remote(f"s3://data/{pattern}", options, **settings)

    def upload(self, folder, prefix=""):
        for path in folder.rglob("*"):
            if path.is_file():
                key = prefix + path.relative_to(folder).as_posix()
                self.objects[key] = path.read_bytes()

    def download(self, folder):
        for key, data in self.objects.items():
            (folder / key).parent.mkdir(parents=True, exist_ok=True)
            (folder / key).write_bytes(data)

    def sizes(self):
        return {key: len(data) for key, data in self.objects.items()}

    def handle_error(self, *_):
        """Clients are killed, and leave in the middle of replies."""


def etag(data):
    return f'"{hashlib.md5(data).hexdigest()}"'


class Handler(QuietHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        bucket = self.server
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        key = unquote(url.path).removeprefix("/data").removeprefix("/")
        bucket.requests.append((self.command, key))
        if status := bucket.refused_listings.get(query.get("prefix")):
            return self.reply(status)
        if "list-type" in query:
            return self.reply(200, self.listing(query))
        asked = self.headers["Range"] if bucket.sends_ranges else None
        first, _, last = (asked or "bytes=0-").removeprefix("bytes=").partition("-")
        if self.command == "GET" and (status := bucket.before_get(key, int(first))):
            return self.reply(status)
        if key not in bucket.objects:
            return self.reply(404)

        data = bucket.objects[key]
        tag = etag(data)
        second = int(tag[1:5], 16)
        clock = f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}"
        known = {"ETag": tag, "Last-Modified": f"Wed, 01 Jan 2020 {clock} GMT"}
        headers = {name: known[name] for name in bucket.validators}
        body = data[int(first) : int(last) + 1 if last else None]
        if asked:
            end = int(first) + len(body) - 1
            headers["Content-Range"] = f"bytes {first}-{end}/{len(data)}"
        if self.command == "GET":
            with bucket.lock:
                bucket.sent[key] += len(body)
        return self.reply(206 if asked else 200, body, headers)

    do_HEAD = do_GET

    def listing(self, query):
        prefix = query.get("prefix", "")
        entries = {}
        for key, data in self.server.objects.items():
            if not key.startswith(prefix):
                continue
            name, slash, _ = key.removeprefix(prefix).partition("/")
            if slash and "delimiter" in query:
                folder = f"{prefix}{name}/"
                fields = f"<Prefix>{escape(folder)}</Prefix>"
                entries[folder] = f"<CommonPrefixes>{fields}</CommonPrefixes>"
            else:
                fields = f"<Key>{escape(key)}</Key><Size>{len(data)}</Size>"
                entries[key] = f"<Contents>{fields}<ETag>{etag(data)}</ETag></Contents>"
        start = int(query.get("continuation-token", 0))
        end = start + self.server.page_size
        page = [entries[name] for name in sorted(entries)[start:end]]
        if end < len(entries):
            page.append(f"<NextContinuationToken>{end}</NextContinuationToken>")
        return f"<ListBucketResult>{''.join(page)}</ListBucketResult>".encode()
