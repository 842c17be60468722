// Elements and words. Users' names reach the page only as text nodes, never as HTML.

export const $ = (selector, parent = document) => parent.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A legend's dot. */
export const key = (colour) =>
  element("span", { className: "key", style: `background: ${colour ?? "none"}` });

/** Fill a <select>, call `choose` with the item whenever one is chosen, and start with `first`. */
export function offer(select, items, name, choose, first = items[0]) {
  select.replaceChildren(...items.map((item) => new Option(name(item), name(item), false, item === first)));
  select.onchange = () => choose(items[select.selectedIndex]);
  return choose(first);
}

export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain;charset=utf-8" }));
  element("a", { href, download: name }).click();
}

const minus = (text) => text.replaceAll("-", "−");
export const whole = (value) => value.toLocaleString("en");
export const fixed = (digits) => (value) => minus(value.toFixed(digits));
export const rough = (value) => minus(String(Number(value.toPrecision(3))));
export const probability = (p) => minus(p < 0.001 ? p.toExponential(1) : p.toPrecision(2));
export const counted = (count, one, many = `${one}s`) => `${whole(count)} ${count === 1 ? one : many}`;

/** A long name is cut in the middle, since names often differ at their ends. */
export const short = (name, most = 28) =>
  name.length <= most ? name : `${name.slice(0, most / 2)}…${name.slice(1 - most / 2)}`;

/** The plots and the text always speak of the first allele. */
export const firstAllele = (snp) => (snp.ref ? short(snp.ref) : "the first allele");

export const placeOf = (snp) =>
  snp.position === null ? `row ${whole(snp.row)}` : `${snp.contig}:${whole(snp.position)}`;

export const spanOf = ({ contig, start, end }) =>
  `${contig}:${whole(start)}${start === end ? "" : `–${whole(end)}`}`;

/** The address of a locus or a SNP within the page. */
export const locusLink = (locus) => `#locus=${locus.locus}`;
export const snpLink = (snp) => `#snp=${snp.row}`;

/** Follow such an address, even if it is the present one. */
export function go(link) {
  if (location.hash === link) dispatchEvent(new Event("hashchange"));
  else location.hash = link;
}
