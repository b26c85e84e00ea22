// What pages build on.

import { createElement, useEffect, useMemo, useRef, useSyncExternalStore } from "react";
import { createConnectedStore } from "./state/connected_store.js";

export { formValues } from "./input/forms.js";
export { ForerunView } from "./renderer.jsx";
export { connect, createActionSender } from "./state/socket.js";
export { createStore } from "./state/store.js";

/** A store that follows the socket of a `forerun.web.ViewApp`. `onError` gets the reason if it or an action fails. */
export function useForerun(address, onError = console.error) {
  const latestOnError = useRef(onError);
  useEffect(() => void (latestOnError.current = onError));
  const connection = useMemo(() => createConnectedStore(address, (error) => latestOnError.current(error)), [address]);
  useEffect(connection.openSocket, [connection]);
  return connection.store;
}

/** "connecting", "open", "lost" while it reconnects, or "refused", which is final. */
export function useConnectionStatus(store) {
  const getStatus = () => store.getSnapshot().status;
  return useSyncExternalStore(store.subscribe, getStatus, getStatus);
}

/** Converts components of the form `({ children, ...props }, h) => h(...)` to React components. */
export function adaptComponents(components) {
  const adapt = (render) => ({ children = [], ...props }) =>
    render({ ...props, children: [children].flat() }, createElement);
  return Object.fromEntries(Object.entries(components).map(([name, render]) => [name, adapt(render)]));
}
