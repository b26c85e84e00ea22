// The start screen, and the bar that replaces the composer when there is no model.

import { GuardedButton } from "./guarded_button.jsx";

export function Welcome({ config, onPlay }) {
  return (
    <div className="chat-welcome">
      <h2>See the interface before the reply ends</h2>
      <p>
        {config.hasModel
          ? "The model answers with code. Each statement runs in a sandbox as soon as it is written."
          : "No model is configured, so these replies are scripted and replayed at a model's pace. " +
            "Their code really runs, in a sandbox, and calls Python tools."}
      </p>
      <div>
        {config.replays.map(({ title, prompt }, index) => (
          <button
            type="button"
            key={index}
            onClick={() => onPlay(index)}
          >
            <b>{title}</b>
            <span>{prompt}</span>
          </button>
        ))}
      </div>
    </div>
  );
}

export function ReplayBar({ replays, currentTitle, isComparing, canStop, onCompare, onPlay, onStop }) {
  const currentIndex = replays.findIndex(({ title }) => title === currentTitle);
  const handleChange = ({ target }) =>
    currentIndex < 0 ? onCompare(target.checked) : onPlay(currentIndex, target.checked);
  return (
    <footer>
      <nav aria-label="Replays">
        {replays.map(({ title }, index) => (
          <button
            type="button"
            key={index}
            aria-pressed={index === currentIndex}
            onClick={() => onPlay(index)}
          >
            {title}
          </button>
        ))}
      </nav>
      {canStop && <GuardedButton onClick={onStop}>Stop</GuardedButton>}
      <label className="chat-switch">
        <input type="checkbox" role="switch" checked={isComparing} onChange={handleChange} />
        Compare with wait-then-run
      </label>
    </footer>
  );
}
