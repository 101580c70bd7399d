import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/components.css";
import "./styles/shell.css";
import "./styles/chat.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { HashRouter } from "react-router";
import { queryClient } from "./api/queries";
import { registerErrorMessages } from "./errors/describeError";
import { features } from "./features";
import { signInErrorMessages } from "./session/messages";
import { RETURN_ROUTE_KEY } from "./session/SignInPanel";
import { loadSession } from "./session/session";
import { App } from "./shell/App";
import { initializePreferences } from "./shell/Preferences";

initializePreferences();
registerErrorMessages(signInErrorMessages);
for (const catalog of features.flatMap((feature) => feature.errorMessages ?? [])) registerErrorMessages(catalog);

// The OpenID callback redirects to "/", so the route from before the sign-in is restored here.
const returnRoute = sessionStorage.getItem(RETURN_ROUTE_KEY);
sessionStorage.removeItem(RETURN_ROUTE_KEY);
if (returnRoute && !location.hash) history.replaceState(null, "", returnRoute);

// A sign-in link replaces the current session. If loading fails, the sign-in page is shown.
if (document.body.dataset.hasCookie === "true" && !location.hash.startsWith("#/sign-in/")) {
  await loadSession().catch(() => {});
}

createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={queryClient}>
    <HashRouter useTransitions={false}>
      <App />
    </HashRouter>
  </QueryClientProvider>,
);
