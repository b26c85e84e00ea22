// Records the views that one pass predicts: the arguments of `mount` and `ask`, and components that nothing mounts yet.

import { Map } from "../platform/primordials.js";
import { AWAITS_USER, BLOCKED } from "../prediction/flow.js";
import { Future, UNKNOWN } from "../prediction/values.js";
import { isPureHelper } from "../ui/introspection.js";
import { joinClassNames } from "./react_models.js";

/** @import { BuiltinModel } from "../prediction/builtins.js" */
/** @import { CallSite } from "../prediction/calls.js" */
/** @import { Candidate } from "../prediction/candidates.js" */
/** @import { Evaluator } from "../prediction/evaluator.js" */
/** @import { Flow } from "../prediction/flow.js" */
/** @import { Heap } from "../prediction/heap.js" */
/** @import { IrNode } from "../prediction/ir.js" */
/** @import { Pass } from "../prediction/pass.js" */

/**
 * @typedef {object} PredictedView
 * @property {"mount" | "ask" | "component"} kind
 * @property {IrNode} node The call or the declaration.
 * @property {any} view An element or a component.
 * @property {Heap} heap
 * @property {Candidate | null} owner The uncalled function that contains it.
 */

export class PreviewCollector {
  /** The values of the enclosing providers, while a component is evaluated. @type {Map<unknown, unknown>} */
  contextValues = new Map();
  /** A component is being evaluated, and it cannot mount a view. */
  isRendering = false;
  /** @type {Map<IrNode, PredictedView>} */
  views = new Map();

  /** @param {Map<unknown, BuiltinModel>} models How to evaluate the functions of the view API. */
  constructor(models) {
    this.models = models;
  }

  /** @param {unknown} builtin */
  getModel(builtin) {
    return this.models.get(builtin) ?? (isPureHelper(builtin) ? joinClassNames : undefined);
  }

  /**
   * @param {"mount" | "ask"} kind
   * @param {Evaluator} evaluator
   * @param {IrNode} node
   * @param {unknown} view
   */
  addView(kind, { flow, heap, pass, branchDepth }, node, view) {
    // The view of an undecided branch could be an error message that never shows.
    const isLikely = branchDepth === 0 && !flow.exit && !(flow.flags & AWAITS_USER) && !this.isRendering;
    if (isLikely) this.views.set(node, { kind, node, view, heap, owner: pass.currentCandidate });
  }

  /**
   * @param {"mount" | "ask"} kind
   * @param {CallSite} site
   * @param {unknown} view
   */
  addCall(kind, { evaluator, node }, view) {
    this.addView(kind, evaluator, node, view);
    if (kind === "mount" || node.isOpen) return UNKNOWN;
    evaluator.addFlags(AWAITS_USER | BLOCKED);
    return new Future();
  }

  /**
   * @param {Candidate[]} candidates
   * @param {Pass} pass
   * @param {Flow} flow The top level's, at the end of the source.
   */
  addCandidates(candidates, pass, flow) {
    if (flow.flags & AWAITS_USER) return;
    for (const { isView, name, statement: node } of candidates) {
      if (!isView) continue;
      const view = pass.readTopLevelVariable(name);
      this.views.set(node, { kind: "component", node, view, heap: pass.heap, owner: null });
    }
  }
}
