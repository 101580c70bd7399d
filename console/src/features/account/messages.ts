import { defineMessages } from "@/i18n/catalog";

export const messages = defineMessages({
  account: { en: "My account", zh: "我的账户" },
  browsers: { en: "Signed-in browsers", zh: "已登录的浏览器" },
  currentPassword: { en: "Current password", zh: "当前密码" },
  newPassword: { en: "New password", zh: "新密码" },
  noRole: { en: "None. Ask an administrator for a role.", zh: "无。请联系管理员分配角色。" },
  passwordHint: {
    en: "At least 12 characters. Your other browsers are signed out.",
    zh: "至少 12 个字符。你在其他浏览器中的登录将失效。",
  },
  rights: { en: "Rights", zh: "全局权限" },
  roles: { en: "Roles", zh: "角色" },
  setPassword: { en: "Set password", zh: "设置密码" },
  signedIn: { en: "Signed in", zh: "登录时间" },
  signOut: { en: "Sign out", zh: "退出" },
  signOutMessage: {
    en: "The browser that signed in on {time} must sign in again.",
    zh: "于 {time} 登录的浏览器将需要重新登录。",
  },
  signOutTitle: { en: "Sign out that browser?", zh: "退出该浏览器的登录？" },
  tenantCode: { en: "Tenant code", zh: "租户代码" },
  thisBrowser: { en: "This browser", zh: "当前浏览器" },
  username: { en: "Username", zh: "用户名" },
  wrongPassword: { en: "This is not your current password.", zh: "当前密码不正确。" },
});
