// The table of loci and the table of SNPs, on DataTables.

import { jQuery } from "datatables";
import {
  genes,
  hits,
  listedSnps,
  loci,
  locusHeadings,
  parseNumber,
  parsePlace,
  rises,
  trackOf,
  tracks,
} from "data";
import {
  $,
  counted,
  download,
  element,
  fixed,
  go,
  locusLink,
  offer,
  probability,
  snpLink,
  spanOf,
  whole,
} from "page";

const DataTable = jQuery.fn.dataTable;
const [ROWS, PRINTED_ROWS, LONG_WORD] = [10, 200, 12];

// Numbers sort by value, text naturally (chr2 before chr10), and empty cells go last either way.
const collator = new Intl.Collator("en", { numeric: true });
const compare = (a, b) => (typeof a === "number" ? a - b : collator.compare(a, b));
const inOrder = (sign) => (a, b) => (a === "" || b === "" ? (a === "") - (b === "") : sign * compare(a, b));
DataTable.type("value", "order", { asc: inOrder(1), desc: inOrder(-1) });

// A column has a name for downloads, a heading, a function that reads it, and a format if it holds numbers.
// One without a heading is only downloaded. A `note` gives words to put under a number.
const column = (name, title, read, format) => ({ name, title, read: (row) => read(row) ?? null, format });
const own = (name, title, format) => column(name, title, (row) => row[name], format);
const ofSnp = (name, title, format) => column(name, title, (row) => row.snp[name], format);
const NOT_SIGNIFICANT = "not significant";

const LOCUS_COLUMNS = [
  { ...own("locus", "Locus", String), note: (locus) => (locus.passes ? "" : NOT_SIGNIFICANT) },
  own("contig", "Contig"),
  own("start", "Start", whole),
  own("end", "End", whole),
  column("row", "Lead row", (locus) => (locus.start === null ? locus.row : null), whole),
  column("genes", "Genes", ({ genes, gene }) => genes ?? (gene && `near ${gene}`)),
  own("driver", "Driver"),
  column(
    "driver_probability",
    "Its probability",
    (locus) => locus.driver && locus.driver_probability,
    fixed(3),
  ),
  own("effect", "Effect (per SD)", fixed(3)),
  own("credible_snps", "Credible SNPs", whole),
  own("candidates", "Candidate SNPs", whole),
  own("id", "Lead ID"),
  own("overall_p", "p", probability),
  own("locus_q", "q", probability),
  own("loo_p", "Leave-one-out p", probability),
];

/** The test whose statistic a row shows: its own if that was chosen and has one, or else the strongest. */
function strongest({ snp, chosen }, name) {
  if (chosen?.[name] != null) return chosen;
  const size = (hit) => (name === "bf_db" ? hit[name] : Math.abs(hit[name]));
  return snp.hits.reduce(
    (best, hit) => (hit[name] != null && !(best && size(best) >= size(hit)) ? hit : best),
    null,
  );
}

/** A statistic's column, and one that says whose it is if several tests have it. */
function statistic(name, title, kind) {
  const value = column(name, title, (row) => strongest(row, name)?.[name], fixed(1));
  if (tracks.filter((track) => track.kind === kind).length < 2) return [value];
  const whose = column(`${name}_of`, null, (row) => trackOf.get(strongest(row, name).test).subject);
  return [{ ...value, note: whose.read }, whose];
}

const withBayesFactor = (name, title) =>
  column(name, title, (row) => strongest(row, "bf_db")?.[name], fixed(3));
const testOf = ({ snp, chosen }) => chosen ?? snp.hits[0];

const resultOf = ({ snp, chosen }) =>
  snp.passes ? "candidate" : chosen?.passes ? "this test only" : NOT_SIGNIFICANT;

function risingAllele(row) {
  const isFirst = rises(testOf(row));
  return isFirst === null ? null : isFirst ? (row.snp.ref ?? "first") : (row.snp.alt ?? "second");
}

