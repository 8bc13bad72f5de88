// The files that go with the next message. What the server would refuse is refused here, before it is uploaded.

import { fileLabel, formatSize } from "../attachments.js";
import { el, fill, icon } from "../dom.js";
import { words } from "../i18n.js";

const t = words({
  remove: ["Remove {name}", "Retirer {name}"],
  many: ["{name} was not attached: a message takes {most} files.", "{name} n’a pas été joint : un message accepte {most} fichiers."],
  large: ["{name} is larger than {size}. Attach a smaller file.", "{name} dépasse {size}. Joignez un fichier plus petit."],
  kind: [
    "{name} cannot be attached. Choose a photo (JPEG, PNG, GIF or WebP) or a PDF.",
    "{name} ne peut pas être joint. Choisissez une photo (JPEG, PNG, GIF ou WebP) ou un PDF.",
  ],
});

export const ACCEPTED = "image/jpeg,image/png,image/gif,image/webp,application/pdf";
const SIGNATURE = /^(\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8|%PDF-|RIFF.{4}WEBP)/s;

export class Tray {
  /** Each is `{name, size, base64}`. */
  files = [];
  reading = 0;
  node = el("ul", { class: "tray" });
  #refusals = [];
  #me;
  #changed;

  constructor(me, changed) {
    this.#me = me;
    this.#changed = changed;
  }

  get problem() {
    const limits = { most: this.#me.max_attachments, size: formatSize(this.#me.max_attachment_bytes) };
    return this.#refusals.map(([why, name]) => t(why, { name, ...limits })).join(" ");
  }

  async add(chosen) {
    this.#refusals = [];
    this.reading++;
    this.#changed();
    for (const file of chosen) {
      const { name, size } = file;
      const base64 = size > this.#me.max_attachment_bytes ? null : await inBase64(file);
      if (base64 === null) this.#refusals.push(["large", name]);
      else if (!SIGNATURE.test(atob(base64.slice(0, 16)))) this.#refusals.push(["kind", name]);
      else if (this.files.length >= this.#me.max_attachments) this.#refusals.push(["many", name]);
      else this.files = [...this.files, { name, size, base64 }];
    }
    this.reading--;
    this.draw();
  }

  set(files) {
    this.files = files;
    this.#refusals = [];
    this.draw();
  }

  draw() {
    const item = (file) => {
      const onclick = () => {
        this.node.parentNode.querySelector(".attach").focus();
        this.set(this.files.filter((other) => other !== file));
      };
      const remove = el("button", { type: "button", class: "button quiet", "aria-label": t("remove", file), onclick }, icon("close"));
      return el("li", { class: "file" }, fileLabel(file), remove);
    };
    fill(this.node, this.files.map(item));
    this.#changed();
  }
}

/** Empty if it cannot be read. */
function inBase64(file) {
  return new Promise((resolve) => {
    const reader = new FileReader();
    reader.addEventListener("loadend", () => resolve(reader.result?.split(";base64,")[1] ?? ""));
    reader.readAsDataURL(file);
  });
}
