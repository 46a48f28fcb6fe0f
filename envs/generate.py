"""Writes the conda environment files. Run it after a change to the dependencies or their versions.

Snakemake rebuilds an environment only when its own file changes, so they spell the versions out.
"""

import tomllib
from pathlib import Path

import yaml
from packaging.requirements import Requirement

FOLDER = Path(__file__).parent
HEADER = "# Written by generate.py from constraints.txt and pyproject.toml. Do not edit.\n"
PYTHON = "3.11"


def environments() -> dict[Path, str]:
    pins = _pins_that_jobs_need()
    torch = pins.pop("torch")
    return {
        FOLDER / "cpu.yaml": _environment(
            [torch.replace("torch", "pytorch-cpu")], [*pins.values()]
        ),
        # Unlike conda-forge's CUDA build, the wheel installs on a login node that has no GPU.
        FOLDER / "cuda.yaml": _environment([], [*pins.values(), torch]),
    }


def _pins_that_jobs_need() -> dict[str, str]:
    project = tomllib.loads((FOLDER.parent / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    used = "peers", "pretrained", "pipeline", "minatar"
    wanted = project["dependencies"] + [each for extra in used for each in extras[extra]]
    names = sorted(Requirement(each).name for each in wanted)
    lines = (FOLDER / "constraints.txt").read_text().lower().splitlines()
    pins = {line.partition("==")[0]: line for line in lines}
    return {
        name: pins[name] for name in names if not name.startswith(("snakemake", project["name"]))
    }


def _environment(conda: list[str], pip: list[str]) -> str:
    dependencies = [f"python={PYTHON}", *conda, "pip", {"pip": pip}]
    # No `nodefaults`: conda 26.7 fetches it as a channel, which a mirror does not have.
    return HEADER + yaml.safe_dump({"channels": ["conda-forge"], "dependencies": dependencies})


if __name__ == "__main__":
    for path, text in environments().items():
        path.write_text(text)