// A row is a SNP and, if a single test was chosen, its result there.
const SNP_COLUMNS = [
  { ...ofSnp("row", "Row", whole), note: (row) => (row.snp.passes ? "" : resultOf(row)) },
  column("result", null, resultOf),
  ofSnp("locus", "Locus", String),
  ofSnp("contig", "Contig"),
  ofSnp("position", "Position", whole),
  ofSnp("id", "ID"),
  column("alleles", "Alleles", ({ snp }) => snp.ref && `${snp.ref}/${snp.alt}`),
  column("test", "Test", (row) => {
    const { subject, kind, title } = trackOf.get(testOf(row).test);
    return subject ?? (kind === "xtx" ? "XtX" : title);
  }),
  column("rising_allele", "Rising allele", risingAllele),
  ...statistic("xtx", "XtX"),
  ...statistic("bf_db", "Bayes factor (dB)", "association"),
  withBayesFactor("beta", "β (per SD)"),
  withBayesFactor("beta_sd", null),
  ...statistic("cline", "Cline (z)", "association"),
  ...statistic("contrast", "Contrast (z)", "contrast"),
  ...statistic("contrast_cline", "Its cline (z)", "contrast_cline"),
  ...statistic("pattern", "Pattern score"),
  column("p", "p", ({ snp, chosen }) => chosen?.p ?? snp.overall_p, probability),
  column("q", "q", ({ snp, chosen }) => chosen?.q ?? snp.overall_q, probability),
  ofSnp("overall_q", null),
  ofSnp("gene", "Nearest gene"),
  ofSnp("gene_distance", "Distance (bp)", whole),
];

// A filter has a function that `admits` rows and says so in `words`, or else it has a `fault`.

/** The filter for a place, or for a gene, an ID, a driver or a test. Part of a name counts if none is whole. */
function searchFor(text, rows) {
  if (!text) return null;
  const [place, wanted] = [parsePlace(text), text.toLowerCase()];
  const names = ({ snp, genes, driver, chosen }) => {
    const { title, subject } = trackOf.get(testOf({ snp, chosen }).test);
    const all = [snp.id, snp.gene, ...(genes?.split(",") ?? []), driver, subject, title];
    return all.filter(Boolean).map((name) => name.toLowerCase());
  };
  const isNamed = (row) => names(row).includes(wanted);
  if (place && !place.fault) {
    const isThere = ({ snp, start = snp.position, end = start }) =>
      snp.contig === place.contig && start <= place.end && end >= place.start;
    const words = `in ${place.end === Infinity ? place.contig : spanOf(place)}`;
    return { admits: (row) => isThere(row) || row.snp.id === text, words };
  }
  if (rows.some(isNamed) || genes.some(({ gene }) => gene.toLowerCase() === wanted))
    return { admits: isNamed, words: `with the name “${text}”` };
  const admits = (row) => names(row).some((name) => name.includes(wanted));
  return place ?? { admits, words: `with “${text}” in a name` };
}

