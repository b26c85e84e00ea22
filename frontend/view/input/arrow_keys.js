// Arrow-key navigation in tab lists and menus, which must not wait for a round trip.

import { findAll } from "./forms.js";

const ITEM_SELECTOR = "[role=tab], [role^=menuitem]";
const STEPS = { __proto__: null, ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };

export function handleArrowKey(event) {
  const group = Element.prototype.closest.call(event.target, "[role=tablist], [role=menu]");
  if (!group || !(event.key in STEPS) || !event.target.matches(ITEM_SELECTOR)) return;
  event.preventDefault();
  const items = findAll(group, `:is(${ITEM_SELECTOR}):not(:disabled)`);
  const next = items.at((items.indexOf(event.target) + STEPS[event.key]) % items.length);
  next.focus();
  if (next.role === "tab") next.click();
}
