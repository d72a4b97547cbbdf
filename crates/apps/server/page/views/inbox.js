// Mentions of the signed-in person, and approvals that wait for them.
import { askToNotify, permission } from "../lib/notify.js";
import { inbox } from "../lib/overview.js";
import { html } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { Empty, Waiting } from "../parts/bits.js";
import { Frame } from "../parts/frame.js";
import { Icon } from "../parts/icon.js";
import { FoundList } from "./found.js";

export function Inbox() {
  const items = inbox.use();
  return html`<${Frame} title=${t("Inbox")}>
    ${
      permission.use() === "default" &&
      html`<div class="callout">
        <${Icon} name="bell" />
        <p>${t("Get a notification when someone mentions you.")}</p>
        <button type="button" class="button small" onClick=${askToNotify}>${t("Turn on")}</button>
      </div>`
    }
    ${!items && html`<${Waiting} />`}
    ${
      items?.length === 0 &&
      html`<${Empty}
        icon="inbox"
        title=${t("Nothing for you yet")}
        text=${t("Mentions of you, and approvals that wait for you, arrive here.")}
      />`
    }
    ${!!items?.length && html`<${FoundList} items=${items} showsUnread />`}
  <//>`;
}
