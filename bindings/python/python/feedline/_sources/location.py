"""Paths and URLs."""

import os
from dataclasses import dataclass, field

from feedline._arguments import PathLike
from feedline._replay import anchored


@dataclass(frozen=True)
class Remote:
    """A URL with options. No error or repr shows a secret.

    The URL starts with http://, https://, s3://, gs://, az:// or
    hf://datasets/OWNER/NAME/.

    `options` are the `object_store` crate's, such as "endpoint" and "region". S3 also
    takes "profile", Azure "connection_string", and the Hub "endpoint" and "token".
    `headers` go with every request. A server may send nothing for `timeout` seconds,
    and a read is tried again `retries` times in a row.
    """

    url: str = field(repr=False)
    options: dict[str, str] = field(default_factory=dict, repr=False)
    timeout: float = 30.0
    retries: int = 8
    headers: dict[str, str] | None = field(default=None, repr=False, kw_only=True)


Location = PathLike | Remote


def checked(location: Location) -> Location:
    if not isinstance(location, str | os.PathLike | Remote):
        raise TypeError(
            "a location is one path, URL or pattern, such as 'train-*'; got "
            f"{type(location).__name__}"
        )
    return location


def recorded(location: Location) -> Location:
    """Returns a location that means the same in any working directory."""
    return location if isinstance(location, Remote) else anchored(location)
