# Written by generate.py from constraints.txt and pyproject.toml. Do not edit.
channels:
- conda-forge
dependencies:
- python=3.11
- pytorch-cpu==2.13.0
- pip
- pip:
  - ale-py==0.12.1
  - captum==0.9.0
  - filelock==3.32.7
  - gpytorch==1.15.2
  - gymnasium==1.4.0
  - h5py==3.16.0
  - jinja2==3.1.6
  - matplotlib==3.11.2
  - minigrid==3.3.0
  - mujoco==4.2.0
  - numba==0.68.1
  - numpy==2.4.6
  - opencv-python-headless==5.1.0.95
  - pandas==2.3.3
  - pydantic==2.14.4
  - pyyaml==6.0.5
  - safetensors==0.8.0
  - scipy==1.17.1
  - tianshou==2.1.0
  - tqdm==4.70.2
