// The box in which a person writes. A draft is kept for each room.
import { forTab } from "../lib/saved.js";
import { html, useEffect, useElement, useLoad, useRef, useState } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { ShareButtons } from "../live/share-controls.js";
import { IconButton } from "../parts/bits.js";
import { attempt } from "../parts/toasts.js";
import { MicrophoneButton, VoiceBar } from "../voice/controls.js";
import { useVoice } from "../voice/use-voice.js";
import { isVoiceVerb, runVoiceVerb } from "../voice/verb.js";
import { Held } from "./held.js";
import { lookUp, Menu, wordAt } from "./menu.js";
import { discard, inviteAndSend, isHeld, outbox, send } from "./outbox.js";
import { upload, Uploading } from "./uploads.js";

/**
 * Whether there is a real keyboard. On a touch screen Enter breaks the line, and the keyboard opens
 * only when it is asked for.
 */
const hasKeyboard = () => !matchMedia("(pointer: coarse)").matches;

/** @param {Room} room */
function placeholder({ agents }) {
  if (!agents.length) return t("Write to the room.");
  if (agents.length === 1) return t("Write to the room. {name} answers.", { name: agents[0].name });
  return t("Write to the room. Only the agents you @mention answer.");
}

/**
 * @param {{
 *   feed: import("./feed.js").Feed,
 *   room: Room,
 *   person: Person,
 *   sharing: import("../live/sharing.js").Sharing,
 * }} props
 */
