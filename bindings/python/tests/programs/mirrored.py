"""Reads two shuffled epochs of one rank's samples, and prints their names as JSON.

mirrored.py PICKLED_LOCATION indexed|stream RANK WORLD
"""

import json
import pickle
import sys

import feedline

location, method, rank, world = sys.argv[1:]
shards = feedline.Shards.webdataset(pickle.loads(bytes.fromhex(location)))
samples = shards.indexed().shuffle() if method == "indexed" else shards.stream()
samples = samples.shard(int(rank), int(world), "pad")
print(json.dumps([[sample.name for sample in samples.epoch(n)] for n in range(2)]))
