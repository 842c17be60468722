// What all plots share, on BokehJS.

import { locusOf } from "data";
import { $, element, go, locusLink, placeOf, probability, snpLink } from "page";

// Okabe and Ito's colours, which stay apart in colour blindness.
export const [ACCENT, BLUE, GREEN, PURPLE] = ["#d55e00", "#0072b2", "#009e73", "#cc79a7"];
export const [DARK, LIGHT, FAINT] = ["#4a5663", "#a9b4c0", "#e6eaee"];
export const MINUS_LOG_P = "−log₁₀ p";
// In pixels: how far a click may miss its point, a character's width and a line's height.
const [REACH, CHARACTER, LINE] = [12, 7, 12];

/** Bokeh would take a name between dollar signs for a formula. */
export const plain = (text) => new Bokeh.PlainText({ text });

/** Columns for Bokeh: named fields of the items, or for each name a function of an item. */
export function source(items, columns) {
  const readers = Array.isArray(columns)
    ? columns.map((name) => [name, (item) => item[name]])
    : Object.entries(columns);
  return new Bokeh.ColumnDataSource({
    data: Object.fromEntries(readers.map(([name, read]) => [name, items.map(read)])),
  });
}

/** An empty plot. `zoom` is "width", "both" or nothing. */
export function figure({ x = "", y = "", zoom, ...settings }) {
  const plot = Bokeh.Plotting.figure({
    tools: [],
    toolbar_location: zoom ? "above" : null,
    sizing_mode: "stretch_both",
    outline_line_color: null,
    min_border_left: 52,
    context_menu: null,
    ...settings,
  });
  [plot.xaxis.axis_label, plot.yaxis.axis_label] = [plain(x), plain(y)];
  Object.assign(plot.axis, {
    axis_label_text_font_style: "normal",
    axis_line_color: LIGHT,
    major_tick_line_color: LIGHT,
    minor_tick_line_color: null,
    major_label_text_font_size: "12px",
  });
  plot.grid.grid_line_color = null;
  plot.toolbar.logo = null;
  if (zoom) addZoom(plot, zoom);
  return plot;
}

function addZoom(plot, dimensions) {
  const box = new Bokeh.BoxZoomTool({ dimensions, match_aspect: dimensions === "both" });
  const wheel = new Bokeh.WheelZoomTool({ dimensions, modifiers: { ctrl: true }, maintain_focus: false });
  // Bokeh cannot zoom out by a factor of 0.5 or more.
  const steps = { dimensions, factor: 0.45 };
  const out = new Bokeh.ZoomOutTool({ ...steps, maintain_focus: false });
  plot.add_tools(
    box,
    new Bokeh.PanTool({ dimensions }),
    new Bokeh.ZoomInTool(steps),
    out,
    wheel,
    new Bokeh.ResetTool(),
  );
  // With no room to spare, Bokeh would hide the last button in a menu.
  const stylesheets = [":host { min-width: 220px; translate: -30px; }"];
  plot.toolbar.setv({ active_drag: box, active_scroll: wheel, stylesheets });
}

/** A range that cannot be left. */
export function bounded(start, end) {
  const room = (end - start) / 100 || 1;
  return new Bokeh.Range1d({ start: start - room, end: end + room, bounds: [start - room, end + room] });
}

const targets = new WeakMap();

/** Let the pointer find items. `extent` gives one's x, its y and, for a bar, the x of its end.
    `describe` gives the lines of text that say what it is, and `choose` takes one that is clicked. */
export function identify(plot, items, extent, describe, choose) {
  targets.set(plot, [...(targets.get(plot) ?? []), { items, extent, describe, choose }]);
}

/** The item nearest to the pointer, within reach. Of equals, it is the one that is drawn on top. */
function pointedAt(plot, pointer) {
  const pixels = scale(plot);
  let [found, least] = [undefined, REACH];
  for (const target of targets.get(plot) ?? []) {
    for (const item of target.items) {
      const [x, y, end = x] = target.extent(item);
      const aside = Math.max(x - pointer.x, pointer.x - end, 0);
      const distance = Math.hypot(aside * pixels.x, (y - pointer.y) * pixels.y);
      if (distance <= least) [found, least] = [{ ...target, item }, distance];
    }
  }
  return found;
}

/** Hovering and tapping share one search, so that they agree and a finger can do both. */
function followPointer(container, plot) {
  const tip = $(".tip", container) ?? container.appendChild(element("div", { className: "tip" }));
  let last;
  const point = (event) => {
    // A click's place is more exact than a move's, which among crowded points would be another item.
    const pixels = scale(plot);
    const hasMoved = !last || Math.hypot((event.x - last.x) * pixels.x, (event.y - last.y) * pixels.y) > 1.5;
    if (hasMoved) last = event;
    const found = pointedAt(plot, last);
    tip.hidden = !found;
    if (!found) return undefined;
    const lines = found.describe(found.item).filter(Boolean);
    tip.replaceChildren(...lines.map((line) => element("div", {}, line)));
    const left = Math.min(event.sx + REACH, container.clientWidth - tip.offsetWidth);
    tip.style.translate = `${Math.max(left, 0)}px ${event.sy - tip.offsetHeight - REACH}px`;
    return found;
  };
  tip.hidden = true;
  container.onmouseleave = () => (tip.hidden = true);
  plot.on_event("mousemove", point);
  const choose = (event) => {
    const found = point(event);
    found?.choose?.(found.item);
  };
  // Bokeh has other names for a click that soon follows another, and for a slow one.
  for (const name of ["tap", "doubletap", "pressup"]) plot.on_event(name, choose);
}

