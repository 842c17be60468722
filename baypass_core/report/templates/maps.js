// Values at the populations' coordinates, on a graticule with the coastlines.

import { coast, maps, rows } from "data";
import { $, element, key, offer, rough, short } from "page";
import * as plots from "plots";

const NAMED_SITES = 40;
const GROUP_COLOURS = [plots.BLUE, plots.ACCENT];

/** The longitudes, turned so that the map is cut at their widest gap rather than at the date line. */
function unwrapped(longitudes) {
  const around = longitudes.map((degrees) => (degrees + 360) % 360).sort((a, b) => a - b);
  const gaps = around.map((degrees, i) => degrees - (around[i - 1] ?? around.at(-1) - 360));
  const west = around[gaps.indexOf(Math.max(...gaps))];
  return longitudes.map(
    (degrees) => ((((degrees + 360) % 360) - west + 360) % 360) + west - (west > 180 ? 360 : 0),
  );
}

/** Draw the shores on the turn of the globe that has the longitude `middle`. */
function drawCoast(plot, middle) {
  const [x, y] = coast.map((degrees) => degrees.map((one) => one ?? NaN));
  const turned = x.map((degrees) => degrees + 360 * Math.round((middle - degrees) / 360));
  const cut = turned.map((degrees, i) => (Math.abs(degrees - turned[i - 1]) > 180 ? NaN : degrees));
  plot.line(cut, y, { line_color: plots.LIGHT });
}

/** A map of sites that have a name, coordinates and a value. `limits` fixes the ends of the colour scale.
    With `levels`, the values are 0 and 1 for the groups of those names. */
export function map(allSites, { levels, ...limits }) {
  // Populations come first in the table, and so lie on top if it is reversed.
  const sites = allSites
    .filter(({ latitude, longitude }) => latitude !== null && longitude !== null)
    .reverse();
  const [longitudes, latitudes] = [
    unwrapped(sites.map((site) => site.longitude)),
    sites.map((site) => site.latitude),
  ];
  const middle = (Math.min(...latitudes) + Math.max(...latitudes)) / 2;
  const padded = () => new Bokeh.DataRange1d({ range_padding: 0.25 });
  const plot = plots.figure({
    ...{ x: "Longitude (°E)", y: "Latitude (°N)", zoom: "both", x_range: padded(), y_range: padded() },
    // A degree of longitude shrinks away from the equator.
    ...{ match_aspect: true, aspect_scale: Math.max(Math.cos((middle * Math.PI) / 180), 0.1) },
    background_fill_color: "#f7f9fb",
  });
  plot.grid.grid_line_color = plots.FAINT;
  drawCoast(plot, (Math.min(...longitudes) + Math.max(...longitudes)) / 2);

  const source = plots.source(sites, {
    x: (_, i) => longitudes[i],
    y: (site) => site.latitude,
    value: (site) => site.value ?? NaN,
    outline: (site) => (site.sampled === false ? null : plots.DARK),
  });
  const known = sites.map((site) => site.value).filter((value) => value !== null);
  const scale = { low: Math.min(...known), high: Math.max(...known), ...limits };
  const colours = new Bokeh.LinearColorMapper({
    palette: levels ? GROUP_COLOURS : Bokeh.Palettes.Viridis256,
    nan_color: "white",
    ...scale,
  });
  const fill_color = { field: "value", transform: colours };
  const size = sites.length > NAMED_SITES ? 10 : 15;
  const dots = plot.scatter(
    { field: "x" },
    { field: "y" },
    { source, size, fill_color, line_color: { field: "outline" } },
  );
  // The view is that of the sites, however far the coast reaches.
  plot.x_range.renderers = plot.y_range.renderers = [dots];
  const describe = ({ population, value }) => [
    population,
    value === null ? "No value" : (levels?.[value] ?? rough(value)),
  ];
  plots.identify(
    plot,
    [...sites.keys()],
    (i) => [longitudes[i], latitudes[i]],
    (i) => describe(sites[i]),
  );
  const formatter = new Bokeh.BasicTickFormatter({ use_scientific: false });
  if (!levels)
    plot.add_layout(new Bokeh.ColorBar({ color_mapper: colours, width: 10, padding: 6, formatter }), "right");
  const names = sites.map((site, i) => ({
    x: longitudes[i],
    y: site.latitude,
    text: short(site.population, 16),
  }));
  const covers = (name, other) => {
    const pixels = plots.scale(plot);
    const [aside, above] = [Math.abs(other.x - name.x) * pixels.x, (other.y - name.y) * pixels.y];
    return aside < size + 3 * name.text.length && above > 0 && above < 2 * size;
  };
  const clear = () => names.filter((name) => !names.some((other) => covers(name, other)));
  if (sites.length <= NAMED_SITES) plots.drawNames(plot, clear, { y_offset: -8 });
  return plot;
}

if (maps.length) {
  offer(
    $("#map-layer"),
    maps,
    (layer) => layer.name,
    ({ name, levels, sites }) => {
      $("#map").ariaLabel = `Map of ${name}`;
      const entry = (level, i) => element("span", {}, key(GROUP_COLOURS[i]), level);
      $("#map-legend").replaceChildren(...(levels ?? []).map(entry));
      plots.show($("#map"), map(rows(sites), { levels }));
    },
  );
}
