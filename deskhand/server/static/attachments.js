// A message's photos and PDFs. They need the token, so a script fetches them, and none is ever opened as a page.

import { el, fill, icon } from "./dom.js";
import { language, words } from "./i18n.js";

const t = words({
  enlarge: ["Enlarge {name}", "Agrandir {name}"],
  save: ["Download {name}", "Télécharger {name}"],
  close: ["Close", "Fermer"],
  failed: ["Not loaded. Try again.", "Échec du chargement. Réessayez."],
});

const TRIES = 3;
const addresses = new FinalizationRegistry((address) => URL.revokeObjectURL(address));
let queue = Promise.resolve();

export function formatSize(bytes) {
  const [value, unit] = bytes < 1e6 ? [Math.ceil(bytes / 1e3), "kilobyte"] : [Math.ceil(bytes / 1e5) / 10, "megabyte"];
  return value.toLocaleString(language, { style: "unit", unit });
}

export function fileLabel({ name, size }) {
  return [icon("document"), el("bdi", {}, name), el("small", {}, formatSize(size))];
}

/** `load(id)` gives a stored one's blob. One that is still being sent has no id. */
export function renderAttachment(attachment, load) {
  const { id, name, media_type: type, url } = attachment;
  if (url) return el("span", { class: "file" }, icon("document"), el("bdi", {}, url)); // to show it would contact its host
  if (!id) return el("span", { class: "file" }, fileLabel(attachment));

  const isImage = type.startsWith("image/");
  const node = el("button", { type: "button", class: "file", onclick }, fileLabel(attachment));
  node.setAttribute("aria-label", t(isImage ? "enlarge" : "save", { name }));
  let loading, photo;

  function fetched() {
    return (loading ??= inTurn(() => load(id)).then(show, fail));
  }

  async function show(blob) {
    const address = URL.createObjectURL(isImage ? new Blob([blob], { type }) : blob);
    addresses.register(node, address);
    const image = isImage && el("img", { src: address, alt: name });
    photo = image && (await image.decode().then(() => image, () => null));
    fill(node, photo || fileLabel(attachment));
    return address;
  }

  function fail() {
    loading = null;
    fill(node, icon("alert"), el("bdi", {}, name), el("small", { role: "alert" }, t("failed")));
  }

  async function onclick() {
    const href = await fetched();
    // The sender chose the name, so its ending must be that of what the file really is.
    const ending = `.${type.split("/")[1]}`;
    if (photo) enlarge(photo);
    else if (href) el("a", { href, download: name.toLowerCase().endsWith(ending) ? name : name + ending }).click();
  }

  if (isImage) {
    node.classList.add("photo");
    new IntersectionObserver((entries, observer) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      observer.disconnect();
      fetched();
    }).observe(node);
  }
  return node;
}

/** One at a time, since the server gives each user few places. */
function inTurn(request) {
  const result = queue.then(async () => {
    for (let tries = 1; ; tries++) {
      try {
        return await request();
      } catch (error) {
        if (!error.passing || tries === TRIES) throw error;
        await new Promise((resolve) => setTimeout(resolve, 1000 * (error.retryAfter || 1)));
      }
    }
  });
  queue = result.catch(() => {});
  return result;
}

function enlarge(photo) {
  const close = el("button", { class: "button", "aria-label": t("close") }, icon("close"));
  const dialog = el("dialog", { class: "enlarged", "aria-label": photo.alt }, close, photo.cloneNode());
  dialog.addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.appendChild(dialog).showModal();
}
