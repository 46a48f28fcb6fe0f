# The environment that the rules name. Snakemake's own must be activated too: see docs/pipeline.md.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
