// The page's end of the WebSocket: reconnects, and pairs each request with its response.

const CLOSE_REFUSED = 1008;
const MIN_RETRY_MS = 250;
const MAX_RETRY_MS = 5000;

/** `onStatus` gets "open", "lost", or "refused" with a reason. After "refused" there is no reconnection. */
export function connect(address, onMessage, onStatus = () => {}) {
  const resolvers = new Map();
  let socket, retryTimer;
  let requestCount = 0;
  let retryMs = MIN_RETRY_MS;

  function openSocket() {
    socket = new WebSocket(new URL(address, location.href));
    // A refused socket also opens, so only the first message shows that the server accepted it.
    socket.addEventListener("message", () => onStatus("open"), { once: true });
    socket.onmessage = ({ data }) => {
      retryMs = MIN_RETRY_MS;
      const message = JSON.parse(data);
      if ("responseTo" in message) resolvers.get(message.responseTo)?.(message);
      else onMessage(message);
    };
    socket.onclose = ({ code, reason }) => {
      const error = "The connection was lost before the server confirmed the action.";
      for (const resolve of resolvers.values()) resolve({ error, reason: "disconnected" });
      onStatus(code === CLOSE_REFUSED ? "refused" : "lost", reason);
      if (code === CLOSE_REFUSED) return;
      retryTimer = setTimeout(openSocket, retryMs);
      retryMs = Math.min(retryMs * 2, MAX_RETRY_MS);
    };
  }
  openSocket();

  return {
    /** Resolves to `{ error, reason }`, where `error` is a message for the user if the request failed. */
    request(message) {
      if (socket.readyState !== WebSocket.OPEN) {
        return Promise.resolve({ error: "There is no connection. The action was not sent.", reason: "disconnected" });
      }
      const id = ++requestCount;
      socket.send(JSON.stringify({ ...message, id }, (_key, value) => value?.toWellFormed?.() ?? value));
      return new Promise((resolve) => resolvers.set(id, resolve)).finally(() => resolvers.delete(id));
    },
    close() {
      clearTimeout(retryTimer);
      socket.onclose = null;
      socket.close();
    },
  };
}

/** Creates the `send` argument of `createStore`. `onError` gets the failures that the user should read. */
export function createActionSender(request, onError) {
  return async (handler, value, { isCommand }) => {
    const { error, reason } = await request({ type: "act", handler, value });
    // A second click, or a blur on a removed field, is refused by design. An unsent edit is sent again later.
    const isExpected = reason === "stale" || reason === "busy" || (reason === "disconnected" && !isCommand);
    if (error && !isExpected) onError(error);
    return !error;
  };
}
