// Control flow under uncertainty: which jumps may have been taken, and whether a read may start.

/**
 * @typedef {object} Jump
 * @property {"break" | "continue" | "return" | "throw"} type
 * @property {string} label
 * @property {unknown} value
 * @property {number} writeLogIndex Later writes are skipped if the jump is taken.
 */

/** An effect, or code that cannot be followed, comes first. A read that started now could not be claimed. */
export const BLOCKED = 1;
/** An async function that was called will have an effect once its caller awaits something. */
export const HAS_DEFERRED_EFFECT = 2;
/** The program must first get an answer or an approval from the user, so its later views are not previewed. */
export const AWAITS_USER = 4;

/** Immutable, so that a frame can remember it. */
export class Flow {
  /**
   * @param {Jump[]} possibleJumps Those that an undecided branch may have taken.
   * @param {Jump | null} exit The jump that ends the current path.
   * @param {number} flags
   */
  constructor(possibleJumps = [], exit = null, flags = 0) {
    this.possibleJumps = possibleJumps;
    this.exit = exit;
    this.flags = flags;
  }

  get isBlocked() {
    return (this.flags & BLOCKED) !== 0;
  }

  /** @param {number} flags */
  withFlags(flags) {
    return flags === this.flags ? this : new Flow(this.possibleJumps, this.exit, flags);
  }

  /** @param {Jump | null} exit */
  withExit(exit) {
    return new Flow(this.possibleJumps, exit, this.flags);
  }

  /**
   * Of jumps to the same target only the first is kept, so the list stays short.
   * @param {Jump[]} jumps
   */
  withPossibleJumps(jumps) {
    const merged = [...this.possibleJumps];
    for (const jump of jumps) {
      if (!merged.some(({ type, label }) => type === jump.type && label === jump.label)) merged.push(jump);
    }
    return new Flow(merged, this.exit, this.flags);
  }

  /** Return the flow after joining a path on which `exit` is not taken. */
  withUncertainExit() {
    return this.exit ? this.withPossibleJumps([this.exit]).withExit(null) : this;
  }
}

export const NORMAL_FLOW = new Flow();

/** @param {Jump} jump */
export const isReturn = ({ type }) => type === "return";
/** @param {Jump} jump */
export const isThrow = ({ type }) => type === "throw";
/** @param {Jump} jump */
export const isUnlabeledBreak = ({ type, label }) => type === "break" && !label;
