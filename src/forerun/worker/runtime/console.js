// The guest's `console`.

import { Console } from "../platform/deno.js";
import { apply, defineBuiltin, Map, round, slice, uncurryThis } from "../platform/primordials.js";
import { formatArguments, inspectValue } from "./format.js";
import { interrupts } from "./interrupts.js";
import { getCurrentRun } from "./realm.js";
import { getPerformanceTime } from "./time_globals.js";

/** @import { Output } from "./output.js" */

const replaceAll = uncurryThis(String.prototype.replaceAll);

/** The methods of `console` for one run, since groups, counters and stopwatches end with their run. */
export class RunConsole {
  #output;
  #indentation = "";
  /** @type {Map<string, number> | null} */
  #startTimes = null;
  /** @type {any} */
  #denoConsole = null;

  /** @param {Output} output */
  constructor(output) {
    this.#output = output;
  }

  /** @param {unknown[]} values */
  log(...values) {
    this.#printLine(formatArguments(values));
  }

  /** @param {unknown[]} values */
  group(...values) {
    if (values.length > 0) this.#printLine(formatArguments(values));
    this.#indentation += "  ";
  }

  groupEnd() {
    this.#indentation = slice(this.#indentation, 2);
  }

  clear() {}

  /** @type {(condition: unknown, ...values: unknown[]) => void} */
  assert(condition, ...values) {
    if (!condition) this.#printLabeled("Assertion failed", values);
  }

  /** @param {unknown[]} values */
  trace(...values) {
    this.#printLabeled("Trace", values);
  }

  /** @type {(value: unknown, options?: {depth?: number | null}) => void} */
  dir(value, options) {
    this.#printLine(inspectValue(value, options?.depth === null ? Infinity : options?.depth));
  }

  /** @param {unknown[]} args */
  table(...args) {
    this.#callDenoConsole("table", args);
  }

  /** @param {unknown[]} args */
  count(...args) {
    this.#callDenoConsole("count", args);
  }

  /** @param {unknown[]} args */
  countReset(...args) {
    this.#callDenoConsole("countReset", args);
  }

  time(label = "default") {
    (this.#startTimes ??= new Map()).set(`${label}`, getPerformanceTime());
  }

  timeLog(label = "default", /** @type {unknown[]} */ ...values) {
    const startTime = this.#startTimes?.get(`${label}`);
    if (startTime === undefined) return this.#printLine(`Timer '${label}' does not exist`);
    const elapsedMs = round((getPerformanceTime() - startTime) * 1000) / 1000;
    this.#printLine(`${label}: ${elapsedMs}ms${values.length > 0 ? " " + formatArguments(values) : ""}`);
  }

  timeEnd(label = "default") {
    this.timeLog(label);
    this.#startTimes?.delete(`${label}`);
  }

  /** @param {string} text */
  #printLine(text) {
    const indentation = this.#indentation;
    if (interrupts.isStopping) return;
    this.#output.print(indentation ? `${indentation}${replaceAll(text, "\n", `\n${indentation}`)}\n` : `${text}\n`);
  }

  /** @type {(label: string, values: unknown[]) => void} */
  #printLabeled(label, values) {
    this.#printLine(values.length > 0 ? `${label}: ${formatArguments(values)}` : label);
  }

  /** @type {(name: string, args: unknown[]) => void} */
  #callDenoConsole(name, args) {
    this.#denoConsole ??= new Console((/** @type {string} */ text) => this.#printLine(slice(text, 0, -1)));
    apply(this.#denoConsole[name], this.#denoConsole, args);
  }
}

/** @type {Record<string, string>} */
const ALIASES = { info: "log", debug: "log", warn: "log", error: "log", dirxml: "log", groupCollapsed: "group" };

/** @type {Record<PropertyKey, unknown>} */
export const console = { [Symbol.toStringTag]: "console" };
for (const name of [...Object.getOwnPropertyNames(RunConsole.prototype).slice(1), ...Object.keys(ALIASES)]) {
  const method = /** @type {any} */ (RunConsole.prototype)[ALIASES[name] ?? name];
  const callMethod = (/** @type {unknown[]} */ ...args) => {
    if (interrupts.isStopping || interrupts.isReadOnly || !interrupts.isRecorded) return;
    apply(method, getCurrentRun().console, args);
  };
  defineBuiltin(callMethod, "name", name);
  console[name] = callMethod;
}
