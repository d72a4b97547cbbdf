// Line icons on a grid of 20.
import { html } from "../lib/ui.js";

const PAGE = "M5 2.5h6.5l4 4v11H5zM11.5 2.5v4h4";
const RING = "M10 2.5a7.5 7.5 0 1 0 0 15 7.5 7.5 0 0 0 0-15";

/** @type {Record<string, string>} */
const PATHS = {
  agent:
    "M6 6.5h8a2.5 2.5 0 0 1 2.5 2.5v5a2.5 2.5 0 0 1-2.5 2.5H6a2.5 2.5 0 0 1-2.5-2.5V9A2.5 2.5 0 0 1 6 6.5M10 6.5v-3M7.5 10.5v2M12.5 10.5v2",
  aloud: "M3 7.5h3l4-3.5v12l-4-3.5H3zM13 7.5a3.5 3.5 0 0 1 0 5M15.3 5a7 7 0 0 1 0 10",
  app: "M7 2.5v4M13 2.5v4M5 6.5h10V9a5 5 0 0 1-10 0zM10 14v3.5",
  at: "M13 10a3 3 0 1 0-6 0 3 3 0 0 0 6 0v1a2.2 2.2 0 0 0 4.5 0v-1a7.5 7.5 0 1 0-3.5 6.3",
  bell: "M3.5 14.5h13L15 12V8A5 5 0 0 0 5 8v4zM8.5 17.5h3",
  camera: "M2.5 5.5H13v9H2.5zM13 9l4.5-2.5v7L13 11",
  check: "m4 10.5 4 4 8-9",
  chevron: "m8 5 5 5-5 5",
  close: "m5 5 10 10M15 5 5 15",
  command: "m4 6 4 4-4 4M10.5 14.5H16",
  copy: "M7 7h10v10H7zM13 7V3H3v10h4",
  device: "M2 10.5h3.5L8 4l4 12 2.5-5.5H18",
  doc: `${PAGE}M8 10.5h4.5M8 13.5h4.5`,
  down: "M10 4v12M5 11l5 5 5-5",
  download: "M10 3v10M6 9l4 4 4-4M4 17h12",
  edit: "m13.5 3 3.5 3.5L7.5 16l-4.5 1 1-4.5z",
  fail: `${RING}M7.5 7.5l5 5M12.5 7.5l-5 5`,
  file: PAGE,
  folder: "M2.5 4.5h5l2 2h8v9h-15z",
  fork: "M10 17v-5L5 8V3M10 12l5-4V3",
  inbox: "M2.5 11 5 4h10l2.5 7v5h-15zM2.5 11H7l1 2h4l1-2h4.5",
  leave: "M8 3.5H4v13h4M8.5 10H17M13.5 6.5 17 10l-3.5 3.5",
  library: "M3.5 3.5v13M7.5 3.5v13M11.5 4.5l4.5 11.5",
  link: "M8 12l4-4M9 5.5l1.3-1.3a3.9 3.9 0 0 1 5.5 5.5L14.5 11M11 14.5l-1.3 1.3a3.9 3.9 0 0 1-5.5-5.5L5.5 9",
  menu: "M3 5.5h14M3 10h14M3 14.5h14",
  microphone:
    "M7.5 5a2.5 2.5 0 0 1 5 0v4.5a2.5 2.5 0 0 1-5 0zM4.5 9.5a5.5 5.5 0 0 0 11 0M10 15v2.5",
  more: "M4 10h.6M9.7 10h.6M15.4 10h.6",
  panel: "M2.5 4h15v12h-15zM12.5 4v12",
  pass: `${RING}M6.8 10.3l2.2 2.2 4.2-5`,
  person: "M10 3a3.2 3.2 0 1 0 0 6.4A3.2 3.2 0 0 0 10 3M4 17a6 4.5 0 0 1 12 0",
  plus: "M10 4v12M4 10h12",
  room: "M8 3 6.5 17M13.5 3 12 17M4 7.5h13M3 12.5h13",
  screen: "M2.5 4h15v9.5h-15zM10 13.5v3M6.5 16.5h7",
  search: "M9 3.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11M13 13l4 4",
  send: "M10 16V4M5 9l5-5 5 5",
  settings: "M3 6h14M3 14h14M7.5 3.5v5M12.5 11.5v5",
  share: "M2.5 4h15v12h-15zM8.5 7.5v5l4-2.5z",
  shield: "M10 2.5 16.5 5v5c0 3.5-2.5 6.2-6.5 7.5C6 16.2 3.5 13.5 3.5 10V5z",
  skill: "M11 2.5 4 11.5h5.5l-.5 6 7-9h-5.5z",
  stop: "M5.5 5.5h9v9h-9z",
  trash: "M3.5 5.5h13M8 5.5V3h4v2.5M5 5.5 6 17h8l1-11.5",
  upload:
    "m16 9.5-6 6a3.7 3.7 0 0 1-5.3-5.3l6.5-6.4a2.4 2.4 0 0 1 3.4 3.4l-6.3 6.3a1.1 1.1 0 0 1-1.6-1.6L12 6.5",
  verb: "M13 3.5 7 16.5",
  watch: "M2 10c4-7 12-7 16 0-4 7-12 7-16 0M10 8a2 2 0 1 0 0 4 2 2 0 0 0 0-4",
};

/**
 * An icon. It is always decoration, whose meaning is in text nearby.
 * @param {{name: string}} props
 */
export const Icon = ({ name }) =>
  html`<svg class="icon icon-${name}" viewBox="0 0 20 20" aria-hidden="true">
    <path d=${PATHS[name] ?? PAGE} />
  </svg>`;
