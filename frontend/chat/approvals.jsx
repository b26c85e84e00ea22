// The calls that wait for the user, as one list.

import { Fragment } from "react";
import { GuardedButton } from "./guarded_button.jsx";

export function Approvals({ approvals, request }) {
  const keys = approvals.map(({ key }) => key);
  // Any change moves the rows, so it disables every button for a moment.
  const renderButtons = (decidedKeys, suffix = "") =>
    [true, false].map((isApproved) => (
      <GuardedButton
        key={isApproved}
        revision={keys.join()}
        className={isApproved && !suffix ? "chat-primary" : undefined}
        onClick={() => request({ type: "decide", keys: decidedKeys, isApproved })}
      >
        {(isApproved ? "Allow" : "Deny") + suffix}
      </GuardedButton>
    ));

  return (
    <section className="chat-approvals" role="alertdialog" aria-label="Calls that need approval">
      {keys.length > 1 && (
        <header>
          <h3>{keys.length} calls need approval</h3>
          {renderButtons(keys, " all")}
        </header>
      )}
      <ul>
        {approvals.map(({ key, name, arguments: parameters }) => (
          <li key={key}>
            <header>
              <h3>
                Allow <code>{name}</code>?
              </h3>
              {renderButtons([key])}
            </header>
            <dl>
              {parameters.map(([label, value]) => (
                <Fragment key={label}>
                  <dt>{label}</dt>
                  <dd>{value}</dd>
                </Fragment>
              ))}
            </dl>
          </li>
        ))}
      </ul>
    </section>
  );
}
