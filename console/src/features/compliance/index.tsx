import { Scale } from "lucide-react";
import { PageHeader, RouteTabs } from "@/components";
import { hasRight } from "@/session/permissions";
import type { Feature } from "@/shell/feature";
import { AuditSection } from "../audit/AuditSection";
import { ErasuresSection } from "./ErasuresSection";
import { HoldsSection } from "./HoldsSection";
import { MappingsSection } from "./MappingsSection";
import { complianceErrorMessages, messages } from "./messages";

function CompliancePage() {
  return (
    <>
      <PageHeader title={messages.compliance} />
      <RouteTabs
        basePath="/compliance"
        tabs={[
          hasRight("AUDIT_READ") && { path: "audit", label: messages.audit, content: <AuditSection /> },
          hasRight("LEGAL_HOLD") && {
            path: "holds",
            label: messages.holds,
            content: <HoldsSection isPolicy={false} />,
          },
          hasRight("LEGAL_HOLD") && { path: "retention", label: messages.policies, content: <HoldsSection isPolicy /> },
          hasRight("ERASURE") && { path: "erasures", label: messages.erasures, content: <ErasuresSection /> },
          hasRight("USER_MAPPING") && { path: "mappings", label: messages.mappings, content: <MappingsSection /> },
        ]}
      />
    </>
  );
}

export const complianceFeature: Feature = {
  path: "compliance",
  Component: CompliancePage,
  getLabel: () => messages.compliance,
  icon: Scale,
  section: "manage",
  isAllowed: () => hasRight("AUDIT_READ", "LEGAL_HOLD", "ERASURE", "USER_MAPPING"),
  errorMessages: complianceErrorMessages,
};
