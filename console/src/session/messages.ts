import { defineMessages } from "@/i18n/catalog";

export const messages = defineMessages({
  apiKey: { en: "API key", zh: "API 密钥" },
  expired: {
    en: "Your session has expired. Sign in again to continue where you were.",
    zh: "登录已过期，请重新登录以继续之前的操作。",
  },
  invalidLink: { en: "This sign-in link was already used or has expired.", zh: "此登录链接已被使用或已过期。" },
  limitedKey: {
    en: "A key that has limits, or that another user created, cannot sign in. Use your password.",
    zh: "受限的密钥或由他人创建的密钥不能用于登录，请使用密码。",
  },
  noPassword: {
    en: "No password yet? This command prints a sign-in link:",
    zh: "还没有密码？运行以下命令获取登录链接：",
  },
  password: { en: "Password", zh: "密码" },
  signIn: { en: "Sign in", zh: "登录" },
  singleSignOn: { en: "Use your organisation's sign-in", zh: "使用单点登录" },
  tenant: { en: "Tenant", zh: "租户" },
  tenantHint: { en: "Leave it empty unless you were given a tenant code.", zh: "未被告知租户代码时请留空。" },
  useApiKey: { en: "Use an API key", zh: "使用 API 密钥" },
  usePassword: { en: "Use a password", zh: "使用密码" },
  username: { en: "Username", zh: "用户名" },
  wholeTenant: { en: "Whole tenant", zh: "整个租户" },
  wrongPassword: { en: "The username or password is wrong.", zh: "用户名或密码错误。" },
});

export const signInErrorMessages = defineMessages({
  OIDC_ATTEMPT_UNKNOWN: { en: "The sign-in attempt has expired. Start again.", zh: "登录尝试已过期，请重新开始。" },
  OIDC_DOMAIN_NOT_ALLOWED: {
    en: "Your account has no verified email address in an allowed domain. Contact an administrator.",
    zh: "你的账户没有属于允许域名的已验证邮箱，请联系管理员。",
  },
  OIDC_FAILED: { en: "Your identity provider did not sign you in.", zh: "身份提供方未能完成登录。" },
  OIDC_GROUP_OVERAGE: {
    en: "You have too many groups for a token. Ask the administrator of your identity provider to send only the groups assigned to this application.",
    zh: "你所属的组过多，令牌无法容纳。请让身份提供方的管理员只发送分配给本应用的组。",
  },
});
