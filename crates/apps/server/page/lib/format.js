// Numbers, dates and lists in the page's language.
import { language } from "./prefs.js";
import { t } from "./words.js";

/**
 * The locale to format with. It keeps the browser's region (24-hour clocks, decimal marks) when the
 * browser speaks the page's language.
 */
const locale = () => navigator.languages.find((tag) => tag.startsWith(language())) ?? language();

/** @type {Map<string, Intl.DateTimeFormat>} */
const formats = new Map();

/**
 * Makes a date formatter that is reused, since making one is slow and a thread asks for hundreds of
 * times.
 * @param {Intl.DateTimeFormatOptions} options
 */
const dated = (options) => (/** @type {string} */ at) => {
  const key = locale() + JSON.stringify(options);
  const format = formats.get(key) ?? new Intl.DateTimeFormat(locale(), options);
  formats.set(key, format);
  return format.format(new Date(at));
};

export const clock = dated({ timeStyle: "short" });
export const moment = dated({ dateStyle: "medium", timeStyle: "short" });
const longDate = dated({ dateStyle: "full" });

/** @param {string | number | Date} at */
export const dayOf = (at) => new Date(at).toDateString();

/** @param {string} at */
export function day(at) {
  const date = new Date();
  if (dayOf(at) === dayOf(date)) return t("Today");
  return dayOf(at) === dayOf(date.setDate(date.getDate() - 1)) ? t("Yesterday") : longDate(at);
}

/** @param {number} number */
export const compact = (number) =>
  number.toLocaleString(locale(), { notation: "compact", maximumFractionDigits: 1 });

/** Formats a number that a device measured, which may be of any size. @param {number} number */
export function reading(number) {
  const isPlain = number === 0 || (Math.abs(number) >= 1e-4 && Math.abs(number) < 1e7);
  return number.toLocaleString(
    locale(),
    isPlain ? { maximumSignificantDigits: 7 } : { notation: "scientific" },
  );
}

/**
 * A person's name as it is shown. The server puts its own name on what was brought by a person who
 * is gone.
 * @param {string} name
 */
export const who = (name) => (name === "gremio" ? t("someone who has left") : name);

/** @param {number} count */
export const tokens = (count) => t("{count} tokens", { count: compact(count) });

/** @param {number} cost */
export const dollars = (cost) =>
  cost.toLocaleString(locale(), {
    style: "currency",
    currency: "USD",
    currencyDisplay: "narrowSymbol",
    maximumFractionDigits: cost < 0.01 ? 4 : 2,
  });

/** @param {string[]} names */
export const list = (names) => new Intl.ListFormat(locale()).format(names);

/** @param {number} share From 0 to 1. */
export const percent = (share) => share.toLocaleString(locale(), { style: "percent" });

/** @param {number} bytes */
export function size(bytes) {
  const isSmall = bytes < 1e6;
  const unit = isSmall ? "kilobyte" : "megabyte";
  const scale = isSmall ? 1e3 : 1e6;
  return Math.max(bytes / scale, 0.1).toLocaleString(locale(), {
    style: "unit",
    unit,
    maximumFractionDigits: 1,
  });
}

/**
 * Spells out control and direction characters, which could make one command look like another.
 * @param {string} text
 */
export const revealed = (text) =>
  text.replace(
    /(?![\n\t]|\r\n)[\p{Cc}\p{Cf}]/gu,
    (mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`,
  );
