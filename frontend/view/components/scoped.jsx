// Components that act on the whole view around them: `<style>`, and the portal of dialogs and menus.

import { createContext, useContext, useLayoutEffect, useRef, useState } from "react";
import { createPortal } from "react-dom";
import { findAll } from "../input/forms.js";
import { adoptSheet, replaceScopedRules } from "../styling/stylesheet.js";
import { scopeReferences } from "./ids.js";
import { focusElement } from "./tag.js";

const FOCUSABLE_SELECTOR = ':is(a[href], button, input, select, textarea, [tabindex]):not(:disabled, [tabindex="-1"])';

/** `{ element, namespace }`: the enclosing `.fr-part`, and the value of `data-namespace` on all parts of its view. */
export const PartContext = createContext(null);

export function ScopedStyle({ css }) {
  const { element, namespace } = useContext(PartContext);
  useLayoutEffect(() => {
    if (!element) return;
    const sheet = new CSSStyleSheet();
    replaceScopedRules(sheet, scopeReferences(css, namespace), `.fr-part[data-namespace="${namespace}"]`);
    return adoptSheet(element, sheet);
  }, [element, namespace, css]);
  return null;
}

/** Moves its child to the top of the view, out of reach of its ancestors' transforms and text styles. */
export function Portal({ children }) {
  const { element } = useContext(PartContext);
  return element && createPortal(<FocusScope>{children}</FocusScope>, element);
}

/** Takes the focus and gives it back on closing. Tab stays inside, and Escape clicks the element that dismisses it. */
function FocusScope({ children }) {
  const ref = useRef(null);
  const [opener] = useState(() => document.activeElement);
  useLayoutEffect(() => {
    const content = ref.current.querySelector("[role]") ?? ref.current;
    if (!content.matches(":focus-within")) focusElement(findAll(content, FOCUSABLE_SELECTOR)[0] ?? content);
    return () => queueMicrotask(() => document.activeElement === document.body && opener?.focus());
  }, [opener]);

  function handleKeyDown(event) {
    if (!ref.current.contains(event.target) || event.target.closest("select:open")) return;
    if (event.key === "Escape") ref.current.querySelector("[data-slot=dismiss]")?.click();
    if (event.key !== "Tab") return;
    const elements = findAll(ref.current, FOCUSABLE_SELECTOR);
    const [last, first] = event.shiftKey ? [elements[0], elements.at(-1)] : [elements.at(-1), elements[0]];
    if (event.target !== last) return;
    event.preventDefault();
    first.focus();
  }

  return <div ref={ref} className="fr-portal" onKeyDown={handleKeyDown}>{children}</div>;
}
