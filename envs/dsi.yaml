# The environment that the rules name. Jobs run in the Python that runs Snakemake.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
