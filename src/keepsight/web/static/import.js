// Takes the boxes in another tool's file as keyframes. The file is chosen, or dropped on the page.

import { $ } from "./dom.js";
import { edit } from "./edits.js";
import { request } from "./server.js";
import { showError, toast } from "./toast.js";

const PIECE = 2 ** 19; // bytes, well under the server's limit for a request

async function importFile(file) {
  const { name, size } = file;
  toast(`Reading ${name}…`);
  try {
    for (let offset = 0; offset === 0 || offset < size; offset += PIECE) {
      const body = file.slice(offset, offset + PIECE, "application/octet-stream");
      await request(`upload?${new URLSearchParams({ name, offset })}`, { method: "POST", body });
    }
    await edit("import", { name, size }, "Ctrl+Z takes that back.");
  } catch (error) {
    showError(error);
  }
}

$("import-file").addEventListener("change", ({ target }) => {
  if (target.files.length) importFile(target.files[0]);
  target.value = ""; // so that the same file can be chosen again
});
addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", async (event) => {
  const files = [...event.dataTransfer.files];
  if (files.length) event.preventDefault();
  for (const file of files) await importFile(file);
});
