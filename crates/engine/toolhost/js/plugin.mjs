// Stands in for `@opencode-ai/plugin` where that package is not installed.

import { z } from "zod";

/**
 * @typedef {object} Context
 * @property {string} sessionID
 * @property {string} messageID
 * @property {string} agent
 * @property {string} directory
 * @property {string} worktree
 * @property {AbortSignal} abort
 * @property {(update: {title?: string, metadata?: object}) => void} metadata
 * @property {(wanted: Question) => Promise<void>} ask
 *
 * @typedef {{
 *   permission: string,
 *   patterns: string[],
 *   always?: string[],
 *   metadata?: object,
 * }} Question
 */

/**
 * @template {z.ZodRawShape} Args
 * @param {{
 *   description: string,
 *   args: Args,
 *   execute: (args: z.infer<z.ZodObject<Args>>, context: Context) => unknown,
 * }} definition
 */
export function tool(definition) {
  return definition;
}

tool.schema = z;
