// What the page does when the server has carried out a verb.
import { forgetRoom, refreshOverview } from "../lib/overview.js";
import { go, replace, roomLink, route } from "../lib/route.js";
import { html } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { openDialog } from "../parts/dialog.js";
import { toast } from "../parts/toasts.js";
import { Ledgers } from "./context.js";

/** @param {string} id */
export function showOut(id) {
  forgetRoom(id);
  if (route.value.id === id) replace("#/");
}

/** @param {string} id */
export function enterFork(id) {
  refreshOverview();
  go(roomLink(id));
  toast(t("You are now in the fork."));
}

/** @type {(id: string, receipt: Receipt) => void} */
export function follow(id, { notices, context, room, download, left }) {
  if (notices?.length) toast(notices.join("\n"));
  if (context) openDialog(t("Context"), html`<${Ledgers} ledgers=${context.agents} />`);
  if (room) enterFork(room);
  if (download) {
    Object.assign(document.createElement("a"), { href: download, download: "" }).click();
  }
  if (left) showOut(id);
}