export function Composer({ feed, room, person, sharing }) {
  const draftKey = `draft.${person.name}.${room.id}`;
  const area = useRef(/** @type {HTMLTextAreaElement | null} */ (null));
  const picker = useElement();
  const [text, setText] = useState(() => String(forTab.get(draftKey) ?? ""));
  const [word, setWord] = useState("");
  const [active, setActive] = useState(0);
  const { data: menu } = useLoad(() => lookUp(room.id, word), [word], 50);
  const entries = word && menu?.word[0] === word[0] ? menu.entries : [];
  const letters = outbox.use().filter((letter) => letter.room === room.id);
  const held = letters.filter(isHeld);
  const field = () => /** @type {HTMLTextAreaElement} */ (area.current);
  const typedWord = () => wordAt(field().value, field().selectionStart);
  const isTheirTurn = !text && !letters.length && !room.agents.some((agent) => agent.is_working);
  const voice = useVoice(feed, isTheirTurn, {
    onText: takeDown,
    isInSight: () => getComputedStyle(field()).visibility === "visible",
  });

  useEffect(() => {
    if (hasKeyboard() && !location.hash.includes("?at=")) field().focus();
  }, []);

  function sync() {
    setText(field().value);
    forTab.set(draftKey, field().value);
    setWord(typedWord());
    setActive(0);
  }

  /** @type {(replacement: string, start: number, end: number) => void} */
  function write(replacement, start, end) {
    field().focus();
    field().setRangeText(replacement, start, end, "end");
    sync();
  }

  /** @type {(words: string, isHandsFree: boolean) => void} */
  function takeDown(words, isHandsFree) {
    const { value, selectionStart: start, selectionEnd: end } = field();
    // Until the next draw says otherwise, hands-free must not listen again.
    if (isHandsFree) voice.follow(false);
    if (isHandsFree && !value) return send(room.id, words);
    const gap = (/** @type {string | undefined} */ neighbour) => (neighbour?.trim() ? " " : "");
    write(gap(value[start - 1]) + words + gap(value[end]), start, end);
  }

  /** @param {MenuEntry} entry */
  function pick({ completion }) {
    const { value, selectionStart: caret } = field();
    const rest = /^\S* ?/.exec(value.slice(caret))?.[0] ?? "";
    const gap = /[\s/]$/.test(completion) ? "" : " ";
    write(completion + gap, caret - typedWord().length, caret + rest.length);
  }

  /**
   * Completes the word at the caret. Tab may be pressed before the menu has caught up with the
   * typing.
   */
  async function complete() {
    const typed = typedWord();
    const entry =
      menu?.word === typed ? menu.entries[active] : (await lookUp(room.id, typed)).entries[0];
    if (entry && area.current && typedWord() === typed) pick(entry);
  }

  function submit() {
    const message = field().value.trim();
    const offered = held.findLast((letter) => letter.offer);
    if (isVoiceVerb(message)) {
      if (!runVoiceVerb(voice, message)) return;
    } else if (message) send(room.id, message);
    else if (offered) inviteAndSend(offered.id);
    write("", 0, field().value.length);
  }

  /** @param {import("./outbox.js").Letter} letter */
  function takeBack(letter) {
    discard(letter.id);
    write(letter.text + (field().value ? "\n" : ""), 0, 0);
    setWord("");
  }

  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    const { key } = event;
    if (event.isComposing || event.shiftKey) return;
    const isFresh = menu?.word === typedWord();
    const chosen = isFresh ? entries[active] : undefined;
    const step = Number(key === "ArrowDown") - Number(key === "ArrowUp");
    if (step && entries.length) setActive((active + step + entries.length) % entries.length);
    else if (key === "Tab" && word && (chosen || !isFresh)) attempt(complete);
    else if (key === "Enter" && chosen && chosen.completion.trim() !== word) pick(chosen);
    else if (key === "Enter" && voice.state.value.take && !isVoiceVerb(field().value)) {
      voice.finish();
    } else if (key === "Enter" && hasKeyboard() && !event.repeat) submit();
    else if (key === "Escape" && entries.length) setWord("");
    else if (key === "Escape" && held.length) takeBack(held[held.length - 1]);
    else if (key !== "Enter" || !hasKeyboard()) return;
    event.preventDefault();
  }

  /** @param {ClipboardEvent} event */
  function onPaste(event) {
    const { clipboardData: data } = event;
    // Spreadsheets and editors put a picture beside the text that was copied.
    if (
      !data?.files.length ||
      (data.types.includes("text/html") && data.types.includes("text/plain"))
    ) {
      return;
    }
    event.preventDefault();
    upload(room.id, data.files);
  }

  function startMention() {
    const { value, selectionStart: start, selectionEnd: end } = field();
    write(/\S/.test(value[start - 1] ?? "") ? " @" : "@", start, end);
  }

  const isOpen = entries.length > 0;
  const closeIfMoved = () => word && typedWord() !== word && setWord("");
  return html`<div class="dock column">
    <${Uploading} />
    ${held.map(
      (letter) =>
        html`<${Held} key=${letter.id} letter=${letter} onEdit=${() => takeBack(letter)} />`,
    )}
    <${VoiceBar} voice=${voice} />
    <div class="composer">
      <textarea
        ref=${area}
        id="composer"
        value=${text}
        rows=${Math.min(text.split("\n").length, 8)}
        aria-label=${t("Message")}
        placeholder=${placeholder(room)}
        aria-describedby="composer-keys"
        aria-autocomplete="list"
        aria-haspopup="listbox"
        aria-controls=${isOpen ? "menu" : null}
        aria-activedescendant=${isOpen ? `option-${active}` : null}
        onInput=${sync}
        onKeyDown=${onKeyDown}
        onKeyUp=${closeIfMoved}
        onClick=${closeIfMoved}
        onBlur=${() => setWord("")}
        onPaste=${onPaste}
      ></textarea>
      ${isOpen && html`<${Menu} entries=${entries} active=${active} onPick=${pick} />`}
      <div class="composer-tools">
        <${IconButton}
          icon="upload"
          label=${t("Upload a file")}
          onClick=${() => picker.current?.click()}
        />
        <${IconButton} icon="at" label=${t("Mention or attach")} onClick=${startMention} />
        <${ShareButtons} sharing=${sharing} />
        <p class="keys" id="composer-keys">
          <span><kbd>@</kbd>${t("people, agents, skills, files")}</span>
          <span><kbd>/</kbd>${t("actions")}</span>
        </p>
        <${MicrophoneButton} voice=${voice} />
        <${IconButton}
          class="send"
          icon="send"
          label=${t("Send")}
          disabled=${!text.trim()}
          onClick=${submit}
        />
      </div>
      <input
        ref=${picker}
        type="file"
        multiple
        hidden
        onChange=${({ target }) => {
          upload(room.id, target.files);
          target.value = "";
        }}
      />
    </div>
  </div>`;
}
