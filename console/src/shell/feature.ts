import type { LucideIcon } from "lucide-react";
import type { ComponentType } from "react";

/** A top-level area of the console. It is listed in `features/index.ts`. */
export interface Feature {
  /** The first URL segment. `Component` handles `#/{path}/*`, with nested `Routes` or `RouteTabs`. */
  path: string;
  Component: ComponentType;
  getLabel: () => string;
  icon: LucideIcon;
  /** The group in the sidebar. Without one, the feature has no navigation entry. */
  section?: "use" | "build" | "manage";
  /** Whether the caller may open it. The default is true. */
  isAllowed?: () => boolean;
  /** One or more catalogs of messages by problem code. */
  errorMessages?: object | object[];
  /** Rendered on every screen, for work that continues in the background. */
  Overlay?: ComponentType;
}
