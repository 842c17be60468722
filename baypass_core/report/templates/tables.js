// The table of loci and the table of SNPs, on DataTables.

import { jQuery } from "datatables";
import { hits, listedSnps, loci, parsePlace, risingAllele, tracks } from "data";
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
  whole,
} from "page";

const DataTable = jQuery.fn.dataTable;
const [ROWS, PRINTED_ROWS] = [10, 200];

// Numbers sort by value, text naturally (chr2 before chr10), and empty cells go last either way.
const collator = new Intl.Collator("en", { numeric: true });
const compare = (a, b) => (typeof a === "number" ? a - b : collator.compare(a, b));
const inOrder = (sign) => (a, b) => (a === "" || b === "" ? (a === "") - (b === "") : sign * compare(a, b));
DataTable.type("value", "order", { asc: inOrder(1), desc: inOrder(-1) });

// A column has a name for downloads, a heading, a function that reads it, and a format if it holds numbers.
const column = (name, title, read, format) => ({ name, title, read: (row) => read(row) ?? null, format });
const own = (name, title, format) => column(name, title, (row) => row[name], format);
const ofSnp = (name, title, format) => column(name, title, (row) => row.snp[name], format);
const statistic = (kind, name, title) =>
  column(name, title, (hit) => (hit.test.split(".")[0] === kind ? hit.value : null), fixed(1));
const alleles = column("alleles", "Alleles", ({ snp }) => snp.ref && `${snp.ref}/${snp.alt}`);
const NOT_SIGNIFICANT = "not significant";

const LOCUS_COLUMNS = [
  own("locus", "Locus", String),
  column("result", "Result", (locus) => (locus.passes ? "significant" : NOT_SIGNIFICANT)),
  own("candidates", "Candidates", whole),
  ofSnp("contig", "Contig"),
  own("start", "Start", whole),
  own("end", "End", whole),
  ofSnp("row", "Lead row", whole),
  ofSnp("id", "Lead ID"),
  own("driver", "Driver"),
  own("driver_probability", "Its probability", fixed(2)),
  own("effect", "Effect (per SD)", fixed(3)),
  own("credible_snps", "Credible SNPs", whole),
  own("tests", "Tests"),
  own("overall_p", "p", probability),
  own("locus_q", "q", probability),
  own("loo_p", "Leave-one-out p", probability),
  own("regions", "Region for"),
  column("genes", "Genes", (locus) => locus.genes ?? locus.gene),
];

const SNP_COLUMNS = [
  ofSnp("row", "Row", whole),
  column("result", "Result", (hit) =>
    hit.snp.passes ? "candidate" : hit.passes ? "this test only" : NOT_SIGNIFICANT,
  ),
  ofSnp("locus", "Locus", String),
  ofSnp("contig", "Contig"),
  ofSnp("position", "Position", whole),
  ofSnp("id", "ID"),
  alleles,
  own("test", "Test"),
  statistic("xtx", "xtx", "XtX"),
  statistic("bf", "bf_db", "Bayes factor (dB)"),
  statistic("cline", "cline", "Cline (z)"),
  statistic("contrast", "contrast", "Contrast (z)"),
  statistic("pattern", "pattern", "Pattern score"),
  own("beta", "β (per SD)", fixed(3)),
  own("beta_sd", "SD of β", fixed(3)),
  column("rising_allele", "Rising allele", risingAllele),
  own("p", "p", probability),
  own("q", "q", probability),
  ofSnp("overall_q", "Overall q", probability),
  ofSnp("gene", "Nearest gene"),
  ofSnp("gene_distance", "Distance (bp)", whole),
];

/** A function that says whether a row fits what was typed: a place, or a part of a gene, an ID or a test. */
function matcher(text) {
  const [place, part] = [parsePlace(text), text.toLowerCase()];
  return ({ snp, start = snp.position, end = start, genes, driver, tests, test }) =>
    place
      ? snp.id === text || (snp.contig === place.contig && start <= place.end && end >= place.start)
      : !part || [snp.id, snp.gene, genes, driver, tests, test].some((name) => name?.toLowerCase().includes(part));
}