/** As in the result files: NA for nothing, and an apostrophe before text that a spreadsheet would run. */
function field(value) {
  if (typeof value !== "string") return value ?? "NA";
  const inert = /^\s*[=+\-@]./s.test(value) && Number.isNaN(Number(value)) ? `'${value}` : value;
  return /["\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

/** The fields for a column's least and greatest value, and a function that gives their filters. */
function limitsFor({ title, read }) {
  const inputs = ["at least", "at most"].map((placeholder) =>
    element("input", { placeholder, ariaLabel: `${title} ${placeholder}` }),
  );
  const filterOf = ({ value, ariaLabel }, isMost) => {
    if (!value.trim()) return null;
    const limit = parseNumber(value.trim());
    if (Number.isNaN(limit))
      return { fault: `${ariaLabel} “${value}” is not applied, as it cannot be read as a number.` };
    const admits = (row) => read(row) !== null && (isMost ? read(row) <= limit : read(row) >= limit);
    return { admits, words: `${ariaLabel} ${String(limit).replaceAll("-", "−")}` };
  };
  return {
    filters: () => inputs.map(filterOf),
    fields: element("div", {}, element("span", {}, title), ...inputs),
  };
}

/** Text that wraps after commas, and within a word only if that is long. */
function wrapping(text, className = "") {
  const longest = text.split(/[ ,]/).reduce((most, word) => Math.max(most, word.length), 0);
  const parts = text.split(/(?<=,)/).flatMap((part) => [part, element("wbr")]);
  return element("span", { className: `${className} ${longest > LONG_WORD ? "long" : ""}` }, ...parts);
}

/** Bring a section's table and controls to life. Returns a function that gives it new rows.
    It has the columns that `allRows` fill, and downloads those unless `saved` gives others. */
function explorer(section, allRows, allColumns, { link, noun, saved }) {
  const filled = allColumns.filter(({ read }) => allRows.some((row) => read(row) !== null));
  const columns = filled.filter(({ title }) => title);
  const cell =
    ({ read, format, note }, index) =>
    (row) => {
      const value = read(row);
      if (value === null || !format) return wrapping(value ?? "");
      const number = index ? format(value) : element("a", { href: link(row) }, format(value));
      return element("span", {}, number, note?.(row) ? wrapping(note(row), "aside") : "");
    };
  const table = new DataTable($("table", section), {
    columns: columns.map((column, index) => ({
      title: column.title,
      type: "value",
      className: column.format ? "number" : "",
      data: null,
      orderSequence: ["asc", "desc"],
      render: { _: (row) => column.read(row) ?? "", display: cell(column, index) },
    })),
    ...{ order: [], pageLength: ROWS, autoWidth: false, searching: false },
    layout: {
      topStart: null,
      topEnd: null,
      bottomStart: "info",
      bottom2Start: null,
      bottomEnd: ["pageLength", { paging: { firstLast: false, buttons: 5 } }],
    },
    language: {
      info: `_START_ to _END_ of _TOTAL_ _ENTRIES-TOTAL_`,
      infoEmpty: "",
      lengthMenu: "_MENU_ a page",
      entries: noun,
      emptyTable: "None fits.",
    },
    createdRow: (tr, row) => {
      tr.classList.toggle("dull", columns[0].note(row) === NOT_SIGNIFICANT);
      tr.onclick = (event) => (event.preventDefault(), getSelection().isCollapsed && go(link(row)));
    },
  });

  const [search, onlyPassing] = [$("[type=search]", section), $("[type=checkbox]", section)];
  const limits = columns.filter(({ format }) => format).map(limitsFor);
  $(".limits", section).replaceChildren(...limits.map(({ fields }) => fields));
  let [rows, passes, isUsersChoice] = [[], null, false];
  onlyPassing.onchange = () => (isUsersChoice = true);
  const filter = () => {
    const all = [
      onlyPassing.checked && { admits: passes, words: "significant" },
      searchFor(search.value.trim(), rows),
      ...limits.flatMap(({ filters }) => filters()),
    ];
    const active = all.filter((one) => one?.admits);
    const kept = rows.filter((row) => active.every(({ admits }) => admits(row)));
    const words = active.map(({ words }) => words).join("; ");
    $(".active", section).value =
      words && `Showing ${whole(kept.length)} of ${whole(rows.length)}: ${words}.`;
    $("output.caution", section).value = all.flatMap((one) => one?.fault ?? []).join(" ");
    table.clear().rows.add(kept).draw();
  };
  $("form", section).oninput = filter;
  $("form", section).onsubmit = (event) => event.preventDefault();
  $(".download", section).onclick = () => {
    const lines = table
      .rows()
      .data()
      .toArray()
      .map((row) => (saved ?? filled).map(({ read }) => field(read(row))));
    download(
      `${section.id}.tsv`,
      [(saved ?? filled).map(({ name }) => name), ...lines].map((line) => `${line.join("\t")}\n`).join(""),
    );
  };
  let length;
  addEventListener("beforeprint", () => ((length = table.page.len()), table.page.len(PRINTED_ROWS).draw()));
  addEventListener("afterprint", () => table.page.len(length).draw());

  return (newRows, newPasses) => {
    [rows, passes] = [newRows, newPasses];
    if (!isUsersChoice) onlyPassing.checked = rows.some(passes);
    filter();
  };
}

explorer($("#loci"), loci, LOCUS_COLUMNS, {
  link: locusLink,
  noun: { _: "loci", 1: "locus" },
  saved: locusHeadings.map((name) => own(name)),
})(loci, (locus) => locus.passes);

const everySnp = listedSnps.map((snp) => ({ snp }));
const everyHit = hits.filter((hit) => hit.is_listed).map((chosen) => ({ snp: chosen.snp, chosen }));
const listSnps = explorer($("#snps"), [...everySnp, ...everyHit], SNP_COLUMNS, {
  link: ({ snp }) => snpLink(snp),
  noun: { _: "SNPs", 1: "SNP" },
});
offer(
  $("#snps-test"),
  tracks,
  (track) => track.title,
  (track) => {
    const isOverall = track === tracks[0];
    const rows = isOverall ? everySnp : everyHit.filter(({ chosen }) => chosen.test === track.key);
    const passes = ({ snp, chosen }) => (chosen ?? snp).passes;
    listSnps(rows, passes);
    const listed = rows.filter(passes).length;
    const file = isOverall ? "candidates.tsv" : "scan.tsv.gz";
    $("#snps-count").textContent = !track.passing
      ? "No SNP passes. These come closest."
      : listed < track.passing
        ? `Of the ${whole(track.passing)} SNPs that pass, this table has room for ${whole(listed)}. ${file} has them all.`
        : `${counted(track.passing, "SNP passes", "SNPs pass")}.`;
  },
);

for (const table of document.querySelectorAll("table.sortable")) {
  const paging = table.rows.length > 2.5 * ROWS;
  new DataTable(table, {
    order: [],
    autoWidth: false,
    paging,
    info: paging,
    searching: false,
    layout: { topStart: null, bottomStart: "pageLength" },
  });
}
