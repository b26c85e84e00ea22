// One executor: its transcript, its views, and whatever waits for the user.

import hostComponents from "host-components";
import { useCallback, useEffect, useRef, useState, useSyncExternalStore } from "react";
import { adaptComponents, ForerunView } from "../view/index.js";
import { Approvals } from "./approvals.jsx";
import { GuardedButton } from "./guarded_button.jsx";
import { formatSeconds } from "./timeline.jsx";
import { Transcript } from "./transcript.jsx";

const components = adaptComponents(hostComponents);

export function Pane({ state, store, request, title, isReplay, timelineSeconds }) {
  const { viewIds, formId, hasContent } = useViewSummary(store);
  const screen = useRef(null);
  const [isCollapsed, setCollapsed] = useState(false);

  // Only the views' own box scrolls: `scrollIntoView` would also move the other pane's form out of sight.
  const reveal = useCallback((selector) => {
    setCollapsed(false);
    requestAnimationFrame(() => {
      const box = screen.current;
      const part = box?.querySelector(`.fr-part${selector}`);
      if (part) box.scrollTop += part.getBoundingClientRect().top - box.getBoundingClientRect().top - 4;
    });
  }, []);
  const showView = useCallback((id) => reveal(`[data-view="${CSS.escape(id)}"]`), [reveal]);
  const showForm = () => reveal("[data-ask]");
  const newestViewId = viewIds.at(-1);
  useEffect(() => void (newestViewId !== undefined && showView(newestViewId)), [newestViewId]);
  useEffect(() => void (formId && showForm()), [formId]);

  return (
    <section className="chat-pane" data-views={!hasContent && !isReplay ? "none" : isCollapsed ? "collapsed" : "open"}>
      <Transcript
        state={state}
        viewIds={viewIds.length > 1 || formId || isCollapsed ? viewIds : []}
        timelineSeconds={timelineSeconds}
        onShowView={showView}
      />
      <div className="chat-views" data-empty={hasContent ? undefined : ""}>
        <header>
          <h2>{title}</h2>
          <Time label="first shown" seconds={state.times.firstView} />
          <Time label="finished" seconds={state.times.end} />
          <button
            type="button"
            className="chat-quiet"
            onClick={() =>
              setCollapsed(!isCollapsed)}
          >
            {isCollapsed ? "Show" : "Hide"}
          </button>
        </header>
        <div ref={screen} className="chat-view-list">
          <ForerunView store={store} components={components} />
        </div>
      </div>
      <div className="chat-pending">
        {formId && (
          <p className="chat-hint" role="status">
            The code is waiting for your answer.
            <button type="button" className="chat-quiet" onClick={showForm}>Show the form</button>
          </p>
        )}
        {state.canResume && (
          <p className="chat-hint" role="status">
            This program was interrupted.
            <GuardedButton onClick={() => request({ type: "resume" })}>Continue</GuardedButton>
          </p>
        )}
        {state.approvals.length > 0 && <Approvals approvals={state.approvals} request={request} />}
      </div>
    </section>
  );
}

function Time({ label, seconds }) {
  return seconds !== undefined && (
    <span>
      {label} <b>{formatSeconds(seconds)}</b>
    </span>
  );
}

/** What the pane needs of the tree. As JSON, so that other changes to the tree do not render the pane again. */
function useViewSummary(store) {
  const json = useSyncExternalStore(store.subscribe, () => {
    const { nodes } = store.getSnapshot();
    const parts = nodes[0].children.map((id) => typeof id === "number" ? { ...nodes[id], id } : {});
    return JSON.stringify({
      viewIds: [...new Set(parts.filter(({ view, ask }) => view !== undefined && !ask).map(({ view }) => view))],
      formId: parts.find(({ ask, pending }) => ask && !pending)?.id,
      hasContent: parts.length > 0,
    });
  });
  return JSON.parse(json);
}
