// The names that compiler/generated_names.py puts into generated code, and their removal from what the program can see.

import { defineBuiltin, exec, getOwnPropertyDescriptor, includes, isError, slice } from "../platform/primordials.js";

export const PREFIX = "$fr$";
export const COUNTER_NAME = `${PREFIX}countdown`;

const BINDING = /\(0 ?, ?\$fr\$[rtwi]\$([^.]+)\.v\)|\$fr\$[rtwi]\$([^.]+)\.v/;
const INSTRUMENTATION = /if\(--\$fr\$countdown<0\)\$fr\$interrupt\(\);|\$fr\$m\d+\.|\/\*\$fr\$\w+\*\//;
const INTERMEDIATE_VALUE =
  /(\$fr\$(?:\.argument|(?:\.\w+|import)\(\.\.\.\)|e\b|\.\w+(?= is not a function or)))|\$fr\$(import)Async/;
const GENERATED = new RegExp(`${BINDING.source}|${INSTRUMENTATION.source}|${INTERMEDIATE_VALUE.source}`, "g");

/** @param {string} text An error message or a function's source. */
export function removeGeneratedNames(text) {
  if (!includes(text, PREFIX)) return text;
  let restored = "";
  let offset = 0;
  for (let match; (match = exec(GENERATED, text)); offset = match.index + match[0].length) {
    restored += slice(text, offset, match.index);
    restored += match[1] ?? match[2] ?? match[4] ?? (match[3] ? "(intermediate value)" : "");
  }
  return restored + slice(text, offset);
}

/**
 * V8 quotes code in its messages, as in "x is not a function". Returns the same error.
 * @template T
 * @param {T} error
 */
export function restoreErrorMessage(error) {
  if (!isError(error)) return error;
  const message = getOwnPropertyDescriptor(error, "message")?.value;
  if (typeof message === "string" && includes(message, PREFIX)) {
    defineBuiltin(error, "message", removeGeneratedNames(message));
  }
  return error;
}
