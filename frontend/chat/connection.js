// The socket of one conversation, as React state.

import { useEffect, useRef, useState } from "react";
import { connect, createActionSender, createStore } from "../view/index.js";
import { applyPatches } from "../view/state/patches.js";
import { createRandomId } from "./route.js";

const MAX_PANES = 2;

// Unless the host identifies users, this secret is what makes the browser's conversations its own.
const visitor = localStorage["forerun.visitor"] ??= createRandomId();

/** `request(message)` resolves to whether the server carried it out. `showError` gets the reason if it did not. */
export function useConversation({ id, firstRequest }, showError) {
  const [shared, setShared] = useState({ config: null, conversations: [], status: "connecting" });
  const [conversation, setConversation] = useState(null);
  const socket = useRef(null);

  async function request(message) {
    const { error } = await socket.current.request(message);
    if (error) showError(error);
    return !error;
  }

  useEffect(() => {
    const stores = Array.from({ length: MAX_PANES }, (_, pane) => {
      const store = createStore(
        createActionSender((message) => socket.current.request({ ...message, pane }), showError),
        // The transcript reports a denial beside its call. Alone, it could be taken for another call of that tool.
        (message) => message.includes("was not approved") || showError(message),
      );
      store.setSession(`${id}/${pane}`);
      return store;
    });
    let state = null;
    let unsentRequest = firstRequest;

    function receiveMessage({ view, pane, state: patches, ...fields }) {
      if (view) return stores[pane].apply(view);
      if (!patches) return setShared((previous) => ({ ...previous, ...fields }));
      state = applyPatches(state, patches);
      // While a restarted server loads the conversation, the page keeps what it shows, and what the user has typed.
      if (state.isLoaded || state.panes.length > 0) setConversation({ id, state, stores });
    }

    function handleStatus(status, reason) {
      setShared((previous) => ({ ...previous, status, reason }));
      for (const store of stores) store.setStatus(status, reason);
      if (status === "open" && unsentRequest) request(unsentRequest);
      if (status === "open") unsentRequest = undefined;
    }

    const query = new URLSearchParams(location.search);
    query.set("visitor", visitor);
    query.set("conversation", id);
    socket.current = connect(`socket?${query}`, receiveMessage, handleStatus);
    return socket.current.close;
  }, [id]);

  return { ...shared, ...(conversation?.id === id && conversation), request };
}
