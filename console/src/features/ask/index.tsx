import { MessageSquare } from "lucide-react";
import { Route, Routes } from "react-router";
import type { Feature } from "@/shell/feature";
import { AskPage } from "./AskPage";
import { askErrorMessages, messages } from "./messages";

export const askFeature: Feature = {
  path: "ask",
  section: "use",
  icon: MessageSquare,
  getLabel: () => messages.title,
  errorMessages: askErrorMessages,
  Component: () => (
    <Routes>
      <Route path=":kind?/:code?/:conversationId?" element={<AskPage />} />
    </Routes>
  ),
};
