import type { Feature } from "@/shell/feature";
import { accountFeature } from "./account";
import { adminFeature } from "./admin";
import { agentsFeature } from "./agents";
import { askFeature } from "./ask";
import { basesFeature } from "./bases";
import { complianceFeature } from "./compliance";
import { healthFeature } from "./health";
import { indexesFeature } from "./indexes";
import { memoriesFeature } from "./memories";
import { modelsFeature } from "./models";
import { homeFeature, startFeature } from "./start";

/** The features in sidebar order. `#/` opens the first one that the caller may open. */
export const features: Feature[] = [
  homeFeature,
  basesFeature,
  askFeature,
  memoriesFeature,
  startFeature,
  agentsFeature,
  indexesFeature,
  modelsFeature,
  adminFeature,
  complianceFeature,
  healthFeature,
  accountFeature,
];