/** Draw points of tracks, each a SNP and its y, that say what they are, and that can be chosen. */
export function drawSnps(plot, points, { x, colour, size }) {
  const data = source(points, { x: ({ snp }) => x(snp), y: ({ y }) => y, colour });
  const style = { source: data, size, fill_color: { field: "colour" }, line_color: null };
  plot.scatter({ field: "x" }, { field: "y" }, style);
  const describe = ({ snp, y, track }) => {
    const p = track.key === "overall" ? snp.overall_p : snp.hits?.find((hit) => hit.test === track.key)?.p;
    const height = p ? `p = ${probability(p)}` : `${MINUS_LOG_P} = ${y.toFixed(2)}`;
    return [snp.id, placeOf(snp), snp.gene, track.title, height];
  };
  // A lead stands for its locus.
  const choose = ({ snp }) => go(locusOf(snp)?.snp === snp ? locusLink(locusOf(snp)) : snpLink(snp));
  identify(plot, points, ({ snp, y }) => [x(snp), y], describe, choose);
}

/** The style of the mark around a chosen SNP. */
export const RING = { size: 15, fill_color: null, line_color: "black", line_width: 1.5 };

export const highest = (points) => points.reduce((top, { y }) => Math.max(top, y), 0);

/** As many ticks as there is room for, with numbers of nine digits. */
export const positionTicker = (container) =>
  new Bokeh.BasicTicker({ desired_num_ticks: Math.ceil(container.clientWidth / 170) });

/** Pixels to a unit of each axis. */
export const scale = (plot) => ({
  x: plot.inner_width / (plot.x_range.end - plot.x_range.start),
  y: plot.inner_height / (plot.y_range.end - plot.y_range.start),
});

/** Call `update` whenever the plot is laid out, zoomed or moved. */
export function whenZoomed(plot, update) {
  plot.x_range.change.connect(() => plot.properties.inner_width.is_unset || update());
  plot.properties.inner_width.change.connect(update);
}

/** The items that collide with no earlier one that is kept. */
export function apart(items, collide) {
  const kept = [];
  for (const item of items) if (!kept.some((other) => collide(item, other))) kept.push(item);
  return kept;
}

/** Whether two names, each with its x, y and text, would touch. */
function touch(plot, a, b) {
  const pixels = scale(plot);
  const width = ((a.text.length + b.text.length + 2) / 2) * CHARACTER;
  return Math.abs(a.x - b.x) * pixels.x < width && Math.abs(a.y - b.y) * pixels.y < LINE;
}

/** Write the names that `candidates` gives for the present view, the first ones first, where there is room. */
export function drawNames(plot, candidates, style) {
  const columns = ["x", "y", "text"];
  const names = source([], columns);
  const look = { text_align: "center", text_font_size: "11px", text_color: DARK, ...style };
  plot.text({ field: "x" }, { field: "y" }, { field: "text" }, { source: names, ...look });
  // A name at the edge moves inwards, or it would be cut.
  const inside = (name) => {
    const [{ start, end }, half] = [plot.x_range, (name.text.length * CHARACTER) / 2 / scale(plot).x];
    const isInView = start <= name.x && name.x <= end;
    return isInView ? { ...name, x: Math.min(Math.max(name.x, start + half), end - half) } : name;
  };
  whenZoomed(plot, () => {
    names.data = source(
      apart(candidates().map(inside), (a, b) => touch(plot, a, b)),
      columns,
    ).data;
  });
}

/** Put names at chosen places on the horizontal axis: level if they fit, and otherwise slanted. */
export function nameTicks(plot, names) {
  const places = [...names.keys()];
  const ticks = places.map((x) => ({ x, y: 0, text: names.get(x) }));
  const fits = !ticks.slice(1).some((tick, i) => touch(plot, tick, ticks[i]));
  Object.assign(plot.xaxis, {
    ticker: new Bokeh.FixedTicker({ ticks: places }),
    major_label_overrides: new Map(places.map((place) => [place, plain(names.get(place))])),
    major_label_orientation: fits ? "horizontal" : 1.1,
  });
}

const shown = new Map();

/** Put a plot, or nothing, in the place of the one that the container has. */
export function show(container, plot) {
  const replace = async (old) => {
    old?.clear();
    const document = new Bokeh.Document({ roots: plot ? [plot] : [] });
    document.config.notifications = null;
    if (plot) {
      await Bokeh.Plotting.show(document, container);
      followPointer(container, plot);
      // A finger scrolls the page if it starts up or down, and zooms if it starts sideways.
      Bokeh.index.get_one(plot).canvas_view.events_el.style.touchAction = "pan-y pinch-zoom";
    }
    if (shown.get(container) === drawn) container.ariaBusy = "false";
    return document;
  };
  const drawn = Promise.resolve(shown.get(container)).then(replace);
  shown.set(container, drawn);
  container.ariaBusy = "true";
  return drawn;
}
