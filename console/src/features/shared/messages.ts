import { defineMessages } from "@/i18n/catalog";

export const shared = defineMessages({
  application: { en: "Application", zh: "应用" },
  deleteTitle: { en: "Delete {name}?", zh: "删除 {name}？" },
  disableTitle: { en: "Disable {name}?", zh: "停用 {name}？" },
  disabled: { en: "Disabled", zh: "已停用" },
  editTitle: { en: "Edit {name}", zh: "编辑 {name}" },
  enabled: { en: "Enabled", zh: "已启用" },
  expires: { en: "Expires", zh: "到期日" },
  fromDate: { en: "From", zh: "开始日期" },
  group: { en: "Group", zh: "用户组" },
  identifier: { en: "ID", zh: "ID" },
  lastUsed: { en: "Last used", zh: "最近使用" },
  newSecret: { en: "New secret", zh: "更换密钥" },
  newSecretTitle: { en: "Replace the secret of {name}?", zh: "更换 {name} 的密钥？" },
  noLimitHint: { en: "Leave it empty for no limit.", zh: "留空表示不限制。" },
  nothingChanged: { en: "Nothing was changed.", zh: "未作任何更改。" },
  person: { en: "Person", zh: "人员" },
  renameTitle: { en: "Rename {name}", zh: "重命名 {name}" },
  revoke: { en: "Revoke", zh: "撤销" },
  revokeTitle: { en: "Revoke {name}?", zh: "撤销 {name}？" },
  secret: { en: "Secret", zh: "密钥" },
  time: { en: "Time", zh: "时间" },
  toDate: { en: "To", zh: "结束日期" },
  url: { en: "URL", zh: "地址" },
  user: { en: "User", zh: "用户" },
});

export const roleNames = defineMessages({
  VIEWER: { en: "Viewer", zh: "查看者" },
  EDITOR: { en: "Editor", zh: "编辑者" },
  ADMIN: { en: "Admin", zh: "管理员" },
});

export const rightNames = defineMessages({
  IDENTITY_MANAGE: { en: "Manage identities", zh: "管理身份" },
  KNOWLEDGE_READ: { en: "Read health and jobs", zh: "查看运行状态" },
  MODEL_MANAGE: { en: "Manage models", zh: "管理模型" },
  CONNECTOR_MANAGE: { en: "Manage connectors", zh: "管理连接器" },
  AUDIT_READ: { en: "Read the audit log", zh: "查看审计日志" },
  USER_MAPPING: { en: "Map users", zh: "用户映射" },
  ERASURE: { en: "Erase people", zh: "抹除个人数据" },
  LEGAL_HOLD: { en: "Holds and retention", zh: "保全与保留" },
  INSTALLATION_MANAGE: { en: "Manage the installation", zh: "管理整个系统" },
});

export const serviceNames = defineMessages({
  control: { en: "Control", zh: "控制服务" },
  knowledge: { en: "Knowledge", zh: "知识服务" },
  gateway: { en: "Model Gateway", zh: "模型网关" },
  runtime: { en: "Runtime", zh: "运行时服务" },
});

export const resourceKindNames = defineMessages({
  USER: { en: "User", zh: "用户" },
  GROUP: { en: "Group", zh: "用户组" },
  APPLICATION: { en: "Application", zh: "应用" },
  KEY: { en: "API key", zh: "API 密钥" },
  WORKSPACE: { en: "Workspace", zh: "工作区" },
  PROJECT: { en: "Project", zh: "项目" },
  BASE: { en: "Knowledge base", zh: "知识库" },
  FILE: { en: "File", zh: "文件" },
  CONNECTOR: { en: "Connector", zh: "连接器" },
  BUSINESS_INDEX: { en: "Business index", zh: "业务索引" },
  AGENT: { en: "Agent", zh: "智能体" },
  RESOLVER: { en: "Resolver", zh: "解析器" },
  MODEL: { en: "Model", zh: "模型" },
  PROVIDER_ACCOUNT: { en: "Provider account", zh: "供应商账户" },
});
