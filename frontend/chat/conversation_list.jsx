// The user's stored conversations, in a drawer.

import { useEffect, useRef, useState } from "react";
import { GuardedButton } from "./guarded_button.jsx";

const DATE_FORMAT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function ConversationList({ conversations, currentId, onOpen, onDelete, onClose }) {
  const dialog = useRef(null);
  const [idToDelete, setIdToDelete] = useState(null);
  useEffect(() => dialog.current.showModal(), []);

  const renderConfirmation = ({ id, title }) => (
    <li key={id} className="chat-confirmation" role="alertdialog" aria-label="Delete this conversation?">
      <p>Delete “{title}”, with its variables and views, in every tab? This cannot be undone.</p>
      <GuardedButton
        className="chat-danger"
        onClick={() =>
          onDelete(id)}
      >
        Delete forever
      </GuardedButton>
      <button
        type="button"
        autoFocus
        onClick={() =>
          setIdToDelete(null)}
      >
        Keep
      </button>
    </li>
  );
  const renderLink = ({ id, title, time }) => (
    <li key={id} aria-current={id === currentId || undefined}>
      <button type="button" onClick={() => (onOpen(id), onClose())}>
        <b>{title}</b>
        <time>{DATE_FORMAT.format(time * 1000)}</time>
      </button>
      <button type="button" className="chat-quiet" aria-label={`Delete ${title}`} onClick={() => setIdToDelete(id)}>
        Delete
      </button>
    </li>
  );
  return (
    <dialog ref={dialog} className="chat-history" aria-label="History" closedby="any" onClose={onClose}>
      <header>
        <h2>History</h2>
        <button type="button" className="chat-quiet" onClick={onClose}>Close</button>
      </header>
      {conversations.length === 0 && <p>There is no conversation yet.</p>}
      <ul>{conversations.map((item) => item.id === idToDelete ? renderConfirmation(item) : renderLink(item))}</ul>
    </dialog>
  );
}
