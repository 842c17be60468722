usage:
  desc: |
    The rules call the `baypass-scan` Python package, so install it first, from a clone with `pip install .`.
    For conda, create the environment `baypass-scan` from the clone's `environment.yml`.
  software-stack-deployment:
    conda: false
    apptainer: false
    apptainer+conda: false
  report: false
