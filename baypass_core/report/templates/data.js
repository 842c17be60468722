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

export const { fdr, total, populations, variables, maps } = data;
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

/** All tests as one, and then each test. */
export const tracks = data.tracks.map((own) => {
  const track = { ...own, variable: variables[own.variable] };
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
export const trackOf = new Map(tracks.map((track) => [track.key, track]));

/** The results of one test at one SNP, best first, here and in each SNP's `hits`. */
export const hits = rows(data.hits).map(withSnp);
for (const hit of hits) hit.snp.hits.push(hit);

export const loci = rows(data.loci).map(withSnp);

export const locusOf = (snp) =>
  loci.find(({ snp: lead, locus, start, end }) =>
    snp.position === null || start === null
      ? locus === snp.locus
      : lead.contig === snp.contig && start <= snp.position && snp.position <= end,
  );

/** The name of the first or the second allele. */
export const allele = (snp, isFirst) => (isFirst ? (snp.ref ?? "first") : (snp.alt ?? "second"));
export const risingAllele = (hit) => (hit.rises == null ? null : allele(hit.snp, hit.rises));

/** The first allele's frequency in each population, or null where it was not seen. */
export function frequencies({ counts: [first, second] }) {
  return first.map((count, j) => (count + second[j] ? count / (count + second[j]) : null));
}

/** The contig, or part of one, that text such as chr1, chr1:5,000 or chr1:1-900 names, or else undefined. */
export function parsePlace(text) {
  const named = (name) =>
    contigs.find(({ contig }) => contig === name) ??
    contigs.find(({ contig }) => contig?.toLowerCase() === name.toLowerCase());
  if (named(text)) return { ...named(text), start: 0, end: Infinity };
  const [, name, ...ends] = text.match(/^(.+):\s*(\d[\d,]*)(?:\s*(?:[-–]|\.\.)\s*(\d[\d,]*))?$/) ?? [];
  if (!name || !named(name)) return undefined;
  const [start, end = start] = ends.filter(Boolean).map((digits) => Number(digits.replaceAll(",", "")));
  return { ...named(name), start: Math.min(start, end), end: Math.max(start, end) };
}
