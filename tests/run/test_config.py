import re
from pathlib import Path

import pytest

from baypass_core.config.reading import load_config
from baypass_core.config.run import Config
from baypass_core.errors import InputError

NEEDED = "genotypes: g.txt\npopulations: p.tsv\n"
TWO = "covariates: [a, b]\n"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("covariate: [a]", 3, "unknown key covariate; did you mean covariates?"),
        ("popmap: x.txt", 3, "unknown key popmap; did you mean samples?"),
        ("pool_size: 100", 3, "unknown key pool_size; pool sizes go in the populations table"),
        ("filters: {min_maf:0.1}", 3, "unknown key filters.min_maf:0.1; YAML needs a space"),
        ("filters:\n  min_count: 2\n  maf: 0.1", 5, "unknown key filters.maf"),
        ("seed: 1\nseed: 2", 4, "seed is already set on line 3"),
        ("seed: -1", 3, "seed: input should be greater than or equal to 0, not -1"),
        ("chunk_size: 0", 3, "chunk_size: input should be greater"),
        ("models: [is]", 3, "models: input should be 'std' or 'aux', not 'is'"),
        ("pi_prior: [1]", 3, "pi_prior needs two values"),
        ("pi_prior: [1, .nan]", 3, "pi_prior: input should be a finite number"),
        ("beta_range: [0.3, -0.3]", 3, "beta_range: the lower limit must come first"),
        ("slurm: {account: 'a; rm b'}", 3, "slurm.account: string should match"),
        ("covariates: [a\nseed: 2", 4, "this is not valid YAML"),
        ("models: [std]", 3, "models: needs covariates"),
        ("beta_range: [-1, 1]", 3, "beta_range: needs covariates"),
        (TWO + "ising: 1", 4, "ising: needs aux among models"),
        (TWO + "inclusion_prior: [1, 1]", 4, "inclusion_prior: needs aux"),
        (TWO + "models: aux\njoint_aux: true\nising: 1", 6, "ising: takes one covariate at a time"),
        ("covariates: a\nmodels: aux\njoint_aux: true", 5, "joint_aux: needs at least two covariates"),
        ("omega: o.txt\nrho: 3", 4, "rho: shapes the estimate of Ω, but omega is given"),
        ("omega: o.txt\ndiagonal_omega: true", 4, "diagonal_omega: shapes"),
        ("omega: o.txt\npi_prior: [1, 1]\nmax_sweeps: 500", 5, "max_sweeps: limits the first pass"),
        (
            "omega: o.txt\npi_prior: [1, 1]\nfit_snps: {count: 9}\nneutral_omega: false",
            5,
            "fit_snps: does nothing",
        ),
        ("paper_algorithm: 2", 3, "paper_algorithm: needs sampler: paper"),
        ("sampler: paper\ndevice: cuda", 4, "device: cannot go with sampler: paper"),
        ("sampler: paper\nchunk_size: 10", 4, "chunk_size: cannot go with sampler: paper"),
        ("slurm: {gpu_partition: gpu}", 3, "slurm: gpu_partition needs device: cuda"),
        ("dask: {scheduler: 'tcp://127.0.0.1:1', workers: 2}", 3, "dask: a running scheduler has its own"),
        ("dask: {interface: ib0}", 3, "dask: interface needs cluster: slurm"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, text, line, cause):
    (tmp_path / "c.yaml").write_text(NEEDED + text)
    with pytest.raises(InputError, match=re.escape(f"c.yaml, line {line}: {cause}")):
        load_config(tmp_path / "c.yaml")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "a config is a list of lines like"),
        (b"genotypes: g", "populations is missing"),
        (b"genotype: g\npopulations: p", "did you mean genotypes"),
        (b"genotypes: \xe9t\xe9", "saved as UTF-8"),
        (b"seed: 2024-13-01", "a value cannot be read .month must be"),
        (b"seed: " + b"[" * 5000 + b"]" * 5000, "nested too deeply: the limit is 20 levels"),
        (b"seed: &a [*a]", "aliases repeat too much"),
        (
            b"a0: &0 x\n" + b"".join(b"a%d: &%d [*%d, *%d]\n" % (i + 1, i + 1, i, i) for i in range(40)),
            "aliases repeat",
        ),
        (b"#" * 250_001, "too large for a config"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_file_that_is_no_config(tmp_path, content, cause):
    (tmp_path / "c.yaml").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        load_config(tmp_path / "c.yaml")


def test_a_config_as_people_write_it(tmp_path):
    text = "genotypes: ~/g.txt\r\npopulations: p.tsv\r\ncovariates: 2050\r\nmodels:\r\nrho: 1\r\nomega: o\r\n"
    (tmp_path / "c.yaml").write_bytes((text + "slurm: {account: 1234}\r\n").encode("utf-8-sig"))
    config = load_config(tmp_path / "c.yaml")
    assert config.genotypes == [Path.home() / "g.txt"]
    assert (config.covariates, config.models, config.slurm.account) == (["2050"], [], "1234")
    assert Config.model_validate(config.model_dump(mode="json")) == config


def test_the_files_that_a_config_names():
    masks = {"filters": {"regions": "r.bed"}, "fit_snps": {"regions": "r.bed", "exclude_regions": "x.bed"}}
    config = Config(genotypes=["1.vcf", "2.vcf"], populations="p", samples="p", annotation="a.gff", **masks)
    assert sorted(map(str, config.files)) == ["1.vcf", "2.vcf", "a.gff", "p", "r.bed", "x.bed"]


def test_a_misplaced_key_and_a_wrong_folder_get_hints(tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("genotypes: only_here.txt\npopulations: p.tsv\nmin_maf: 0.05\n")
    with pytest.raises(InputError, match="min_maf; it belongs under filters"):
        load_config(config)
    config.write_text("genotypes: only_here.txt\npopulations: p.tsv\n")
    (tmp_path / "only_here.txt").touch()
    with pytest.raises(InputError, match=f"Run from {tmp_path}"):
        load_config(config)
