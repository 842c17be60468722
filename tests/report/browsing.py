"""Reading and working a report's plots and tables in the browser."""

from playwright.sync_api import expect

from tests.report.study import table

expect.set_options(timeout=60_000)

# Where a point of a plot lies in the window, and what the plot shows.
VIEW = "(id) => Bokeh.index.roots.find((view) => view.el.parentElement?.id === id)"
PIXEL = f"""([id, x, y]) => {{
  const {{ el, frame }} = ({VIEW})(id), corner = el.getBoundingClientRect();
  return [corner.left + frame.x_scale.compute(x), corner.top + frame.y_scale.compute(y)];
}}"""
SHOWN = f"""(id) => {{
  const {{ x_range, renderers, below }} = ({VIEW})(id).model;
  return {{
    range: [x_range.start, x_range.end],
    ticks: [...(below[0].major_label_overrides.values?.() ?? [])].map((label) => label.text),
    glyphs: renderers.map(({{ glyph, data_source }}) => ({{ type: glyph.type, ...data_source.data }})),
  }};
}}"""


def drawn_in(page, plot):
    expect(page.locator(f"#{plot}")).to_have_attribute("aria-busy", "false")
    return page.evaluate(SHOWN, plot)


def glyphs(page, plot, kind):
    return [glyph for glyph in drawn_in(page, plot)["glyphs"] if glyph["type"] == kind]


def downloaded(page, section):
    page.wait_for_timeout(110)  # Chromium drops the eleventh download within a second
    with page.expect_download() as download:
        page.click(f"#{section} .download")
    path = download.value.path()
    return table(path.parent, path.name)


def pixel(page, plot, x, y):
    # The page scrolls to a locus once it is drawn.
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    page.locator(f"#{plot}").scroll_into_view_if_needed()
    return page.evaluate(PIXEL, [plot, x, y])


def zoom_to(page, text):
    page.fill("#zoom-to input", text)
    page.press("#zoom-to input", "Enter")
    return drawn_in(page, "manhattan")["range"]


def limit(page, name):
    return page.locator("#snps").get_by_label(name, exact=True)


def column(page, section, heading):
    index = page.locator(f"#{section} th").all_inner_texts().index(heading)
    return page.locator(f"#{section} td:nth-child({index + 1})").all_text_contents()
