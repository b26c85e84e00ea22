// The state that the renderer reads: the tree, the edits that the sandbox has not confirmed, and the connection status.

import { applyPatches } from "./patches.js";

export const ROOT_ID = "0";

const COMMANDS = new Set(["onClick", "onDoubleClick", "onSubmit", "onDrop"]);
// Actions that increment the node's `handled` counter.
const COUNTED_ACTIONS = new Set(["onSubmit", "onKeyDown"]);

/**
 * `send(handler, value)` carries a user action to `executor.ui.act`, and may resolve to false if that failed.
 * `onError` gets the failures that `act` cannot return: those during a run, and those of timers.
 * Pass each list of patches to `apply`, in order.
 */
export function createStore(send, onError = () => {}) {
  let nodes = { [ROOT_ID]: { type: "Root", props: {}, children: [] } };
  let session = null;
  let connection = { status: "connecting" };
  // By node id: the value to show until the `edits` counter of node `ownerId` reaches `editCount`.
  const drafts = new Map();
  const expectedHandledCounts = new Map();
  const listeners = new Set();
  let snapshot = createSnapshot();
  let isThrottled = false;
  let isSnapshotStale = false;

  function createSnapshot() {
    return { nodes, drafts: new Map(drafts), session, ...connection };
  }

  function publish() {
    isSnapshotStale = false;
    snapshot = createSnapshot();
    for (const listener of listeners) listener();
  }

  // The first change in a frame is published at once, and the rest together in the next frame.
  function publishThrottled() {
    isSnapshotStale = true;
    if (isThrottled) return;
    isThrottled = true;
    requestAnimationFrame(() => {
      isThrottled = false;
      if (isSnapshotStale) publishThrottled();
    });
    publish();
  }

  function addDraft(id, value) {
    const previous = drafts.get(id);
    const pendingCount = previous?.ownerId === id && !previous.isUnsent ? previous.editCount : 0;
    const editCount = Math.max(pendingCount, nodes[id].edits ?? 0) + 1;
    for (const memberId of getRadioGroup(id)) {
      drafts.set(memberId, { value: memberId === id && value, ownerId: id, editCount });
    }
    publish(); // React restores a controlled field unless its value changes during the event.
    return drafts.get(id);
  }

  function getRadioGroup(id) {
    const { type, name } = nodes[id].props;
    if (type !== "radio" || !name) return [id];
    const listDescendants = (key) =>
      typeof key === "string" ? [] : [String(key), ...nodes[key].children.flatMap(listDescendants)];
    const views = Map.groupBy(nodes[ROOT_ID].children, (key) => nodes[key]?.view).values();
    const viewIds = views.map((keys) => keys.flatMap(listDescendants)).find((ids) => ids.includes(id));
    return viewIds.filter((key) => nodes[key].props.type === type && nodes[key].props.name === name);
  }

  function deleteDrafts(predicate) {
    for (const [id, draft] of drafts) if (predicate(draft)) drafts.delete(id);
  }

  function isDraftObsolete({ ownerId, editCount, isUnsent }, previousNodes) {
    if (!(ownerId in nodes)) return true;
    if (isUnsent) return nodes[ownerId].props.value !== previousNodes[ownerId]?.props.value;
    return nodes[ownerId].edits >= editCount;
  }

  // After a reconnection it is unknown which edits arrived, so text that differs from the tree's is sent again.
  function resendDrafts(previousNodes) {
    const describeField = (node) => node && [node.type, node.props.name, node.props.label].join("|");
    const isSameField = (id) => describeField(nodes[id]) === describeField(previousNodes[id]);
    const unconfirmed = [...drafts].filter(([id, { value }]) => typeof value === "string" && isSameField(id));
    drafts.clear();
    expectedHandledCounts.clear();
    for (const [id, { value }] of unconfirmed) {
      const { onChange, value: confirmedValue } = nodes[id].props;
      if (onChange && value !== confirmedValue) dispatch(id, "onChange", onChange, value);
    }
  }

  /** `handler` is the id that was rendered, which the node may no longer have. */
  async function dispatch(id, name, handler, value = null) {
    const node = nodes[id];
    const draft = node && name === "onChange" && addDraft(id, value);
    if (node && id !== ROOT_ID && COUNTED_ACTIONS.has(name)) {
      expectedHandledCounts.set(id, Math.max(expectedHandledCounts.get(id) ?? 0, node.handled ?? 0) + 1);
    }
    if (await send(handler, value, { isCommand: COMMANDS.has(name) }) !== false) return;
    expectedHandledCounts.delete(id);
    if (draft && drafts.get(id) === draft) {
      if (typeof value === "string") draft.isUnsent = true;
      else deleteDrafts(({ ownerId }) => ownerId === id);
    }
    publish();
  }

  return {
    dispatch,

    apply(patches) {
      const previousNodes = Object.fromEntries([ROOT_ID, ...drafts.keys()].map((id) => [id, nodes[id]]));
      const isReplacement = patches.some(({ path }) => path === "");
      nodes = applyPatches(nodes, patches, { reusesRoot: !isReplacement });
      if (isReplacement) nodes = { ...nodes }; // the caller's patch must not be modified later
      if (isReplacement) resendDrafts(previousNodes);
      else {
        deleteDrafts((draft) => isDraftObsolete(draft, previousNodes));
        const { error } = nodes[ROOT_ID].props;
        if (error && error.count !== previousNodes[ROOT_ID].props.error?.count) onError(error.message);
      }
      for (const [id, count] of expectedHandledCounts) {
        if (!(id in nodes) || nodes[id].handled >= count) expectedHandledCounts.delete(id);
      }
      publishThrottled();
    },

    /** `key` identifies the executor. With it, typed text survives a reload. Call this before `apply`. */
    setSession(key) {
      session = key;
    },

    setStatus(status, reason) {
      connection = { status, reason };
      publish();
    },

    /** Whether the rendered tree still lacks the effect of an edit, a key or a submission that was sent. */
    hasActionsInFlight() {
      return isSnapshotStale || expectedHandledCounts.size > 0 || drafts.values().some(({ isUnsent }) => !isUnsent);
    },

    getSnapshot: () => snapshot,

    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}
