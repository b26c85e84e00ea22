// Keeps a view's variables when a later reply uses the same names for a view of its own.
//
// A later run may declare a top-level name again, and older functions then see the new variable. For a view that would
// be wrong: a second component with its own `const data` would put its data in the first one's chart. So while a view
// renders or handles an event, its code sees the variables that it had. A later run that mounts nothing is an update,
// and the views adopt its declarations when it ends.

// A Variable leads to the interpreter, so it is stored only in collections that guest code cannot patch.
import { Map } from "../platform/primordials.js";

/** @import { Scope, Variable } from "../interpreter/bindings.js" */
/** @import { Run } from "../run/run.js" */
/** @import { View } from "./view.js" */

/**
 * @typedef {object} Pin
 * @property {Variable | undefined} variable Undefined for a global, such as a default component that an import shadows.
 * @property {number} runId The run that declared the name again. The pin applies only to the code of earlier runs.
 */

export class PinnedVariables {
  /** @type {Map<View, Map<string, Pin>>} */
  #pins = new Map();
  /**
   * The top-level variables and the views from before the current run, and before any failed runs that it corrects.
   * @type {{variables: Map<string, Variable>, views: Set<View>, runId: number, hasMounted: boolean} | null}
   */
  #snapshot = null;
  #topScope;

  /** @param {Scope} topScope */
  constructor(topScope) {
    this.#topScope = topScope;
  }

  /** @type {(run: Run, views: Iterable<View>) => void} */
  startRun(run, views) {
    if (run.isHandlerRun || this.#snapshot) return;
    const variables = new Map();
    this.#topScope.variables.forEach((variable, name) => variables.set(name, variable));
    this.#snapshot = { variables, views: new Set(views), runId: run.id, hasMounted: false };
  }

  /** Pins or adopts the declarations of the run that is ending. Returns whether a view may now render differently. */
  commitRun() {
    const snapshot = this.#snapshot;
    if (!snapshot) return false;
    this.#snapshot = null;
    let hasChanged = false;
    this.#topScope.variables.forEach((variable, name) => {
      const previous = snapshot.variables.get(name);
      if (previous === variable || !(previous || name in globalThis)) return;
      hasChanged = true;
      for (const view of snapshot.hasMounted ? snapshot.views : []) {
        const pins = this.#pins.get(view) ?? new Map();
        this.#pins.set(view, pins);
        if (!pins.has(name)) pins.set(name, { variable: previous, runId: snapshot.runId });
      }
    });
    return hasChanged && !snapshot.hasMounted;
  }

  /** @param {View} view It was mounted by the program, so it belongs to the current run. */
  handleMount(view) {
    this.removeView(view);
    if (this.#snapshot) this.#snapshot.hasMounted = true;
  }

  /** @param {View} view */
  removeView(view) {
    this.#pins.delete(view);
    this.#snapshot?.views.delete(view);
  }

  /**
   * Returns the variable that code from the run `runId` must use on behalf of `view`, or null for the current one.
   * @type {(view: View, name: string, runId: number) => {variable: Variable | undefined} | null}
   */
  findVariable(view, name, runId) {
    const pin = this.#pins.get(view)?.get(name);
    if (pin && runId < pin.runId) return pin;
    const snapshot = this.#snapshot;
    if (!snapshot?.views.has(view) || runId >= snapshot.runId) return null;
    const variable = snapshot.variables.get(name);
    return variable || name in globalThis ? { variable } : null;
  }

  /**
   * Whether `name` in code from the run `runId` depends on which view runs that code.
   * @type {(name: string, runId: number) => boolean}
   */
  isPinned(name, runId) {
    let hasPin = false;
    this.#pins.forEach((pins) => hasPin ||= runId < (pins.get(name)?.runId ?? -1));
    if (hasPin) return true;
    const snapshot = this.#snapshot;
    return !!snapshot?.views.size && runId < snapshot.runId &&
      snapshot.variables.get(name) !== this.#topScope.variables.get(name);
  }
}
