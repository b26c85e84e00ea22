// Buttons whose effect must not be triggered by the second half of a double click, or by a click meant for their
// predecessor at the same position.

import { useEffect, useState } from "react";

const GUARD_MS = 500;
const GUARD_PIXELS = 8;

let lastClick = null;

// The first click may remove the button, and uncover anything.
addEventListener("click", (event) => {
  const isRecent = lastClick && event.detail > 0 && event.timeStamp - lastClick.time < GUARD_MS;
  if (isRecent && Math.hypot(event.clientX - lastClick.x, event.clientY - lastClick.y) < GUARD_PIXELS) {
    event.preventDefault();
    event.stopImmediatePropagation();
  }
}, { capture: true });

/** It is disabled for a moment when it appears, and whenever `revision` changes. */
export function GuardedButton({ revision = "", onClick, ...props }) {
  const [armedRevision, setArmedRevision] = useState(null);
  useEffect(() => {
    const timer = setTimeout(setArmedRevision, GUARD_MS, revision);
    return () => {
      clearTimeout(timer);
      setArmedRevision(null);
    };
  }, [revision]);

  function handleClick(event) {
    lastClick = { time: event.timeStamp, x: event.clientX, y: event.clientY };
    onClick(event);
  }
  return <button type="button" {...props} disabled={armedRevision !== revision} onClick={handleClick} />;
}
