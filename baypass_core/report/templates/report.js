// The page follows its address: #locus=3 shows a locus, and #snp=421 the SNP of that row of the input.
// With &at=methods it also goes to that section.

import { loci, snps } from "data";
import { showSnp } from "locus";
import { markInManhattan } from "manhattan";
import { $, download, go, locusLink, snpLink } from "page";
import "tables";

const sections = new Map([...document.querySelectorAll("body > nav a")].map((a) => [a, a.hash.slice(1)]));
let shown;

function choose(snp, locus) {
  const link = locus ? locusLink(locus) : snpLink(snp);
  if (link === shown) return undefined;
  shown = link;
  for (const [anchor, id] of sections) anchor.href = `${link}&at=${id}`;
  $("#share").onclick = () => copy($("#share"), new URL(link, location));
  markInManhattan(snp);
  return showSnp(snp, Boolean(locus));
}

async function followAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  const [number, row] = [address.get("locus"), address.get("snp")];
  const locus = loci.find(({ locus }) => String(locus) === number);
  const snp = locus?.snp ?? snps.find((snp) => String(snp.row) === row);
  const wanted = number !== null ? `locus ${number}` : row !== null ? `SNP in row ${row}` : null;
  $("#not-found").textContent =
    wanted && !snp ? `This report has no ${wanted}. The best locus is shown instead.` : "";
  await (snp ? choose(snp, locus) : choose(loci[0].snp, loci[0]));
  if (address.has("at")) document.getElementById(address.get("at"))?.scrollIntoView();
  else if (wanted) {
    if (!$("#locus").contains(document.activeElement)) $("#locus-title").focus({ preventScroll: true });
    $("#locus").scrollIntoView({ block: $("#locus").offsetHeight < innerHeight ? "nearest" : "start" });
  }
}

async function copy(button, text) {
  await navigator.clipboard.writeText(text);
  button.classList.add("done");
  setTimeout(() => button.classList.remove("done"), 1500);
}

$("#copy-methods").onclick = ({ target }) => copy(target, $("#paragraph").innerText);
$("#save-bibtex").onclick = () => download("references.bib", $("#bibtex").textContent);

addEventListener("hashchange", followAddress);
for (const anchor of sections.keys()) anchor.onclick = (event) => (event.preventDefault(), go(anchor.hash));
await followAddress();
document.body.ariaBusy = "false";
