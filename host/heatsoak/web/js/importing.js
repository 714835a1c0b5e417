// Files dropped on the page, or chosen with the Import button.
import { h } from "./dom.js";
import { toast } from "./widgets.js";

async function importFiles(files) {
  const from = location.hash;
  (await import("./imports/panel.js")).importFiles(files, from);
}

function dropped(event) {
  event.preventDefault();
  document.body.classList.remove("dropping");
  if ([...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
    toast("A folder cannot be sent", ["Zip it and drop the zip, or run: heatsoak import FOLDER"], "bad");
  } else {
    importFiles([...event.dataTransfer.files]);
  }
}

export function startImporting(button) {
  const chooser = () => h("input", { type: "file", multiple: true, onchange: (event) => importFiles([...event.target.files]) });
  button.addEventListener("click", () => chooser().click());
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  });
  addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dropping"));
  addEventListener("drop", (event) => event.dataTransfer.types.includes("Files") && dropped(event));
}
