// How the guest's globals, such as `console` and `setTimeout`, find the run that called them.

/** @import { Run } from "../run/run.js" */

export const realm = {
  /** @type {Run | null} Null between runs. */
  run: null,
  /** @type {number | null} `performance.timeOrigin`: the start of the session's first run. */
  timeOrigin: null,
};

/** The current run, for code that cannot execute outside one. */
export const getCurrentRun = () => /** @type {Run} */ (realm.run);
