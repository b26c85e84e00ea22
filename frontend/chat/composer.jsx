// The message field, with Send or Stop. Its draft survives a reload.

import { useEffect, useState } from "react";
import { GuardedButton } from "./guarded_button.jsx";

export function Composer({ draftKey, isBusy, canStop, onSend, onStop }) {
  const storageKey = `forerun.draft.${draftKey}`;
  const [draft, setDraft] = useState(() => sessionStorage.getItem(storageKey) ?? "");
  useEffect(() => sessionStorage.setItem(storageKey, draft), [storageKey, draft]);
  useEffect(() => void (draftKey !== "new" && sessionStorage.removeItem("forerun.draft.new")), [draftKey]);

  async function sendDraft() {
    if (!draft.trim() || isBusy) return;
    setDraft("");
    if (!await onSend(draft)) setDraft((typedSince) => typedSince ? `${draft}\n${typedSince}` : draft);
  }

  function handleKeyDown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
    event.preventDefault();
    sendDraft();
  }

  return (
    <footer>
      <div className="chat-composer">
        <textarea
          rows={1}
          autoFocus
          placeholder="Ask for something"
          aria-label="Message"
          value={draft}
          onChange={(event) => setDraft(event.target.value)}
          onKeyDown={handleKeyDown}
        />
        {canStop
          ? <GuardedButton key="stop" onClick={onStop}>Stop</GuardedButton>
          : <GuardedButton key="send" className="chat-primary" onClick={sendDraft}>Send</GuardedButton>}
      </div>
    </footer>
  );
}
