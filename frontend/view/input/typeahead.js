// Buffers keystrokes after Enter until its effect is rendered. Otherwise "one", Enter, "two" within one round trip
// would append "two" to a field that the handler is about to clear.

import { enterFieldValue, getEnterAction, getSubmitButton, isTextField } from "./forms.js";

const TIMEOUT_MS = 1500;
const ENTER = Symbol("Enter");
const BACKSPACE = Symbol("Backspace");

/** Returns the function to call after each render. */
export function bufferTypeahead(view, store, { signal }) {
  let barrier = null; // set while keystrokes are buffered
  const buffer = [];
  let isReplaying = false;

  function raiseBarrier(field, isEnterDeferred = false) {
    barrier = { field, text: field.value, isEnterDeferred, timer: setTimeout(replayBuffer, TIMEOUT_MS) };
    setTimeout(releaseIfSettled); // Enter may cause no action at all.
  }

  function releaseIfSettled() {
    if (!barrier || store.hasActionsInFlight()) return;
    // A handler that waits on a tool may clear the field afterwards.
    const { field, text } = barrier;
    if (field.value === text && field.closest("[aria-busy=true]")) return;
    replayBuffer();
  }

  function replayBuffer({ isInterrupted = false } = {}) {
    if (!barrier) return;
    const { field: original, text, isEnterDeferred, timer } = barrier;
    clearTimeout(timer);
    barrier = null;
    const focused = view.getRootNode().activeElement;
    const field = !isInterrupted && isTextField(focused) && view.contains(focused) ? focused : original;
    // A repeated Enter in an unchanged field would submit the same values again.
    const isUnchanged = !isEnterDeferred && field.localName === "input" && field.value === text;
    while (isUnchanged && buffer[0] === ENTER) buffer.shift();
    while (buffer.length > 0 && !barrier) {
      const keystroke = buffer.shift();
      if (keystroke !== ENTER) replayEdit(field, keystroke);
      else if (!isInterrupted) replayEnter(field);
    }
  }

  function replayEdit(field, keystroke) {
    if (!field.matches(":focus")) {
      return enterFieldValue(field, keystroke === BACKSPACE ? field.value.slice(0, -1) : field.value + keystroke);
    }
    // Unlike an assignment, these commands respect the selection, `maxLength` and the undo history.
    if (keystroke === BACKSPACE) document.execCommand("delete");
    else document.execCommand("insertText", false, keystroke);
  }

  function replayEnter(field) {
    if (deferEnter(field)) return;
    const action = getEnterAction(field, false);
    isReplaying = true;
    field.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", code: "Enter", bubbles: true }));
    isReplaying = false;
    raiseBarrier(field);
    if (action === "onChange") replayEdit(field, "\n");
    if (action === "onSubmit") HTMLFormElement.prototype.requestSubmit.call(field.form, getSubmitButton(field.form));
  }

  // With `disabled={!text}`, the submit button is enabled one round trip after the first character.
  function deferEnter(field) {
    const isBlocked = field.localName === "input" && field.form && getSubmitButton(field.form)?.disabled;
    if (!isBlocked || !store.hasActionsInFlight() || field.closest("[aria-busy=true]")) return false;
    buffer.unshift(ENTER);
    raiseBarrier(field, true);
    return true;
  }

  function isPlainLineBreak(field) {
    const node = store.getSnapshot().nodes[field.dataset.field];
    return field.localName === "textarea" && node && !node.props.onKeyDown;
  }

  function handleKeyDown(event) {
    const { key, target, shiftKey, ctrlKey, metaKey, altKey, isComposing } = event;
    if (key !== "Enter" || isReplaying || isComposing || !isTextField(target)) return;
    if (shiftKey || ctrlKey || metaKey || altKey) return replayBuffer({ isInterrupted: true });
    if (!barrier && isPlainLineBreak(target)) return;
    if (barrier) buffer.push(ENTER);
    else if (!deferEnter(target)) return raiseBarrier(target);
    event.preventDefault();
    event.stopPropagation();
  }

  function handleBeforeInput(event) {
    const { inputType, data, target } = event;
    if (!barrier || !isTextField(target) || inputType === "insertLineBreak") return;
    const isInsertion = (inputType === "insertText" || inputType === "insertFromPaste") && data;
    if (!isInsertion && inputType !== "deleteContentBackward") return replayBuffer({ isInterrupted: true });
    buffer.push(isInsertion ? data : BACKSPACE);
    event.preventDefault();
  }

  function handleNavigation({ type, key }) {
    if (type === "pointerdown" || /^(Tab|Arrow\w+|Home|End)$/.test(key)) replayBuffer({ isInterrupted: true });
  }

  view.addEventListener("keydown", handleKeyDown, { capture: true, signal });
  view.addEventListener("beforeinput", handleBeforeInput, { capture: true, signal });
  for (const type of ["keydown", "pointerdown"]) addEventListener(type, handleNavigation, { capture: true, signal });
  // React must have finished its commit before a replayed event can update a controlled field.
  return () => queueMicrotask(releaseIfSettled);
}
