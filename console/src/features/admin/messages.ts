import { defineMessages } from "@/i18n/catalog";

export const messages = defineMessages({
  administration: { en: "Administration", zh: "系统管理" },
  applications: { en: "Applications", zh: "嵌入应用" },
  groups: { en: "Groups", zh: "用户组" },
  identityProvider: { en: "Single sign-on and SCIM", zh: "单点登录与 SCIM" },
  roles: { en: "Roles", zh: "角色" },
  tenants: { en: "Tenants", zh: "租户" },
  users: { en: "Users", zh: "用户" },
  webhooks: { en: "Webhooks", zh: "Webhook" },
  workspaces: { en: "Workspaces", zh: "工作区" },
});

export const adminErrorMessages = defineMessages({
  WEBHOOK_DISABLED: { en: "The webhook is disabled. Enable it first.", zh: "该 Webhook 已停用，请先启用。" },
});

export const userMessages = defineMessages({
  addGroup: { en: "Add a group", zh: "添加用户组" },
  addMember: { en: "Add a member", zh: "添加成员" },
  addUser: { en: "Add a user", zh: "添加用户" },
  deleteGroup: {
    en: "Its members lose the roles and grants that it gave them.",
    zh: "成员将失去通过该组获得的角色和授权。",
  },
  disableUser: {
    en: "Their keys and sign-ins end at once, and enabling the user does not restore them.",
    zh: "其密钥和登录将立即失效，重新启用也不会恢复。",
  },
  keys: { en: "Keys", zh: "密钥" },
  members: { en: "Members", zh: "成员" },
  newPassword: { en: "New password", zh: "新密码" },
  noGroups: {
    en: "Add a group to give roles and grants to many people at once.",
    zh: "添加用户组，即可批量分配角色和授权。",
  },
  noMembers: { en: "This group has no members.", zh: "该用户组还没有成员。" },
  passwordHint: {
    en: "Optional, at least 12 characters. Setting it signs the user out.",
    zh: "可选，至少 12 个字符。设置后该用户需重新登录。",
  },
  providerGroup: { en: "Group at the identity provider", zh: "身份提供方中的组名" },
  providerGroupHint: {
    en: "People whose sign-in lists this group become members. Changing it removes those members.",
    zh: "登录信息中包含此组的人员将成为成员。修改后这些成员将被移除。",
  },
  provisioned: { en: "SCIM", zh: "SCIM" },
  removeMember: { en: "They lose the roles and grants of {group}.", zh: "其将失去 {group} 的角色和授权。" },
  removeMemberTitle: { en: "Remove {name} from the group?", zh: "将 {name} 移出用户组？" },
  rights: { en: "Rights", zh: "全局权限" },
  singleSignOn: { en: "Single sign-on", zh: "单点登录" },
  username: { en: "Username", zh: "用户名" },
  usersHint: { en: "A new user sees nothing until they have a role.", zh: "新用户获得角色后才能访问内容。" },
});

export const roleMessages = defineMessages({
  addProject: { en: "Add a project", zh: "添加项目" },
  addWorkspace: { en: "Add a workspace", zh: "添加工作区" },
  deleteScope: { en: "It must be empty. The roles on it are removed.", zh: "须先清空其中的内容。其上的角色将被移除。" },
  giveRole: { en: "Give a role", zh: "分配角色" },
  giveTo: { en: "Give to", zh: "分配给" },
  holder: { en: "User or group", zh: "用户或用户组" },
  noProjects: {
    en: "Add a project inside a workspace for a narrower scope.",
    zh: "在工作区内添加项目，以进一步缩小范围。",
  },
  noRoles: { en: "No role is assigned on your scopes.", zh: "你的范围内还没有分配角色。" },
  noWorkspaces: {
    en: "Add a workspace to keep a department's knowledge bases apart.",
    zh: "添加工作区，以隔离各部门的知识库。",
  },
  projects: { en: "Projects", zh: "项目" },
  replacesRole: { en: "It replaces their current role on that scope.", zh: "将替换其在该范围上的现有角色。" },
  revokeRole: {
    en: "{name} loses the role {role} on {scope} with their next request.",
    zh: "从下一次请求起，{name} 将失去在 {scope} 上的{role}角色。",
  },
  revokeRoleTitle: { en: "Revoke this role?", zh: "撤销此角色？" },
  role: { en: "Role", zh: "角色" },
  rolesHint: {
    en: "Viewers search and ask, editors manage files and agents, and admins give access.",
    zh: "查看者可检索和提问，编辑者管理文件和智能体，管理员分配权限。",
  },
  workspace: { en: "Workspace", zh: "工作区" },
});

