// Tells the user what went wrong: for a few seconds if an action failed, and for as long as the connection is down.

import { useCallback, useEffect, useState } from "react";

const ERROR_DURATION_MS = 8000;

/** Returns `[error, showError]`. The error clears itself. */
export function useTransientError() {
  const [error, setError] = useState(null);
  useEffect(() => {
    const timer = setTimeout(setError, ERROR_DURATION_MS, null);
    return () => clearTimeout(timer);
  }, [error]);
  return [error?.message, useCallback((message) => setError({ message }), [])];
}

export function Notices({ status, reason, error }) {
  const isDown = status === "lost" || status === "refused";
  return (
    <div className="fr-notices" role="alert">
      {isDown && <p>{reason || "The connection was lost. Reconnecting…"}</p>}
      {error && error !== reason && <p>{error}</p>}
    </div>
  );
}
