"""Take the tutorial's pictures again, from its finished run: python -m docs.screenshots OUTDIR"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

PICTURES = Path(__file__).with_name("pictures")
outdir = Path(sys.argv[1]).resolve()

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
    page = browser.new_page(viewport={"width": 1100, "height": 1200}, offline=True)
    page.goto((outdir / "report.html").as_uri() + "#locus=3")
    page.wait_for_selector("[aria-busy=true]", state="detached")
    for part in ("summary", "manhattan", "locus"):
        page.locator(f"#{part}").screenshot(path=PICTURES / f"{part}.png", style="nav { visibility: hidden }")
