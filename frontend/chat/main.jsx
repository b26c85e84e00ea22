// The chat page. The server holds each conversation's state and sends patches to it, so every tab shows the same.

import { useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import { Notices, useTransientError } from "../page/notices.jsx";
import { Composer } from "./composer.jsx";
import { useConversation } from "./connection.js";
import { ConversationList } from "./conversation_list.jsx";
import { Pane } from "./pane.jsx";
import { ReplayBar, Welcome } from "./replays.jsx";
import { useRoute } from "./route.js";

const SLOW_HANDLER_MS = 500; // Stop appears after this, so that a quick handler does not make Send flicker.

function ChatPage() {
  const [error, showError] = useTransientError();
  const { route, openConversation, startConversation, markStored } = useRoute();
  const { config, conversations, state, stores, status, reason, request } = useConversation(route, showError);
  const [isListOpen, setListOpen] = useState(false);
  const [isComparing, setComparing] = useState(false);
  const panes = state?.panes ?? [];
  const isBusy = panes.some((pane) => pane.isBusy);
  const hasSlowHandler = useDelayedFlag(panes.some((pane) => pane.isHandlingAction), SLOW_HANDLER_MS);
  const isMissing = state?.isLoaded && !state.problem && route.isStored && panes.length === 0;

  useEffect(() => {
    if (state?.isDeleted || isMissing) {
      showError(isMissing ? "That conversation no longer exists." : "The conversation was deleted.");
      startConversation({ replacesHistory: true });
    } else if (panes.length > 0) {
      markStored();
      setComparing(panes.length > 1);
    }
  }, [state?.isDeleted, isMissing, panes.length]);

  const playReplay = (index, compare = isComparing) => {
    setComparing(compare);
    startConversation({ firstRequest: { type: "replay", index, compare } });
  };
  const stop = () => request({ type: "stop" });
  const isEmpty = state?.isLoaded && panes.length === 0 && !route.firstRequest;

  return (
    <div className="chat-frame">
      <header>
        <button type="button" className="chat-quiet" aria-expanded={isListOpen} onClick={() => setListOpen(true)}>
          History
        </button>
        <h1>forerun</h1>
        {config && !config.hasModel && <span className="chat-badge">Replay</span>}
        <span className="chat-label">
          {config && (config.hasModel ? config.label : "Scripted text, really executed")}
        </span>
        {route.isStored && (
          <button type="button" className="chat-quiet" onClick={() => startConversation()}>New chat</button>
        )}
      </header>
      <Notices status={status} reason={reason} error={state?.problem || error} />
      <main className={panes.length > 1 ? "chat-compared" : undefined}>
        {isEmpty && <Welcome config={config} onPlay={playReplay} />}
        {panes.map((pane, index) => (
          <Pane
            key={`${route.id}/${index}`}
            state={pane}
            store={stores[index]}
            request={(message) => request({ ...message, pane: index })}
            title={panes.length === 1 ? "Interface" : ["Run while writing", "Wait, then run"][index]}
            isReplay={state.replayTitle !== null}
            timelineSeconds={panes.length > 1 ? getLongestRun(panes) : undefined}
          />
        ))}
      </main>
      {config?.hasModel && (
        <Composer
          key={route.id}
          draftKey={route.isStored ? route.id : "new"}
          isBusy={isBusy}
          canStop={isBusy || hasSlowHandler}
          onSend={(text) => request({ type: "ask", text })}
          onStop={stop}
        />
      )}
      {config?.hasModel === false && (
        <ReplayBar
          replays={isEmpty ? [] : config.replays}
          currentTitle={state?.replayTitle}
          isComparing={isComparing}
          canStop={isBusy || hasSlowHandler}
          onCompare={setComparing}
          onPlay={playReplay}
          onStop={stop}
        />
      )}
      {isListOpen && (
        <ConversationList
          conversations={conversations}
          currentId={route.id}
          onOpen={openConversation}
          onDelete={(conversation) => request({ type: "delete", conversation })}
          onClose={() => setListOpen(false)}
        />
      )}
    </div>
  );
}

/** True once `flag` has been true for `delayMs`. */
function useDelayedFlag(flag, delayMs) {
  const [hasElapsed, setElapsed] = useState(false);
  useEffect(() => {
    if (!flag) return setElapsed(false);
    const timeout = setTimeout(() => setElapsed(true), delayMs);
    return () => clearTimeout(timeout);
  }, [flag, delayMs]);
  return flag && hasElapsed;
}

function getLongestRun(panes) {
  return Math.max(0, ...panes.flatMap(({ entries }) => entries.map(({ seconds = 0 }) => seconds)));
}

createRoot(document.body.appendChild(document.createElement("div"))).render(<ChatPage />);
