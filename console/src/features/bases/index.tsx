import { Library } from "lucide-react";
import { Route, Routes } from "react-router";
import { hasRole } from "@/session/permissions";
import type { Feature } from "@/shell/feature";
import { connectorErrorMessages } from "../connectors/messages";
import { fileErrorMessages } from "../files/errorMessages";
import { UploadPanel } from "../files/uploads/UploadPanel";
import { BaseListPage } from "./BaseListPage";
import { BasePage } from "./BasePage";
import { messages } from "./messages";

export const basesFeature: Feature = {
  path: "bases",
  section: "use",
  icon: Library,
  getLabel: () => messages.title,
  isAllowed: () => hasRole("VIEWER"),
  errorMessages: [fileErrorMessages, connectorErrorMessages],
  Overlay: UploadPanel,
  Component: () => (
    <Routes>
      <Route index element={<BaseListPage />} />
      <Route path=":code/*" element={<BasePage />} />
    </Routes>
  ),
};
