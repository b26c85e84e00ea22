// Maps a position in a compiled unit back to the source as written.

import { exec, List, min } from "../platform/primordials.js";

/**
 * The compiler's output for one statement or header (protocol/instructions.py).
 * @typedef {object} CompiledUnit
 * @property {string} text
 * @property {number[]} spans For each copied span: its offset in `text`, its offset in the source, and its length.
 * @property {number} line The number of the first of `lines`.
 * @property {number[]} lines The source offsets at which the unit's lines start.
 * @property {number} runId Added by `compileUnit`.
 * @property {{lineStarts: number[], surrogatePairEnds: number[]} | null} textIndex Built on first use.
 */

/** @typedef {{runId: number, line: number, column: number}} SourceLocation */

const SURROGATE = /[\ud800-\udbff]/;
const LINE_BREAK_OR_SURROGATE_PAIR = /(\r\n?|[\n\u2028\u2029])|[\ud800-\udbff][\udc00-\udfff]/g;

/**
 * Counts the entries of a sorted list, taking every `stride`th, that are at most `value`.
 * @param {number[]} list
 * @param {number} value
 */
function countAtMost(list, value, stride = 1) {
  let low = 0;
  for (let high = list.length / stride; low < high;) {
    const middle = (low + high) >> 1;
    if (list[middle * stride] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @param {string} text */
function indexText(text) {
  const lineStarts = new List();
  const surrogatePairEnds = new List();
  lineStarts.push(0);
  for (let match; (match = exec(LINE_BREAK_OR_SURROGATE_PAIR, text));) {
    (match[1] ? lineStarts : surrogatePairEnds).push(match.index + match[0].length);
  }
  return { lineStarts, surrogatePairEnds };
}

/**
 * V8 counts UTF-16 units by line, and the compiler counts code points from the start.
 * @type {(unit: CompiledUnit, line: number, column: number) => number}
 */
function getTextOffset(unit, line, column) {
  if (line === 1 && !unit.textIndex && !exec(SURROGATE, unit.text)) return column - 1;
  const { lineStarts, surrogatePairEnds } = unit.textIndex ??= indexText(unit.text);
  const utf16Offset = lineStarts[line - 1] + column - 1;
  return utf16Offset - countAtMost(surrogatePairEnds, utf16Offset);
}

/**
 * @param {CompiledUnit} unit
 * @param {number} line In the unit's text.
 * @param {number} column
 */
export function locateGeneratedPosition(unit, line, column) {
  const offset = getTextOffset(unit, line, column);
  const { spans } = unit;
  const index = (countAtMost(spans, offset, 3) || 1) * 3 - 3;
  const offsetInSpan = offset < spans[index] ? 0 : min(offset - spans[index], spans[index + 2]);
  return locateSourceOffset(unit, spans[index + 1] + offsetInSpan);
}

/**
 * @param {CompiledUnit} unit
 * @param {number} offset
 * @returns {SourceLocation}
 */
export function locateSourceOffset(unit, offset) {
  const lineIndex = (countAtMost(unit.lines, offset) || 1) - 1;
  return { runId: unit.runId, line: unit.line + lineIndex, column: offset - unit.lines[lineIndex] + 1 };
}