export const applicationMessages = defineMessages({
  description: {
    en: "An application vouches for its own users, who can then call agents and keep memories.",
    zh: "应用为自己的用户签发令牌，用户即可调用智能体并保存记忆。",
  },
  disable: {
    en: "Its users can no longer call agents or read their memories.",
    zh: "其用户将无法再调用智能体或读取记忆。",
  },
  empty: {
    en: "Register an application to put the chat widget on its pages.",
    zh: "注册应用后即可在其页面中嵌入聊天组件。",
  },
  invalidOrigin: {
    en: "Write each site as https://host or https://host:port, without a path or wildcard.",
    zh: "请按 https://主机 或 https://主机:端口 的格式填写，不含路径或通配符。",
  },
  origins: { en: "Sites", zh: "站点" },
  originsHint: { en: "The sites that may show the widget, one on a line.", zh: "允许嵌入聊天组件的站点，每行一个。" },
  register: { en: "Register an application", zh: "注册应用" },
  replaceSecret: {
    en: "Tokens that are signed with the old secret stop working at once.",
    zh: "旧密钥签发的令牌将立即失效。",
  },
  requestsPerMinute: { en: "Requests a minute for each user", zh: "每位用户每分钟请求数" },
  tokensPerDay: { en: "Model tokens a day", zh: "每日模型令牌数" },
});

export const providerMessages = defineMessages({
  allowedDomains: { en: "Allowed email domains", zh: "允许的邮箱域名" },
  anyDomain: { en: "Any", zh: "不限" },
  callbackUrl: { en: "Redirect URL to register with the provider", zh: "需在身份提供方登记的回调地址" },
  clientId: { en: "Client ID", zh: "客户端 ID" },
  createToken: { en: "Create a SCIM token", zh: "创建 SCIM 令牌" },
  createTokenMessage: {
    en: "The token is an API key of yours with your current permissions. Revoke it under My account.",
    zh: "该令牌是你的一个 API 密钥，具有你当前的权限。可在“我的账户”中撤销。",
  },
  externalIdClaim: { en: "Claim that matches SCIM's externalId", zh: "与 SCIM externalId 对应的声明" },
  groupsClaim: { en: "Groups claim", zh: "用户组声明" },
  issuer: { en: "Issuer", zh: "签发方" },
  notConfigured: {
    en: "No provider is configured for this tenant. An operator sets these variables on the server, and restarts it:",
    zh: "此租户尚未配置身份提供方。请运维人员在服务器上设置以下变量并重启：",
  },
  oidc: { en: "OpenID Connect", zh: "OpenID Connect" },
  oidcHint: {
    en: "People sign in with your organisation's accounts. Their first sign-in creates a user without roles.",
    zh: "人员使用组织账户登录。首次登录会创建一个没有角色的用户。",
  },
  provisionedGroups: { en: "Provisioned groups", zh: "已同步的用户组" },
  provisionedUsers: { en: "Provisioned users", zh: "已同步的用户" },
  scim: { en: "SCIM provisioning", zh: "SCIM 同步" },
  scimHint: {
    en: "Give your identity provider this URL and a token. It then keeps users and groups current.",
    zh: "将此地址和令牌提供给身份提供方，即可自动同步用户和用户组。",
  },
  scimUrl: { en: "SCIM URL", zh: "SCIM 地址" },
  token: { en: "Bearer token", zh: "Bearer 令牌" },
});

export const tenantMessages = defineMessages({
  add: { en: "Add a tenant", zh: "添加租户" },
  apiKey: { en: "API key", zh: "API 密钥" },
  description: { en: "Tenants share the servers and nothing else.", zh: "租户之间只共用服务器，数据完全隔离。" },
  disable: {
    en: "Nobody in it can sign in or call the API until it is enabled again.",
    zh: "重新启用前，该租户的所有人都无法登录或调用 API。",
  },
  handOver: {
    en: "Give these to the tenant's administrator. They are not shown again. The link works once, for {minutes} minutes, until {time}. After signing in, set a password under My account. The API key also signs in.",
    zh: "请将以下信息交给该租户的管理员，之后不会再次显示。链接只能使用一次，{minutes} 分钟内有效（至 {time}）。登录后请在“我的账户”中设置密码。也可使用 API 密钥登录。",
  },
  handOverWithoutLink: {
    en: "Give these to the tenant's administrator, who signs in with the API key. They are not shown again.",
    zh: "请将以下信息交给该租户的管理员，其可使用 API 密钥登录。之后不会再次显示。",
  },
  quota: { en: "Storage quota", zh: "存储配额" },
  quotaGigabytes: { en: "Storage quota in GB", zh: "存储配额（GB）" },
  quotaHint: { en: "{size} is in use. Leave it empty for no limit.", zh: "已使用 {size}。留空表示不限制。" },
  quotaTitle: { en: "Storage quota of {name}", zh: "{name} 的存储配额" },
  signInLink: { en: "Sign-in link", zh: "登录链接" },
  tenantCode: { en: "Tenant code", zh: "租户代码" },
});

export const storageMessages = defineMessages({
  available: { en: "Available", zh: "可用" },
  description: {
    en: "The originals of all revisions count, and so do deleted files until they are purged. The operator of this installation sets the quota.",
    zh: "所有版本的原件均计入用量，已删除的文件在清除前也计入。配额由本系统的运维人员设置。",
  },
  noLimit: { en: "No limit", zh: "不限" },
  quota: { en: "Quota", zh: "配额" },
  title: { en: "Storage", zh: "存储" },
  used: { en: "In use", zh: "已使用" },
});
