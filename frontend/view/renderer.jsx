// The React component that shows a store. The page of ViewApp, `createView` and React hosts all use it.

import { useLayoutEffect, useMemo, useRef, useState, useSyncExternalStore } from "react";
import { PartContext } from "./components/scoped.jsx";
import { createElementTree } from "./element_tree.js";
import { handleArrowKey } from "./input/arrow_keys.js";
import { preserveAcrossAsk, preserveAcrossReload } from "./input/saved_input.js";
import { bufferTypeahead } from "./input/typeahead.js";
import { forwardWindowKeys } from "./input/window_keys.js";
import { fitOverlays } from "./styling/overlays.js";
import { updateUtilities } from "./styling/tailwind.js";
import { DARK_VARIANT, FIXED, LIGHT_COLORS } from "./styling/traits.js";

const NO_COMPONENTS = {};

/**
 * `components` maps a name in the catalog, or an HTML tag, to the host's React component. With `ownsPage`, the view
 * also sets the document's title and gets the keys that are pressed while nothing has the focus.
 */
export function ForerunView({ store, components = NO_COMPONENTS, ownsPage = false }) {
  const snapshot = useSyncExternalStore(store.subscribe, store.getSnapshot, store.getSnapshot);
  const updateEntries = useMemo(() => createElementTree(store, components), [store, components]);
  const entries = useMemo(() => updateEntries(snapshot), [updateEntries, snapshot]);
  const ref = useRef(null);
  useInput(ref, store, ownsPage);

  const hasOverlay = entries.some(({ traits }) => traits & FIXED);
  useLayoutEffect(() => hasOverlay ? fitOverlays(ref.current) : undefined, [hasOverlay]);
  const title = ownsPage && snapshot.nodes[0].props.title;
  useLayoutEffect(() => void (title && (document.title = title)), [title]);

  const traitsByView = new Map();
  for (const { node, traits } of entries) traitsByView.set(node?.view, traitsByView.get(node?.view) | traits);
  const renderPart = (entry) => <Part key={entry.id} entry={entry} traits={traitsByView.get(entry.node.view)} />;
  return (
    <div ref={ref} className="fr-view" onKeyDown={handleArrowKey}>
      <div className="fr-viewport">
        <Utilities />
        <div className="fr-content">{entries.map((entry) => entry.node ? renderPart(entry) : entry)}</div>
      </div>
    </div>
  );
}

// Comes before the content, so that new classes are compiled before any of its effects measures or focuses.
function Utilities() {
  return <span hidden ref={(element) => void (element && updateUtilities(element))} />;
}

/** Wraps one child of the root. It is keyed by node id, so a preview's elements survive when the real view takes over. */
function Part({ entry: { node, element: content, isPending, namespace }, traits }) {
  const [element, setElement] = useState(null);
  const context = useMemo(() => ({ element, namespace }), [element, namespace]);
  return (
    <div
      ref={setElement}
      className="fr-part"
      inert={isPending ? "inert" : undefined}
      data-namespace={namespace}
      data-view={node.view}
      data-ask={node.ask}
      data-light={(traits & (LIGHT_COLORS | DARK_VARIANT)) === LIGHT_COLORS ? "" : undefined}
    >
      <PartContext.Provider value={context}>{content}</PartContext.Provider>
    </div>
  );
}

function useInput(ref, store, ownsPage) {
  const renderCallbacks = useRef([]);
  useLayoutEffect(() => {
    const controller = new AbortController();
    const options = { signal: controller.signal, ownsPage };
    forwardWindowKeys(ref.current, store, options);
    renderCallbacks.current = [
      preserveAcrossReload(ref.current, store, options),
      preserveAcrossAsk(ref.current, options),
      bufferTypeahead(ref.current, store, options),
    ];
    return () => controller.abort();
  }, [ref, store, ownsPage]);
  useLayoutEffect(() => renderCallbacks.current.forEach((callback) => callback()));
}
