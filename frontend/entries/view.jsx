// static/view.js: for a page without React. It contains its own copy.

import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";
import { adaptComponents, ForerunView } from "../view/index.js";
import { createConnectedStore } from "../view/state/connected_store.js";

export { createStore, formValues } from "../view/index.js";

/** The element that shows `store`. Each of `components` is `({ children, ...props }, h) => h(...)`. */
export function createView(store, components = {}) {
  const container = document.createElement("div");
  container.className = "fr-container";
  flushSync(() => createRoot(container).render(<ForerunView store={store} components={adaptComponents(components)} />));
  return container;
}

/** A store that follows the socket of a `forerun.web.ViewApp` for as long as the page is open. */
export function connectStore(address, onError = console.error) {
  const { store, openSocket } = createConnectedStore(address, onError);
  openSocket();
  return store;
}
