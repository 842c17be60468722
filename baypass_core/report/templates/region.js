// The region around a SNP: every test's p-values, the regions that pass, and the genes.

import { genes, regions, trackOf, tracks } from "data";
import { $, probability, short, whole } from "page";
import * as plots from "plots";

/** For a SNP's best tests. */
export const COLOURS = [plots.ACCENT, plots.BLUE, plots.GREEN, plots.PURPLE];
const GENE_ROWS = 3;
// In base pairs, around a SNP that lies in no locus.
const FLANK = 50_000;

export function drawRegion(snp, locus) {
  const container = $("#region");
  container.parentElement.hidden = snp.position === null;
  if (snp.position === null) return plots.show(container, null);
  $("#region-thinning").hidden = locus?.is_whole ?? false;
  const start = locus?.view_start ?? Math.max(snp.position - FLANK, 0);
  const end = locus?.view_end ?? snp.position + FLANK;
  const isInView = (one) =>
    one.contig === snp.contig && (one.start ?? one.position) <= end && (one.end ?? one.position) >= start;

  // The SNP's best tests have colours, and lie over the others.
  const best = (snp.hits ?? [{ test: "overall" }])
    .slice(0, COLOURS.length)
    .map(({ test }) => trackOf.get(test));
  const others = tracks.slice(1).filter((track) => !best.includes(track));
  const points = [...others, ...best.toReversed()].flatMap((track) => track.pointsWhere(isInView));
  const colour = ({ track }) => COLOURS[best.indexOf(track)] ?? plots.LIGHT;

  // Regions lie above the points, and genes below zero.
  const [top, shownGenes] = [1.1 * Math.max(plots.highest(points), 2), genes.filter(isInView)];
  const ranges = {
    x_range: plots.bounded(start, end),
    y_range: [shownGenes.length ? -top / 2.3 : 0, top * 1.2],
  };
  const x = `Position on ${short(snp.contig, 40)}`;
  const plot = plots.figure({ x, y: plots.MINUS_LOG_P, zoom: "width", ...ranges });
  plot.yaxis.bounds = [0, top];
  plot.xaxis.formatter = new Bokeh.NumeralTickFormatter({ format: "0,0" });
  plot.xaxis.ticker = plots.positionTicker(container);
  if (locus?.start != null) {
    const shade = { fill_color: plots.BLUE, fill_alpha: 0.07, line_color: null, level: "underlay" };
    plot.add_layout(new Bokeh.BoxAnnotation({ left: locus.start, right: locus.end, ...shade }));
    const credible = { left: locus.credible_start, right: locus.credible_end, fill_alpha: 0.15 };
    plot.add_layout(
      new Bokeh.BoxAnnotation({ ...shade, ...credible, line_color: plots.BLUE, line_alpha: 0.3 }),
    );
  }
  plots.drawSnps(plot, points, { x: (snp) => snp.position, colour, size: 7 });
  plot.scatter([snp.position], [plots.highest(points.filter((point) => point.snp === snp))], plots.RING);

  const bars = regions.filter(isInView).map(({ start, end, test, method, q }) => {
    const [track, isWza] = [trackOf.get(test), method === "wza"];
    const y = top * (1.12 - 0.045 * best.indexOf(track) - 0.02 * isWza);
    const statistic =
      { bf: ", from the Bayes factors", cline: ", from the clines" }[test.split(".")[0]] ?? "";
    const lines = [
      `Region by ${isWza ? "WZA" : "local score"}${statistic}`,
      track.title,
      `q = ${probability(q)}`,
    ];
    return { start, end, y, colour: colour({ track }), lines };
  });
  drawBars(plot, bars, 2);
  drawGenes(plot, shownGenes, ranges.y_range[0]);
  return plots.show(container, plot);
}

/** Each bar has a start, an end, a y, a colour, and lines of text that say what it is. */
function drawBars(plot, bars, line_width) {
  if (!bars.length) return;
  const [start, end, y, line_color] = ["start", "end", "y", "colour"].map((field) => ({ field }));
  const source = plots.source(bars, ["start", "end", "y", "colour"]);
  plot.segment(start, y, end, y, { source, line_width, line_color, line_cap: "square" });
  plots.identify(
    plot,
    bars,
    (bar) => [bar.start, bar.y, bar.end],
    (bar) => bar.lines,
  );
}

/** The genes take turns on a few rows. Those nearest to the middle of the view are named first. */
function drawGenes(plot, genes, bottom) {
  const bars = genes.map(({ gene, start, end }, index) => {
    const y = (bottom * ((index % GENE_ROWS) + 1)) / (GENE_ROWS + 0.3);
    return { gene, start, end, y, colour: plots.DARK, lines: [gene, `${whole(start)}–${whole(end)}`] };
  });
  drawBars(plot, bars, 4);
  const names = () => {
    const { start, end } = plot.x_range;
    const middle = (bar) => (Math.max(bar.start, start) + Math.min(bar.end, end)) / 2;
    const offCentre = ({ x }) => Math.abs(2 * x - start - end);
    return bars
      .filter((bar) => bar.start < end && bar.end > start)
      .map((bar) => ({ x: middle(bar), y: bar.y, text: short(bar.gene, 20) }))
      .sort((a, b) => offCentre(a) - offCentre(b));
  };
  plots.drawNames(plot, names, { y_offset: -3, text_font_style: "italic" });
}
