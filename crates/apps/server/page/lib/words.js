// The page's words. English phrases are the keys, so a missing translation is a type error.
import { library } from "../words/es-library.js";
import { live } from "../words/es-live.js";
import { pages } from "../words/es-pages.js";
import { room } from "../words/es-room.js";
import { language } from "./prefs.js";

const spanish = { ...library, ...live, ...pages, ...room };

/** @typedef {keyof typeof spanish} Phrase */

/**
 * @param {Phrase} phrase
 * @param {Record<string, string | number>} values What fills the phrase's `{holes}`.
 */
export function t(phrase, values = {}) {
  const text = language() === "es" ? spanish[phrase] : phrase;
  return text.replace(/\{(\w+)\}/g, (hole, name) => String(values[name] ?? hole));
}

/** @type {Record<string, Phrase>} */
const TERMS = {
  owner: "Owner",
  member: "Member",
  viewer: "Viewer",
  person: "Person",
  agent: "Agent",
  skill: "Skill",
  doc: "Document",
  file: "File",
  folder: "Folder",
  upload: "Upload",
  app: "App",
  device: "Device",
  share: "Shared",
  camera: "Camera",
  screen: "Screen",
  serial: "Serial port",
  mqtt: "MQTT topic",
  verb: "Action",
  command: "Command",
  system: "System prompt",
  tools: "Tools",
  instructions: "Instructions",
  catalog: "Catalog",
  reference: "References",
  message: "Messages",
  tool_result: "Tool results",
  summary: "Summary",
  org: "Organization",
  user: "Personal",
  project: "Project",
  builtin: "Built in",
  plugin: "Plugin",
  hook: "Hook",
  substitution: "Substitution",
  permission: "Permission",
  tool: "Tool",
  script: "Script",
  error: "Error",
  warning: "Warning",
};

/**
 * Translates the name of a role, a kind or a scope. One that the page does not know is shown as it
 * came.
 * @param {string} word
 */
export const term = (word) => (Object.hasOwn(TERMS, word) ? t(TERMS[word]) : word);
