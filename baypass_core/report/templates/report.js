// The page follows its address: #locus=3 shows a locus, and #snp=421 the SNP of that row of the input.

import { loci, snps } from "data";
import { showSnp } from "locus";
import { markInManhattan } from "manhattan";
import { $, download } from "page";
import "tables";

/** The SNP that the address stands for, and whether it does so as the lead of a locus. */
function addressed() {
  const address = new URLSearchParams(location.hash.slice(1));
  const lead = loci.find(({ locus }) => locus === Number(address.get("locus")))?.snp;
  return [lead ?? snps.find(({ row }) => row === Number(address.get("snp"))), Boolean(lead)];
}

function choose(snp, asLocus) {
  markInManhattan(snp);
  $("#share").onclick = () =>
    copy($("#share"), new URL(asLocus ? `#locus=${snp.locus}` : `#snp=${snp.row}`, location));
  return showSnp(snp, asLocus);
}

async function followAddress() {
  const [snp, asLocus] = addressed();
  if (!snp) return;
  await choose(snp, asLocus);
  if (!$("#locus").contains(document.activeElement)) $("#locus-title").focus({ preventScroll: true });
  $("#locus").scrollIntoView({ block: $("#locus").offsetHeight < innerHeight ? "nearest" : "start" });
}

async function copy(button, text) {
  await navigator.clipboard.writeText(text);
  button.classList.add("done");
  setTimeout(() => button.classList.remove("done"), 1500);
}

$("#copy-methods").onclick = ({ target }) => copy(target, $("#paragraph").innerText);
$("#save-bibtex").onclick = () => download("references.bib", $("#bibtex").textContent);

addEventListener("hashchange", followAddress);
await (addressed()[0] ? followAddress() : choose(loci[0].snp, true));
document.body.ariaBusy = "false";
