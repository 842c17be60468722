// Numbers sort by their data-value, text sorts naturally (chr2 before chr10), and empty cells go last.
const collator = new Intl.Collator(undefined, { numeric: true });

function compare(a, b) {
  return "value" in a.dataset
    ? Number(a.dataset.value) - Number(b.dataset.value)
    : collator.compare(a.textContent, b.textContent);
}

for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";

    const body = heading.closest("table").tBodies[0];
    const cells = [...body.rows].map((row) => row.cells[heading.cellIndex]);
    cells.sort((a, b) => !a.textContent - !b.textContent || sign * compare(a, b));
    body.append(...cells.map((cell) => cell.parentElement));
  });
}

document.querySelector("#search").addEventListener("input", ({ target }) => {
  for (const row of document.querySelectorAll("#candidates tbody tr")) {
    row.hidden = !row.textContent.toLowerCase().includes(target.value.toLowerCase());
  }
});
