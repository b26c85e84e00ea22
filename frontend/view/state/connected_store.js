// A store that is fed by the socket of a `forerun.web.ViewApp`.

import { connect, createActionSender } from "./socket.js";
import { createStore } from "./store.js";

/** Returns the store, and a function that opens the socket and returns the function that closes it. */
export function createConnectedStore(address, onError) {
  let socket;
  const store = createStore(createActionSender((message) => socket.request(message), onError), onError);

  function receiveMessage({ session, view }) {
    if (session) store.setSession(session);
    if (view) store.apply(view);
  }

  function openSocket() {
    socket = connect(address, receiveMessage, (status, reason) => {
      store.setStatus(status, reason);
      if (status === "refused") onError(reason);
    });
    return socket.close;
  }

  return { store, openSocket };
}
