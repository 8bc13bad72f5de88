// The views that list actions or conversations.

import { el } from "../dom.js";
import { keepingIds } from "../format.js";
import { words } from "../i18n.js";
import { countdown } from "../messages.js";
import { actionPane } from "./action.js";
import { conversationPane } from "./conversation.js";
import { refreshPage } from "./live.js";
import { emptyState, statusBadge, statusName, time } from "./parts.js";
import { api } from "./session.js";
import { splitView } from "./split.js";

const t = words({
  inbox: ["Requests that wait for staff, oldest first.", "Demandes à valider, la plus ancienne d’abord."],
  inboxEmpty: ["Nothing to approve", "Rien à approuver"],
  inboxWhy: ["New requests appear here as they arrive.", "Les nouvelles demandes s’affichent ici dès leur arrivée."],
  unknown: ["Actions that were sent and got no answer.", "Actions envoyées et restées sans réponse."],
  unknownEmpty: ["Nothing to settle", "Rien à régler"],
  unknownWhy: ["The outcome of every action is known.", "L’issue de chaque action est connue."],
  history: ["Every action, newest first.", "Toutes les actions, la plus récente d’abord."],
  historyEmpty: ["No actions", "Aucune action"],
  historyWhy: ["Each action is kept here with its audit trail.", "Chaque action est conservée ici avec son journal d’audit."],
  handoffs: ["Customers who are waiting for a person.", "Clients qui attendent une personne."],
  handoffsEmpty: ["Nobody is waiting", "Personne n’attend"],
  handoffsWhy: ["Conversations that the assistant hands over appear here.", "Les conversations transmises par l’assistant s’affichent ici."],
  unanswered: ["What your documents could not answer.", "Questions restées sans réponse dans vos documents."],
  unansweredEmpty: ["No unanswered questions", "Aucune question sans réponse"],
  unansweredWhy: ["Those that appear here show what to document next.", "Celles qui s’affichent ici indiquent quoi documenter."],
  pickAction: ["Choose an action to see its details.", "Choisissez une action pour en voir le détail."],
  pickThread: ["Choose a conversation to read it.", "Choisissez une conversation pour la lire."],
  status: ["Status", "État"],
  all: ["All statuses", "Tous les états"],
});

const STATUSES = ["pending", "running", "checking", "succeeded", "failed", "unknown", "rejected", "expired", "withdrawn"];

export function inbox(title) {
  const left = (action) => countdown(action.expires_at);
  return actions("inbox", title, "check", () => ({ status: "pending", approver: "staff" }), left);
}

export function unknown(title) {
  return actions("unknown", title, "check", () => ({ status: "unknown" }), (action) => time(action.created_at));
}

export function history(title) {
  const options = [el("option", { value: "all" }, t("all")), STATUSES.map((value) => el("option", { value }, statusName(value)))];
  const filter = el("select", { "aria-label": t("status"), onchange: refreshPage }, options);
  const ending = (action) => [time(action.created_at), statusBadge(action.status)];
  return actions("history", title, "clock", () => ({ status: filter.value, newest_first: true }), ending, filter);
}

export function handoffs(title) {
  return conversations("handoffs", title, "person", {
    load: (page) => api.get("threads", { handed_off: true, ...page }),
    row: (thread) => row(thread.user_id, thread.thread_id, time(thread.updated_at)),
  });
}

export function unanswered(title) {
  return conversations("unanswered", title, "document", {
    load: (page) => api.get("unanswered", page),
    key: (item) => JSON.stringify(item),
    row: (item) => row(item.question, time(item.at)),
  });
}

function actions(view, title, symbol, query, ending, filter = null) {
  return splitView({
    ...labels(view, title, symbol),
    filter,
    opens: "approval",
    id: (action) => action.id,
    pane: actionPane,
    prompt: t("pickAction"),
    load: (page) => api.get("approvals", { ...query(), ...page }),
    row: (action) => row(action.description || action.function, action.user_id, ending(action)),
  });
}

function conversations(view, title, symbol, rows) {
  const id = (item) => item.thread_id;
  return splitView({ ...labels(view, title, symbol), ...rows, opens: "thread", id, pane: conversationPane, prompt: t("pickThread") });
}

function labels(view, title, symbol) {
  return { view, title, about: t(view), empty: emptyState(symbol, t(`${view}Empty`), t(`${view}Why`)) };
}

function row(title, start, end = null) {
  return [el("strong", {}, keepingIds(title)), el("span", { class: "meta" }, el("span", { class: "start" }, start), end)];
}
