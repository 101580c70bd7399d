import { Cpu } from "lucide-react";
import { PageHeader, RouteTabs } from "@/components";
import { hasRight, hasRole } from "@/session/permissions";
import type { Feature } from "@/shell/feature";
import { AccountsSection } from "./AccountsSection";
import { CatalogTab } from "./CatalogTab";
import { InstancesSection } from "./InstancesSection";
import { LocalModelsSection } from "./LocalModelsSection";
import { messages, modelErrorMessages } from "./messages";
import { UsageTab } from "./UsageTab";

function ModelsPage() {
  const managesModels = hasRight("MODEL_MANAGE");
  const instances = (
    <>
      <InstancesSection />
      {managesModels && <AccountsSection />}
    </>
  );
  return (
    <>
      <PageHeader title={messages.models} />
      <RouteTabs
        basePath="/models"
        tabs={[
          { path: "instances", label: messages.modelsAndAccounts, content: instances },
          { path: "local", label: messages.local, content: <LocalModelsSection /> },
          { path: "catalog", label: messages.catalog, content: <CatalogTab /> },
          managesModels && { path: "usage", label: messages.usage, content: <UsageTab /> },
        ]}
      />
    </>
  );
}

export const modelsFeature: Feature = {
  path: "models",
  Component: ModelsPage,
  getLabel: () => messages.models,
  icon: Cpu,
  section: "build",
  isAllowed: () => hasRole("EDITOR") || hasRight("MODEL_MANAGE", "INSTALLATION_MANAGE"),
  errorMessages: modelErrorMessages,
};
