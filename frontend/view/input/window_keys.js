// Sends keys to the listeners that the code added to `window`. Keys typed elsewhere in the host's page are never sent.

import { ROOT_ID } from "../state/store.js";
import { getKeyValue } from "./events.js";
import { isTextField } from "./forms.js";

/** With `ownsPage`, keys are sent even before the user has clicked in the view. */
export function forwardWindowKeys(view, store, { ownsPage, signal }) {
  // The focus falls back to the body when a focused button is removed, so it does not show where the user is.
  let isActive = ownsPage;
  let viewId;

  function trackActivity(event) {
    const path = event.composedPath();
    isActive = ownsPage || path.includes(view);
    viewId = path.find((element) => element.classList?.contains("fr-part"))?.dataset.view;
  }

  function forwardKey(event) {
    const name = event.type === "keydown" ? "onKeyDown" : "onKeyUp";
    const { nodes } = store.getSnapshot();
    const { [name]: handler, preventedKeys = [] } = nodes[ROOT_ID].props;
    const isInView = event.composedPath().includes(view) || (isActive && event.target === document.body);
    if (!handler || !isInView || event.isComposing) return;
    if (preventedKeys.includes(event.key) && event.key !== "Tab" && !isTextField(event.target)) event.preventDefault();
    const isMounted = nodes[ROOT_ID].children.some((id) => nodes[id]?.view === viewId);
    const { causes: _, ...value } = getKeyValue(event);
    store.dispatch(ROOT_ID, name, handler, { ...value, view: isMounted ? viewId : undefined });
  }

  for (const type of ["pointerdown", "focusin"]) addEventListener(type, trackActivity, { capture: true, signal });
  for (const type of ["keydown", "keyup"]) addEventListener(type, forwardKey, { signal });
}
