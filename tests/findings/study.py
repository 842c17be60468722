"""The names and the truth of the study behind the `reported` fixture, and ways to look at its results."""

import html
import json
import os
import re
import shutil
import subprocess

import polars as pl
import pytest

SNPS = 1_200
PLANTED = list(range(300, 312))
POPULATIONS = ["<b>bold</b>", r"$\frac{$", "=1+1", "007", "Ås & Ö", "東京", "_hidden", "x" * 200]
COVARIATES = ["<img src=x onerror=document.title=1>", "../$(touch made) ^.*$"]
HABITAT = "{{ 7 * 7 }}"
CONTIGS = ["</td><i>chr$1$", "@chr2"]
GENE = "=</script>$g^$"

OFFLINE_CHROMIUM = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]
PROBE = """<script>
const problems = [];
for (const type of ["error", "securitypolicyviolation"])
  addEventListener(type, (e) => problems.push(e.type), true);
const all = (selector) => [...document.querySelectorAll(selector)];
addEventListener("load", () => {
  const answer = (() => { SCRIPT })();
  document.body.textContent = JSON.stringify({ answer, problems });
});
</script>"""


def in_browser(report, script, scratch):
    """Open the report in Chromium, away from its folder, and return what `script` does once it has loaded."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("needs chromium")
    page = scratch / "page.html"
    probe = PROBE.replace("SCRIPT", script)
    page.write_text(report.read_text("utf-8").replace("<title>", f"{probe}<title>", 1), "utf-8")
    # Chromium does not start as root with its sandbox on.
    as_root = ["--no-sandbox"] * (os.geteuid() == 0)
    command = [chromium, *OFFLINE_CHROMIUM, *as_root, f"--user-data-dir={scratch / 'profile'}", "--dump-dom"]
    dom = subprocess.run(
        [*command, page.as_uri()], capture_output=True, check=True, timeout=300
    ).stdout.decode()
    result = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert result["problems"] == []
    return result["answer"]


def table(folder, name):
    return pl.read_csv(folder / name, separator="\t", null_values="NA", infer_schema_length=None)
