// One SNP's allele frequencies: against a variable, and on the map.

import { frequencies, maps, populations, rows, trackOf, variables } from "data";
import { map } from "maps";
import { $, firstAllele, offer, rough, short, whole } from "page";
import * as plots from "plots";

export function drawFrequencies(snp) {
  for (const panel of document.querySelectorAll(".frequency-panel")) panel.hidden = !snp.counts;
  if (!snp.counts) return undefined;
  const values = frequencies(snp);
  const title = `Frequency of ${firstAllele(snp)}`;
  if (maps.length) {
    const sites = rows(maps[0].sites).map((site, j) => ({ ...site, value: values[j] }));
    $("#frequency-map-title").textContent = title;
    plots.show($("#frequency-map"), map(sites, { low: 0, high: 1 }));
  }
  const draw = (variable) => plots.show($("#frequencies"), frequencyPlot(snp, values, variable, title));
  const { test } = snp.hits.find((hit) => hit.effect) ?? snp.hits[0];
  return offer($("#against"), variables, ({ name }) => name, draw, trackOf.get(test).variable);
}

/** Observed frequencies against a variable. Areas show depth, and a line the effect. */
function frequencyPlot(snp, values, variable, title) {
  const depths = snp.counts[0].map((count, j) => count + snp.counts[1][j]);
  const shown = [...populations.keys()].filter((j) => values[j] !== null && variable.values[j] !== null);
  const known = variable.values.filter((value) => value !== null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const room = variable.levels ? 0.6 : 0.06 * (high - low);
  const plot = plots.figure({
    x: short(variable.name, 40),
    y: title,
    x_range: [low - room, high + room],
    y_range: [-0.05, 1.05],
  });
  if (variable.levels) {
    const names = new Map(variable.levels.map((name, level) => [level, short(name, 14)]));
    plots.whenZoomed(plot, () => plots.nameTicks(plot, names));
  }
  const { effect, beta } = snp.hits.find((hit) => trackOf.get(hit.test).variable === variable) ?? {};
  const slope = variable.replicates.length ? null : (effect ?? beta);
  const meaning = effect ? "the driver's effect" : "β, which its prior limits";
  $("#slope").textContent = slope == null ? "" : `The line's slope is ${meaning}.`;
  if (slope != null) {
    const mean = (column) => shown.reduce((sum, j) => sum + column[j], 0) / shown.length;
    const line = (x) => mean(values) + (slope / variable.sd) * (x - mean(variable.values));
    plot.line([low, high], [line(low), line(high)], { line_color: plots.BLUE, line_width: 1.5 });
  }
  for (const members of variable.replicates) {
    const own = shown.filter((j) => members.includes(j)).sort((a, b) => variable.x[a] - variable.x[b]);
    const [x, y] = [variable.x, values].map((column) => own.map((j) => column[j]));
    plot.line(x, y, { line_color: plots.BLUE, line_alpha: 0.6 });
    $("#slope").textContent = "Each line joins the populations of one replicate.";
  }
  const largest = shown.length > 60 ? 7 : 11;
  const size = (j) => largest * Math.sqrt(0.2 + (0.8 * depths[j]) / Math.max(...depths));
  const source = plots.source(shown, { x: (j) => variable.x[j], y: (j) => values[j], size });
  const style = {
    source,
    size: { field: "size" },
    fill_color: plots.ACCENT,
    fill_alpha: 0.75,
    line_color: null,
  };
  plot.scatter({ field: "x" }, { field: "y" }, style);
  const describe = (j) => [
    populations[j],
    `${rough(values[j])}, or ${whole(snp.counts[0][j])} of ${whole(depths[j])}`,
  ];
  plots.identify(plot, shown, (j) => [variable.x[j], values[j]], describe);
  return plot;
}
