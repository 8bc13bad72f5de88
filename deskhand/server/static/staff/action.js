// One action, with all that is needed to decide it. The pane shows that action and no other for as long as it lives.

import { el } from "../dom.js";
import { keepingIds } from "../format.js";
import { words } from "../i18n.js";
import { countdown, renderSource } from "../messages.js";
import { auditTrail } from "./audit.js";
import { decisionControls, needsColleague } from "./decision.js";
import { inTurn, redraw } from "./live.js";
import { facts, nameInWords, notice, panel, statusBadge, time, tone, valueInWords } from "./parts.js";
import { api, link, me } from "./session.js";
import { transcript } from "./transcript.js";

const t = words({
  policy: ["Related policy", "Règles associées"],
  conversation: ["Conversation", "Conversation"],
  write: ["Write to the customer", "Écrire au client"],
  audit: ["Audit trail", "Journal d’audit"],
  reference: ["Reference", "Référence"],
  youApproved: ["You approved this.", "Vous avez approuvé cette demande."],
  youRejected: ["You rejected this.", "Vous avez refusé cette demande."],
  approvedBy: ["Already approved by {who}.", "Déjà approuvée par {who}."],
  rejectedBy: ["Already rejected by {who}.", "Déjà refusée par {who}."],
  own: ["You asked for this, so a colleague must approve it.", "Vous en êtes l’auteur : un collègue doit l’approuver."],
  customers: ["This waits for the customer. You may decide in their place.", "Le client doit confirmer. Vous pouvez décider à sa place."],
  approved: ["It is about to run.", "L’action va être exécutée."],
  running: ["It is running.", "L’action est en cours."],
  checking: ["It got no answer, and is being checked.", "L’action est restée sans réponse et est en cours de vérification."],
  succeeded: ["It was carried out.", "L’action a été effectuée."],
  failed: ["It failed.", "L’action a échoué."],
  rejected: ["Nothing ran.", "Rien n’a été exécuté."],
  expired: ["Nobody decided in time. Nothing ran.", "Personne n’a décidé à temps. Rien n’a été exécuté."],
  withdrawn: ["The request was withdrawn. Nothing ran.", "La demande a été retirée. Rien n’a été exécuté."],
  unknown: [
    "No answer came, so it may or may not have happened. It will not be sent again. Look it up in your system by its reference, then record what you found.",
    "Aucune réponse n’est arrivée : l’action a peut-être eu lieu. Elle ne sera pas renvoyée. Cherchez sa référence dans votre système, puis notez ce que vous constatez.",
  ],
  unknownStep: ["The outcome of one of its steps is unknown.", "L’issue de l’une de ses étapes est inconnue."],
  settleStep: ["Settle that step", "Régler cette étape"],
});

export function actionPane(id) {
  const path = `approvals/${encodeURIComponent(id)}`;
  const [summary, policy, trail, talk] = [el("div", { class: "summary" }), el("div"), el("div"), el("div")];
  const outcome = el("div", { role: "status", tabindex: -1 });
  const controls = decisionControls(() => outcome.focus());
  const card = el("section", { class: "card request" }, summary, outcome, controls.node);
  const node = el("div", { class: "action" }, el("div", { class: "stack" }, card, policy), el("div", { class: "stack" }, talk, trail));
  let messages;

  async function refresh() {
    const [action, entries] = await Promise.all([api.get(path), api.get(`${path}/audit`)]);
    messages ??= transcript(action.thread_id);
    const thread = await messages.refresh().catch((error) => {
      if (error.status !== 404) throw error; // The ledger outlives a deleted conversation.
    });
    redraw(summary, action, describe);
    redraw(outcome, action, tell);
    controls.update(action);
    redraw(policy, action.sources, (sources) => sources.length > 0 && panel(t("policy"), passages(sources)));
    redraw(trail, entries, () => panel(t("audit"), auditTrail(entries), facts([[t("reference"), el("code", {}, id)]])));
    const write = el("a", { href: link({ thread: action.thread_id }) }, t("write"));
    redraw(talk, Boolean(thread), (exists) => exists && panel(t("conversation"), messages.node, write));
  }

  return { node, refresh: inTurn(refresh) };
}

function describe(action) {
  const given = Object.entries(action.arguments).filter(([, value]) => value !== null);
  const left = action.status === "pending" && action.expires_at && countdown(action.expires_at);
  return [
    el("div", { class: "spread" }, statusBadge(action.status), left),
    el("h2", {}, keepingIds(action.description || action.function)),
    el("p", { class: "byline" }, el("span", {}, action.user_id), time(action.created_at), el("span", {}, action.function)),
    facts(given.map(([name, value]) => [nameInWords(name), valueInWords(value)])),
  ];
}

function tell(action) {
  const { status, decided_by: who } = action;
  if (status === "pending") {
    return needsColleague(action) ? notice("", t("own")) : action.approver === "customer" && notice("", t("customers"));
  }
  if (status === "unknown" && !action.settleable) {
    return notice("warning", t("unknownStep"), " ", el("a", { href: link({ view: "unknown" }) }, t("settleStep")));
  }
  const [mine, theirs] = status === "rejected" ? ["youRejected", "rejectedBy"] : ["youApproved", "approvedBy"];
  const decided = who && status !== "unknown" && t(who === me.user_id ? mine : theirs, { who });
  const why = status === "failed" && action.result?.message;
  return notice(tone(status), [decided, t(status), why].filter(Boolean).join(" "));
}

function passages(sources) {
  const nodes = sources.map((source) => renderSource(source));
  nodes[0].open = true;
  return el("div", { class: "sources" }, nodes);
}
