// The Manhattan plot of one test at a time.

import { contigs, genes, loci, parsePlace, snps, total, tracks } from "data";
import { $, counted, element, offer, placeOf, short, snpLink, whole } from "page";
import * as plots from "plots";

// The least distance between two names of contigs or of loci, in pixels.
const NAME_ROOM = 24;

const container = $("#manhattan");
const [left, right] = [contigs[0].left, contigs.at(-1).right];
// These outlive a change of test.
let marked, plot, mark;

function draw(track) {
  const points = track.points();
  const passing = new Set(points.slice(0, track.drawn_passing));
  const y_range = [0, 1.15 * Math.max(plots.highest(points), Math.log10(total))];
  const view = plot && { start: plot.x_range.start, end: plot.x_range.end };
  plot = plots.figure({ y: plots.MINUS_LOG_P, zoom: "width", x_range: plots.bounded(left, right), y_range });
  plot.x_range.setv({
    reset_start: plot.x_range.start,
    reset_end: plot.x_range.end,
    min_interval: 20,
    ...view,
  });

  if (track.passing) {
    const location = -Math.log10(track.threshold);
    plot.add_layout(
      new Bokeh.Span({ location, dimension: "width", line_color: plots.LIGHT, line_dash: [4, 4] }),
    );
  }
  const colour = (point) => (passing.has(point) ? plots.ACCENT : point.snp.isDark ? plots.DARK : plots.LIGHT);
  plots.drawSnps(plot, points.toReversed(), { x: (snp) => snp.x, colour, size: 5 });
  mark = marker(plot, track);
  mark();
  nameLoci(plot, passing);
  nameContigs(plot);

  $("#thinning").textContent =
    points.length < total
      ? `Of ${whole(total)} SNPs, the best ${whole(track.unthinned)} are all drawn. The others are thinned.`
      : "";
  container.ariaLabel = `Manhattan plot of ${track.title}, where ${counted(track.passing, "SNP")} pass`;
  return plots.show(container, plot);
}

/** A function that puts a band behind what is marked, and a ring around it if it is a SNP. */
function marker(plot, track) {
  const band = new Bokeh.Span({ dimension: "height", level: "underlay" });
  band.setv({ line_color: plots.BLUE, line_alpha: 0.18, line_width: 10 });
  plot.add_layout(band);
  const rings = (points) => plots.source(points, { x: ({ snp }) => snp.x, y: ({ y }) => y });
  const source = rings([]);
  plot.scatter({ field: "x" }, { field: "y" }, { source, ...plots.RING });
  return () => {
    band.location = marked?.x ?? null;
    source.data = rings(track.pointsWhere((snp) => snp === marked)).data;
  };
}

/** Of names at nearly one place, the first. */
const sideBySide = (plot, names) => {
  const room = NAME_ROOM / plots.scale(plot).x;
  return plots.apart(names, (a, b) => Math.abs(a.x - b.x) < room);
};

function nameLoci(plot, passing) {
  const heights = new Map([...passing].reverse().map(({ snp, y }) => [snp.locus, y]));
  const peaks = loci
    .filter(({ locus, passes }) => passes && heights.has(locus))
    .map(({ locus, snp, gene }) => ({
      x: snp.x,
      y: heights.get(locus),
      text: short(gene ?? `Locus ${locus}`, 14),
    }));
  const isInView = ({ x }) => plot.x_range.start <= x && x <= plot.x_range.end;
  plots.drawNames(plot, () => sideBySide(plot, peaks.filter(isInView)), { y_offset: -9 });
}

/** The axis names the longest contigs in view or, within one contig, gives positions. */
function nameContigs(plot) {
  plots.whenZoomed(plot, () => {
    const { start, end } = plot.x_range;
    const shown = contigs.filter(({ left, right }) => left <= end && right >= start);
    if (shown.length === 1) {
      const [{ contig, offset }] = shown;
      const ticks = plots.positionTicker(container).get_ticks(start - offset, end - offset).major;
      const title = contig !== null ? `Position on ${short(contig, 40)}` : "Row of the input";
      const isUnplaced = contig === null && contigs.length > 1;
      plots.nameTicks(plot, new Map(isUnplaced ? [] : ticks.map((at) => [at + offset, whole(at)])));
      plot.xaxis.axis_label = plots.plain(isUnplaced ? "No position" : title);
    } else {
      const longest = shown
        .filter(({ left, right }) => (right - left) * plots.scale(plot).x >= 2)
        .sort((a, b) => b.right - b.left - (a.right - a.left));
      const middles = longest.map(({ contig, left, right }) => ({
        contig,
        x: (Math.max(left, start) + Math.min(right, end)) / 2,
      }));
      const named = sideBySide(plot, middles).sort((a, b) => a.x - b.x);
      const names = new Map(named.map(({ x, contig }) => [x, short(contig ?? "No position")]));
      plots.nameTicks(plot, names);
      plot.xaxis.axis_label = plots.plain("Contig");
    }
  });
}

/** Zoom to a contig, a range, a gene or a SNP, and mark either of the last two. Returns any fault. */
function zoomTo(text) {
  if (!text) return void plot.x_range.setv({ start: plot.x_range.reset_start, end: plot.x_range.reset_end });
  const isIt = (name) => name?.toLowerCase() === text.toLowerCase();
  const gene = genes.find(({ gene }) => gene === text) ?? genes.find(({ gene }) => isIt(gene));
  const place = parsePlace(gene ? `${gene.contig}:${gene.start}-${gene.end}` : text);
  const isThere = ({ contig, position }) =>
    contig === place?.contig && position === place.start && position === place.end;
  const snp = snps.find(({ id }) => isIt(id)) ?? snps.find(isThere);
  if (!snp && (!place || place.fault))
    return place?.fault ?? "No contig, gene or SNP in this report has that name.";
  if (!snp && (place.start + place.offset > place.right || place.end + place.offset < place.left))
    return "This report has no SNP there.";
  const within = (position) => Math.min(Math.max(position + place.offset, place.left), place.right);
  const [start, end] = snp ? [snp.x, snp.x] : [within(place.start), within(place.end)];
  // A gene or a SNP is shown among some fifty SNPs on either side.
  const flank = gene || start === end ? (50 * (right - left)) / total + 10 : 0;
  plot.x_range.setv({ start: start - flank, end: end + flank });
  if (flank) markInManhattan(snp ?? { x: (start + end) / 2 });
  if (snp) $("#found").append(element("a", { href: snpLink(snp) }, `Open ${snp.id ?? placeOf(snp)}`));
  return undefined;
}

$("#zoom-to").onsubmit = (event) => {
  event.preventDefault();
  $("#found").replaceChildren();
  $("output", event.target).value = zoomTo($("input", event.target).value.trim()) ?? "";
};

export function markInManhattan(what) {
  marked = what;
  mark();
}

await offer($("#manhattan-test"), tracks, (track) => track.title, draw);
