// The panel about one locus or one SNP.

import { loci, locusOf, replicates, rises, trackOf } from "data";
import { drawFrequencies } from "frequencies";
import {
  $,
  counted,
  element,
  firstAllele,
  fixed,
  go,
  key,
  locusLink,
  placeOf,
  probability,
  spanOf,
  whole,
} from "page";
import { COLOURS, drawRegion } from "region";

const STATISTICS = {
  xtx: "XtX {}",
  bf_db: "BF {} dB",
  cline: "cline z {}",
  contrast: "z {}",
  contrast_cline: "cline z {}",
  pattern: "score {}",
};

/** Show a SNP, in the locus that it lies in, if any. `asLocus` says that the locus is what was chosen. */
export function showSnp(snp, asLocus) {
  const locus = locusOf(snp);
  const name = snp.id ?? placeOf(snp);
  $("#locus-title").textContent = asLocus
    ? `Locus ${locus.locus}: ${locus.start === null ? placeOf(snp) : spanOf(locus)}`
    : `SNP ${name}`;
  const passes = asLocus ? locus.passes : snp.passes;
  const verdict = asLocus ? counted(locus.candidates, "candidate SNP") : "Candidate";
  $("#verdict").textContent = passes ? verdict : "Not significant";
  $("#verdict").className = passes ? "badge passes" : "badge";
  $("#verdict").hidden = !snp.hits;
  linkTo($("#previous"), locus && loci[loci.indexOf(locus) - 1]);
  linkTo($("#next"), locus && loci[loci.indexOf(locus) + 1]);
  listFacts($("#locus-facts"), locus ? locusFacts(locus, asLocus) : {});
  listFacts($("#facts"), snpFacts(snp, locus));
  listTests(snp);
  return Promise.all([drawRegion(snp, locus), drawFrequencies(snp)]);
}

const linkTo = (button, locus) =>
  Object.assign(button, { disabled: !locus, onclick: () => go(locusLink(locus)) });

function listFacts(list, facts) {
  const known = Object.entries(facts).filter(([, fact]) => fact);
  list.replaceChildren(
    ...known.flatMap(([name, fact]) => [element("dt", {}, name), element("dd", {}, fact)]),
  );
}

function locusFacts(locus, asLocus) {
  const { contig, credible_start: start, credible_end: end } = locus;
  const link = element("a", { href: locusLink(locus) }, `Locus ${locus.locus}`);
  return {
    "Lies in": !asLocus && element("span", {}, link, locus.passes ? "" : ", which is not significant"),
    Driver: driverInWords(locus),
    Replicates:
      locus.replicates_agreeing != null &&
      `The allele moves the same way in ${locus.replicates_agreeing} of ${replicates}.`,
    "Credible set":
      counted(locus.credible_snps, "SNP") + (start === null ? "" : `, at ${spanOf({ contig, start, end })}`),
    Genes: locus.genes?.replaceAll(",", ", ") ?? (locus.gene && `None. The nearest is ${locus.gene}.`),
    "q of the locus": probability(locus.locus_q),
  };
}

function driverInWords({
  driver,
  driver_probability: chance,
  driver_loo_p: p,
  driver_loo_population: population,
}) {
  if (p === null) return null;
  const unit = replicates ? "replicate" : "population";
  const without = `Without ${population}, the ${unit} that matters most, p = ${probability(p)}.`;
  const sure = chance !== null && `with a probability of ${fixed(3)(chance)}`;
  if (driver !== null) return `${driver}, ${sure}. ${without}`;
  return sure
    ? `None that was measured, ${sure}.`
    : `None, as the association rests on one ${unit}. ${without}`;
}

function snpFacts(snp, locus) {
  // A driver comes with its own such p-value.
  const { loo_p, loo_population } = locus?.snp === snp && !locus.driver ? locus : {};
  const distance = snp.gene_distance ? `${whole(snp.gene_distance)} bp away` : "which holds it";
  const directed = (snp.hits ?? []).filter(
    (hit, rank) => rises(hit) !== null && (hit.effect || hit.passes || !rank),
  );
  return {
    [locus?.snp === snp ? "Lead SNP" : "SNP"]:
      snp.position === null ? placeOf(snp) : `${placeOf(snp)}, row ${whole(snp.row)}`,
    ID: snp.id,
    Alleles: snp.ref && `${snp.ref} (first) and ${snp.alt}`,
    "Nearest gene": snp.gene && `${snp.gene}, ${distance}`,
    "Tests combined": snp.hits
      ? `p = ${probability(snp.overall_p)}, q = ${probability(snp.overall_q)}`
      : "See scan.tsv.gz. The report has room only for each test's best SNPs.",
    Direction: [...new Set(directed.map(directionInWords))].join(" "),
    "Leave one out": loo_p == null ? null : `At worst p = ${probability(loo_p)}, without ${loo_population}`,
  };
}

function directionInWords(hit) {
  const { subject, variable } = trackOf.get(hit.test);
  const allele = firstAllele(hit.snp).replace(/^the/, "The");
  if (variable.levels)
    return `${allele} is commoner where ${subject} is ${variable.levels[Number(rises(hit))]}.`;
  const size = hit.effect ? `, by ${fixed(3)(Math.abs(hit.effect))} per SD` : "";
  return `${allele} ${rises(hit) ? "rises" : "falls"} with ${subject}${size}.`;
}

function listTests({ hits = [] }) {
  const row = (hit, rank) => {
    const statistics = Object.entries(STATISTICS)
      .filter(([name]) => hit[name] != null)
      .map(([name, form]) => element("div", {}, form.replace("{}", fixed(1)(hit[name]))));
    const cells = [statistics, [probability(hit.p)], [probability(hit.q)]];
    return element(
      "tr",
      { className: hit.passes ? "" : "dull" },
      element("td", {}, key(COLOURS[rank]), trackOf.get(hit.test).title),
      ...cells.map((parts) => element("td", { className: "number" }, ...parts)),
    );
  };
  const shown = hits.filter((hit, rank) => rank < COLOURS.length || hit.passes || hit.effect);
  $("#best-tests tbody").replaceChildren(...shown.map(row));
  $("#best-tests").hidden = !hits.length;
}
