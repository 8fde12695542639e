/** The Share dialog, and the ways to open a file. */
import { byId, copyFrom, element } from "./dom.js";
import { fileOf } from "./file-format.js";
import { linkOf } from "./link-format.js";
import { FormatError, type Work } from "./work.js";

const ON_LOOPBACK =
  "This address works on any computer that serves the playground on the same port. " +
  "Elsewhere, put the part from # onward after that playground's address, or open the file.";

function download(file: File): void {
  const href = URL.createObjectURL(file);
  element("a", { href, download: file.name }).click();
  byId("sharing").addEventListener("close", () => URL.revokeObjectURL(href), { once: true });
}

export async function showSharing(work: Work): Promise<void> {
  const link = byId<"pre">("link");
  const copy = byId<"button">("link-copy");
  const help = byId("link-help");
  try {
    link.textContent = new URL(await linkOf(work), location.href).href;
    help.textContent = /^(localhost|127\.0\.0\.1)$/.test(location.hostname) ? ON_LOOPBACK : "";
  } catch (error) {
    if (!(error instanceof FormatError)) throw error;
    link.textContent = "";
    help.textContent = `There is no link, since this program ${error.message} Only the command line takes its file.`;
  }
  link.hidden = copy.hidden = link.textContent === "";
  copy.textContent = "Copy link";
  copy.onclick = () => copyFrom(link, copy);
  byId("download").onclick = () => download(fileOf(work));
  byId<"dialog">("sharing").showModal();
}

/** A file may be chosen with Open, or dropped anywhere on the page. */
export function listenForFiles(onFile: (file: File) => void): void {
  const chooser = byId<"input">("chooser");
  byId("open").onclick = () => chooser.click();
  chooser.onchange = () => {
    if (chooser.files?.length) onFile(chooser.files[0]);
    chooser.value = "";
  };
  const take = (event: DragEvent): void => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    // Otherwise the editor would paste the file into the draft, or the browser would leave the page for it.
    event.preventDefault();
    event.stopPropagation();
    if (event.type === "drop" && event.dataTransfer.files.length > 0) onFile(event.dataTransfer.files[0]);
  };
  for (const type of ["dragover", "drop"] as const) addEventListener(type, take, { capture: true });
}
