// Tells a person about a mention: by the browser when they are away, in the page when they are not.
import { toast } from "../parts/toasts.js";
import { go, roomLink, route } from "./route.js";
import { Cell } from "./ui.js";
import { t } from "./words.js";

export const permission = new Cell("Notification" in window ? Notification.permission : "missing");

export const askToNotify = async () => permission.set(await Notification.requestPermission());

/** @param {Mention} mention */
export function notify({ room, title, seq, by, text }) {
  const heading = t("{name} in {title}", { name: by.name, title });
  const link = roomLink(room, seq);
  const body = text.slice(0, 160);
  if (route.value.id !== room) toast(`${heading}: ${body}`, { link });
  if (document.hasFocus() || permission.value !== "granted") return;
  try {
    // With a tag, several open tabs show the notification only once.
    const note = new Notification(heading, { body, tag: `${room}/${seq}`, icon: "/page/icon.svg" });
    note.addEventListener("click", () => {
      focus();
      go(link);
      note.close();
    });
  } catch {
    // Phones notify only through a service worker; the inbox has the mention.
  }
}
