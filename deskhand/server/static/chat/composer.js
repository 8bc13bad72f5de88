// Where the customer types. What is typed is kept until it is sent, and comes back if it is refused.

import { el, fill, icon } from "../dom.js";
import { language, onLanguageChange, words } from "../i18n.js";
import { recall, remember } from "../storage.js";
import { ACCEPTED, Tray } from "./tray.js";

const t = words({
  message: ["Message", "Message"],
  placeholder: ["Write a message…", "Écrivez votre message…"],
  toTeam: ["Write to our team…", "Écrivez à notre équipe…"],
  send: ["Send", "Envoyer"],
  attach: ["Attach a photo or a PDF", "Joindre une photo ou un PDF"],
  filesLost: [
    "Your message did not arrive. Attach its files again, and send it.",
    "Votre message n’est pas arrivé. Joignez à nouveau ses fichiers, puis envoyez-le.",
  ],
  handedOff: [
    "You are with our team now. A person will answer you here.",
    "Notre équipe a pris le relais. Une personne vous répondra ici.",
  ],
  tooLong: [
    "This message has {length} characters and the limit is {limit}. Please shorten it.",
    "Ce message compte {length} caractères et la limite est de {limit}. Merci de le raccourcir.",
  ],
  refused: [
    "Your message got no answer, so it is back below. ({cause})",
    "Votre message est resté sans réponse : le revoici ci-dessous. ({cause})",
  ],
});

const TOUCH = matchMedia("(pointer: coarse)");

export class Composer {
  #draftKey;
  #limit;
  #send;
  #ready = false;
  #handedOff = false;
  #error = null;
  #tray;
  #banner = el("div", { role: "status" });
  #problem = el("div", { role: "alert" });
  #box = el("textarea", { rows: 1, dir: "auto", enterkeyhint: "send" });
  #button = el("button", { class: "button primary send" }, icon("send"));
  #picker = el("input", { type: "file", accept: ACCEPTED, multiple: true, hidden: true });
  #attach = el("button", { type: "button", class: "button quiet attach", onclick: () => this.#picker.click() }, icon("clip"));
  #form = el("form", {}, this.#picker, this.#attach, this.#box, this.#button);
  node = el("div", { class: "composer" }, this.#banner, this.#problem, this.#form);

  constructor(me, send) {
    this.#draftKey = `${me.user_id}:draft`;
    this.#limit = me.max_message_characters;
    this.#send = send;
    this.#tray = new Tray(me, () => this.#draw());
    this.#form.before(this.#tray.node);
    this.#picker.addEventListener("change", () => {
      this.#tray.add([...this.#picker.files]);
      this.#picker.value = "";
    });
    this.#box.addEventListener("paste", (event) => {
      // Office programs copy a picture of the text beside the text.
      const { files, types } = event.clipboardData;
      if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
      event.preventDefault();
      this.#tray.add([...files]);
    });
    this.#box.value = recall(this.#draftKey) ?? "";
    this.#box.addEventListener("input", () => this.#edited());
    this.#box.addEventListener("keydown", (event) => {
      // Enter also picks a word in an input method.
      if (event.key === "Enter" && !event.shiftKey && !event.isComposing) this.#submit(event);
    });
    this.#form.addEventListener("submit", (event) => this.#submit(event));
    onLanguageChange(() => this.#tray.draw());
    addEventListener("resize", () => this.#fit());
    requestAnimationFrame(() => this.#fit());
  }

  /** One message at a time: a "yes" typed ahead must not confirm an action that has not been shown yet. */
  show({ loaded, outgoing, handedOff }) {
    this.#ready = loaded && !outgoing;
    this.#handedOff = handedOff;
    this.#draw();
  }

  giveBack({ text, files = [], filesLost }, error) {
    this.#tray.set([...files, ...this.#tray.files]);
    this.#box.value = [text, this.#box.value].filter(Boolean).join("\n");
    this.#edited(filesLost ? { filesLost } : error);
  }

  /** Not on a phone, where the keyboard would cover the conversation. */
  focus() {
    if (!TOUCH.matches) this.#box.focus();
  }

  get #text() {
    return this.#box.value.trim();
  }

  /** In code points, as the server counts. */
  get #length() {
    return [...this.#text].length;
  }

  get #sendable() {
    const hasContent = this.#length > 0 || this.#tray.files.length > 0;
    return this.#ready && hasContent && !this.#tray.reading && this.#length <= this.#limit;
  }

  #submit(event) {
    event.preventDefault();
    if (!this.#sendable) return;
    this.#send(this.#text, this.#tray.files);
    this.#tray.set([]);
    this.#box.value = "";
    this.#edited();
    this.#box.focus();
  }

  #edited(error = null) {
    this.#error = error;
    remember(this.#draftKey, this.#box.value || null);
    this.#fit();
    this.#draw();
  }

  #fit() {
    this.#box.style.height = "auto";
    if (this.#box.value) this.#box.style.height = `${this.#box.scrollHeight}px`;
  }

  #draw() {
    this.#box.setAttribute("aria-label", t("message"));
    this.#box.placeholder = t(this.#handedOff ? "toTeam" : "placeholder");
    this.#attach.setAttribute("aria-label", (this.#attach.title = t("attach")));
    this.#button.setAttribute("aria-label", t("send"));
    this.#button.setAttribute("aria-disabled", !this.#sendable);
    notice(this.#banner, "staff", "person", this.#handedOff ? t("handedOff") : "");
    notice(this.#problem, "danger", "alert", this.#problemText());
  }

  #problemText() {
    if (this.#length <= this.#limit) {
      const refusal = this.#error ? t(this.#error.filesLost ? "filesLost" : "refused", { cause: this.#error.message }) : "";
      return this.#tray.problem || refusal;
    }
    return t("tooLong", { length: this.#length.toLocaleString(language), limit: this.#limit.toLocaleString(language) });
  }
}

/** A live region is read out whenever it is rewritten, so it is left alone while it says the same. */
function notice(region, look, iconName, text) {
  if (region.textContent !== text) fill(region, text ? el("p", { class: `notice ${look}` }, icon(iconName), text) : null);
}
