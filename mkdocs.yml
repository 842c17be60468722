site_name: baypass-scan
strict: true
use_directory_urls: false
exclude_docs: "*.py*"

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false
extra_css: [site.css]

markdown_extensions:
  # Formulas become MathML, so the site needs no network.
  - l2m4m:LaTeX2MathMLExtension
  # GitHub's anchors, so that links also work in the plain files.
  - toc:
      permalink: true
      slugify: !!python/name:markdown.extensions.toc.slugify_unicode

nav:
  - README.md
  - tutorial.md
  - How to:
      - how-to/install.md
      - how-to/study.md
      - how-to/covariates.md
      - how-to/replicates.md
      - how-to/contig-groups.md
      - how-to/run.md
      - how-to/findings.md
      - how-to/salmon.md
      - how-to/models.md
      - how-to/offset.md
      - how-to/clusters.md
      - how-to/simulate.md
      - how-to/python.md
      - how-to/from-baypass.md
      - how-to/phylo.md
  - Reference:
      - reference/config.md
      - reference/commands.md
      - reference/genotypes.md
      - reference/tables.md
      - reference/filters.md
      - reference/results.md
      - reference/columns.md
      - reference/report.md
      - reference/python.md
      - reference/n_baypass.md
  - Methods:
      - methods/README.md
      - methods/models.md
      - methods/first-pass.md
      - methods/sampler.md
      - methods/p-values.md
      - methods/loci.md
      - methods/clines.md
      - methods/contig-groups.md
      - methods/after-the-scan.md
      - methods/calibration.md
      - methods/power.md
      - methods/speed.md
      - methods/baypass.md
      - methods/import.md
      - methods/phylo.md
  - contributing.md
