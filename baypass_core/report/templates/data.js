// The run's results, as page_data.py wrote them, linked into objects. Positions count from 1.

const binary = atob(document.querySelector("#data").textContent);
const bytes = new Uint8Array(binary.length);
for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
const data = await new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();

/** The rows of a table that is given as columns. */
export function rows(columns) {
  const names = Object.keys(columns);
  return columns[names[0]].map((_, index) => {
    const row = {};
    for (const name of names) row[name] = columns[name][index];
    return row;
  });
}

export const { fdr, total, populations, replicates, variables, maps, coast } = data;
export const genes = rows(data.genes);
export const regions = rows(data.regions);
/** From left to right. SNPs without a position lie on one whose name is null. */
export const contigs = rows(data.contigs).map((contig, index) => ({ ...contig, isDark: index % 2 === 0 }));

/** Every SNP that a plot shows. Those that a table lists also have alleles, counts, `hits` and so on. */
export const snps = rows(data.points);
for (const snp of snps) {
  const { contig, offset, isDark } = contigs[snp.contig];
  [snp.contig, snp.isDark, snp.position] = [contig, isDark, contig === null ? null : snp.x - offset];
}
const withSnp = (row) => Object.assign(row, { snp: snps[row.snp] });
export const listedSnps = rows(data.snps).map((more) => Object.assign(snps[more.snp], more, { hits: [] }));

/** All tests as one, and then each test. A covariate's Bayes factor and cline are one test. */
export const tracks = data.tracks.map((own, index) => {
  const [kind, subject] = own.key.split(/\.(.*)/s);
  const track = { ...own, kind, subject, variable: variables[index - 1] };
  const point = (snp, y) => ({ snp, y, track });

  /** The points of its Manhattan plot, best first. Each is a SNP and its −log10 p. */
  track.points = () => own.drawn.map((place, i) => point(snps[place], own.heights[i] / 100));

  /** Every point that the report has of the SNPs that are wanted. */
  track.pointsWhere = (isWanted) => {
    const found = new Map();
    const add = (snp, y) => isWanted(snp) && found.set(snp, point(snp, y));
    own.drawn.forEach((place, i) => add(snps[place], own.heights[i] / 100));
    data.nearby.forEach((place, i) => add(snps[place], own.nearby_heights[i] / 100));
    for (const hit of hits) if (hit.test === own.key) add(hit.snp, -Math.log10(hit.p));
    return [...found.values()];
  };
  return track;
});
/** By its own key, or by that of one of its statistics. */
export const trackOf = new Map(
  tracks.flatMap((track) => [track.key, ...track.statistics].map((key) => [key, track])),
);

/** The results of one test at one SNP, best first, here and in each SNP's `hits`. */
export const hits = rows(data.hits).map(withSnp);
for (const hit of hits) hit.snp.hits.push(hit);

export const loci = rows(data.loci).map(withSnp);
/** The columns of loci.tsv. */
export const locusHeadings = Object.keys(data.loci).slice(0, Object.keys(data.loci).indexOf("snp"));

export const locusOf = (snp) =>
  loci.find(({ contig, locus, start, end }) =>
    snp.hits || snp.position === null
      ? locus === snp.locus
      : contig === snp.contig && start !== null && start <= snp.position && snp.position <= end,
  );

/** Whether a test finds the first allele commoner where its variable is high. Null if it does not say. */
export function rises({ effect, beta, cline, contrast, contrast_cline }) {
  const signs = (effect ? [effect] : [beta, cline, contrast, contrast_cline])
    .filter(Boolean)
    .map((value) => value > 0);
  return new Set(signs).size === 1 ? signs[0] : null;
}

/** The first allele's frequency in each population, or null where it was not seen. */
export function frequencies({ counts: [first, second] }) {
  return first.map((count, j) => (count + second[j] ? count / (count + second[j]) : null));
}

const UNITS = { bp: 0, k: 3, kb: 3, kbp: 3, m: 6, mb: 6, mbp: 6, gb: 9, "%": -2 };

/** A number as the page or a person writes it: 1,200, 1.1e−10, 2×10^-8, 10⁻⁸ or 1.6 Mb. Otherwise NaN. */
export function parseNumber(text) {
  const plain = text
    .replace(/[⁰¹²³⁴-⁹⁻]+/, "^$&")
    .normalize("NFKC")
    .replace(/[−–]/g, "-")
    .toLowerCase();
  const [, digits, power = 0, unit] =
    plain
      .replace(/^([-+]?)10(?=\s*(\^|\*\*))/, "$11×10")
      .replace(/\s*[×x*·]\s*10\s*(\^|\*\*)\s*/, "e")
      .match(/^([-+]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+))(?:e([-+]?\d+))?\s*([a-z%]+)?$/) ??
    [];
  return Number(`${digits?.replaceAll(",", "")}e${Number(power) + (unit ? UNITS[unit] : 0)}`);
}

/** The contig, or part of one, that text such as chr1, chr1:5,000 or chr1:1.6-1.7Mb names, or else undefined.
    If what follows a contig's name cannot be read, there is only a `fault`. */
export function parsePlace(text) {
  const named = (name) =>
    contigs.find(({ contig }) => contig === name) ??
    contigs.find(({ contig }) => contig?.toLowerCase() === name.toLowerCase());
  if (named(text)) return { ...named(text), start: 0, end: Infinity };
  const [, name, range] = text.match(/^(.+):(.*)$/) ?? [];
  if (!name || !named(name)) return undefined;
  const [from, to = from, ...more] = range.split(/[-–−]|\.\./).map((part) => part.trim());
  // The end's unit also serves a start that has none, as in 1.6-1.7Mb.
  const [withUnit, last] = [parseNumber(from + to.match(/[a-z]*$/i)[0]), parseNumber(to)];
  const ends = [withUnit <= last ? withUnit : parseNumber(from), last];
  if (more.length || !ends.every(Number.isInteger))
    return {
      fault: `“${range}” cannot be read as positions. Write ${name}:1,600,000-1,700,000 or ${name}:1.6-1.7Mb.`,
    };
  return { ...named(name), start: Math.min(...ends), end: Math.max(...ends) };
}
