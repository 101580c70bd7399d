import { House, Rocket } from "lucide-react";
import { Navigate } from "react-router";
import { useApi } from "@/api/queries";
import { Loading } from "@/components";
import { hasRole } from "@/session/permissions";
import type { Feature } from "@/shell/feature";
import { messages } from "./messages";
import { StartPage } from "./StartPage";

function HomeRedirect() {
  const bases = useApi("/ai/knowledge/kb", { limit: 1 }, { enabled: hasRole("EDITOR") });
  if (bases.isLoading) return <Loading />;
  const defaultRoute = hasRole("VIEWER") ? "/bases" : "/ask";
  return <Navigate to={bases.data?.items.length === 0 ? "/start" : defaultRoute} replace />;
}

/** Leads from `#/` to the first-run page if there is no base yet. */
export const homeFeature: Feature = {
  path: "home",
  icon: House,
  getLabel: () => messages.title,
  Component: HomeRedirect,
};

export const startFeature: Feature = {
  path: "start",
  section: "build",
  icon: Rocket,
  getLabel: () => messages.title,
  isAllowed: () => hasRole("EDITOR"),
  Component: StartPage,
};
