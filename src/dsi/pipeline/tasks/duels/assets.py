"""The six files of openai/multiagent-competition. They have no licence, so users fetch them."""

import hashlib
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

from dsi.errors import DsiError
from dsi.runtime.files import atomic_output, require_file

UPSTREAM = (
    "https://raw.githubusercontent.com/openai/multiagent-competition"
    "/b2e081a192429913b7d21a89525901d59c85e7f3"
)
_SCENES = "gym-compete/gym_compete/new_envs/assets"
_MORE_BYTES_THAN_ANY = 2**21
_TIMEOUT_SECONDS = 60


class Asset(NamedTuple):
    upstream_path: str
    sha256: str


ASSETS = {
    "you-shall-not-pass.xml": Asset(
        f"{_SCENES}/world_body.humanoid_body.humanoid_body.xml",
        "e0347e6c8d2ffcde052b508ee5529ae9da74e31de112969dd81ab30315e41ab8",
    ),
    "kick-and-defend.xml": Asset(
        f"{_SCENES}/world_body_football.humanoid_body.humanoid_body.xml",
        "ee92b0bd1416c00b9f48fbd27f95e7b513468e30645e803125ba9769eadf2bef",
    ),
    "blocker.pkl": Asset(
        "agent-zoo/you-shall-not-pass/agent1_parameters-v1pkl",  # upstream lacks the dot
        "eba00a1165b7b17f32b33d3e1062da1a0b2c4b822b76718db4f207cbcef64b7e",
    ),
    "runner.pkl": Asset(
        "agent-zoo/you-shall-not-pass/agent2_parameters-v1.pkl",
        "4918ddfca5828c2455c75e7b9def6a801567abc5b68cad34e038c22c2fbfdf6a",
    ),
    "kicker.pkl": Asset(
        "agent-zoo/kick-and-defend/kicker/agent1_parameters-v1.pkl",
        "4f3f79909cc13960637672e8065fa3c6f38a68ee23703741f5dda6dbc0548fef",
    ),
    "keeper.pkl": Asset(
        "agent-zoo/kick-and-defend/defender/agent2_parameters-v1.pkl",
        "525689ed9bf5e0bd99b84624781760f2de7faa41638c82bab674322bd85093ed",
    ),
}


def is_address(source: str) -> bool:
    return source.startswith(("http://", "https://"))


def fetch(source: str, folder: Path) -> None:
    """Fill `folder` from an address or a clone, once all six files have proved right."""
    contents = {
        name: _download(f"{source.rstrip('/')}/{asset.upstream_path}", asset)
        if is_address(source)
        else _read(Path(source, asset.upstream_path).expanduser(), asset)
        for name, asset in ASSETS.items()
    }
    for name, content in contents.items():
        with atomic_output(folder / name) as scratch:
            scratch.write_bytes(content)


def read_asset(folder: Path, name: str) -> bytes:
    """One of the files that `fetch` wrote."""
    return _read(folder / name, ASSETS[name])


def _read(path: Path, asset: Asset) -> bytes:
    require_file(path)
    with path.open("rb") as file:
        return _checked(file.read(_MORE_BYTES_THAN_ANY), asset, str(path))


def _download(address: str, asset: Asset) -> bytes:
    try:
        with urlopen(address, timeout=_TIMEOUT_SECONDS) as response:
            return _checked(response.read(_MORE_BYTES_THAN_ANY), asset, address)
    except (OSError, HTTPException) as error:
        raise DsiError(
            f"{address}: the download failed ({error}); without a network, set mujoco.source to a"
            " clone of openai/multiagent-competition"
        ) from None


def _checked(content: bytes, asset: Asset, origin: str) -> bytes:
    if hashlib.sha256(content).hexdigest() != asset.sha256:
        raise DsiError(f"{origin}: not the published file: its SHA-256 is not {asset.sha256}")
    return content
