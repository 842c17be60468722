// The panel about one locus or one SNP.

import { allele, loci, locusOf, risingAllele, trackOf } from "data";
import { drawFrequencies } from "frequencies";
import { $, counted, element, fixed, go, locusLink, placeOf, probability, whole } from "page";
import { COLOURS, drawRegion } from "region";

const STATISTICS = { xtx: "XtX {}", bf: "BF {} dB", cline: "z {}", contrast: "z {}", pattern: "score {}" };

/** Show a SNP, in the locus that it lies in, if any. `asLocus` says that the locus is what was chosen. */
export function showSnp(snp, asLocus) {
  const locus = locusOf(snp);
  const name = snp.id ?? placeOf(snp);
  $("#locus-title").textContent = asLocus ? `Locus ${locus.locus}: ${spanOf(locus)}` : `SNP ${name}`;
  const passes = asLocus ? locus.passes : snp.passes;
  const verdict = asLocus ? counted(locus.candidates, "candidate SNP") : "Candidate";
  $("#verdict").textContent = passes ? verdict : "Not significant";
  $("#verdict").className = passes ? "badge passes" : "badge";
  $("#verdict").hidden = !snp.hits;
  linkTo($("#previous"), locus && loci[loci.indexOf(locus) - 1]);
  linkTo($("#next"), locus && loci[loci.indexOf(locus) + 1]);
  listFacts(snp, locus, asLocus);
  listTests(snp);
  return Promise.all([drawRegion(snp, locus), drawFrequencies(snp)]);
}

const linkTo = (button, locus) =>
  Object.assign(button, { disabled: !locus, onclick: () => go(locusLink(locus)) });

const spanOf = ({ snp, start, end }) =>
  start === end ? placeOf(snp) : `${snp.contig}:${whole(start)}–${whole(end)}`;

function listFacts(snp, locus, asLocus) {
  const { loo_p, loo_population } = locus?.snp === snp ? locus : {};
  const distance = snp.gene_distance ? `${whole(snp.gene_distance)} bp away` : "which holds it";
  const directed = (snp.hits ?? []).filter((hit, rank) => hit.rises != null && (hit.passes || rank === 0));
  const facts = {
    [asLocus ? "Lead SNP" : "SNP"]:
      snp.position === null ? placeOf(snp) : `${placeOf(snp)}, row ${whole(snp.row)}`,
    ID: snp.id,
    Locus: locus && !asLocus ? element("a", { href: locusLink(locus) }, `Locus ${locus.locus}`) : null,
    ...(asLocus && locusFacts(locus)),
    Alleles: snp.ref && `${snp.ref} (first) and ${snp.alt}`,
    "Nearest gene": snp.gene && `${snp.gene}, ${distance}`,
    "All tests as one": snp.hits
      ? `p = ${probability(snp.overall_p)}, q = ${probability(snp.overall_q)}`
      : "See scan.tsv.gz. The report has room only for each test's best SNPs.",
    Direction: [...new Set(directed.map(directionInWords))].join(" "),
    "Leave one out": loo_p == null ? null : `At worst p = ${probability(loo_p)}, without ${loo_population}`,
  };
  const known = Object.entries(facts).filter(([, fact]) => fact);
  $("#facts").replaceChildren(
    ...known.flatMap(([name, fact]) => [element("dt", {}, name), element("dd", {}, fact)]),
  );
}

function locusFacts(locus) {
  const { snp, driver, driver_probability: chance, effect, credible_start: start, credible_end: end } = locus;
  const span = start === null ? "" : `, ${spanOf({ snp, start, end })}`;
  const change = `${allele(snp, true)} allele's frequency changes by ${fixed(3)(effect ?? 0)} per SD`;
  const without = `without ${locus.driver_loo_population}, p = ${probability(locus.driver_loo_p ?? 1)}`;
  const none = chance === null ? `None: ${without}` : `None that was measured (probability ${fixed(2)(chance)})`;
  return {
    "Locus q": probability(locus.locus_q),
    Driver: driver
      ? `${driver} (probability ${fixed(2)(chance)}; ${without}). The ${change}.`
      : locus.driver_loo_p !== null && none,
    "Credible set": `${counted(locus.credible_snps, "SNP")}${span}`,
    Genes: locus.genes?.replaceAll(",", ", "),
  };
}

function directionInWords(hit) {
  const { levels } = trackOf.get(hit.test).variable;
  const name = hit.test.replace(/^\w+\./, "");
  const subject = hit.snp.ref ? risingAllele(hit) : `The ${risingAllele(hit)} allele`;
  return levels ? `${subject} is commoner where ${name} is ${levels[1]}.` : `${subject} rises with ${name}.`;
}

function listTests({ hits = [] }) {
  const row = (hit, rank) => {
    const key = element("span", { className: "key" });
    key.style.background = COLOURS[rank] ?? "none";
    const statistic = STATISTICS[hit.test.split(".")[0]].replace("{}", fixed(1)(hit.value));
    const numbers = [statistic, probability(hit.p), probability(hit.q)];
    const cells = numbers.map((text) => element("td", { className: "number" }, text));
    return element(
      "tr",
      { className: hit.passes ? "" : "dull" },
      element("td", {}, key, trackOf.get(hit.test).title),
      ...cells,
    );
  };
  $("#best-tests tbody").replaceChildren(...hits.map(row));
  $("#best-tests").hidden = !hits.length;
}
