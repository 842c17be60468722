# From the clone: conda env create -f environment.yml && conda activate baypass-scan
name: baypass-scan
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pip
  - pip:
      - --constraint constraints.txt
      - .
