import { api } from "@/api/client";
import { useAllItems } from "@/api/queries";
import { NameField, type Option, openFormDialog, PagedTable, Section, SelectField, usePagedList } from "@/components";
import { common } from "@/i18n/common";
import { hasRole, TENANT_SCOPE } from "@/session/permissions";
import { AddButton, buildDeleteAction, buildRenameAction, openNameDialog, toNamedOptions } from "../shared/controls";
import { messages, roleMessages } from "./messages";

function WorkspacesSection() {
  const list = usePagedList("/api/workspaces", {});
  const createWorkspace = () =>
    openNameDialog(roleMessages.addWorkspace, "new-workspace", "", (name) => api.post("/api/workspaces", { name }));
  return (
    <Section
      title={messages.workspaces}
      actions={
        hasRole("ADMIN", TENANT_SCOPE) && <AddButton label={roleMessages.addWorkspace} onClick={createWorkspace} />
      }
    >
      <PagedTable
        list={list}
        label={messages.workspaces}
        empty={roleMessages.noWorkspaces}
        columns={[{ header: common.name, render: (workspace) => workspace.name }]}
        getActions={({ id, name }) =>
          hasRole("ADMIN", { workspaceId: id })
            ? [
                buildRenameAction({ id, name }, (newName) => api.patch("/api/workspaces/{id}", { id, name: newName })),
                buildDeleteAction(name, roleMessages.deleteScope, () => api.delete("/api/workspaces/{id}", { id })),
              ]
            : []
        }
      />
    </Section>
  );
}

function createProject(workspaces: Option[]) {
  return openFormDialog({
    title: roleMessages.addProject,
    draftKey: "new-project",
    initialValues: { name: "", workspaceId: workspaces[0]?.value ?? "" },
    submit: (values) => api.post("/api/projects", values),
    renderFields: (form) => (
      <>
        <NameField {...form.bind("name")} />
        <SelectField {...form.bind("workspaceId")} label={roleMessages.workspace} options={workspaces} required />
      </>
    ),
  });
}

function ProjectsSection() {
  const list = usePagedList("/api/projects", {});
  const workspaces = useAllItems("/api/workspaces", {}).data ?? [];
  const options = toNamedOptions(workspaces.filter(({ id }) => hasRole("ADMIN", { workspaceId: id })));
  return (
    <Section
      title={roleMessages.projects}
      actions={
        options.length > 0 && <AddButton label={roleMessages.addProject} onClick={() => createProject(options)} />
      }
    >
      <PagedTable
        list={list}
        label={roleMessages.projects}
        empty={roleMessages.noProjects}
        columns={[
          { header: common.name, render: (project) => project.name },
          {
            header: roleMessages.workspace,
            render: (project) => workspaces.find(({ id }) => id === project.workspaceId)?.name,
          },
        ]}
        getActions={({ id, name, workspaceId }) =>
          hasRole("ADMIN", { workspaceId, projectId: id })
            ? [
                buildRenameAction({ id, name }, (newName) => api.patch("/api/projects/{id}", { id, name: newName })),
                buildDeleteAction(name, roleMessages.deleteScope, () => api.delete("/api/projects/{id}", { id })),
              ]
            : []
        }
      />
    </Section>
  );
}

export function ScopesTab() {
  return (
    <>
      <WorkspacesSection />
      <ProjectsSection />
    </>
  );
}