/** As in the result files: NA for nothing, and an apostrophe before text that a spreadsheet would run. */
function field(value) {
  if (typeof value !== "string") return value ?? "NA";
  const inert = /^\s*[=+\-@]./s.test(value) && Number.isNaN(Number(value)) ? `'${value}` : value;
  return /["\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

/** A least and a greatest value for a column of numbers. */
function limitsFor({ title, read }) {
  const input = (placeholder) =>
    element("input", { type: "number", step: "any", placeholder, ariaLabel: `${title} ${placeholder}` });
  const [least, most] = [input("at least"), input("at most")];
  const admits = (row) =>
    (least.value === "" || (read(row) ?? NaN) >= least.valueAsNumber) &&
    (most.value === "" || (read(row) ?? NaN) <= most.valueAsNumber);
  return { admits, fields: element("div", {}, element("span", {}, title), least, most) };
}

/** A list that may wrap after its commas. */
const breakable = (text) => text.split(/(?<=,)/).flatMap((part) => [part, element("wbr")]);

/** Bring a section's table and controls to life. Returns a function that gives it new rows. */
function explorer(section, columns, link, noun) {
  const cell =
    ({ read, format }, index) =>
    (row) => {
      const value = read(row);
      const text = value === null ? [] : format ? [format(value)] : breakable(value);
      return index ? element("span", {}, ...text) : element("a", { href: link(row) }, ...text);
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
      emptyTable: "None fits the search, the filters and “Only significant”.",
    },
    createdRow: (tr, row) => {
      tr.classList.toggle("dull", columns[1].read(row) === NOT_SIGNIFICANT);
      tr.onclick = (event) => (event.preventDefault(), getSelection().isCollapsed && go(link(row)));
    },
  });

  const [search, onlyPassing] = [$("[type=search]", section), $("[type=checkbox]", section)];
  let [rows, passes, shown, limits] = [[], null, columns, []];
  const filter = () => {
    const fits = matcher(search.value.trim());
    const kept = rows.filter(
      (row) =>
        (!onlyPassing.checked || passes(row)) && fits(row) && limits.every(({ admits }) => admits(row)),
    );
    table.clear().rows.add(kept).draw();
  };
  $("form", section).oninput = filter;
  $("form", section).onsubmit = (event) => event.preventDefault();
  $(".download", section).onclick = () => {
    const lines = table
      .rows()
      .data()
      .toArray()
      .map((row) => shown.map(({ read }) => field(read(row))));
    download(
      `${section.id}.tsv`,
      [shown.map(({ name }) => name), ...lines].map((line) => `${line.join("\t")}\n`).join(""),
    );
  };
  let length;
  addEventListener("beforeprint", () => ((length = table.page.len()), table.page.len(PRINTED_ROWS).draw()));
  addEventListener("afterprint", () => table.page.len(length).draw());

  return (newRows, newPasses) => {
    [rows, passes] = [newRows, newPasses];
    shown = columns.filter(({ read }) => rows.some((row) => read(row) !== null));
    columns.forEach((column, index) => table.column(index).visible(shown.includes(column), false));
    limits = shown.filter(({ format }) => format).map(limitsFor);
    $(".limits", section).replaceChildren(...limits.map(({ fields }) => fields));
    onlyPassing.checked = rows.some(passes);
    filter();
  };
}

explorer($("#loci"), LOCUS_COLUMNS, locusLink, { _: "loci", 1: "locus" })(loci, (locus) => locus.passes);

const listSnps = explorer($("#snps"), SNP_COLUMNS, ({ snp }) => snpLink(snp), { _: "SNPs", 1: "SNP" });
offer(
  $("#snps-test"),
  tracks,
  (track) => track.title,
  (track) => {
    const isOverall = track === tracks[0];
    const rows = isOverall
      ? listedSnps.map((snp) => snp.hits[0])
      : hits.filter((hit) => hit.test === track.key && hit.is_listed);
    const passes = (hit) => (isOverall ? hit.snp : hit).passes;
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
