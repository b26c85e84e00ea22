// Which conversation this tab shows. Once it is stored, its id is the address's fragment.

import { useEffect, useState } from "react";

export function createRandomId() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

function readRoute() {
  const id = /^#([0-9a-f]{32})$/.exec(location.hash)?.[1];
  return { id: id ?? createRandomId(), isStored: id !== undefined };
}

export function useRoute() {
  const [route, setRoute] = useState(readRoute);
  useEffect(() => {
    const handleNavigation = () => setRoute(readRoute());
    addEventListener("popstate", handleNavigation);
    return () => removeEventListener("popstate", handleNavigation);
  }, []);

  return {
    route,

    openConversation(id) {
      if (id === route.id) return;
      history.pushState(null, "", `#${id}`);
      setRoute({ id, isStored: true });
    },

    /** `firstRequest` is sent as soon as the new conversation's socket is open. */
    startConversation({ firstRequest, replacesHistory = !route.isStored } = {}) {
      history[replacesHistory ? "replaceState" : "pushState"](null, "", location.pathname + location.search);
      setRoute({ id: createRandomId(), isStored: false, firstRequest });
    },

    markStored() {
      history.replaceState(null, "", `#${route.id}`);
      setRoute({ id: route.id, isStored: true });
    },
  };
}
