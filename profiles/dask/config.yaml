# Scan the chunks on Dask workers: on this machine, or wherever the config's `dask` section says.
cores: all
retries: 1

# The workflow takes this as its sign. A `config` entry would be lost to any --config on the command line.
set-resource-scopes:
  dask: global
